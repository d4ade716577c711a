"""Compressive video against tables 4.5 to 4.8 of Kim's dissertation, and coded snapshots.

python benchmarks/compressive_video.py [compressive-video] [video-cost] [coded-snapshots] [snapshot-speed]
    [imperfect-masks] [bayer-snapshots]

FEWLUX_WHOLE=1 runs every frame and noise level, which takes over an hour of one core.
"""

import os

import harness
import numpy as np
import scipy.io
from scipy import ndimage
from skimage.metrics import structural_similarity
from skimage.restoration import denoise_tv_chambolle

import fewlux
from fewlux.sensing import Series, Snapshot

WHOLE = bool(os.environ.get("FEWLUX_WHOLE"))
SEQUENCES = ("mother-daughter", "news-rgb", "paris", "silent", "tennis-rgb")
METHODS = ("self-similar-rl1", "video-residual", "auto")
# By SNR and rate: the table, and the mean PSNR over those sequences of its baseline and its proposed method.
PUBLISHED_VIDEO = {
    (None, 0.5): ("4.5", 36.15, 43.28),
    (None, 0.33): ("4.6", 31.93, 38.34),
    (None, 0.25): ("4.7", 29.84, 37.11),
    (None, 0.125): ("4.8", 24.13, 27.78),
    (30, 0.5): ("4.5", 30.83, 39.17),
    (30, 0.33): ("4.6", 28.22, 35.58),
    (30, 0.25): ("4.7", 26.20, 33.40),
    (30, 0.125): ("4.8", 20.88, 25.19),
    (20, 0.5): ("4.5", 24.32, 34.23),
    (20, 0.33): ("4.6", 23.34, 31.23),
    (20, 0.25): ("4.7", 22.43, 30.25),
    (20, 0.125): ("4.8", 19.59, 24.33),
}
SCENES = ("traffic", "runner", "drop")
PUBLISHED_SNAPSHOTS = {
    "GAP-TV": (20.90, 28.48, 33.81),
    "PnP-FastDVDnet": (27.95, 36.29, 41.82),
    "DeSCI": (28.72, 38.76, 43.22),
}
SETTINGS = {
    "tv": {"method": "tv"},
    "fast": {"effort": "fast"},
    "balanced": {"effort": "balanced"},
    "best": {"effort": "best"},
}


def quality(truth, estimate):
    """The mean PSNR and SSIM of the frames."""
    pairs = list(zip(truth.astype(float), np.clip(estimate, 0, 255).astype(float), strict=True))
    ssim = [
        structural_similarity(*pair, data_range=255, gaussian_weights=True, use_sample_covariance=False)
        for pair in pairs
    ]
    return [float(np.mean([harness.psnr(*pair) for pair in pairs])), float(np.mean(ssim))]


def video_quality(name, snr_db, rate, method):
    clip = np.asarray(fewlux.read(harness.DATA / "video" / f"{name}.mkv"))[: None if WHOLE else 8]
    luma = clip @ (0.299, 0.587, 0.114) if clip.ndim == 4 else clip
    taken = fewlux.measure(luma, "hadamard", rate=rate, snr_db=snr_db, axes="tyx")
    return quality(luma, fewlux.recover(taken, method=method))


def compressive_video():
    rows = []
    for (snr_db, rate), (number, baseline, proposed) in PUBLISHED_VIDEO.items():
        if WHOLE or snr_db is None or (snr_db, rate) in ((30, 0.25), (20, 0.5)):
            ours = np.array([[video_quality(n, snr_db, rate, m) for n in SEQUENCES] for m in METHODS])
            cells = [f"{psnr:.2f} / {ssim:.2f}" for psnr, ssim in ours.mean(axis=1)]
            case = [number, snr_db or "none", f"{100 * rate:g} %"]
            rows.append([*case, baseline, cells[0], proposed, *cells[1:], float(ours[2, :, 0].min())])
    header = ["table", "SNR, dB", "rate", "published baseline", METHODS[0], "published method", *METHODS[1:]]
    return harness.table([*header, "auto, worst sequence"], rows)


def video_cost():
    clip = np.asarray(fewlux.read(harness.DATA / "video" / "paris.mkv"))[:8]
    video, still = fewlux.measure(clip, axes="tyx"), fewlux.measure(clip[0])
    fewlux.recover(still)
    rows = [
        ["a still", harness.timed(fewlux.recover, still)[1]],
        ["a frame of 8", harness.timed(fewlux.recover, video)[1] / len(clip)],
    ]
    return harness.table(["input", "seconds"], rows)


def snapshot(name, index):
    """A scene's exposure, masks and frames."""
    scene = scipy.io.loadmat(harness.DATA / "sci" / f"{name}.mat")
    exposures, masks, frames = (np.moveaxis(scene[key], -1, 0) for key in ("meas", "mask", "orig"))
    return exposures[index], masks, frames.reshape(len(exposures), *masks.shape)[index]


def rebuilt(exposure, masks, setting):
    return fewlux.recover(fewlux.Measurement(exposure, Snapshot(masks)), **SETTINGS[setting])


def snapshot_quality(name, setting):
    """All the snapshots of a scene, given together."""
    exposures, masks, frames = snapshot(name, slice(None))
    taken = fewlux.Measurement(exposures, Series([Snapshot(masks)] * len(exposures)))
    return quality(np.concatenate(frames), fewlux.recover(taken, **SETTINGS[setting]))


def coded_snapshots():
    rows = [[f"{n} (published)", *dB, float(np.mean(dB))] for n, dB in PUBLISHED_SNAPSHOTS.items()]
    for setting in SETTINGS:
        scores = [snapshot_quality(name, setting) for name in SCENES]
        cells = [f"{psnr:.2f} / {ssim:.3f}" for psnr, ssim in [*scores, np.mean(scores, axis=0)]]
        rows.append([f"`{setting}`", *cells])
    return harness.table(["method", *SCENES, "mean"], rows)


def imperfect_masks():
    """The middle of each scene's first snapshot. The camera's masks differ from those that are stated."""
    faults = {
        "grey": lambda masks: 0.1 + 0.8 * masks,
        "blurred": lambda masks: ndimage.gaussian_filter(masks, (0, 0.5, 0.5), mode="nearest"),
        "shifted": lambda masks: ndimage.shift(masks, (0, 0.2, 0.2), order=1, mode="nearest"),
    }
    faults["blurred and shifted"] = lambda masks: faults["shifted"](faults["blurred"](masks))
    faults["all three"] = lambda masks: faults["grey"](faults["blurred and shifted"](masks))
    scenes = [[np.float32(each[:, 64:192, 64:192]) for each in snapshot(name, 0)[1:]] for name in SCENES]

    def score(fault, setting, masks, frames):
        return quality(frames, rebuilt((fault(masks) * frames).sum(axis=0), masks, setting))[0]

    settings = ("tv", "fast", "balanced")
    rows = [
        [name, *(float(np.mean([score(fault, setting, *scene) for scene in scenes])) for setting in settings)]
        for name, fault in faults.items()
    ]
    return harness.table(["masks", *settings], rows)


def bayer_snapshots():
    rows = []
    for name in ("foreman-rgb", "tennis-rgb"):
        clip = np.asarray(fewlux.read(harness.DATA / "video" / f"{name}.mkv"))[:8, 56:184, 112:240]
        taken = fewlux.measure(clip, "snapshot", bayer="rggb", axes="tyxc")
        results = [fewlux.recover(taken, **SETTINGS[setting]) for setting in ("tv", "fast", "balanced")]
        rows.append([name, *(float(np.mean(list(map(harness.psnr, clip, each)))) for each in results)])
    return harness.table(["clip", "tv", "fast", "balanced"], rows)


def plain_gap_tv(exposure, masks):
    """GAP-TV as the field runs it in Python: 40 accelerated steps around scikit-image's denoiser."""
    exposure, masks = np.float32(exposure / 255), np.float32(masks)
    gains, owed = np.maximum(masks.sum(axis=0), 1), np.zeros_like(exposure)
    frames = masks * exposure / gains
    for _ in range(40):
        residual = exposure - (masks * frames).sum(axis=0)
        owed += residual
        frames = denoise_tv_chambolle(
            frames + masks * ((owed + residual) / gains), 0.1, max_num_iter=5, channel_axis=0
        )
    return 255 * frames


def snapshot_speed():
    exposure, masks, frames = snapshot("runner", 0)
    rebuilt(exposure[:48, :48], masks[:, :48, :48], "fast")
    runs = {"GAP-TV in NumPy and scikit-image": harness.timed(plain_gap_tv, exposure, masks)}
    runs |= {f"`{setting}`": harness.timed(rebuilt, exposure, masks, setting) for setting in SETTINGS}
    rows = [[name, quality(frames, result)[0], seconds] for name, (result, seconds) in runs.items()]
    return harness.table(["method", "dB", "seconds"], rows)


if __name__ == "__main__":
    harness.main(
        compressive_video, video_cost, coded_snapshots, snapshot_speed, imperfect_masks, bayer_snapshots
    )
