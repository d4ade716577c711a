"""Adaptive sparse domain selection, and chapter 5 of Kim's dissertation, which adds BM3D to it."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from fewlux.core.errors import InputError, require_whole
from fewlux.core.job import Job
from fewlux.kernels.canvas import from_canvas, to_canvas
from fewlux.methods.base import Summary
from fewlux.methods.decimated import Decimated, Upscale, falling
from fewlux.methods.defaults.aliasing import hedged
from fewlux.priors.collaborative import deblurred, sharpened
from fewlux.priors.sparse_domains import LEAST_SIDE, Pull, SparseDomains
from fewlux.priors.store import choose_prior
from fewlux.priors.subdictionaries import Subdictionaries

ITERATIONS = {"fast": 9, "balanced": 18, "best": 36}
# Iterations from one selection of dictionaries, thresholds and similar patches to the next.
RENEWAL = 3
# The error that each iteration assumes of the estimate, on an image of about 0 to 1.
FIRST_ERROR, LAST_ERROR = 0.06, 0.01
BM3D_STRIDE = 5
# What BM3D deblurring's first inverse assumes of the interpolated image, and the least noise that it assumes.
INVERSE_ERROR, LEAST_NOISE = 0.3, 5e-4


@dataclass(frozen=True, kw_only=True)
class _Selection(ABC):
    """Iterative shrinkage in the selected dictionaries, under an autoregressive and a non-local term.

    Attributes
    ----------
    iterations
        By default 9, 18 or 36, by effort.
    sparsity
        The strength of the adaptive thresholds.
    local_weight, nonlocal_weight
        The lengths of the gradient steps on the two terms, from 0 to 1.
    """

    iterations: int | None = None
    sparsity: float = 1.5
    local_weight: float = 0.5
    nonlocal_weight: float = 0.3

    def __post_init__(self) -> None:
        if self.iterations is not None:
            require_whole("iterations", self.iterations, 1)
        if not (
            0 <= self.local_weight <= 1 and 0 <= self.nonlocal_weight <= 1 and 0 <= self.sparsity < np.inf
        ):
            raise InputError("local_weight and nonlocal_weight must be from 0 to 1, and sparsity 0 or more")

    @abstractmethod
    def _start(self, problem: Decimated, job: Job) -> np.ndarray:
        """The first estimate."""

    @abstractmethod
    def _pull(self, domains: SparseDomains, estimate: np.ndarray, error: float, job: Job) -> Pull:
        """The non-local term, until the next renewal."""

    def fit(self, summary: Summary, job: Job) -> Upscale:
        prior = choose_prior(summary.prior, Subdictionaries, summary.channels, joint=False)
        return hedged(partial(self._upscale, prior), summary)

    def _upscale(self, prior: Subdictionaries, problem: Decimated, job: Job) -> np.ndarray:
        each = problem.planes()

        def upscaled(index: int) -> np.ndarray:
            return self._upscale_plane(
                each[index], prior, job.part(index / len(each), (index + 1) / len(each))
            )

        return np.reshape(
            list(job.map(upscaled, range(len(each)))), (*problem.small.shape[:-2], *problem.sensing.shape)
        )

    def _upscale_plane(self, problem: Decimated, prior: Subdictionaries, whole: Job) -> np.ndarray:
        job = whole.quiet
        errors = falling(FIRST_ERROR, LAST_ERROR, problem.noise, self.iterations or ITERATIONS[job.effort])
        selected: list[tuple[SparseDomains, Pull, Pull]] = []

        def regularise(noisy: np.ndarray, variance: np.ndarray, last: np.ndarray, turn: int) -> np.ndarray:
            whole.report(turn / len(errors))
            canvas = to_canvas(last, LEAST_SIDE)
            if turn % RENEWAL == 0:
                domains = SparseDomains(prior, canvas, turn // RENEWAL, job)
                selected[:] = [
                    (domains, domains.local_pull(), self._pull(domains, canvas, errors[turn], job))
                ]
            domains, local, distant = selected[0]
            canvas -= self.local_weight * local(canvas)
            canvas -= self.nonlocal_weight * distant(canvas)
            return from_canvas(domains.thresholded(canvas, self.sparsity * float(variance), job), noisy.shape)

        return problem.split(self._start(problem, job), regularise, errors)


@dataclass(frozen=True, kw_only=True)
class Asds(_Selection):
    """Dong, Zhang, Shi and Wu's method, whose non-local term is the distance from non-local means."""

    def _start(self, problem: Decimated, job: Job) -> np.ndarray:
        return problem.interpolated()

    def _pull(self, domains: SparseDomains, estimate: np.ndarray, error: float, job: Job) -> Pull:
        return domains.nonlocal_pull()


@dataclass(frozen=True, kw_only=True)
class AsdsSharp(_Selection):
    """Kim's method: BM3D deblurring starts it, and BM3D with sharpening is its non-local term.

    Attributes
    ----------
    rooting
        The alpha of alpha-rooting, from 1, which does not sharpen, to 2.
    """

    rooting: float = 1.01

    def __post_init__(self) -> None:
        super().__post_init__()
        if not 1 <= self.rooting <= 2:
            raise InputError(f"rooting must be from 1 to 2, not {self.rooting!r}")

    def _start(self, problem: Decimated, job: Job) -> np.ndarray:
        problem = replace(problem, noise=max(problem.noise, LEAST_NOISE))
        probe = np.random.default_rng(job.seed).normal(0, problem.noise, problem.sensing.count)
        noise = problem.sensing.correct(probe, (problem.noise / INVERSE_ERROR) ** 2)
        return deblurred(problem.fitted(problem.interpolated(), INVERSE_ERROR), noise, BM3D_STRIDE, job)

    def _pull(self, domains: SparseDomains, estimate: np.ndarray, error: float, job: Job) -> Pull:
        target = sharpened(estimate[np.newaxis, :, 0, 0], error, self.rooting, BM3D_STRIDE, job)
        return lambda canvas: canvas - target.reshape(canvas.shape)
