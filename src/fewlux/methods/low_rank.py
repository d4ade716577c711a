"""The default denoiser: repeated gentle shrinkage of low-rank groups, finished by the mixture.

The repetition follows Gu, Zhang, Zuo and Feng, "Weighted Nuclear Norm Minimization with Application to Image
Denoising", 2014.
"""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from scipy.ndimage import uniform_filter

from fewlux.core.job import Job
from fewlux.kernels.canvas import from_canvas, to_canvas
from fewlux.kernels.matching import Search
from fewlux.priors.mixture import Mixture
from fewlux.priors.mixture_fill import Evidence, Pass, fill_pass
from fewlux.priors.nonlocal_groups import Grouping, Groups
from fewlux.priors.store import choose_prior

STEEPNESS = 2.4
# Each pass starts from the last estimate with this share of what was removed put back.
FEEDBACK = 0.127


@dataclass(frozen=True)
class Schedule:
    """Passes as (side, stride, group size), and the share of the noise variance that they assume."""

    passes: tuple[tuple[int, int, int], ...]
    window: int
    first_share: float
    later_share: float
    finish: Pass


SCHEDULES = {
    "fast": Schedule(
        ((7, 6, 40), (6, 6, 32)), 32, 0.6, 0.3, Pass(6, 6, Search(24, 32, 32, 0.7), blend=0.1, reach=0.5)
    ),
    "balanced": Schedule(
        ((8, 6, 64), (7, 6, 50), (6, 4, 40), (6, 4, 32)),
        32,
        0.5,
        0.2,
        Pass(8, 4, Search(48, 32, 32, 0.7), blend=0.1, reach=0.5),
    ),
    "best": Schedule(
        ((8, 4, 90), (8, 4, 80), (7, 4, 60), (7, 4, 50), (6, 4, 50), (6, 3, 40)),
        48,
        0.44,
        0.16,
        Pass(8, 3, Search(48, 48, 48, 0.7), blend=0.1, reach=0.45),
    ),
}


@dataclass(frozen=True)
class LowRank:
    """Removes from each group of similar patches what its few strong directions do not explain."""

    halo: ClassVar[int] = 24
    takes_noise_map: ClassVar[bool] = True

    def denoise(self, planes: np.ndarray, sigma: float | np.ndarray, job: Job) -> np.ndarray:
        mixture, schedule = choose_prior(job.prior, Mixture, len(planes), joint=False), SCHEDULES[job.effort]
        variance = np.broadcast_to(np.square(sigma, dtype=np.float32), (1, *planes.shape[1:]))
        estimate = planes
        for turn, part in enumerate(job.part(0, 0.8).steps(len(schedule.passes))):
            side, stride, count = schedule.passes[turn]
            # Patches that span the channels hold enough values with a smaller side.
            side = side if len(planes) == 1 else max(side - 2, 5, stride)
            estimate = estimate + FEEDBACK * (planes - estimate)
            left = np.abs(uniform_filter((variance - np.square(planes - estimate).mean(axis=0))[0], side))
            groups = Groups(
                estimate, Grouping(side, stride, Search(count, schedule.window, schedule.window, 0.5)), turn
            )
            estimate = groups.shrink(
                estimate, left * (schedule.later_share if turn else schedule.first_share), STEEPNESS, part
            )
        least = schedule.finish.least_side
        evidence = Evidence.of(planes, variance, False, least)
        finished = fill_pass(
            mixture, to_canvas(estimate, least), evidence, schedule.finish, 1, job.part(0.8, 1)
        )
        return from_canvas(finished, planes.shape)
