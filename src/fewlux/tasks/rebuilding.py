"""One window of `recover`: calibrate its readings, pose the problem, run the method and restore the units."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from fewlux.core.arrays import beside, to_host
from fewlux.core.errors import InputError, shape_text
from fewlux.core.job import Job
from fewlux.kernels.devices import to_gpu
from fewlux.methods.problem import DEVIATION, MEAN, Problem, Solution
from fewlux.priors.function import FunctionPrior
from fewlux.sensing import Sensing, Snapshot
from fewlux.solvers.common import DivergenceError
from fewlux.solvers.plug_in import is_scrambling
from fewlux.tasks.calibration import Calibration
from fewlux.tasks.reading_noise import whitening
from fewlux.tasks.readings import Scaling, pose
from fewlux.tasks.registration import registered
from fewlux.validation.reading_errors import error_variance
from fewlux.validation.readings import FEWEST_READINGS, HeldBack

# Readings that calibration makes this many times larger or smaller were not taken as the patterns say.
MOST_CORRECTION = 3.0


@dataclass(frozen=True)
class Rebuilt:
    """The `planes`, the `noise` in a reading and any `variance` of the error, in the user's units.

    `fits` is as in a `Solution`. `is_offset` says that the readings were mostly an offset.
    """

    planes: np.ndarray
    noise: float
    variance: np.ndarray | None
    methods: Mapping[str, float] = field(default_factory=dict)
    fits: bool = True
    is_offset: bool = False


@dataclass(frozen=True)
class Rebuilder:
    """What all the windows of one call share."""

    recipe: Any
    prior: Any
    bounds: tuple[float, float] | None
    with_variance: bool

    def rebuild(self, sensing: Sensing, values: np.ndarray, levels: np.ndarray | None, job: Job) -> Rebuilt:
        """From ``(c, count)`` readings, of which some may be missing, and any `levels` of their noise."""
        error = None
        if isinstance(sensing, Snapshot) and (levels is None or levels.any()):
            sensing, error = registered(sensing, values, job.quiet)
        kept = np.isfinite(values).all(axis=0)
        if not kept.all():
            sensing, values = sensing.keep(kept), values[:, kept]
            levels = None if levels is None else levels[:, kept]
        weights, level = (None, error) if levels is None else whitening(levels)
        if weights is not None:
            sensing, values = sensing.scaled(weights), values * weights
        calibration = Calibration(sensing, np.ones(sensing.count) if weights is None else weights)
        corrected = values if level == 0 else calibration.by_smoothness(values)
        problem, units = pose(sensing, corrected, level)
        if not units.scale:
            flat = np.zeros((len(values), *sensing.shape))
            return Rebuilt(self._bounded(units.restore(flat)), level or 0.0, flat)

        solving, checking = job.split(1, 1 if self.with_variance else 0)
        problem = self._with_options(problem, units, job)
        solution = self._run(problem, solving)
        if solution.trial and solution.fits and level != 0:
            better = calibration.by_misses(corrected, solution.trial, units.scale)
            if better is not None:
                corrected, (problem, units) = better, pose(sensing, better, level)
                problem = self._with_options(problem, units, job)
                solution = self._run(problem, job.quiet)

        planes = self._bounded(units.restore(to_host(solution.planes)))
        noise = solution.noise * units.reading_scale if levels is None else float(np.sqrt(np.mean(levels**2)))
        variance = (
            self._variance(problem, solution, checking) * units.scale**2 if self.with_variance else None
        )
        return Rebuilt(planes, noise, variance, solution.methods, solution.fits, _is_far(corrected, values))

    def _with_options(self, problem: Problem, units: Scaling, job: Job) -> Problem:
        prior = FunctionPrior(self.prior, units) if callable(self.prior) else self.prior
        values = to_gpu(problem.values) if job.gpu else problem.values
        if self.bounds is None:
            return replace(problem, values=values, prior=prior)
        low, high = (units.remove(np.array(bound)) for bound in self.bounds)
        return replace(problem, values=values, prior=prior, bounds=(low, high))

    def _bounded(self, planes: np.ndarray) -> np.ndarray:
        return planes if self.bounds is None else planes.clip(*self.bounds)

    def _variance(self, problem: Problem, solution: Solution, job: Job) -> np.ndarray:
        """That of the error, from a second run which does without some of the readings."""
        sensing, planes = problem.sensing, to_host(solution.planes)
        if sensing.count < FEWEST_READINGS:
            # With so few readings, all that is known is how much of the image they leave unmeasured.
            return np.full(planes.shape, max(1 - sensing.rate, 0) * DEVIATION**2 + solution.noise**2)
        # One smooth pattern alone shows in any flat part of the image, so it is far easier to predict than
        # the gaps are. A whole band of them is not.
        is_random = isinstance(sensing, Snapshot) or is_scrambling(sensing)
        hold_back = HeldBack.like_the_gaps if is_random else HeldBack.weakest_band
        held = hold_back(sensing, to_host(problem.centred_values), job.seed)
        values = beside(problem.values, to_host(problem.values)[:, held.kept])
        trial = self._run(replace(problem, sensing=held.rest, values=values), job)
        return error_variance(held, to_host(trial.planes) - MEAN, planes, solution.noise).astype(float)

    def _run(self, problem: Problem, job: Job) -> Solution:
        answer = self.recipe.recover(problem, job)
        if isinstance(answer, tuple) and len(answer) == 2:
            answer = Solution(answer[0], float(answer[1]))
        shape = (len(problem.values), *problem.sensing.shape)
        if not isinstance(answer, Solution) or getattr(answer.planes, "shape", None) != shape:
            raise InputError(f"a method's recover must return planes of {shape_text(shape)}, and the noise")
        _require_convergence(problem, answer.planes)
        return answer


def _is_far(corrected: np.ndarray, values: np.ndarray) -> bool:
    smaller, larger = sorted(float(np.linalg.norm(each)) for each in (corrected, values))
    return larger > MOST_CORRECTION * smaller


def _require_convergence(problem: Problem, planes: np.ndarray) -> None:
    """Refuse a result that is far out of range, or fits the readings much worse than a flat image does."""
    in_range = np.abs(planes - MEAN).max() < 100 * problem.sensing.size**0.5
    if in_range:
        misfit = problem.sensing.correct(problem.values - problem.sensing.forward(planes), 1.0)
        if np.linalg.norm(misfit) <= 2 * np.linalg.norm(problem.sensing.correct(problem.centred_values, 1.0)):
            return
    raise DivergenceError("the method")
