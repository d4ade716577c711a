"""Noise that grows with the signal: making it even for a method that needs that, and keeping the light."""

from dataclasses import replace
from functools import partial

import numpy as np
from scipy.ndimage import gaussian_filter

from fewlux.core.job import Job
from fewlux.core.neighbourhoods import local_mean
from fewlux.core.noise_model import NoiseModel
from fewlux.core.observation import Apply, Observation
from fewlux.noise.variance import variance_map

# Light is conserved under a window of this width. A narrower one would bring noise back.
LIGHT_WIDTH = 12
DARK_PHOTONS, DARK_WIDTH = 0.15, 3


def keeping_light(apply: Apply, observation: Observation, job: Job) -> np.ndarray:
    """`apply`, with whatever it lost or gained of the samples' local sum put back where the noise is."""
    estimate, noise = apply(observation, job), observation.noise
    # With no read noise, nothing can be darker than no light.
    floor = np.where((noise.gain > 0) & (noise.read_noise == 0), noise.offset, noise.lowest)
    floor = floor.astype(np.float32).reshape(-1, *[1] * (estimate.ndim - 1))
    estimate = np.where(observation.variance > 0, np.maximum(estimate, floor), observation.values)
    known = observation.known
    variance = (
        noise.variance(estimate) * (observation.variance > 0) if noise.gain.any() else observation.variance
    )
    variance = np.where(np.isfinite(variance), variance, 0)
    spread = local_mean(variance, known, LIGHT_WIDTH) + np.float32(1e-30)
    # Shot noise gets a second round, for what the floor and the image's edges took from the first.
    for _ in range(1 + bool(noise.gain.any())):
        lost = local_mean(observation.values - estimate, known, LIGHT_WIDTH)
        estimate = np.maximum(estimate + variance * (lost / spread), floor)
    return estimate


def photons(noise: NoiseModel, signal: np.ndarray) -> np.ndarray:
    """The count whose shot noise is as strong as the noise at `signal`. With no gain, it is infinite."""
    with np.errstate(divide="ignore", invalid="ignore"):
        gain = noise.gain.astype(np.float32).reshape(-1, *[1] * (signal.ndim - 1))
        return np.where(gain != 0, noise.variance(signal) / np.square(gain), np.inf)


def blurred_where_dark(apply: Apply, observation: Observation, job: Job) -> np.ndarray:
    """`apply`, blurred where photons are so far apart that it would take each for a feature."""
    estimate = apply(observation, job)
    if not observation.noise.gain.any():
        return estimate
    blurred = gaussian_filter(estimate, DARK_WIDTH, axes=(-2, -1))
    return estimate + (blurred - estimate) / (
        1 + np.square(photons(observation.noise, blurred) / DARK_PHOTONS)
    )


def with_even_noise(apply: Apply, observation: Observation, job: Job) -> np.ndarray:
    """`apply`, under the generalised Anscombe transform."""
    if not (observation.noise.gain > 0).all():
        return apply(observation, job)
    # The transform is for single counts. A mean of several already has about the variance that it is given.
    modelled = variance_map(observation.noise, observation.values, observation.known)
    is_single = np.allclose(
        observation.variance[observation.known].mean(), modelled[observation.known].mean(), 0.2
    )
    return keeping_light(partial(_through_anscombe, apply) if is_single else apply, observation, job)


def _through_anscombe(apply: Apply, observation: Observation, job: Job) -> np.ndarray:
    noise, known = observation.noise, observation.known
    shape = -1, *[1] * (observation.values.ndim - 1)
    gain = noise.gain.reshape(shape)
    # Read noise acts as that many more photons would.
    black = (noise.offset - noise.read_noise**2 / noise.gain).reshape(shape)

    def root(values: np.ndarray | float) -> np.ndarray:
        return 2 * np.sqrt(np.maximum((values - black) / gain, 0) + 3 / 8)

    low, span = root(0), float((root(1) - root(0)).max()) or 1.0
    variance = np.where(known[:1] if (known == known[:1]).all() else known, np.float32(span**-2), np.inf)
    values = np.where(known, (root(observation.values) - low) / span, 0).astype(np.float32)
    even = NoiseModel(1 / span, covariance=noise.covariance)
    roots = low + span * apply(replace(observation, values=values, variance=variance, noise=even), job)

    # Mäkitalo and Foi's closed form of the exact unbiased inverse.
    d, k = np.maximum(roots, 1.5**0.5), 1.5**0.5
    photons = d * d / 4 - 1 / 8 + (k / 4 + (5 / 8 * k / d - 11 / 8) / d) / d
    return (black + gain * photons).astype(np.float32)
