"""Tables 3.2 to 3.6 of Kim's dissertation, ours beside the published.

python benchmarks/dissertation_images.py [wavelet-domain-sensing] [image-domain-sensing]
"""

from functools import cache

import harness
import numpy as np

import fewlux
from fewlux.methods.baselines.sparse import IHT, IRLS, OMP, RL1
from fewlux.methods.kim.gsm import GsmIHT, GsmIRLS, GsmRL1
from fewlux.sensing import WaveletGaussian

SIDE, COARSE = 128, 64
IN_HAAR = {
    "gsm-irls": GsmIRLS(wavelet="haar"),
    "gsm-rl1": GsmRL1(wavelet="haar"),
    "gsm-iht": GsmIHT(wavelet="haar", kept=1 / 2),
    "irls": IRLS(wavelet="haar"),
    "rl1": RL1(wavelet="haar"),
    "iht": IHT(wavelet="haar", kept=1 / 5),
    "omp": OMP(wavelet="haar", iterations=16),
}
# By readings and SNR: the mean error over the five classes of image, in the order of IN_HAAR, and the
# percentages that the text says GSM takes off IRLS, RL1 and IHT.
PUBLISHED_ERRORS = {
    (2500, None): ((0.1232, 0.1416, 0.1267, 0.1954, 0.1942, 0.2333, 0.2543), (37.0, 27.2, 45.7)),
    (5000, None): ((0.0788, 0.0908, 0.0826, 0.1363, 0.1292, 0.1573, 0.1623), (42.4, 29.9, 47.6)),
    (7500, None): ((0.0568, 0.0664, 0.0567, 0.0948, 0.0897, 0.1038, 0.1047), (40.2, 26.2, 45.6)),
    (5000, 10): ((0.1189, 0.1449, 0.1123, 0.1637, 0.1599, 0.1965, 0.2134), (27.3, 9.3, 42.9)),
    (5000, 20): ((0.084, 0.0986, 0.087, 0.1399, 0.1336, 0.1627, 0.1693), (40.1, 26.3, 46.6)),
    (5000, 30): ((0.0794, 0.0916, 0.0832, 0.1367, 0.1299, 0.1581, 0.1625), (42.1, 29.7, 47.5)),
}
METHODS = ("gsm-iht", "gsm-rl1", "tv", "iht", "rl1")
# By SNR and rate: the mean PSNR over the seven images, in the order of METHODS.
PUBLISHED_PSNR = {
    (None, 0.5): (32.77, 32.67, 31.75, 30.0, 31.5),
    (None, 0.25): (28.54, 28.43, 26.67, 25.18, 26.01),
    (None, 0.125): (26.21, 26.01, 23.46, 21.38, 22.73),
    (20, 0.5): (27.43, 25.59, 24.69, 23.81, 24.54),
    (20, 0.25): (25.68, 25.23, 23.15, 21.15, 22.89),
    (20, 0.125): (24.65, 24.0, 21.6, 19.16, 21.44),
    (30, 0.5): (31.3, 30.49, 29.79, 28.75, 29.55),
    (30, 0.25): (28.09, 28.03, 25.95, 24.39, 25.37),
    (30, 0.125): (26.09, 25.89, 23.16, 21.04, 22.53),
}


@cache
def crops():
    """The luma of the centre of every second Kodak image."""
    lumas = [image @ (0.299, 0.587, 0.114) for image in list(harness.images("kodak").values())[::2]]
    corners = [(np.array(luma.shape) - SIDE) // 2 for luma in lumas]
    return np.stack(
        [luma[y : y + SIDE, x : x + SIDE] for luma, (y, x) in zip(lumas, corners, strict=True)], -1
    )


@cache
def gaussian_rows():
    return WaveletGaussian.random((SIDE, SIDE), (7500 + COARSE) / SIDE**2).matrix


def relative_error(count, snr_db, method):
    """The crops go through as the channels of one image, which these methods rebuild one by one."""
    sensing = WaveletGaussian((SIDE, SIDE), gaussian_rows()[:count])
    values = fewlux.measure(crops(), sensing, axes="yxc").values
    # Each crop is scaled to readings of unit power, so that one noise level gives them all the same SNR.
    scales = np.sqrt(np.mean(values[COARSE:] ** 2, axis=0))
    noise = 0 if snr_db is None else 10 ** (-snr_db / 20)
    values = values / scales + noise * np.random.default_rng(0).standard_normal(values.shape)
    rebuilt = scales * fewlux.recover(
        fewlux.Measurement(values, sensing), method=IN_HAAR[method], noise=noise
    )
    return float(
        np.mean(np.linalg.norm(rebuilt - crops(), axis=(0, 1)) / np.linalg.norm(crops(), axis=(0, 1)))
    )


def wavelet_domain_sensing():
    error_rows, cut_rows = [], []
    for (count, snr_db), (published, published_cuts) in PUBLISHED_ERRORS.items():
        case = ["3.2" if snr_db is None else "3.3", count, snr_db or "none"]
        ours = {method: relative_error(count, snr_db, method) for method in IN_HAAR}
        cuts = [100 - 100 * ours[f"gsm-{method}"] / ours[method] for method in ("irls", "rl1", "iht")]
        error_rows.append(case + beside(ours.values(), published, ".3f"))
        cut_rows.append(case + beside(cuts, published_cuts, ".1f"))
    case = ["table", "readings", "SNR, dB"]
    return "\n\n".join(
        [
            "Mean relative l2 error:",
            harness.table([*case, *IN_HAAR], error_rows),
            "The share of the error that the GSM model takes off, in per cent:",
            harness.table([*case, "irls", "rl1", "iht"], cut_rows),
        ]
    )


def mean_psnr(snr_db, rate, method):
    scores = [
        harness.psnr(image, fewlux.recover(fewlux.measure(image, rate=rate, snr_db=snr_db), method=method))
        for image in harness.images("classic512").values()
    ]
    return float(np.mean(scores))


def image_domain_sensing():
    rows = []
    for (snr_db, rate), published in PUBLISHED_PSNR.items():
        case = [{None: "3.4", 20: "3.5", 30: "3.6"}[snr_db], snr_db or "none", f"{100 * rate:g} %"]
        rows.append(case + beside([mean_psnr(snr_db, rate, method) for method in METHODS], published, ".2f"))
    return harness.table(["table", "SNR, dB", "rate", *METHODS], rows)


def beside(ours, published, style):
    return [f"{our:{style}} ({their:{style}})" for our, their in zip(ours, published, strict=True)]


if __name__ == "__main__":
    harness.main(wavelet_domain_sensing, image_domain_sensing)
