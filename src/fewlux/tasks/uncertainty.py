"""How far to trust a result, learnt from the errors at samples that were held back.

The method runs again without a few of the samples. Its squared errors there are regressed on what can be seen
anywhere: the local contrast of the result, and how near and how dense the samples are.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
from scipy.ndimage import distance_transform_edt, gaussian_filter

from fewlux.core.job import Job
from fewlux.core.tiles import Window, run_tiles
from fewlux.core.units import Units
from fewlux.methods.samples import Fitted
from fewlux.tasks.compare import default_data_range
from fewlux.tasks.scan import Scan

HELD_SHARE = 0.03
LEAST_HELD = 300
FARTHEST = 48
TRIAL_SIDE = 1024
INTERVAL_90 = 1.6449
# What the fit falls back on where held-back samples say little, in the order of `_features`.
EXPECTED_SLOPES = np.array([0.0, 0.3, 0.3, 0.2, 0.1, 1.2, 0.0, 0.0, 0.0])
EXPECTED_WORTH = 10.0


def _distances(known: np.ndarray) -> np.ndarray:
    apart = [
        distance_transform_edt(~plane) if plane.any() else np.full(plane.shape, FARTHEST) for plane in known
    ]
    return np.clip(apart, 0.5, FARTHEST).astype(np.float32)


def _features(estimate: np.ndarray, known: np.ndarray) -> Iterator[np.ndarray]:
    """Logarithms, each of which broadcasts to the normalised ``(c, y, x)`` estimate."""
    yield np.ones((1, 1, 1), np.float32)
    slopes = np.square(np.diff(estimate, axis=1, prepend=estimate[:, :1], append=estimate[:, -1:]))
    energy = slopes[:, 1:] + slopes[:, :-1]
    slopes = np.square(np.diff(estimate, axis=2, prepend=estimate[..., :1], append=estimate[..., -1:]))
    energy += slopes[..., 1:] + slopes[..., :-1]
    for width in (1, 2.5, 6):
        yield np.log(gaussian_filter(energy.mean(axis=0), width) + 1e-7)
    yield np.log(gaussian_filter(energy, (0, 2.5, 2.5)) + 1e-7)
    apart = _distances(known)
    yield np.log(apart)
    yield np.log(apart.min(axis=0))
    for width in (1, 2):
        yield np.log(gaussian_filter(known.mean(axis=0, dtype=np.float32), width) + 0.01)


def _hold_back(known: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """Samples to leave out: some alone, and some in gaps like the real ones, to show how error grows in them."""
    channels, height, width = known.shape
    count, rate = np.count_nonzero(known), known.mean()
    share = min(0.2, max(HELD_SHARE, LEAST_HELD / count))
    if rate > 0.6:
        side, gaps = FARTHEST, np.roll(~known, (height // 3 + 1, width // 3 + 1), (1, 2))
        share_of_blocks = 2 * share / (1 - rate)
        share = min(share, max(1 - rate, LEAST_HELD / count))
    else:
        side, gaps, share_of_blocks = min(round(1.5 / rate**0.5), FARTHEST), known, share / 2
    blocks = random.random((channels, height // side + 1, width // side + 1)) < share_of_blocks
    chosen = gaps & blocks.repeat(side, 1).repeat(side, 2)[:, :height, :width]
    held = known & (chosen | (random.random(known.shape, np.float32) < share))
    # A channel keeps all its samples rather than none.
    return held & (known & ~held).any(axis=(1, 2), keepdims=True)


def _fit(features: np.ndarray, squares: np.ndarray, noise: np.ndarray) -> np.ndarray:
    """Slopes such that ``exp(features @ slopes) + noise`` is the mean of `squares`, by Fisher scoring."""
    slopes, pull = EXPECTED_SLOPES.copy(), np.diag([1e-3] + [EXPECTED_WORTH] * (len(EXPECTED_SLOPES) - 1))
    slopes[0] = np.log((squares.mean() + 1e-20) / np.exp(features @ slopes).mean())
    for _ in range(25):
        own = np.exp(features @ slopes) + 1e-30
        share = own / (own + noise)
        # A cap keeps one wild error from bending the fit; the overall level is set afterwards.
        surprise = np.minimum(squares / (own + noise), 30) - 1
        curvature = features.T @ (features * share[:, None] ** 2) + pull
        step = np.linalg.solve(curvature, features.T @ (share * surprise) - pull @ (slopes - EXPECTED_SLOPES))
        slopes += step / max(1, np.abs(features @ step).max() / 2)
    return slopes


def _noise_variance(scan: Scan, window: Window, estimate: np.ndarray, units: Units) -> np.ndarray:
    if scan.noise.poisson:
        return np.maximum(estimate, 0.05) / units.scale**2
    return np.square(np.where(scan.known[:, *window], scan.noise.sigma[:, *window], 0) / units.scale)


def _trial_windows(known: np.ndarray) -> list[Window]:
    """The whole image, or for a large one a few parts that hold samples, spread over it."""
    _, height, width = known.shape
    if height * width <= TRIAL_SIDE**2:
        return [(slice(0, height), slice(0, width))]
    side = TRIAL_SIDE // 4
    cells = [np.s_[y : y + side, x : x + side] for y in range(0, height, side) for x in range(0, width, side)]
    usable = [cell for cell in cells if known[:, *cell].any(axis=(1, 2)).all()] or [np.s_[0:height, 0:width]]
    return [usable[index] for index in np.unique(np.linspace(0, len(usable) - 1, 16).astype(int))]


@dataclass(frozen=True)
class _Calibration:
    """`slopes` predict a log variance; `for_mean` and `for_interval` scale it to fit each use."""

    slopes: np.ndarray
    for_mean: float
    for_interval: float


def _calibrate(scan: Scan, fitted: Fitted, dtype: np.dtype, units: Units, job: Job) -> _Calibration | None:
    random, windows, found = np.random.default_rng(job.seed), _trial_windows(scan.known), []
    for window, part in zip(windows, job.steps(len(windows)), strict=True):
        planes, held = scan.planes[:, *window], _hold_back(scan.known[:, *window], random)
        rest, estimate = scan.known[:, *window] & ~held, np.empty(planes.shape, dtype)
        Scan(planes, rest, replace(scan.noise, sigma=scan.noise.sigma[:, *window])).rebuild(
            fitted, estimate, part
        )
        places = np.nonzero(np.broadcast_to(held, planes.shape))
        errors = units.remove(estimate[places]) - units.remove(planes[places])
        maps = _noise_variance(scan, window, estimate, units), *_features(units.remove(estimate), rest)
        found.append(
            np.column_stack([errors**2, *(np.broadcast_to(each, planes.shape)[places] for each in maps)])
        )
    table = np.concatenate(found).astype(np.float64)
    if not len(table):
        return None
    squares, noise, features = table[:, 0], table[:, 1], table[:, 2:]
    slopes = _fit(features, squares, noise)
    predicted = np.exp(features @ slopes) + 1e-30
    for_mean = max(squares.sum() - noise.sum(), 0.02 * squares.sum()) / predicted.sum()
    # With noise, a held-back sample is no truth to count hits against.
    for_interval = for_mean if noise.any() else np.quantile(squares / predicted, 0.9) / INTERVAL_90**2
    return _Calibration(slopes, float(for_mean), float(for_interval or for_mean))


def assess(scan: Scan, fitted: Fitted, result: np.ndarray, uncertainty: np.ndarray, job: Job) -> float:
    """Fill `uncertainty` for the planes `result`, and return their estimated PSNR.

    Both are NaN if there are too few samples to hold any back.
    """
    units = Units.of(scan.planes, scan.known)
    calibration = _calibrate(scan, fitted, result.dtype, units, job.part(0, 0.9))
    if calibration is None:
        uncertainty[:] = np.where(scan.known, 0, np.nan)
        return np.nan

    def work(window: Window, part: Job) -> np.ndarray:
        estimate, known = result[:, *window], scan.known[:, *window]
        terms = zip(calibration.slopes.tolist(), _features(units.remove(estimate), known), strict=True)
        variance = calibration.for_mean * np.exp(
            sum(slope * feature for slope, feature in terms), dtype=np.float64
        )
        noise = _noise_variance(scan, window, estimate, units)
        return np.sqrt(np.where(known, variance * noise / (variance + noise + 1e-300), variance))

    run_tiles(work, uncertainty, FARTHEST, job.part(0.9, 1))
    error = (
        float(np.mean([np.square(plane).mean(dtype=np.float64) for plane in uncertainty])) ** 0.5
        * units.scale
    )
    uncertainty *= units.scale * (calibration.for_interval / (calibration.for_mean or 1)) ** 0.5
    return float(20 * np.log10(default_data_range(result) / error)) if error else np.inf
