"""Chapter 3 of Kim's dissertation: weights and support come from the BLS-GSM estimate of each solution.

That estimate treats what is left of aliasing and noise as white, with a standard deviation of ``alpha``
times that of the finest diagonal band, HH1.
"""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from fewlux.core.job import Job
from fewlux.methods.baselines.sparse import IHT, IRLS, RL1
from fewlux.methods.channel_by_channel import Channels
from fewlux.priors import bls_gsm
from fewlux.priors.wavelets import Wavelets
from fewlux.sensing.base import Sensing
from fewlux.solvers.common import Guide, require_positive

# Each method names its alpha at these rates.
RATES = (0.125, 0.25, 0.5)
ORIENTATIONS = 4


@dataclass(frozen=True, kw_only=True)
class GsmRL1(RL1):
    """Reweighted l1. The model's sigma starts at `alpha` times HH1, and falls by `decay` each round."""

    floor: float = 0.02
    alpha: float | None = None
    decay: float = 0.97

    def solve(
        self, operator: Sensing, channels: Channels, job: Job, guide: Guide | None = None
    ) -> np.ndarray:
        alpha = _alpha(self.alpha, (2.5, 2.0, 1.5), channels)
        return super().solve(
            operator, channels, job, _Model(self.basis(channels), channels, job, alpha, self.decay)
        )


@dataclass(frozen=True, kw_only=True)
class GsmIRLS(IRLS):
    """Reweighted least squares. Sigma starts at `alpha` times HH1, and falls by `decay` each time."""

    floors: tuple[float, float] = (0.01, 0.01)
    alpha: float | None = None
    decay: float = 0.97

    def solve(
        self, operator: Sensing, channels: Channels, job: Job, guide: Guide | None = None
    ) -> np.ndarray:
        alpha = _alpha(self.alpha, (4.0, 2.8, 1.8), channels)
        # The unweighted first solution is mostly aliasing, so the schedule starts from the second.
        model = _Model(self.basis(channels), channels, job, alpha, self.decay, follow=2)
        return super().solve(operator, channels, job, model)


@dataclass(frozen=True, kw_only=True)
class GsmIHT(IHT):
    """Hard thresholding, in 20 `iterations`. The model's sigma is `alpha` times HH1, taken anew each time."""

    kept: float = 1 / 3
    alpha: float | None = None

    usual_iterations: ClassVar[int] = 20

    def solve(
        self, operator: Sensing, channels: Channels, job: Job, guide: Guide | None = None
    ) -> np.ndarray:
        alpha = _alpha(self.alpha, (1.0, 0.95, 0.8), channels)
        model = _Model(
            self.basis(channels), channels, job, alpha, follow=self.budget(self.usual_iterations, job)
        )
        return super().solve(operator, channels, job, model)


def _alpha(given: float | None, usual: tuple[float, ...], channels: Channels) -> float:
    if given is not None:
        require_positive("alpha", given)
        return given
    return float(np.interp(np.log(channels.sensing.rate), np.log(RATES), usual))


class _Model:
    """The guide of one run of a solver. Sigma comes from the first `follow` solutions, and then decays."""

    def __init__(
        self, basis: Wavelets, channels: Channels, job: Job, alpha: float, decay: float = 1.0, follow: int = 1
    ) -> None:
        require_positive("decay", decay)
        self.basis, self.job, self.alpha, self.decay, self.follow = basis, job, alpha, decay, follow
        # Noise in the readings, spread over all the pixels, is there even where HH1 has been set to zero.
        self.least = channels.noise / min(channels.sensing.rate, 1) ** 0.5
        self.sigmas = np.zeros(len(channels.values))

    def __call__(self, coefficients: np.ndarray, iteration: int) -> np.ndarray:
        if iteration >= self.follow:
            self.sigmas *= self.decay
        else:
            self.sigmas[:] = self.alpha * self.basis.details(coefficients)[2].std(axis=(1, 2))
        noisy = zip(self.basis.synthesise(coefficients), np.maximum(self.sigmas, self.least), strict=True)
        clean = [bls_gsm.denoise(plane, sigma, ORIENTATIONS, job=self.job) for plane, sigma in noisy]
        return self.basis.analyse(np.array(clean), "symmetric")
