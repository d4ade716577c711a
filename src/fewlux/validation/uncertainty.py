"""How far to trust a result, learnt from the errors at samples that were held back.

The method runs again without a few of the samples. Its squared errors there are regressed on what can be seen
anywhere: the local contrast of the result, and how near and how dense the samples are.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy.ndimage import gaussian_filter

from fewlux.core.job import Job
from fewlux.core.observation import Apply, Observation
from fewlux.core.tones import compress, slope
from fewlux.validation.error_features import EXPECTED_SLOPES, error_features
from fewlux.validation.holding_back import hold_back, roughness_across
from fewlux.validation.risk import response

MOST_ROWS = 50_000
INTERVAL_90 = 1.6449
EXPECTED_WORTH = 10.0
RESPONSE_WIDTH = 3

# From a tile and its estimate, to the squared error to expect and the deviation that gives a 90 % interval.
Assess = Callable[[Observation, np.ndarray, Job], tuple[np.ndarray, np.ndarray]]
# The variance of each sample's noise, which an observation may know only in proportion.
NoiseOf = Callable[[Observation], np.ndarray]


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


def _tones(observation: Observation, values: np.ndarray) -> np.ndarray:
    """The scale on which errors are modelled: the observation's own, or the curve for radiance."""
    return compress(values) if observation.radiance else values


def _step(observation: Observation, values: np.ndarray) -> np.ndarray | float:
    """What a step of 1 on that scale is worth at `values`."""
    return 1 / slope(values) if observation.radiance else 1.0


def _noise_in_tones(noise_of: NoiseOf, observation: Observation, estimate: np.ndarray) -> np.ndarray:
    variance = np.where(observation.known, noise_of(observation), 0)
    return variance / np.square(_step(observation, estimate + np.sqrt(variance)))


def _trial(apply: Apply, noise_of: NoiseOf, crop: Observation, held: np.ndarray, job: Job) -> np.ndarray:
    """For each sample that is `held` back: its squared error, its noise, and the features there."""
    rest = crop.without(held)
    estimate = apply(rest, job)
    tones = _tones(crop, estimate)
    samples = _tones(crop, crop.values)
    squares = np.square(tones - samples)
    if (rougher := roughness_across(crop)) > 1 and held.any():
        # No interpolation errs by more than two unrelated samples differ.
        most = 2 * samples.var(where=crop.known) / (squares.mean(where=held) + 1e-30)
        squares *= np.clip(most, 1, rougher)
    maps = (squares, _noise_in_tones(noise_of, crop, estimate), *error_features(tones, rest.known))
    places = np.flatnonzero(np.broadcast_to(held, estimate.shape))
    chosen = np.unravel_index(places[:: len(places) // MOST_ROWS + 1], estimate.shape)
    return np.column_stack([np.broadcast_to(each, estimate.shape)[chosen] for each in maps]).astype(float)


def _levels(table: np.ndarray, slopes: np.ndarray) -> np.ndarray:
    """What predicted variances must be multiplied by, to match the mean error and the 90 % interval."""
    squares, noise, predicted = table[:, 0], table[:, 1], np.exp(table[:, 2:] @ slopes) + 1e-30
    for_mean = max(squares.sum() - noise.sum(), 0.02 * squares.sum()) / predicted.sum()
    # With noise, a held-back sample is no truth to count hits against.
    for_interval = 0 if noise.any() else np.quantile(squares / predicted, 0.9) / INTERVAL_90**2
    return np.array([for_mean, for_interval or for_mean]) + 1e-30


@dataclass(frozen=True)
class _Calibration:
    """`slopes` predict a log variance. `for_mean` and `for_interval` scale it to fit each use."""

    noise_of: NoiseOf
    slopes: np.ndarray
    for_mean: float
    for_interval: float

    def __call__(
        self, observation: Observation, estimate: np.ndarray, job: Job
    ) -> tuple[np.ndarray, np.ndarray]:
        features = error_features(_tones(observation, estimate), observation.known)
        logarithm = sum(each * feature for each, feature in zip(self.slopes.tolist(), features, strict=True))
        variance = self.for_mean * np.exp(logarithm, dtype=float)
        noise = _noise_in_tones(self.noise_of, observation, estimate)
        variance = np.where(observation.known, variance * noise / (variance + noise + 1e-300), variance)
        squares = variance * np.square(_step(observation, estimate))
        return squares, np.sqrt(squares * (self.for_interval / self.for_mean))


def _unknown(observation: Observation, estimate: np.ndarray, job: Job) -> tuple[np.ndarray, np.ndarray]:
    """With no two samples that differ, there is nothing to judge by."""
    doubt = np.broadcast_to(np.where(observation.known, 0, np.nan), estimate.shape)
    return doubt, doubt


def _by_response(
    apply: Apply, noise_of: NoiseOf, observation: Observation, estimate: np.ndarray, job: Job
) -> tuple[np.ndarray, np.ndarray]:
    """By Tweedie's formula, a good denoiser's error is the noise's variance times the share it passes."""
    noise, passed = response(apply, observation, noise_of(observation), estimate, job)
    squares = gaussian_filter(noise * passed, RESPONSE_WIDTH, axes=(-2, -1))
    # What gets through is a part of the error, and is far better known from one draw.
    squares = np.maximum(squares, gaussian_filter(passed * passed, RESPONSE_WIDTH, axes=(-2, -1)))
    return squares, np.sqrt(squares)


def calibrate(
    apply: Apply, noise_of: NoiseOf, crops: Sequence[Observation], complete: bool, job: Job
) -> Assess:
    """What assesses any tile of the image from which `crops` came. A `complete` one has few gaps or none."""
    if complete:
        return partial(_by_response, apply, noise_of)
    # Other samples are held back than those that chose the method, which would flatter it.
    random = np.random.default_rng([job.seed, 1])
    trials = [(crop, hold_back(crop.known, random)) for crop in crops]
    tables = list(job.map(lambda trial: _trial(apply, noise_of, *trial, job.quiet), trials))
    if not sum(map(len, tables)):
        return _unknown
    table = np.concatenate(tables)
    slopes = _fit(table)
    return _Calibration(noise_of, slopes, *_levels(table, slopes))
