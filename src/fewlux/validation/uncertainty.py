"""How far to trust a result, learnt from the errors at samples that were held back.

The method runs again without a few of the samples. Its squared errors there are regressed on what can be seen
anywhere: the local contrast of the result, and how near and how dense the samples are.
"""

from dataclasses import dataclass
from itertools import product

import numpy as np

from fewlux.core.job import Job
from fewlux.tiling.plan import Window, run_tiles
from fewlux.core.units import Units
from fewlux.methods.stages.radiance import compress, slope
from fewlux.tasks.arguments.inputs import read
from fewlux.tasks.compare import default_data_range
from fewlux.tasks.estimates.error_features import EXPECTED_SLOPES, FARTHEST, error_features
from fewlux.tasks.tiled.scan import Scan

HELD_SHARE = 0.1
MOSTLY_KNOWN = 0.75
MOST_ROWS = 200_000
LEAST_HELD = 300
TRIAL_SIDE = 1024
TRIAL_FRAMES = 8
INTERVAL_90 = 1.6449
EXPECTED_WORTH = 10.0


def _hold_back(known: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """A random share of the samples: few enough to leave the task much as it was."""
    share = min(0.3, max(min(HELD_SHARE, (1 - known.mean()) / 3), LEAST_HELD / np.count_nonzero(known)))
    held = known & (random.random(known.shape, np.float32) < share)
    if known.mean() > MOSTLY_KNOWN and _patterned(known):
        # Copies of the real gaps, moved aside, show how the error grows inside them.
        for _ in range(int(np.clip(HELD_SHARE / (1 - known.mean()), 1, 8))):
            held |= known & np.roll(~known, random.integers(known.shape[1:]), tuple(range(1, known.ndim)))
    # A channel keeps all its samples rather than none.
    return held & (known & ~held).any(axis=tuple(range(1, known.ndim)), keepdims=True)


def _patterned(known: np.ndarray) -> bool:
    """Whether a pixel's being known says much about its neighbours, as in lines, grids and holes."""
    rate = known.mean()
    along = [np.moveaxis(known, axis, 0) for axis in range(1, known.ndim)]
    both = [np.mean(lines[lag:] & lines[:-lag]) for lines in along for lag in (1, 2) if len(lines) > lag]
    return any(abs(share - rate**2) > 0.1 * rate * (1 - rate) * min(1, 4 * rate) for share in both)


def _fit(table: np.ndarray) -> np.ndarray:
    """Slopes such that ``exp(features @ slopes) + noise`` is the mean squared error, by Fisher scoring."""
    squares, noise, features = table[:, 0], table[:, 1], table[:, 2:]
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


@dataclass(frozen=True)
class _Tones:
    """The scale on which a scan's errors are modelled: its own, or the curve for radiance."""

    scan: Scan
    units: Units
    sigma: np.ndarray

    def of(self, values: np.ndarray) -> np.ndarray:
        return compress(self.units.remove(values)) if self.scan.radiance else self.units.remove(values)

    def step(self, estimate: np.ndarray) -> np.ndarray | float:
        """What a step of 1 on this scale is worth at `estimate`, in the data's units."""
        return self.units.scale / (slope(self.units.remove(estimate)) if self.scan.radiance else 1.0)

    def noise_variance(self, window: Window, estimate: np.ndarray) -> np.ndarray:
        if self.scan.noise.poisson:
            return np.maximum(estimate, 0.05) / self.units.scale**2
        sigma = np.where(self.scan.known[:, *window], read(self.sigma, window), 0)
        return np.square(sigma / self.step(estimate + sigma))


def _trial_windows(known: np.ndarray) -> list[Window]:
    """The whole image, or for a large one a few parts that hold samples, spread over it."""
    whole = tuple(slice(0, length) for length in known.shape[1:])
    if known[0].size <= TRIAL_SIDE**2:
        return [whole]
    sides = {3: [TRIAL_SIDE // 4] * 2, 4: [TRIAL_FRAMES, 96, 96], 5: [*known.shape[1:3], 64, 64]}[known.ndim]
    cuts = (
        [slice(at, at + side) for at in range(0, axis.stop, side)]
        for axis, side in zip(whole, sides, strict=True)
    )
    usable = [cell for cell in product(*cuts) if all(plane[cell].any() for plane in known)] or [whole]
    return [usable[index] for index in np.unique(np.linspace(0, len(usable) - 1, 16).astype(int))]


@dataclass(frozen=True)
class _Calibration:
    """`slopes` predict a log variance; `for_mean` and `for_interval` scale it to fit each use."""

    slopes: np.ndarray
    for_mean: float
    for_interval: float


def _trial(
    tones: _Tones,
    window: Window,
    planes: np.ndarray,
    tested: list[np.ndarray],
    guided: bool,
    job: Job,
) -> list[np.ndarray]:
    """Rebuild `planes` without the first of `tested`. For each: rows of squared error, noise and features."""
    rest = tones.scan.known[:, *window] & ~tested[0]
    estimate = tones.scan.rebuilt(window, planes, rest, guided, job)
    squares = np.square(tones.of(estimate) - tones.of(np.where(np.isfinite(planes), planes, estimate)))
    maps = (squares, tones.noise_variance(window, estimate), *error_features(tones.of(estimate), rest))
    tables = []
    for mask in tested:
        places = np.flatnonzero(np.broadcast_to(mask, planes.shape))
        chosen = np.unravel_index(places[:: len(places) // MOST_ROWS + 1], planes.shape)
        tables.append(
            np.column_stack([np.broadcast_to(each, planes.shape)[chosen] for each in maps]).astype(float)
        )
    return tables


def _levels(table: np.ndarray, slopes: np.ndarray) -> np.ndarray:
    """What predicted variances must be multiplied by, to match the mean error and the 90 % interval."""
    squares, noise, predicted = table[:, 0], table[:, 1], np.exp(table[:, 2:] @ slopes) + 1e-30
    for_mean = max(squares.sum() - noise.sum(), 0.02 * squares.sum()) / predicted.sum()
    # With noise, a held-back sample is no truth to count hits against.
    for_interval = 0 if noise.any() else np.quantile(squares / predicted, 0.9) / INTERVAL_90**2
    return np.array([for_mean, for_interval or for_mean]) + 1e-30


def _stand_in(result: np.ndarray) -> np.ndarray:
    """A complete image much like the truth: the result at a third of its size, mirrored to fill the frame."""
    small = result[..., 1::3, 1::3] if min(result.shape[-2:]) > 1 else result
    return np.pad(
        small, [(0, whole - part) for whole, part in zip(result.shape, small.shape, strict=True)], "symmetric"
    )


def _calibrate(tones: _Tones, result: np.ndarray, job: Job) -> _Calibration | None:
    scan = tones.scan
    random, windows = np.random.default_rng(job.seed), _trial_windows(scan.known)
    patterned = scan.survey.rate <= MOSTLY_KNOWN and _patterned(scan.known)
    trials = []
    for window, part in zip(windows, job.steps(len(windows)), strict=True):
        known = scan.known[:, *window]
        held = _hold_back(known, random)
        # The result holds the samples in the output's type, unless noise was removed from them.
        planes = scan.planes[:, *window] if scan.survey.noisy else result[:, *window]
        trials.append(_trial(tones, window, planes, [held], True, part.part(0, 0.5)))
        if patterned:
            trials[-1] += _trial(
                tones, window, _stand_in(result[:, *window]), [held, ~known], False, part.part(0.5, 1)
            )
    real, *stand_in = map(np.concatenate, zip(*trials, strict=True))
    if not len(real):
        return None
    if not patterned or not len(stand_in[1]):
        slopes = _fit(real)
        return _Calibration(slopes, *_levels(real, slopes))
    # A sample held back from a line or a grid has other neighbours than a missing pixel has. The stand-in
    # shows how the errors of the two compare, and how they grow into a gap.
    both = np.concatenate(stand_in)
    for table in (both, *stand_in):
        table[:, 1] = 0
    slopes = _fit(both)
    return _Calibration(
        slopes, *(_levels(real, slopes) * _levels(stand_in[1], slopes) / _levels(stand_in[0], slopes))
    )


def assess(
    scan: Scan, local_noise: np.ndarray | None, result: np.ndarray, uncertainty: np.ndarray, job: Job
) -> float:
    """Fill `uncertainty` for the planes `result`, and return their estimated PSNR.

    Both are NaN if there are too few samples to hold any back.
    """
    units = scan.units if scan.radiance else Units.of(scan.planes, scan.known)
    tones = _Tones(scan, units, scan.noise.sigma if local_noise is None else local_noise)
    calibration = _calibrate(tones, result, job.part(0, 0.9))
    if calibration is None:
        uncertainty[:] = np.where(scan.known, 0, np.nan)
        return np.nan

    def work(window: Window, part: Job) -> np.ndarray:
        estimate, known = result[:, *window], scan.known[:, *window]
        terms = zip(calibration.slopes.tolist(), error_features(tones.of(estimate), known), strict=True)
        variance = calibration.for_mean * np.exp(
            sum(slope * feature for slope, feature in terms), dtype=np.float64
        )
        noise = tones.noise_variance(window, estimate)
        variance = np.where(known, variance * noise / (variance + noise + 1e-300), variance)
        return np.sqrt(variance) * (tones.step(estimate) / units.scale)

    run_tiles(work, uncertainty, FARTHEST, job.part(0.9, 1))
    error = (
        float(np.mean([np.square(plane).mean(dtype=np.float64) for plane in uncertainty])) ** 0.5
        * units.scale
    )
    uncertainty *= units.scale * (calibration.for_interval / calibration.for_mean) ** 0.5
    return float(20 * np.log10(default_data_range(result) / error)) if error else np.inf
