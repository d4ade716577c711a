"""Rebuilding linear light, whose values span orders of magnitude.

A method sees them through a curve. Blending there loses light at bright edges and in noise, which is put
back afterwards.
"""

from dataclasses import replace

import numpy as np

from fewlux.core.job import Job
from fewlux.core.neighbourhoods import cell_sums, extreme, filtered, from_cells, local_mean, spacing
from fewlux.core.noise_model import NoiseModel
from fewlux.core.observation import Apply, Observation
from fewlux.core.tones import BRIGHTEST, compress, expand, slope
from fewlux.methods.stages.local_noise import precisions
from fewlux.noise.variance import tone_variance
from fewlux.priors.interpolation import interpolated

# A firefly is this many times as bright as the dozen or so samples round it, put together.
FIREFLY = 3.0
OVERSHOOT = 2.0
# A channel with more than this share of its values at their highest, as an alpha has, goes no higher.
CEILING_SHARE = 0.2
# Under noise of a stated size the curve starts this many deviations below black, to be straight across it.
LIFT = 10.0
# Noise with heavy tails is best removed as if it were this much stronger, in variance.
CAUTION = np.float32(1.4)
CELL = 8
SETTLED = 0.002
# Lost light goes back in full only to values this far above the knee, where a gain is hard to see.
HIGHLIGHT = 60.0


def _fireflies(values: np.ndarray, known: np.ndarray) -> np.ndarray:
    taps = np.ones(2 * max(2, round(1.6 * spacing(known))) + 1)
    brightness = np.maximum(values if len(known) > 1 else values.max(axis=0, keepdims=True), 0)
    judged, found = filtered(known.astype(np.float32), taps) > 4, np.zeros_like(known)
    # The second round finds those that a brighter one hid.
    for _ in range(2):
        found |= judged & (brightness > 1 + FIREFLY * (filtered(brightness, taps) - brightness))
        if not found.any():
            break
        brightness = np.where(found, 0, brightness)
    return found


def _without_noise_bias(estimate: np.ndarray, samples: Observation, weights: np.ndarray) -> np.ndarray:
    """`estimate`, with the local gain that brings it to the mean of noisy samples."""
    level = estimate + np.float32(0.05)
    excess = np.clip((samples.values - estimate) / level, -10, 10)
    return estimate + level * local_mean(excess, weights, 5 * spacing(samples.known))


def _with_lost_light(
    estimate: np.ndarray, linear: np.ndarray, top: np.ndarray, free: np.ndarray
) -> np.ndarray:
    """`estimate`, holding as much light as `linear` does nearby. It goes to the bright side of edges."""
    taps, wanted = np.ones(7), cell_sums(linear, CELL)
    for _ in range(8):
        height = estimate / (top + np.float32(1e-20))
        room = (
            estimate * (1 - height) * np.sqrt(height) * np.minimum(estimate / np.float32(HIGHLIGHT), 1) * free
        )
        lost, able = (
            filtered(each, taps) for each in (wanted - cell_sums(estimate, CELL), cell_sums(room, CELL))
        )
        gain = filtered(np.clip(lost / (able + np.float32(1e-20)), -0.3, 4), taps / len(taps), "nearest")
        before, estimate = estimate, np.minimum(estimate + room * from_cells(gain, CELL, estimate.shape), top)
        if abs(estimate.sum() - before.sum()) <= SETTLED * before.sum():
            break
    return estimate


def _through_curve(apply: Apply, samples: Observation, job: Job) -> np.ndarray:
    variance, relative = samples.variance, samples.relative
    if relative and samples.noise.coloured:
        # A pixel filter leaves no noise in the finest detail to judge by, so the fitted model serves.
        variance, relative = CAUTION * tone_variance(samples), False
    elif not (samples.exact or relative):
        gain = np.square(slope(np.maximum(samples.values, np.sqrt(np.where(samples.known, variance, 0)))))
        variance = variance * (gain if len(variance) > 1 else gain.mean(axis=0, keepdims=True))
    noise = NoiseModel(covariance=samples.noise.covariance)
    return expand(
        apply(Observation(compress(samples.values), variance, noise, samples.guides, relative=relative), job)
    )


def _balanced(estimate: np.ndarray, samples: Observation, job: Job) -> np.ndarray:
    """`estimate` with no ringing, and with as much light as the samples show."""
    linear, reach = np.maximum(interpolated(samples, job), 0), round(1.4 * spacing(samples.known))
    least, top = extreme(linear, reach, np.minimum), extreme(linear, reach, np.maximum)
    # Past the range of the samples nearby, a value may go as far again, within a factor.
    estimate = np.clip(
        estimate, np.maximum(least / OVERSHOOT, 2 * least - top), np.minimum(top * OVERSHOOT, 2 * top - least)
    )
    for plane, filled in zip(estimate, linear, strict=True):
        if np.mean(filled == filled.max()) > CEILING_SHARE:
            np.minimum(plane, filled.max(), out=plane)
    return _with_lost_light(estimate, linear, np.maximum(top, estimate), samples.variance > 0)


def in_radiance(apply: Apply, samples: Observation, job: Job) -> np.ndarray:
    """`apply`, for radiance in units of the knee."""
    stated = not (samples.exact or samples.relative)
    lift = LIFT * float(np.quantile(samples.variance[samples.known], 0.1)) ** 0.5 if stated else 0.0
    given = np.where(samples.known, np.clip(samples.values, -BRIGHTEST, BRIGHTEST) + lift, 0)
    fireflies = _fireflies(given, samples.known)
    samples = replace(
        samples, values=np.where(fireflies, 0, given), variance=np.where(fireflies, np.inf, samples.variance)
    )
    estimate = _through_curve(apply, samples, job)
    if not samples.exact:
        # A stated variance may have been measured from the same samples, and would then favour the dark ones.
        estimate = _without_noise_bias(estimate, samples, samples.known if stated else precisions(samples))
    estimate = _balanced(estimate, samples, job.part(1, 1))
    # Noise of a stated size does not explain a firefly, so that stays on its own pixel.
    return np.maximum((estimate if samples.relative else np.where(fireflies, given, estimate)) - lift, 0)
