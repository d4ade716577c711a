"""Plugging priors into a solver's iterations, one for each turn."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from fewlux.core.arrays import beside
from fewlux.core.job import Job
from fewlux.methods.problem import MEAN
from fewlux.priors.base import Noisy, Prior
from fewlux.priors.wnnm import WNNM
from fewlux.solvers.plug_in import Denoiser

# Groups are matched on the last estimate, with this share of the noisy image to bring in new detail.
FRESH_SHARE = 0.3


@dataclass(frozen=True)
class EachCopy:
    """`prior` on one image of `channels` at a time, with its mean put back.

    Message passing stacks two copies of the image, so that groups are matched once for both. A prior that
    mixes channels must see them apart.
    """

    prior: Prior
    channels: int

    def denoise(self, noisy: Noisy, job: Job) -> np.ndarray:
        copies = np.split(noisy.planes, len(noisy.planes) // self.channels)
        variance = np.broadcast_to(noisy.variance, noisy.planes.shape)[: self.channels]
        answers = [
            self.prior.denoise(replace(noisy, planes=copy + MEAN, variance=variance), part)
            for copy, part in zip(copies, job.steps(len(copies)), strict=True)
        ]
        return np.concatenate(answers) - MEAN


@dataclass(frozen=True)
class FullDenoiser:
    """WNNM, for a last turn, since one pass of groups leaves some noise in."""

    def denoise(self, noisy: Noisy, job: Job) -> np.ndarray:
        variance = np.broadcast_to(noisy.variance, noisy.planes.shape).mean(axis=0, keepdims=True)
        return WNNM().denoise(Noisy(noisy.planes, variance + 1e-12), job)


def in_turn(priors: Sequence[Prior], job: Job) -> Denoiser:
    """The solvers' denoiser that takes one of `priors` at each turn."""

    def denoise(copies: np.ndarray, variance: np.ndarray, last: np.ndarray, turn: int) -> np.ndarray:
        planes = copies.reshape(-1, *copies.shape[2:])
        guide = last[:1] + FRESH_SHARE * (planes[:1] - last[:1])
        variances = np.broadcast_to(beside(copies, variance), copies.shape).reshape(planes.shape)
        part = job.part(turn / len(priors), (turn + 1) / len(priors))
        return priors[turn].denoise(Noisy(planes, variances, guide, turn), part).reshape(copies.shape)

    return denoise
