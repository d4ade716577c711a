"""WNNM: repeated gentle shrinkage of low-rank groups, finished by the mixture.

The repetition follows Gu, Zhang, Zuo and Feng, "Weighted Nuclear Norm Minimization with Application to Image
Denoising", 2014.
"""

from dataclasses import dataclass, replace

import numpy as np

from fewlux.core.arrays import beside, on_host, scipy_for
from fewlux.core.job import Job
from fewlux.kernels.matching import Search
from fewlux.priors.base import Noisy
from fewlux.priors.collaborative import bm3d
from fewlux.priors.mixture import Mixture
from fewlux.priors.mixture_fill import Pass, denoise_pass
from fewlux.priors.nonlocal_groups import Grouping, shrink_groups
from fewlux.priors.store import choose_prior, shipped

STEEPNESS = 2.4
# Each pass starts from the last estimate with this share of what was removed put back.
FEEDBACK = 0.127


def _passes(window: int, *shapes: tuple[int, int, int]) -> list[Grouping]:
    return [Grouping(side, stride, Search(count, window, window, 0.5)) for side, stride, count in shapes]


# For each effort: the passes, and the share of the noise variance that the first and the later ones assume.
SCHEDULES = {
    "balanced": (_passes(32, (8, 6, 64), (7, 6, 50), (6, 4, 40), (6, 4, 32)), 0.55, 0.2),
    "best": (_passes(48, (8, 4, 90), (7, 4, 60), (7, 4, 50), (6, 4, 50), (6, 3, 40)), 0.46, 0.16),
}
FINISHES = {
    "fast": Pass(6, 6, Search(24, 32, 32, 0.7), blend=0.1, reach=0.5),
    "balanced": Pass(8, 4, Search(48, 32, 32, 0.7), blend=0.1, reach=0.5),
    "best": Pass(8, 3, Search(48, 48, 48, 0.7), blend=0.1, reach=0.45),
}
FAST_STRIDE = 6
# What the groups count for beside a network.
OWN_SHARE = 0.5


def _shrink_repeatedly(planes: np.ndarray, variance: np.ndarray, job: Job) -> np.ndarray:
    estimate, (passes, first_share, later_share) = planes, SCHEDULES[job.effort]
    for turn, part in enumerate(job.steps(len(passes))):
        estimate = estimate + FEEDBACK * (planes - estimate)
        grouping = passes[turn].through_time() if planes.ndim > 3 else passes[turn]
        left = scipy_for(planes, "ndimage").uniform_filter(
            variance[0] - np.square(planes - estimate).mean(axis=0), grouping.side, axes=(-2, -1)
        )
        assumed = (later_share if turn else first_share) * np.abs(left)
        estimate = shrink_groups(estimate, assumed, estimate, grouping, STEEPNESS, turn, part)
    return estimate


@dataclass(frozen=True)
class WNNM:
    """Removes from each group of similar patches what its few strong directions do not explain.

    It takes the noise as white, and alike in all channels. By default the `mixture` is the shipped one.
    """

    mixture: Mixture | None = None

    def denoise(self, noisy: Noisy, job: Job) -> np.ndarray:
        planes, variance = noisy.planes, _common_variance(noisy)
        shrinking, finishing = job.split(7, 3)
        if job.effort == "fast":
            # In the time of two low-rank passes, collaborative filtering gets further.
            pilot = bm3d(planes, float(variance.mean()) ** 0.5, FAST_STRIDE, shrinking)
        else:
            pilot = _shrink_repeatedly(planes, variance, shrinking)
        finish = FINISHES[job.effort]
        if planes.ndim > 3 and finish.search:
            search = replace(finish.search, height=16, width=16, frames=7)
            finish = replace(
                finish, side=5, stride=4, search=search, frames=min(2, planes[0, ..., 0, 0].size)
            )
        mixture = choose_prior(self.mixture, Mixture, len(planes), joint=False)
        return denoise_pass(mixture, pilot, planes, variance, finish, 1, finishing)


def improved(estimate: np.ndarray, noisy: Noisy, job: Job) -> np.ndarray:
    """A better still than `estimate`, which came from another kind of prior and so errs differently."""
    variance = _common_variance(noisy)
    shrinking, finishing = job.split(4, 1)
    estimate = estimate + OWN_SHARE * (_shrink_repeatedly(noisy.planes, variance, shrinking) - estimate)
    finish = replace(FINISHES["best"], stride=4) if job.effort == "best" else FINISHES["fast"]
    return denoise_pass(shipped(Mixture, False), estimate, noisy.planes, variance, finish, 1, finishing)


def _common_variance(noisy: Noisy) -> np.ndarray:
    """One plane, for all channels."""
    variance = beside(
        noisy.planes, np.asarray(noisy.variance, np.float32) if on_host(noisy.variance) else noisy.variance
    )
    variance = variance.mean(axis=0) if variance.ndim == noisy.planes.ndim else variance
    return np.broadcast_to(variance, (1, *noisy.planes.shape[1:]))
