"""Plugging priors into a solver's iterations, one for each turn."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from fewlux.core.arrays import beside
from fewlux.core.job import Job
from fewlux.methods.problem import MEAN
from fewlux.priors.base import Noisy, Prior
from fewlux.solvers.plug_in import Denoiser

# Groups are matched on the last estimate, with this share of the noisy image to bring in new detail.
FRESH_SHARE = 0.3
# The network's share of a blend under strong noise, and the noise at which it has half of that.
NETWORK_SHARE, HALVING_SIGMA = 0.65, 0.02


@dataclass(frozen=True)
class WithMean:
    """`prior` on the image with its mean put back, as a user's function expects it."""

    prior: Prior

    def denoise(self, noisy: Noisy, job: Job) -> np.ndarray:
        return self.prior.denoise(replace(noisy, planes=noisy.planes + MEAN), job) - MEAN


@dataclass(frozen=True)
class Blend:
    """A network and groups err differently. The network does best in strong noise, and groups in faint."""

    network: Prior
    groups: Prior

    def denoise(self, noisy: Noisy, job: Job) -> np.ndarray:
        first, second = job.split(1, 2)
        sigma = np.sqrt(noisy.variance, dtype=np.float32)
        share = NETWORK_SHARE * sigma / (sigma + HALVING_SIGMA)
        return share * self.network.denoise(noisy, first) + (1 - share) * self.groups.denoise(noisy, second)


@dataclass(frozen=True)
class FullDenoiser:
    """WNNM, for a last turn, since one pass of groups leaves some noise in."""

    def denoise(self, noisy: Noisy, job: Job) -> np.ndarray:
        from fewlux.priors.wnnm import WNNM

        variance = np.broadcast_to(noisy.variance, noisy.planes.shape).mean(axis=0, keepdims=True)
        return WNNM().denoise(Noisy(noisy.planes, variance + 1e-12), job)


def in_turn(priors: Sequence[Prior], job: Job, turns: range | None = None) -> Denoiser:
    """The solvers' denoiser that takes one of `priors` at each turn. `job` covers those `turns`, or all."""
    span, begun = turns or range(len(priors)), set()

    def denoise(planes: np.ndarray, variance: np.ndarray, last: np.ndarray, turn: int) -> np.ndarray:
        guide = last[:1] + FRESH_SHARE * (planes[:1] - last[:1])
        variances = np.broadcast_to(beside(planes, variance), planes.shape)
        part = job.part((turn - span.start) / len(span), (turn + 1 - span.start) / len(span))
        # A solver may call twice in one turn, and progress must not go back.
        part = part.quiet if turn in begun else part
        begun.add(turn)
        return priors[turn].denoise(Noisy(planes, variances, guide, turn), part)

    return denoise
