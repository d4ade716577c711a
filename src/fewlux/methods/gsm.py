"""Chapter 3 of Kim's dissertation: weights and support come from the BLS-GSM estimate of each solution.

That estimate treats what is left of aliasing and noise as white, with a standard deviation of ``alpha``
times that of the finest diagonal band, HH1.
"""

from dataclasses import dataclass

import numpy as np

from fewlux import solvers
from fewlux.core.job import Job
from fewlux.methods.channels import Channels
from fewlux.methods.sparse import IHT, IRLS, RL1, count_kept
from fewlux.priors import bls_gsm
from fewlux.sensing.basis import InBasis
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
        self, operator: InBasis, channels: Channels, job: Job, guide: Guide | None = None
    ) -> np.ndarray:
        alpha = _alpha(self.alpha, (2.5, 2.2, 1.8), channels)
        return super().solve(operator, channels, job, _Model(operator, channels, alpha, self.decay))


@dataclass(frozen=True, kw_only=True)
class GsmIRLS(IRLS):
    """Reweighted least squares. The model's sigma starts at `alpha` times HH1, and falls by `decay` each time."""

    floors: tuple[float, float] = (0.01, 0.01)
    alpha: float | None = None
    decay: float = 0.97

    def solve(
        self, operator: InBasis, channels: Channels, job: Job, guide: Guide | None = None
    ) -> np.ndarray:
        alpha = _alpha(self.alpha, (0.9, 0.55, 0.3), channels)
        return super().solve(operator, channels, job, _Model(operator, channels, alpha, self.decay))


@dataclass(frozen=True, kw_only=True)
class GsmIHT(IHT):
    """Hard thresholding, in 24 `iterations`. The model's sigma is `alpha` times HH1, taken anew each time."""

    kept: float = 1 / 3
    alpha: float | None = None

    def solve(self, operator: InBasis, channels: Channels, job: Job) -> np.ndarray:
        model = _Model(operator, channels, _alpha(self.alpha, (1.25, 1.1, 0.75), channels), None)
        sparsity, iterations = count_kept(self.kept, operator), self.budget(24, job)
        return solvers.iht(
            operator, channels.values, sparsity, iterations=iterations, guide=model, progress=job.report
        )


def _alpha(given: float | None, usual: tuple[float, ...], channels: Channels) -> float:
    if given is not None:
        require_positive("alpha", given)
        return given
    return float(np.interp(np.log(channels.sensing.count / channels.sensing.size), np.log(RATES), usual))


class _Model:
    """The guide of one run of a solver. With no `decay`, sigma is taken from each solution."""

    def __init__(self, operator: InBasis, channels: Channels, alpha: float, decay: float | None) -> None:
        if decay is not None:
            require_positive("decay", decay)
        self.basis, self.alpha, self.decay, self.noise = operator.basis, alpha, decay, channels.noise

    def __call__(self, coefficients: np.ndarray, iteration: int) -> np.ndarray:
        if iteration and self.decay:
            self.sigmas = self.sigmas * self.decay
        else:
            self.sigmas = self.alpha * self.basis.details(coefficients)[2].std(axis=(1, 2))
        planes = self.basis.synthesise(coefficients)
        clean = [
            bls_gsm.denoise(plane, max(float(sigma), NF * self.noise), ORIENTATIONS)
            for plane, sigma in zip(planes, self.sigmas, strict=True)
        ]
        return self.basis.analyse(np.array(clean), "symmetric")


NF = 1.0
