"""What a candidate for `recover` does, and the one for photographs. They work less the image's mean."""

from collections.abc import Callable
from typing import Protocol

import numpy as np

from fewlux.core.arrays import beside, to_host
from fewlux.core.channels import rotate
from fewlux.core.job import Job
from fewlux.methods.defaults.recovery_schedules import Schedule
from fewlux.methods.defaults.recovery_stages import in_turn
from fewlux.sensing import Sensing
from fewlux.solvers import DivergenceError
from fewlux.solvers.plug_in import ADMM, OAMP, is_even
from fewlux.solvers.tikhonov import smoothest
from fewlux.validation.readings import HeldBack

# ADMM lowers its sigma between these, on an image of about 0 to 1.
FIRST_SIGMA, LAST_SIGMA = 0.1, 0.015
# The share of an image prior's stages that is left for all the readings, after its trial.
FINISHING_SHARE = 0.3

# Holds planes within the user's bounds.
Clip = Callable[[np.ndarray], np.ndarray]


class Candidate(Protocol):
    def trial(self, held: HeldBack, job: Job) -> np.ndarray:
        """Planes from the readings that are not held back."""

    def finish(self, sensing: Sensing, values: np.ndarray, job: Job) -> np.ndarray:
        """Planes from all the readings, with whatever the trial has learnt."""


class ImagePrior:
    """A schedule of priors, in message passing if the operator `scrambles`, or else in ADMM.

    Its trial is the first turns of its own run, so the check costs next to nothing. The priors see the
    channels along `axes`.
    """

    def __init__(
        self, schedule: Schedule, scrambles: bool, axes: np.ndarray, noise: float, clip: Clip
    ) -> None:
        self.schedule, self.scrambles, self.axes, self.noise, self.clip = (
            schedule,
            scrambles,
            axes,
            noise,
            clip,
        )
        self.solver: OAMP | ADMM | None = None

    def trial(self, held: HeldBack, job: Job) -> np.ndarray:
        return self._run(held.rest, held.values[:, held.kept], FINISHING_SHARE, job)

    def finish(self, sensing: Sensing, values: np.ndarray, job: Job) -> np.ndarray:
        return self._run(sensing, values, 0, job)

    def _run(self, sensing: Sensing, values: np.ndarray, share_left: float, job: Job) -> np.ndarray:
        components = beside(values, self.axes) @ values
        try:
            solver = self._advance(sensing, components, share_left, job)
        except DivergenceError:
            self.scrambles, self.solver = False, None
            solver = self._advance(sensing, components, share_left, job.quiet)
        return self.clip(rotate(self.axes.T, solver.settled(sensing, components)))

    def _advance(self, sensing: Sensing, values: np.ndarray, share_left: float, job: Job) -> OAMP | ADMM:
        solver = self.solver = self.solver or self._start(sensing, values, job)
        stages = self.schedule.stages_for(probes=isinstance(solver, OAMP) and solver.probes)
        priors = self.schedule.opening + stages if self.scrambles else stages
        stop = len(priors) - int(np.ceil(share_left * len(stages)))
        denoise = in_turn(priors, job, range(solver.turn, stop))

        def bounded(noisy: np.ndarray, variance: np.ndarray, last: np.ndarray, turn: int) -> np.ndarray:
            return self._clipped(denoise(noisy, variance, last, turn))

        while solver.turn < stop:
            solver.step(sensing, values, denoise if self.clip is unbounded else bounded)
        return solver

    def _start(self, sensing: Sensing, values: np.ndarray, job: Job) -> OAMP | ADMM:
        schedule = self.schedule
        if self.scrambles:
            probes = schedule.is_users or not is_even(sensing)
            return OAMP(len(schedule.opening + schedule.stages_for(probes)), self.noise, job.seed, probes)
        last_sigma = max(LAST_SIGMA, min(1.2 * self.noise, FIRST_SIGMA))
        sigmas = np.geomspace(FIRST_SIGMA, last_sigma, len(schedule.stages))
        # From plain least squares, a prior would take regular gaps for stripes in the scene.
        start = beside(values, smoothest(sensing, to_host(values), self.noise))
        return ADMM(start, sigmas.tolist(), self.noise)

    def _clipped(self, components: np.ndarray) -> np.ndarray:
        return rotate(self.axes, self.clip(rotate(self.axes.T, components)))


def unbounded(planes: np.ndarray) -> np.ndarray:
    return planes
