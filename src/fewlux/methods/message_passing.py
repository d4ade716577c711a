"""The default for projections: message passing around the non-local prior."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from fewlux.core.channels import rotate
from fewlux.core.job import Job
from fewlux.kernels.matching import Search
from fewlux.methods.noise_floor import assess
from fewlux.methods.problem import MEAN, Problem
from fewlux.priors import bls_gsm
from fewlux.priors.nonlocal_groups import Grouping, shrink_groups
from fewlux.priors.wavelet_wiener import wavelet_wiener
from fewlux.solvers.common import DivergenceError
from fewlux.solvers.plug_in import half_quadratic, is_scrambling, message_passing

STEEPNESS = 6.0
# Groups are matched on the last estimate, with this share of the noisy image to bring in new detail.
FRESH_SHARE = 0.3
# Half-quadratic splitting lowers its sigma between these, on an image of about 0 to 1.
FIRST_SIGMA, LAST_SIGMA = 0.12, 0.01
# An image's own grain cannot be told from noise in the readings. Below about this level it is kept.
GRAIN = 0.011

# From planes, their noise variance, the guide for matching, the turn and the job, to clean planes.
Stage = Callable[[np.ndarray, np.ndarray, np.ndarray, int, Job], np.ndarray]


def _wavelets(planes: np.ndarray, variance: np.ndarray, guide: np.ndarray, turn: int, job: Job) -> np.ndarray:
    return wavelet_wiener(planes, variance)


def _pyramid(planes: np.ndarray, variance: np.ndarray, guide: np.ndarray, turn: int, job: Job) -> np.ndarray:
    def clean(index: int) -> np.ndarray:
        return bls_gsm.denoise(planes[index], float(variance[index].mean()) ** 0.5 + 1e-9, 4)

    return np.array(list(job.map(clean, range(len(planes)))))


def _groups(side: int, stride: int, count: int, window: int = 32) -> Stage:
    grouping = Grouping(side, stride, Search(count, window, window, 0.7))
    return lambda planes, variance, guide, turn, job: shrink_groups(
        planes, variance, guide, grouping, STEEPNESS, turn, job
    )


def _mean_of(*stages: Stage) -> Stage:
    return lambda *arguments: np.mean([stage(*arguments) for stage in stages], axis=0)


# The first steps see noise stronger than the image, which only a multiscale denoiser can hold down.
OPENINGS = {
    "fast": [_wavelets] * 6,
    "balanced": [_wavelets] * 6 + [_pyramid] * 2,
    "best": [_wavelets] * 6 + [_pyramid] * 3,
}
STAGES = {
    "fast": [_groups(8, 8, 40)] * 3 + [_groups(6, 6, 40)] * 2,
    "balanced": [_groups(8, 6, 60)] * 5 + [_groups(7, 4, 60)] + [_groups(6, 4, 60)] * 3,
    "best": [_groups(8, 6, 60, 48)] * 10 + [_mean_of(_groups(8, 4, 60, 48), _groups(6, 3, 60, 48))] * 10,
}
USER_TURNS = {"fast": 6, "balanced": 12, "best": 24}


def _users(
    channels: int, planes: np.ndarray, variance: np.ndarray, guide: np.ndarray, turn: int, job: Job
) -> np.ndarray:
    sigma = float(variance.mean()) ** 0.5
    return np.concatenate(
        [job.prior(copy + MEAN, sigma) - MEAN for copy in np.split(planes, len(planes) // channels)]
    )


def _run_stage(
    stages: list[Stage], job: Job, noisy: np.ndarray, variance: np.ndarray, last: np.ndarray, turn: int
) -> np.ndarray:
    planes = noisy.reshape(-1, *noisy.shape[2:])
    guide = last[:1] + FRESH_SHARE * (planes[:1] - last[:1])
    variances = np.broadcast_to(variance, noisy.shape).reshape(planes.shape)
    part = job.part(turn / len(stages), (turn + 1) / len(stages))
    return stages[turn](planes, variances, guide, turn, part).reshape(noisy.shape)


@dataclass(frozen=True)
class MessagePassing:
    """Finds its own noise level at each step. Operators far from random get half-quadratic splitting."""

    def recover(self, problem: Problem, job: Job) -> tuple[np.ndarray, float]:
        sensing, values = problem.sensing, problem.centred_values
        noise = problem.noise
        if noise is None:
            noise = assess(problem).noise
            noise *= noise**2 / (noise**4 + GRAIN**4) ** 0.5
        if job.prior:
            axes, opening = np.eye(len(values), dtype=np.float32), OPENINGS["fast"]
            stages: list[Stage] = [partial(_users, len(values))] * USER_TURNS[job.effort]
        else:
            # Channels see the same patterns, so their principal components can be taken in the readings.
            axes = np.linalg.eigh(values @ values.T)[1].T[::-1]
            opening, stages = OPENINGS[job.effort], STAGES[job.effort]
        values, planes = axes @ values, None
        if is_scrambling(sensing):
            denoise = partial(_run_stage, opening + stages, job)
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
            planes = half_quadratic(sensing, values, partial(_run_stage, stages, job), sigmas, noise=noise)
        return MEAN + rotate(axes.T, planes), noise
