"""The default at each effort, beside `patches`, which uses no network. Run it on an idle machine.

python benchmarks/networks.py [SECTION...]
"""

import harness
import numpy as np
from harness import images, psnr, random_mask, table, timed

import fewlux

COLUMNS = {
    "`patches`": {"method": "patches"},
    "`fast`": {"effort": "fast"},
    "`balanced`": {},
    "`best`": {"effort": "best"},
}


def race(task, cases, **shared):
    """For each column, the mean PSNR over `cases` of a truth and the task's arguments, and the speed."""
    outcomes = []
    for options in COLUMNS.values():
        task(*cases[0][1:], **shared, **options)
        runs = [timed(task, *given, dtype="float32", **shared, **options) for _, *given in cases]
        scores = [psnr(case[0], result) for case, (result, _) in zip(cases, runs, strict=True)]
        outcomes.append((np.mean(scores), sum(seconds for _, seconds in runs)))
    return [f"{score:.2f} at {outcomes[0][1] / seconds:.1f}x" for score, seconds in outcomes]


def inpainting_efforts():
    pictures = images("kodak").values()
    rows = [
        [f"{rate:.0%}", *race(fewlux.inpaint, [(x, x, random_mask(x.shape[:2], rate)) for x in pictures])]
        for rate in (0.1, 0.2, 0.5)
    ]
    return table(["kept", *COLUMNS], rows)


def noisy(name, sigma):
    random = np.random.default_rng(0)
    return [(image, random.normal(image, sigma)) for image in images(name).values()]


def denoising_efforts():
    rows = [
        ["`set12`, 25, given", *race(fewlux.denoise, noisy("set12", 25), noise=25)],
        ["`set12`, 25, fitted", *race(fewlux.denoise, noisy("set12", 25))],
    ]
    return table(["noise", *COLUMNS], rows)


def bsd68():
    rows = []
    for sigma, published in ((15, 31.63), (25, 29.19), (50, 26.29)):
        scores = [psnr(truth, fewlux.denoise(image, noise=sigma)) for truth, image in noisy("bsd68", sigma)]
        rows.append([sigma, float(np.mean(scores)), published])
    return table(["noise", "`balanced`", "FFDNet (published)"], rows)


if __name__ == "__main__":
    harness.main(inpainting_efforts, denoising_efforts, bsd68)
