"""Noise whose level changes over the image and is shared between its channels, as a renderer's is."""

from dataclasses import replace

import numpy as np

from fewlux.core.channels import rotate
from fewlux.core.job import Job
from fewlux.core.neighbourhoods import bell, filtered, local_mean, spacing
from fewlux.core.noise_model import NoiseModel
from fewlux.core.observation import Apply, Observation
from fewlux.core.tones import compress, slope
from fewlux.noise.variance import tone_variance

# Passes no cubic along either axis, and so no edge that runs along one.
FOURTH_DIFFERENCE = np.array([1.0, -4, 6, -4, 1])
# No mix of the channels is taken to have less than this share of the noisiest one's variance.
LEAST_SHARE = 0.06
# Noise with heavy tails is best removed as if it were this much stronger, in variance.
CAUTION = {"complete": 2.0, "sparse": 1.5}
FAINTEST = 1e-10


def _surprise(values: np.ndarray, weights: np.ndarray, width: float) -> np.ndarray:
    """How far each sample is from the mean of those round it, scaled to the noise at a weight of 1."""
    taps = bell(width)
    others = np.maximum(filtered(weights, taps) - weights, 0)
    usable = (weights > 0) & (others > 1e-4 * weights)
    others, own = np.where(usable, others, 1), np.where(usable, weights, 1)
    variance = 1 / own + np.maximum(filtered(weights, taps**2) - weights, 0) / np.square(others)
    mean = (filtered(values * weights, taps) - values * weights) / others
    return (values - mean) * (usable / np.sqrt(variance))


def _finest_detail(values: np.ndarray, weights: np.ndarray, apart: float) -> np.ndarray:
    """Like `_surprise`, but with less of the picture in it where no sample is missing nearby."""
    known, taps = weights > 0, FOURTH_DIFFERENCE
    if min(known.shape[-2:]) < len(taps):
        return _surprise(values, weights, 0.5 * apart)
    variance = filtered(1 / np.where(known, weights, 1), taps**2, "mirror")
    detail = filtered(values, taps, "mirror") / np.sqrt(variance)
    if known.all():
        return detail
    gaps = filtered((~known).astype(np.float32), np.abs(taps), "mirror") > 0
    return np.where(gaps, _surprise(values, weights, 0.5 * apart), detail)


def _whitener(detail: np.ndarray, known: np.ndarray) -> np.ndarray:
    """The mix of channels in which noise is about equal and unrelated. The noisiest keeps its scale."""
    strength = local_mean(np.square(detail).mean(axis=0, keepdims=True), known, 2)
    directions = (detail / np.sqrt(strength + np.float32(FAINTEST))).reshape(len(detail), -1)
    energies, axes = np.linalg.eigh(directions @ directions.T)
    shares = np.maximum(energies / max(energies[-1], FAINTEST), LEAST_SHARE)
    return (axes / np.sqrt(shares)).T.astype(np.float32)


def precisions(samples: Observation) -> np.ndarray:
    """The inverse of each noisy sample's variance, relative to the best one's; zero elsewhere."""
    weights = 1 / np.where(samples.variance > 0, samples.variance, np.inf)
    return weights / (weights.max() or 1)


def local_variance(samples: Observation) -> tuple[np.ndarray, np.ndarray]:
    """A mix of the channels, and each sample's variance in it, from `samples`' proportions."""
    weights = precisions(samples)
    measured = weights > 0
    apart, shared = spacing(measured), len(measured) == 1
    fine, coarse = (
        _finest_detail(samples.values, weights, apart),
        _surprise(samples.values, weights, 1.2 * apart),
    )
    mix = _whitener(fine, measured) if shared else np.eye(len(fine), dtype=np.float32)
    fine, coarse = (np.square(rotate(mix, detail)) for detail in (fine, coarse))
    if shared:
        fine, coarse = fine.mean(axis=0, keepdims=True), coarse.mean(axis=0, keepdims=True)
    # Noise is as strong at both scales; the picture is stronger at the coarse one. Each place counts alike,
    # or one strong edge would hide the noise far round it.
    strength = local_mean(fine + coarse, measured, 1.5) + np.float32(FAINTEST)
    finer, coarser = (local_mean(energy / strength, measured, 6) for energy in (fine, coarse))
    whiteness = 1.1 * finer / (coarser + np.float32(FAINTEST))
    level = local_mean(fine, measured, 3 * apart) * np.sqrt(np.minimum(whiteness, 1))
    variance = (level + np.float32(FAINTEST)) / np.where(measured, weights, 1)
    return mix, np.where(measured, variance, samples.variance)


def sample_variance(samples: Observation) -> np.ndarray:
    """That of each sample's noise, on the scale of its value, however the observation knows it."""
    if not samples.relative:
        return samples.variance
    tones = replace(samples, values=compress(samples.values)) if samples.radiance else samples
    if samples.noise.coloured:
        variance = tone_variance(samples)
    else:
        mix, variance = local_variance(tones)
        variance = variance * np.square(np.linalg.inv(mix)).sum(axis=1).reshape(
            -1, *[1] * (variance.ndim - 1)
        )
    if not samples.radiance:
        return variance
    return variance / np.square(slope(np.maximum(samples.values, np.where(samples.known, variance, 0))))


def with_local_noise(apply: Apply, samples: Observation, job: Job) -> np.ndarray:
    """`apply`, for samples whose variances are only in proportion to the true ones."""
    if not samples.relative:
        # The stage for radiance has found them already.
        return apply(samples, job)
    mix, variance = local_variance(samples)
    caution = np.float32(CAUTION["complete" if spacing(samples.known) == 1 else "sparse"])
    whitened = replace(
        samples,
        values=rotate(mix, samples.values),
        variance=caution * variance,
        noise=NoiseModel(),
        relative=False,
    )
    return rotate(np.linalg.inv(mix), apply(whitened, job))
