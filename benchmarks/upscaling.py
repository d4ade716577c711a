"""Super-resolution: chapter 5 of Kim's dissertation, Set5, video, ordinary resizes, speed and memory.

python benchmarks/upscaling.py [SECTION...]
"""

import cv2
import harness
import numpy as np
from PIL import Image
from scipy.ndimage import convolve, gaussian_filter

import fewlux
from fewlux.methods.decimated import Decimated
from fewlux.sensing.downsampling import Downsampling
from fewlux.solvers.plug_in import half_quadratic

TAPS = np.exp(-(np.arange(-3, 4) ** 2) / (2 * 1.6**2))
KERNEL = np.outer(TAPS, TAPS) / TAPS.sum() ** 2
ROUNDED = "8 bits"
# By scale and noise: the PSNR and SSIM of bicubic, ASDS and the dissertation's method.
PUBLISHED = {
    (2, 0): ((25.18, 0.7785), (31.35, 0.9208), (31.73, 0.9262)),
    (4, 0): ((22.40, 0.6472), (26.42, 0.8076), (26.56, 0.8184)),
    (2, 5): ((25.04, 0.7469), (28.47, 0.8478), (28.79, 0.8616)),
    (4, 5): ((22.31, 0.6326), (25.92, 0.7748), (25.93, 0.7774)),
    (2, ROUNDED): (),
}
COLUMNS = {
    "bicubic": {"method": "bicubic"},
    "asds": {"method": "asds"},
    "asds-sharp": {"method": "asds-sharp"},
    "auto, fast": {"effort": "fast"},
    "auto, balanced": {},
    "auto, best": {"effort": "best"},
}
CLIPS = ("akiyo", "coastguard", "foreman", "mother-daughter", "paris", "silent")
PEER_IMAGES = ("butterfly", "hat")


def luma(image):
    return image @ np.array([65.481, 128.553, 24.966]) / 255 + 16 if image.ndim == 3 else image


def degraded(image, scale, noise=0, first=0):
    blurred = convolve(image.astype(float), KERNEL[..., None] if image.ndim == 3 else KERNEL, mode="nearest")
    small = blurred[first::scale, first::scale]
    if noise == ROUNDED:
        return np.rint(small).astype(np.uint8)
    return small + noise * np.random.default_rng(0).standard_normal(small.shape)


def resized(image, scale, kind=Image.BICUBIC):
    return np.asarray(Image.fromarray(image).resize([round(n / scale) for n in image.shape[1::-1]], kind))


def scores(truth, large, scale):
    """The PSNR and SSIM of the luma, less a border of `scale` pixels."""
    pair = [luma(np.clip(image, 0, 255))[scale:-scale, scale:-scale] for image in (truth, large)]
    return harness.psnr(*pair), fewlux.compare(*pair, data_range=255).ssim


def still_scores(truth, scale, noise, align, options):
    small = degraded(truth, scale, noise, 0 if align == "corner" else scale // 2)
    if options.get("method", "").startswith("asds"):
        small = luma(small)
    return scores(
        truth, fewlux.upscale(small, scale, kernel=KERNEL, align=align, dtype=float, **options), scale
    )


def upscaling_asds7():
    rows = []
    for (scale, noise), published in PUBLISHED.items():
        cells = []
        for options in COLUMNS.values():
            each = [
                still_scores(x, scale, noise, "corner", options) for x in harness.images("asds7").values()
            ]
            cells.append("{:.2f} / {:.4f}".format(*np.mean(each, axis=0)))
        rows.append([scale, noise, "ours", *cells])
        if published:
            rows.append(
                [scale, noise, "published", *(f"{p:.2f} / {s:.4f}" for p, s in published), "", "", ""]
            )
    header = ["scale", "noise", "", *COLUMNS]
    return harness.table(header, rows)


def upscaling_set5():
    truths = {name: x[: len(x) // 3 * 3, : x.shape[1] // 3 * 3] for name, x in harness.images("set5").items()}
    rows = []
    for column in ("bicubic", "auto, fast", "auto, balanced", "auto, best"):
        each = [still_scores(truth, 3, 0, "centre", COLUMNS[column])[0] for truth in truths.values()]
        rows.append([column, *each, float(np.mean(each))])
    for name, mean in (("bicubic", 28.78), ("IRCNN", 33.38), ("RDN", 34.58)):
        rows.append([f"{name}, published", *[""] * len(truths), mean])
    return harness.table(["method", *truths, "mean"], rows)


def clip_scores(name, noise):
    """The mean PSNR frame by frame, and of the clip as a whole. With no `noise`, it is an ordinary resize."""
    truth = np.asarray(fewlux.read(harness.DATA / "video" / f"{name}.mkv"))
    small = np.array([resized(frame, 2) if noise is None else degraded(frame, 2, noise) for frame in truth])
    options = {"dtype": float} | ({} if noise is None else {"kernel": KERNEL, "align": "corner"})
    results = (
        [fewlux.upscale(frame, 2, **options) for frame in small],
        fewlux.upscale(small, 2, axes="tyx", **options),
    )
    return [
        float(np.mean([scores(*pair, 2)[0] for pair in zip(truth, clip, strict=True)])) for clip in results
    ]


def upscaling_video():
    rows = []
    for label, noise in (("7x7 Gaussian", 0), ("bicubic resize, 8 bits", None)):
        apart, together = np.transpose([clip_scores(name, noise) for name in CLIPS])
        gains = together - apart
        rows.append(
            [label, apart.mean(), together.mean(), *(f"{gain:+.2f}" for gain in (gains.mean(), *gains))]
        )
    header = ["degradation", "frame by frame", "as a clip", "gain", *CLIPS]
    return harness.table(header, rows)


def _camera(image, scale):
    """A soft lens, square pixels and a little noise."""
    soft = gaussian_filter(image.astype(float), (0.4 * scale, 0.4 * scale, 0))
    small = soft.reshape(len(soft) // scale, scale, -1, scale, 3).mean(axis=(1, 3))
    return np.rint(np.random.default_rng(0).normal(small, 2)).clip(0, 255).astype(np.uint8)


def _shrunk(image, scale, kind):
    if kind == "point":
        return cv2.resize(image, None, fx=1 / scale, fy=1 / scale, interpolation=cv2.INTER_CUBIC)
    return (
        _camera(image, scale) if kind == "camera" else resized(image, scale, Image.Resampling[kind.upper()])
    )


def resize_gain(truth, scale, kind):
    small = _shrunk(truth, scale, kind)
    return harness.psnr(truth, fewlux.upscale(small, scale)) - harness.psnr(truth, resized(small, 1 / scale))


def upscaling_defaults():
    truths = [image[128:384, 128:384] for image in list(harness.images("kodak").values())[::2]]
    kinds, rows = ("bicubic", "box", "lanczos", "point", "camera"), []
    for scale in (2, 4):
        gains = ([resize_gain(truth, scale, kind) for truth in truths] for kind in kinds)
        rows.append([scale, *(f"{np.mean(each):+.2f} ({min(each):+.2f})" for each in gains)])
    return harness.table(["scale", *kinds], rows)


def split_around_bm3d(small):
    """Our operator, data step and number of turns, with the `bm3d` package as the denoiser."""
    import bm3d

    sensing = Downsampling(np.multiply(small.shape, 2), 2, kernel=KERNEL, align="corner")
    problem = Decimated(sensing, np.float32(small[np.newaxis] / 255), 0.0, 2, np.eye(1))
    sigmas = np.geomspace(0.12, 0.01, 12).tolist()

    def denoise(noisy, variance, last, turn):
        return np.float32(bm3d.bm3d(last[0], sigmas[turn])).reshape(noisy.shape)

    clean = half_quadratic(sensing, problem.values, denoise, sigmas, start=problem.interpolated())
    return 255 * problem.fitted(clean, sigmas[-1])[0]


def race(name):
    truth = luma(harness.images("asds7")[name])
    small, options = degraded(truth, 2), {"kernel": KERNEL, "align": "corner"}
    fewlux.upscale(small, 2, **options)
    ours, our_time = harness.timed(fewlux.upscale, small, 2, **options)
    theirs, their_time = harness.timed(split_around_bm3d, small)
    return [scores(truth, ours, 2)[0], scores(truth, theirs, 2)[0], our_time, their_time]


def upscaling_speed():
    rows = [[name, *row, f"{row[3] / row[2]:.0f}x"] for name in PEER_IMAGES for row in [race(name)]]
    header = ["image", "ours, dB", "peer, dB", "ours, s", "peer, s", "ratio"]
    return harness.table(header, rows)


def upscaling_memory():
    code = (
        "import fewlux, harness, numpy as np\n"
        "small = np.tile(harness.images('kodak')['kodim05'], (2, 2, 1))[:1000, :1500]\n"
        "fewlux.upscale(small, 4, effort='fast', threads=1)"
    )
    return harness.table(["GB"], [[harness.peak_memory(code)[0]]])


if __name__ == "__main__":
    harness.main(
        upscaling_asds7,
        upscaling_set5,
        upscaling_video,
        upscaling_defaults,
        upscaling_speed,
        upscaling_memory,
    )
