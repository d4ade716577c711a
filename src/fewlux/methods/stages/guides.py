"""Steering by complete layers, such as a render's albedo and normals.

Round each pixel, the samples are fitted by a linear function of the guides. The method then rebuilds only
what that leaves over, after Kiku, Monno, Tanaka and Okutomi, "Residual Interpolation for Color Image
Demosaicking".
"""

from dataclasses import replace
from typing import Any

import numpy as np
from scipy.ndimage import gaussian_filter

from fewlux.core.job import Job
from fewlux.core.neighbourhoods import cells, from_cells, spacing
from fewlux.core.noise_model import NoiseModel
from fewlux.core.observation import Apply, Observation

# Changes in a guide below this share of its whole variance count for little, more so with few samples.
RIDGE, RIDGE_A_SAMPLE = 0.03, 1.0
# The pixels over which a ramp rises as much as a guide usually varies.
RAMP = 16


def _standardised(guide: np.ndarray) -> np.ndarray:
    finite = np.isfinite(guide)
    values = guide[finite].astype(np.float64)
    if not values.size:
        return np.zeros(guide.shape, np.float32)
    # A depth may be infinite or huge where rays hit nothing.
    low, quartile, high = np.quantile(values, [0, 0.25, 1])
    high = min(high, 1e3 * quartile) if low >= 0 and quartile > 1 else high
    guide = np.clip(np.nan_to_num(guide.astype(np.float64), nan=low), low, high)
    guide = np.sqrt(guide) if low >= 0 else guide
    return ((guide - guide.mean()) / (guide.std() or 1)).astype(np.float32)


def _fitted(values: np.ndarray, known: np.ndarray, guides: np.ndarray) -> np.ndarray:
    """One frame's ``(c, y, x)`` values as the guides predict them."""
    side = next((side for side in (4, 6, 8) if side >= 2.5 * spacing(known)), 12)
    ramps, ones = np.indices(known.shape, np.float32) / RAMP, np.ones((1, *known.shape), np.float32)
    count = len(guides) + len(ramps)
    terms = cells(np.concatenate([guides, ramps, ones, values]) * known, side).transpose(1, 3, 0, 2, 4)
    terms = terms.reshape(*terms.shape[:3], -1).astype(np.float64)
    sums = gaussian_filter(terms[:, :, : count + 1] @ terms.mT, 1, mode="constant", radius=2, axes=(0, 1))
    samples = sums[..., count:, count, None] + 1e-30
    means = sums[..., count:, :] / samples
    spread = sums[..., :count, :] / samples - means[..., :count].mT * means
    ridge = (RIDGE + RIDGE_A_SAMPLE / samples) * np.eye(count)
    slopes = np.linalg.solve(spread[..., :count] + ridge, spread[..., count + 1 :])
    # Ramps only keep a smooth change from being credited to a guide; the method follows those better.
    slopes, centres = slopes[..., : len(guides), :], means[..., : len(guides)]
    fit = np.concatenate([slopes, -centres @ slopes], axis=2).transpose(2, 3, 0, 1).astype(np.float32)
    fit = gaussian_filter(fit, 1, radius=2, axes=(2, 3))
    offset = from_cells(fit[-1], side, known.shape)
    return sum(
        (from_cells(fit[index], side, known.shape) * each for index, each in enumerate(guides)), offset
    )


def without_guided_part(samples: Observation, job: Job) -> tuple[Observation, np.ndarray]:
    """What the guides of `samples` do not explain, and what they do."""
    assert samples.guides is not None
    guides, explained = np.stack(list(map(_standardised, samples.guides))), np.empty_like(samples.values)

    def fit(index: Any) -> None:
        part = (slice(index[0], index[0] + 1) if len(samples.known) > 1 else slice(None), *index[1:])
        explained[part] = _fitted(samples.values[part], samples.known[index], guides[:, *index[1:]])

    job.run(fit, list(np.ndindex(samples.known.shape[:-2])))
    rest = np.where(samples.known, samples.values - explained, 0)
    return replace(
        samples, values=rest, noise=NoiseModel(covariance=samples.noise.covariance), guides=None
    ), explained


def with_guides(apply: Apply, samples: Observation, job: Job) -> np.ndarray:
    """`apply`, on what the guides of `samples` do not explain."""
    rest, explained = without_guided_part(samples, job.part(0, 0.1))
    return explained + apply(rest, job.part(0.1, 1))
