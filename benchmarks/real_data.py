"""Real micrographs: sparse scans, and the noise of real detectors.

python benchmarks/real_data.py [SECTION...]
"""

import harness
import numpy as np
from harness import psnr, random_mask, table, timed
from scipy.ndimage import gaussian_filter

import fewlux

SCANS = ("stem-abf", "stem-interface", "stem-survey", "afm", "xray")
BLURS = (0.5, 0.7, 1, 1.5, 2)
PEER_IMAGES = slice(None, None, 4)


def scan(name):
    return np.load(harness.DATA / "scans" / f"{name}-full.npy")


def range_psnr(truth, estimate):
    return float(10 * np.log10(float(np.ptp(truth)) ** 2 / np.mean((estimate - truth.astype(float)) ** 2)))


def sparse_scans():
    rows = []
    for rate in (0.05, 0.1, 0.2):
        for method in ("delaunay", "patches", "auto"):
            scores = [
                range_psnr(x, fewlux.inpaint(x, random_mask(x.shape, rate), method=method))
                for x in map(scan, SCANS)
            ]
            rows.append([f"{rate:.0%}", f"`{method}`", *scores, float(np.mean(scores[:3]))])
    return table(["kept", "method", *SCANS, "mean of STEM"], rows)


def paths(shape):
    y, x = np.indices(shape) - np.array(shape)[:, None, None] / 2
    blank = np.full(shape, np.nan)
    return {
        "every 4th row": np.indices(shape)[0] % 4 == 0,
        "every 8th row": np.indices(shape)[0] % 8 == 0,
        "line hop, 12 %": fewlux.suggest(blank, count=blank.size // 8, path="line-hop"),
        "spiral, 14 %": (np.hypot(y, x) - np.arctan2(y, x) * 7 / (2 * np.pi)) % 7 < 1,
    }


def scan_paths():
    rows = []
    for label, known in paths((256, 256)).items():
        gains, misses, inside = [], [], []
        for truth in map(scan, SCANS):
            result = fewlux.inpaint(truth, known, full_output=True)
            score = range_psnr(truth, result.image)
            gains.append(score - range_psnr(truth, fewlux.inpaint(truth, known, method="delaunay")))
            misses.append(20 * np.log10(np.ptp(truth) / result.estimated_error) - score)
            inside.append(100 * np.mean((np.abs(result.image - truth) <= 1.645 * result.uncertainty)[~known]))
        spans = [f"{min(each):+.1f} to {max(each):+.1f}" for each in (gains, misses)]
        rows.append([label, *spans, f"{min(inside):.0f} to {max(inside):.0f} %"])
    return table(["path", "over Delaunay, dB", "estimate less truth, dB", "inside the 90 % interval"], rows)


def crystal(side, middle=1.0):
    """Two kinds of column on a square lattice. The strong one in the `middle` has that height."""
    y, x = (np.indices((side, side)) - side // 2) / 12
    across, down = 0.96 * x + 0.28 * y, 0.96 * y - 0.28 * x

    def columns(shift):
        return np.exp(-26 * sum(np.square(each + shift - np.rint(each + shift)) for each in (across, down)))

    return columns(0) * np.where(np.hypot(across, down) < 0.5, middle, 1) + 0.5 * columns(0.5)


def defects():
    spot, rows = np.s_[94:99, 94:99], []
    for label, middle in (("a vacancy", 0), ("a column half as bright again", 1.5)):
        truth, usual = crystal(192, middle), crystal(192)[spot].mean()
        masks = np.random.default_rng(0).random((10, *truth.shape)) < 0.1
        found = np.mean([fewlux.inpaint(truth, known)[spot].mean() for known in masks])
        rows.append([label, f"{(found - usual) / (truth[spot].mean() - usual):.0%}"])
    return table(["defect", "contrast kept"], rows)


def dose():
    """A sparse scan has a tenth of the pixels. Each scan in a row has the same dose."""
    specimens = {
        "crystal": 0.1 + crystal(256),
        "AFM": (scan("afm") - scan("afm").min()) / np.ptp(scan("afm")),
    }
    random, rows = np.random.default_rng(0), []
    known = random_mask((256, 256), 0.1)
    for name, specimen in specimens.items():
        specimen = specimen / specimen.mean()
        for electrons in (2, 20, 200):
            counts = [random.poisson(each * specimen) for each in (electrons, 10 * electrons, 9 * electrons)]
            full = fewlux.denoise(counts[0], noise="poisson") / electrons
            sparse = fewlux.inpaint(counts[1], known, noise="poisson") / (10 * electrons)
            coarse = fewlux.upscale(counts[2][::3, ::3], 3, blur=0.1, align="corner", noise="poisson")
            results = full, sparse, coarse[:256, :256] / (9 * electrons)
            rows.append([name, electrons, *(range_psnr(specimen, each) for each in results)])
    return table(
        [
            "specimen",
            "electrons a pixel",
            "full, denoised",
            "10 % at random",
            "a third of the rows and columns",
        ],
        rows,
    )


def fluorescence_pairs():
    return zip(harness.images("fmd/noisy").items(), harness.images("fmd/clean").values(), strict=True)


def fluorescence():
    rows = []
    for (name, noisy), truth in fluorescence_pairs():
        blur = max(psnr(truth, gaussian_filter(noisy * 1.0, width, axes=(0, 1))) for width in BLURS)
        ours = [fewlux.denoise(noisy, effort=effort, dtype="float32") for effort in ("fast", "balanced")]
        rows.append([name, psnr(truth, noisy), blur, *(psnr(truth, each) for each in ours)])
    rows.append(["**mean**", *np.mean([row[1:] for row in rows], axis=0).tolist()])
    return table(["image", "input", "the best blur", "`fast`", "`balanced`"], rows)


def anscombe_bm3d(noisy, model):
    """The `bm3d` package under the generalised Anscombe transform, given our model's gain and offset."""
    import bm3d

    gain, offset, read_noise = float(model.gain[0]), float(model.offset[0]), float(model.read_noise[0])
    if gain <= 0:
        return 255 * bm3d.bm3d(noisy / 255, read_noise / 255)
    black = offset - read_noise**2 / gain
    roots = 2 * np.sqrt(np.maximum((noisy - black) / gain, 0) + 3 / 8)
    clean = roots.max() * bm3d.bm3d(roots / roots.max(), 1 / roots.max())
    return black + gain * (clean**2 / 4 - 1 / 8)


def fluorescence_peer():
    rows = []
    for (name, noisy), truth in list(fluorescence_pairs())[PEER_IMAGES]:
        fewlux.denoise(noisy)
        ours, our_time = timed(fewlux.denoise, noisy, dtype="float32")
        theirs, their_time = timed(anscombe_bm3d, noisy * 1.0, fewlux.fit_noise(noisy))
        rows.append(
            [
                name,
                psnr(truth, ours),
                psnr(truth, theirs),
                our_time,
                their_time,
                f"{their_time / our_time:.0f}x",
            ]
        )
    return table(["image", "ours, dB", "peer, dB", "ours, s", "peer, s", "ratio"], rows)


if __name__ == "__main__":
    harness.main(sparse_scans, scan_paths, defects, dose, fluorescence, fluorescence_peer)
