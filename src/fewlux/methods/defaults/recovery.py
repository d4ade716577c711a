"""The default for projections: message passing around the non-local prior."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from fewlux.core.arrays import beside, to_host
from fewlux.core.channels import rotate
from fewlux.core.job import Job
from fewlux.methods.defaults.recovery_stages import EachCopy, FullDenoiser, in_turn
from fewlux.methods.defaults.snapshot import open_snapshot
from fewlux.methods.noise_floor import GRAIN, noise_beyond_grain
from fewlux.methods.problem import MEAN, Problem
from fewlux.priors.base import Prior
from fewlux.priors.groups import Average, Groups
from fewlux.priors.multiscale import Pyramid, WaveletShrinkage
from fewlux.sensing import Series, Snapshot
from fewlux.solvers.common import DivergenceError
from fewlux.solvers.plug_in import is_scrambling, message_passing, plug_and_play_admm

# ADMM lowers its sigma between these, on an image of about 0 to 1.
FIRST_SIGMA, LAST_SIGMA = 0.12, 0.01
# Past this share of noise in the readings' energy, patches are too small to see the image at any step.
DROWNING = 0.3

# The first steps see noise stronger than the image, which only a multiscale denoiser can hold down.
OPENINGS: dict[str, list[Prior]] = {
    "fast": [WaveletShrinkage()] * 6,
    "balanced": [WaveletShrinkage()] * 6 + [Pyramid()] * 2,
    "best": [WaveletShrinkage()] * 6 + [Pyramid()] * 3,
}
STAGES: dict[str, list[Prior]] = {
    "fast": [Groups(8, 8, 40)] * 3 + [Groups(6, 6, 40)] * 2,
    "balanced": [Groups(8, 6, 60)] * 5 + [Groups(7, 4, 60)] + [Groups(6, 4, 60)] * 3,
    "best": [Groups(8, 6, 60, 48)] * 10 + [Average((Groups(8, 4, 60, 48), Groups(6, 3, 60, 48)))] * 10,
}
_FLAT, _DEEP = Groups(8, 8, 60, 16, 1, 9), Groups(5, 5, 60, 16, 2, 9)
OPENING_IN_TIME: list[Prior] = [WaveletShrinkage()] * 8
STAGES_IN_TIME: dict[str, list[Prior]] = {
    "fast": [Groups(8, 8, 40, 16, 1, 7)] * 3,
    "balanced": [_FLAT] * 4 + [_DEEP] * 4,
    "best": [_FLAT] * 6 + [Average((Groups(8, 6, 80, 16, 1, 15), Groups(6, 4, 80, 16, 2, 15)))] * 8,
}
USER_TURNS = {"fast": 6, "balanced": 12, "best": 24}


@dataclass(frozen=True)
class MessagePassing:
    """Finds its own noise level at each step. Operators far from random and snapshots get ADMM."""

    joins_frames: ClassVar[bool] = True

    def recover(self, problem: Problem, job: Job) -> tuple[np.ndarray, float]:
        sensing, values = problem.sensing, problem.centred_values
        noise = noise_beyond_grain(problem, job)
        if len(sensing.shape) == 3:
            opening, stages = OPENING_IN_TIME, STAGES_IN_TIME[job.effort]
            if noise > GRAIN:
                stages = [*stages[:-1], FullDenoiser()]
        else:
            opening, stages = OPENINGS["fast" if problem.prior else job.effort], STAGES[job.effort]
        if problem.prior:
            axes = np.eye(len(values), dtype=np.float32)
            stages = [EachCopy(problem.prior, len(values))] * USER_TURNS[job.effort]
        else:
            # Channels see the same patterns, so their principal components can be taken in the readings.
            axes = np.linalg.eigh(to_host(values @ values.T))[1].T[::-1]
        values, planes = beside(values, axes) @ values, None
        if isinstance(sensing, Snapshot):
            planes = open_snapshot(sensing, values, noise, stages if problem.prior else None, job)
        elif is_scrambling(sensing.parts[0] if isinstance(sensing, Series) else sensing):
            share = noise**2 / float(np.mean(values**2))
            if share > DROWNING and not problem.prior:
                stages = [opening[0] if share > 2 * DROWNING or len(sensing.shape) == 3 else Pyramid()]
            denoise = in_turn(opening + stages, job)
            try:
                planes = message_passing(
                    sensing, values, denoise, noise=noise, iterations=len(opening + stages), seed=job.seed
                )
            except DivergenceError:
                planes = None
        if planes is None:
            stages = [stage for stage in stages for _ in range(2)]
            sigmas = np.geomspace(
                FIRST_SIGMA, max(LAST_SIGMA, min(1.2 * noise, FIRST_SIGMA)), len(stages)
            ).tolist()
            planes = plug_and_play_admm(sensing, values, in_turn(stages, job), sigmas, noise=noise)
        return MEAN + rotate(axes.T, planes), noise


@dataclass(frozen=True)
class Recovery(MessagePassing):
    """The default."""
