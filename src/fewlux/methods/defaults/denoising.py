"""The default of `denoise`: the network, helped by groups of similar patches. And those groups alone."""

from dataclasses import dataclass, replace
from functools import partial
from itertools import islice
from typing import ClassVar

import numpy as np

from fewlux.core.arrays import mean_where
from fewlux.core.job import Job
from fewlux.core.noise_model import is_coloured
from fewlux.core.observation import Apply, Observation
from fewlux.methods.base import Summary
from fewlux.methods.components import denoise_components
from fewlux.methods.stages.device import on_device
from fewlux.methods.stages.photons import keeping_light, with_even_noise
from fewlux.priors.base import Noisy, Prior
from fewlux.priors.function import FunctionPrior
from fewlux.priors.interpolation import interpolated
from fewlux.priors.network import Network
from fewlux.validation.blending import Blend
from fewlux.validation.risk import weigh_by_risk

# How many ways the network sees the image turned.
TURNS = {"fast": 1, "balanced": 1, "best": 4}


@dataclass(frozen=True)
class LowRank:
    """Weighted nuclear norm minimisation of groups of similar patches, finished by the Gaussian mixture."""

    halo: ClassVar[int] = 24

    def fit(self, summary: Summary, job: Job) -> Apply:
        from fewlux.priors.wnnm import WNNM

        return partial(with_even_noise, partial(on_device, partial(denoise_components, WNNM(summary.prior))))


@dataclass(frozen=True)
class Denoising:
    """A sequence also has the groups through time, by as much as its estimated risk advises."""

    halo: ClassVar[int] = 24

    def fit(self, summary: Summary, job: Job) -> Apply:
        if isinstance(summary.prior, FunctionPrior):
            return partial(_by_function, summary.prior)
        if not isinstance(summary.prior, Network | None):
            return LowRank().fit(summary, job)
        is_still = np.prod(summary.outer) == 1
        prior = _NetworkAndGroups(summary.prior or Network(), with_groups=bool(is_still))
        by_network = partial(keeping_light, partial(denoise_components, prior))
        if is_still:
            return by_network
        candidates: dict[str, Apply] = {
            "network": by_network,
            "patches": LowRank().fit(replace(summary, prior=None), job),
        }
        return Blend(candidates, weigh_by_risk(candidates, islice(summary.crops(), 1), job))


@dataclass(frozen=True)
class _NetworkAndGroups:
    """The two err differently: the network knows edges, and groups know what repeats in this image."""

    network: Network
    with_groups: bool

    def denoise(self, noisy: Noisy, job: Job) -> np.ndarray:
        turns = TURNS[job.effort]
        # Groups take the noise as white.
        is_white = noisy.spectrum is None or not is_coloured(noisy.spectrum.sum(axis=0))
        with_groups = self.with_groups and is_white and job.effort != "fast"
        *passes, grouping = job.split(*[1] * turns, 4 * with_groups)
        estimates = (
            self.network.denoise(replace(noisy, turn=turn), part) for turn, part in enumerate(passes)
        )
        estimate = sum(estimates, np.zeros_like(noisy.planes)) / turns
        if not with_groups:
            return estimate
        from fewlux.priors.wnnm import improved

        return improved(estimate, noisy, grouping)


def _by_function(prior: Prior, observation: Observation, job: Job) -> np.ndarray:
    variance = float(mean_where(observation.variance, observation.known))
    return prior.denoise(Noisy(interpolated(observation, job.quiet), variance), job)
