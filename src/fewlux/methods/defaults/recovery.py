"""The default for projections: message passing around the non-local prior."""

from dataclasses import dataclass
from functools import partial
from typing import ClassVar

import numpy as np

from fewlux.core.arrays import beside, to_host
from fewlux.core.channels import rotate
from fewlux.core.job import Job
from fewlux.methods.noise_floor import GRAIN, noise_beyond_grain
from fewlux.methods.problem import MEAN, Problem
from fewlux.methods.defaults.recovery_stages import (
    Stage,
    full_denoiser,
    groups,
    mean_of,
    pyramid,
    run_stage,
    users,
    wavelets,
    wavelets_in_time,
)
from fewlux.methods.defaults.snapshot import open_snapshot
from fewlux.priors.store import require_denoiser
from fewlux.sensing import Series, Snapshot
from fewlux.solvers.common import DivergenceError
from fewlux.solvers.plug_in import alternating_directions, is_scrambling, message_passing

# ADMM lowers its sigma between these, on an image of about 0 to 1.
FIRST_SIGMA, LAST_SIGMA = 0.12, 0.01
# Past this share of noise in the readings' energy, patches are too small to see the image at any step.
DROWNING = 0.3

# The first steps see noise stronger than the image, which only a multiscale denoiser can hold down.
OPENINGS: dict[str, list[Stage]] = {
    "fast": [wavelets] * 6,
    "balanced": [wavelets] * 6 + [pyramid] * 2,
    "best": [wavelets] * 6 + [pyramid] * 3,
}
STAGES = {
    "fast": [groups(8, 8, 40)] * 3 + [groups(6, 6, 40)] * 2,
    "balanced": [groups(8, 6, 60)] * 5 + [groups(7, 4, 60)] + [groups(6, 4, 60)] * 3,
    "best": [groups(8, 6, 60, 48)] * 10 + [mean_of(groups(8, 4, 60, 48), groups(6, 3, 60, 48))] * 10,
}
_FLAT, _DEEP = groups(8, 8, 60, 16, 1, 9), groups(5, 5, 60, 16, 2, 9)
OPENING_IN_TIME: list[Stage] = [wavelets_in_time] * 8
STAGES_IN_TIME = {
    "fast": [groups(8, 8, 40, 16, 1, 7)] * 3,
    "balanced": [_FLAT] * 4 + [_DEEP] * 4,
    "best": [_FLAT] * 6 + [mean_of(groups(8, 6, 80, 16, 1, 15), groups(6, 4, 80, 16, 2, 15))] * 8,
}
USER_TURNS = {"fast": 6, "balanced": 12, "best": 24}


@dataclass(frozen=True)
class MessagePassing:
    """Finds its own noise level at each step. Operators far from random and snapshots get ADMM."""

    joins_frames: ClassVar[bool] = True

    def recover(self, problem: Problem, job: Job) -> tuple[np.ndarray, float]:
        require_denoiser(job.prior)
        sensing, values = problem.sensing, problem.centred_values
        noise = noise_beyond_grain(problem, job)
        if len(sensing.shape) == 3:
            opening, stages = OPENING_IN_TIME, STAGES_IN_TIME[job.effort]
            if noise > GRAIN:
                stages = [*stages[:-1], full_denoiser]
        else:
            opening, stages = OPENINGS["fast" if job.prior else job.effort], STAGES[job.effort]
        if job.prior:
            axes = np.eye(len(values), dtype=np.float32)
            stages = [partial(users, len(values))] * USER_TURNS[job.effort]
        else:
            # Channels see the same patterns, so their principal components can be taken in the readings.
            axes = np.linalg.eigh(to_host(values @ values.T))[1].T[::-1]
        values, planes = beside(values, axes) @ values, None
        if isinstance(sensing, Snapshot):
            planes = open_snapshot(sensing, values, noise, stages if job.prior else None, job)
        elif is_scrambling(sensing.parts[0] if isinstance(sensing, Series) else sensing):
            share = noise**2 / float(np.mean(values**2))
            if share > DROWNING and not job.prior:
                stages = [opening[0] if share > 2 * DROWNING or len(sensing.shape) == 3 else pyramid]
            denoise = partial(run_stage, opening + stages, job)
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
            planes = alternating_directions(
                sensing, values, partial(run_stage, stages, job), sigmas, noise=noise
            )
        return MEAN + rotate(axes.T, planes), noise
