"""Denoising a tile's channels as principal components, in which the noise is equal and unrelated."""

from dataclasses import dataclass

import numpy as np

from fewlux.core.arrays import beside, mean_where, to_host
from fewlux.core.channels import MOST_VALUES, principal_axes, rotate
from fewlux.core.job import Job
from fewlux.core.neighbourhoods import local_mean
from fewlux.core.noise_model import BAND_SHARES
from fewlux.core.observation import Observation
from fewlux.priors.base import Noisy, Prior
from fewlux.priors.interpolation import interpolated

# The work of finding components grows with the cube of their number.
MOST_AT_ONCE = 2048
# A mix of channels with less than this share of the noise has none, as when grey is saved as RGB.
LEAST_NOISE = 1e-4
# Past this many components, those that hold nothing but noise are only blurred, this widely.
MOST_ALWAYS_DENOISED, BLUR_WIDTH = 4, 12


@dataclass(frozen=True)
class _Components:
    """`mix` turns channels to components with noise of about one level, and `unmix` turns them back."""

    mix: np.ndarray
    unmix: np.ndarray
    spectrum: np.ndarray | None
    with_detail: int

    @classmethod
    def of(cls, planes: np.ndarray, variances: np.ndarray, covariance: np.ndarray | None) -> "_Components":
        """`variances` are those of each channel, and `covariance` is the noise model's."""
        level, spread = variances.max() ** 0.5, np.sqrt(variances / variances.max())
        whitening, colouring = np.diag(1 / spread), np.diag(spread)
        related = covariance is not None and covariance.shape[-1] > 1
        if covariance is not None and related:
            powers, mixes = np.linalg.eigh(np.tensordot(BAND_SHARES, covariance, 1))
            powers, mixes = (
                powers[powers > LEAST_NOISE * powers[-1]],
                mixes[:, powers > LEAST_NOISE * powers[-1]],
            )
            whitening, colouring = (
                (mixes / np.sqrt(powers)).T @ whitening,
                colouring @ (mixes * np.sqrt(powers)),
            )

        energies, axes = principal_axes(rotate(whitening.astype(np.float32), planes), lag=4)
        axes = axes * np.where(axes.sum(axis=1, keepdims=True) < 0, -1, 1)
        mix, unmix = axes @ whitening, colouring @ axes.T
        spectrum = None
        if covariance is not None and related:
            spectrum = np.einsum("ka,jab,kb->kj", mix * spread, covariance, mix * spread)
        elif covariance is not None:
            spectrum = np.tile(covariance.ravel(), (len(mix), 1))

        # Marchenko and Pastur's bound on the energy of differences of pure noise.
        crowding = len(planes) / min(planes[0].size, MOST_VALUES / len(planes))
        with_detail = int(np.count_nonzero(energies > 2 * (level * (1 + crowding**0.5)) ** 2))
        return cls(
            mix.astype(np.float32), unmix.astype(np.float32), spectrum, max(with_detail, MOST_ALWAYS_DENOISED)
        )


def denoise_components(prior: Prior, observation: Observation, job: Job) -> np.ndarray:
    """Remove the noise with `prior`. Gaps are interpolated first. A channel with no noise is left alone."""
    planes = interpolated(observation, job.quiet)
    variance, known = np.broadcast_to(observation.variance, planes.shape), observation.known
    has_noise = known & (observation.variance > 0)
    with np.errstate(invalid="ignore"):
        variances = to_host(mean_where(observation.variance, has_noise, tuple(range(1, planes.ndim))))
    variances = np.broadcast_to(np.nan_to_num(variances), len(planes))
    noisy = np.flatnonzero(variances)
    groups = np.array_split(noisy, -(-len(noisy) // MOST_AT_ONCE)) if len(noisy) else []
    for group, part in zip(groups, job.steps(len(groups)), strict=True):
        components = _Components.of(
            planes[group], variances[group], observation.noise.channels(group).covariance
        )
        own = variance[group] if len(observation.variance) > 1 else observation.variance
        planes[group] += _correction(prior, components, planes[group], own, variances[group], part)
    return planes


def _correction(
    prior: Prior,
    components: _Components,
    planes: np.ndarray,
    variance: np.ndarray,
    means: np.ndarray,
    job: Job,
) -> np.ndarray:
    """What the prior would add to `planes`. `means` are those of `variance` in each channel."""
    count, level = components.with_detail, np.float32(means.max())
    if len(variance) > 1:
        shares = (
            np.square(components.mix[:count]) * level / (np.square(components.mix[:count]) @ means)[:, None]
        )
        gaps = ~np.isfinite(variance)
        variance = rotate(shares.astype(np.float32), np.where(gaps, 0, variance))
        variance = np.where(gaps.any(axis=0), np.maximum(variance, level), variance)
    else:
        variance = np.where(np.isfinite(variance), variance, level)
    mixed = rotate(components.mix, planes)
    spectrum = None if components.spectrum is None else components.spectrum[:count]
    clean = prior.denoise(Noisy(mixed[:count], variance, spectrum=spectrum), job)
    if count < len(mixed):
        rest = to_host(mixed[count:])
        clean = np.concatenate([clean, beside(clean, local_mean(rest, np.ones_like(rest[:1]), BLUR_WIDTH))])
    return rotate(components.unmix, clean - mixed)
