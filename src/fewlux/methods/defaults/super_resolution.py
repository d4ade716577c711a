"""The default for `upscale`: half-quadratic splitting around the non-local prior, and motion in a clip."""

from dataclasses import dataclass, replace

import numpy as np

from fewlux.core.job import Job
from fewlux.kernels.matching import Search
from fewlux.methods.decimated import Decimated, falling
from fewlux.priors.mixture import Mixture
from fewlux.priors.mixture_fill import Pass, denoise_pass
from fewlux.priors.moving_frames import MovingFrames
from fewlux.priors.nonlocal_groups import Grouping, shrink_groups
from fewlux.priors.store import choose_prior

STEEPNESS = 2.4
# Sigma ends no lower than this many times the noise.
NOISE_MARGIN = 0.7
# In less noise than this, the weaker channels do as well on every other turn.
FAINT_NOISE = 0.003
# Frames are merged where they differ by no more than this, or than this share of sigma.
LEAST_TOLERANCE, TOLERANCE_SHARE = 0.012, 0.4
ACROSS_FRAMES = Search(40, 16, 16, 0.7, frames=7)
# A user's mixture takes one turn in this many.
MIXTURE_PERIOD = 3
MIXTURE_PASS = Pass(6, 4, Search(32, 32, 32, 0.7), blend=0.1)


@dataclass(frozen=True)
class Plan:
    """The turns of one effort.

    Attributes
    ----------
    turns, first_sigma, last_sigma
        Sigma falls geometrically, on an image of about 0 to 1.
    groupings
        These take turns.
    reach, motion_turns
        How many frames on each side of a frame add to it, and the turns at which their motion is estimated.
        Until the first of those, each frame is on its own.
    thrifty
        Whether the weaker channels may skip turns.
    """

    turns: int
    first_sigma: float
    last_sigma: float
    groupings: tuple[Grouping, ...]
    reach: int
    motion_turns: tuple[int, ...]
    thrifty: bool = True

    def for_clips(self) -> "Plan":
        """Detail takes more turns to spread from frame to frame."""
        return replace(self, turns=self.turns * 4 // 3)


def _groups(side: int, stride: int, count: int, height: int, width: int) -> Grouping:
    return Grouping(side, stride, Search(count, height, width, 0.7))


PLANS = {
    "fast": Plan(6, 0.09, 0.015, (_groups(5, 5, 20, 16, 32),), 1, (2,)),
    "balanced": Plan(12, 0.12, 0.01, (_groups(5, 4, 24, 32, 32),), 3, (4, 9)),
    "best": Plan(
        24,
        0.13,
        0.008,
        (_groups(7, 5, 32, 48, 48), _groups(4, 3, 24, 48, 48), _groups(5, 3, 24, 48, 48)),
        3,
        (7, 14, 22),
        thrifty=False,
    ),
}


def _by_mixture(planes: np.ndarray, variance: np.ndarray, turn: int, job: Job) -> np.ndarray:
    mixture = choose_prior(job.prior, Mixture, len(planes), joint=False)
    return denoise_pass(mixture, planes, planes, variance, MIXTURE_PASS, turn, job)


@dataclass(frozen=True)
class Splitting:
    """Alternates the exact data step with shrinking groups of similar patches, ever more gently."""

    def enlarge(self, problem: Decimated, job: Job) -> np.ndarray:
        plan, noise, quiet = PLANS[job.effort], problem.weighted_noise, replace(job, progress=None)
        frames = problem.small[0, ..., 0, 0].size
        plan = plan.for_clips() if frames > 1 else plan
        sigmas = falling(plan.first_sigma, plan.last_sigma, NOISE_MARGIN * problem.noise, plan.turns)
        parts = job.steps(plan.turns)
        motion = MovingFrames(frames, plan.reach) if problem.small.ndim == 4 and frames > 1 else None

        def denoise(noisy: np.ndarray, variance: np.ndarray, planes: np.ndarray, turn: int) -> np.ndarray:
            part, grouping, sigma = (
                next(parts),
                plan.groupings[turn % len(plan.groupings)],
                sigmas[turn],
            )
            if motion and turn in plan.motion_turns:
                motion.follow(planes[0], quiet)
            if motion and motion.flows:
                merged = motion.merged(
                    planes, float(np.hypot(LEAST_TOLERANCE, TOLERANCE_SHARE * sigma)), quiet
                )
                planes = replace(problem, noise=noise).fitted(merged, sigma)
            if job.prior is not None and turn % MIXTURE_PERIOD == 0:
                return _by_mixture(planes, variance, turn, part)[np.newaxis]
            # Where nothing moves, groups across frames fill with copies, so they take alternate turns.
            if frames > 1 and turn % 2 == 0 and turn >= plan.motion_turns[0]:
                grouping = replace(grouping, search=ACROSS_FRAMES)
            some = planes[:1] if plan.thrifty and turn % 2 == 0 and problem.noise < FAINT_NOISE else planes
            some[:] = shrink_groups(some, variance, some, grouping, STEEPNESS, turn, part)
            return planes[np.newaxis]

        return problem.split(problem.interpolated(), denoise, sigmas)
