"""The default of `denoise`: the network, helped by groups of similar patches. And those groups alone."""

from dataclasses import dataclass, replace
from functools import partial
from itertools import islice
from typing import ClassVar

import numpy as np

from fewlux.core.arrays import mean_where
from fewlux.core.job import Job
from fewlux.core.neighbourhoods import local_mean
from fewlux.core.noise_model import NoiseModel, is_coloured
from fewlux.core.observation import Apply, Observation
from fewlux.methods.base import Summary
from fewlux.methods.components import denoise_components
from fewlux.methods.stages.device import on_device
from fewlux.methods.stages.photons import blurred_where_dark, keeping_light, photons, with_even_noise
from fewlux.priors.base import Noisy, Prior
from fewlux.priors.function import FunctionPrior
from fewlux.priors.interpolation import interpolated
from fewlux.priors.kriging import MOST_COLOURS, is_periodic, krige
from fewlux.priors.network import STRIDE, Network
from fewlux.validation.blending import Blend
from fewlux.validation.risk import weigh_by_risk

BLUR_WIDTHS = 1, 3, 8
FEW_PHOTONS = 10
# The sides of the windows in which the risk is estimated.
LATTICE_SIDE, SEQUENCE_SIDE = 128, 64
# How many ways the network sees the image turned: beside the groups, and alone.
TURNS = {"fast": (1, 1), "balanced": (1, 2), "best": (2, 8)}


@dataclass(frozen=True)
class LowRank:
    """Weighted nuclear norm minimisation of groups of similar patches, finished by the Gaussian mixture."""

    halo: ClassVar[int] = 24

    def fit(self, summary: Summary, job: Job) -> Apply:
        from fewlux.priors.wnnm import WNNM

        return partial(with_even_noise, partial(on_device, partial(denoise_components, WNNM(summary.prior))))


@dataclass(frozen=True)
class Denoising:
    """Where the network is out of its depth, others join it, as far as their estimated risk advises."""

    halo: ClassVar[int] = 24

    def fit(self, summary: Summary, job: Job) -> Apply:
        if isinstance(summary.prior, FunctionPrior):
            return partial(_by_function, summary.prior)
        if not isinstance(summary.prior, Network | None):
            return LowRank().fit(summary, job)
        is_still = np.prod(summary.outer) == 1
        crops = list(islice(summary.crops(), 1))
        # With few photons in a pixel, groups match the noise and not the picture.
        is_dark = any(
            np.median(photons(crop.noise, crop.values.mean(axis=(-2, -1), keepdims=True))) < FEW_PHOTONS
            for crop in crops
        )
        # So they do in an image that is thinner than a patch, which they see mirrored.
        is_thin = min(summary.shape[-2:]) < STRIDE
        with_groups = bool(is_still) and not (is_dark or is_thin)
        prior = _NetworkAndGroups(summary.prior or Network(), with_groups, is_thin)
        by_network = partial(keeping_light, partial(blurred_where_dark, partial(denoise_components, prior)))
        candidates: dict[str, Apply] = {"network": by_network}
        if is_thin:
            candidates |= {f"blur of {width}": partial(_blurred, width) for width in BLUR_WIDTHS}
            crops = list(islice(summary.crops(), 8))
        if not is_still:
            candidates["patches"] = LowRank().fit(replace(summary, prior=None), job)
        elif summary.channels <= MOST_COLOURS and any(map(is_periodic, crops)):
            for name, rest in (
                ("lattice_and_network", by_network),
                ("lattice", partial(_blurred, BLUR_WIDTHS[-1])),
            ):
                candidates[name] = partial(keeping_light, partial(_beside_lattice, rest))
        if len(candidates) == 1:
            return by_network
        # In a still's trial, the usual passes stand for the best.
        trying = replace(job, effort="balanced") if is_still and job.effort == "best" else job
        return Blend(
            candidates, weigh_by_risk(candidates, crops, trying, LATTICE_SIDE if is_still else SEQUENCE_SIDE)
        )


def _blurred(width: float, observation: Observation, job: Job) -> np.ndarray:
    return local_mean(observation.values, observation.known, width)


def _beside_lattice(apply: Apply, observation: Observation, job: Job) -> np.ndarray:
    """What repeats is averaged over the whole tile, and `apply` cleans the rest."""
    periodic = krige(observation, replace(job.quiet, effort="fast"))[1]
    rest = replace(observation, values=np.where(observation.known, observation.values - periodic, 0))
    return periodic + apply(replace(rest, noise=NoiseModel(covariance=rest.noise.covariance)), job)


@dataclass(frozen=True)
class _NetworkAndGroups:
    """The two err differently: the network knows edges, and groups know what repeats in this image."""

    network: Network
    with_groups: bool
    is_thin: bool

    def denoise(self, noisy: Noisy, job: Job) -> np.ndarray:
        # Groups take the noise as white.
        is_white = noisy.spectrum is None or not is_coloured(noisy.spectrum.sum(axis=0))
        with_groups = self.with_groups and is_white and job.effort != "fast"
        # A thin image is padded to many times its size, so it gets no more turns for being alone.
        turns = TURNS[job.effort][not (with_groups or self.is_thin)]
        passing, grouping = job.split(turns, 4 * with_groups)
        estimate = self.network.denoise(noisy, passing, turns)
        if not with_groups:
            return estimate
        from fewlux.priors.wnnm import improved

        return improved(estimate, noisy, grouping)


def _by_function(prior: Prior, observation: Observation, job: Job) -> np.ndarray:
    variance = float(mean_where(observation.variance, observation.known))
    return prior.denoise(Noisy(interpolated(observation, job.quiet), variance), job)
