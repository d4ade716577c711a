"""Denoising, beside the `bm3d` package. Run it on an idle machine."""

import bm3d
import numpy as np
from harness import images, main, psnr, table, timed

import fewlux

SIGMA = 25


def set12():
    def ours(**options):
        return lambda noisy: fewlux.denoise(noisy, noise=SIGMA, **options)

    tools = {
        "the `bm3d` package": lambda noisy: 255 * bm3d.bm3d(noisy / 255, SIGMA / 255),
        "`bm3d`": ours(method="bm3d"),
        "`bls-gsm`": ours(method="bls-gsm"),
        **{f"`auto`, {effort}": ours(effort=effort) for effort in ("fast", "balanced", "best")},
        "`auto`, balanced, noise estimated": fewlux.denoise,
    }
    random = np.random.default_rng(0)
    pairs, rows = [(image, random.normal(image, SIGMA)) for image in images("set12").values()], []
    for name, tool in tools.items():
        tool(pairs[0][1])
        outcomes = [timed(tool, noisy) for _, noisy in pairs]
        scores = [psnr(image, clean) for (image, _), (clean, _) in zip(pairs, outcomes, strict=True)]
        rows.append([name, float(np.mean(scores)), sum(seconds for _, seconds in outcomes)])
    return table(
        ["method", "mean dB", "s for the set", "speed"],
        [[*row, f"{rows[0][2] / row[2]:.1f}x"] for row in rows],
    )


if __name__ == "__main__":
    main(set12)
