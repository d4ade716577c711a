"""The default of `upscale`: plug-and-play half-quadratic splitting, with motion in a clip."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from fewlux.core.channels import rotate
from fewlux.core.job import Job
from fewlux.kernels.matching import Search
from fewlux.methods.base import Summary
from fewlux.methods.decimated import Decimated, Upscale, falling
from fewlux.methods.defaults.aliasing import hedged
from fewlux.priors.base import Noisy, Prior
from fewlux.priors.function import FunctionPrior
from fewlux.priors.mixture import Mixture
from fewlux.priors.mixture_fill import Pass, denoise_pass
from fewlux.priors.moving_frames import MovingFrames
from fewlux.priors.network import Network
from fewlux.priors.nonlocal_groups import Grouping, shrink_groups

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


def _by_groups(mixture: Mixture | None, problem: Decimated, job: Job) -> np.ndarray:
    frames = problem.small[0, ..., 0, 0].size
    plan = PLANS[job.effort].for_clips() if frames > 1 else PLANS[job.effort]
    sigmas = falling(plan.first_sigma, plan.last_sigma, NOISE_MARGIN * problem.noise, plan.turns)
    parts = job.steps(plan.turns)
    motion = MovingFrames(frames, plan.reach) if problem.small.ndim == 4 and frames > 1 else None

    def denoise(noisy: np.ndarray, variance: np.ndarray, planes: np.ndarray, turn: int) -> np.ndarray:
        part, sigma = next(parts), sigmas[turn]
        if motion and turn in plan.motion_turns:
            motion.follow(planes[0], job.quiet)
        if motion and motion.flows:
            merged = motion.merged(
                planes, float(np.hypot(LEAST_TOLERANCE, TOLERANCE_SHARE * sigma)), job.quiet
            )
            planes = replace(problem, noise=problem.weighted_noise).fitted(merged, sigma)
        if mixture is not None and turn % MIXTURE_PERIOD == 0:
            return denoise_pass(mixture, planes, planes, variance, MIXTURE_PASS, turn, part)
        grouping = plan.groupings[turn % len(plan.groupings)]
        # Where nothing moves, groups across frames fill with copies, so they take alternate turns.
        if frames > 1 and turn % 2 == 0 and turn >= plan.motion_turns[0]:
            grouping = replace(grouping, search=ACROSS_FRAMES)
        some = planes[:1] if plan.thrifty and turn % 2 == 0 and problem.noise < FAINT_NOISE else planes
        some[:] = shrink_groups(some, variance, some, grouping, STEEPNESS, turn, part)
        return planes

    return problem.split(problem.interpolated(), denoise, sigmas)


def _by_prior(prior: Prior, problem: Decimated, job: Job) -> np.ndarray:
    plan = PLANS[job.effort]
    parts = job.steps(plan.turns)
    # A user's function sees the channels as they were.
    axes = problem.axes if isinstance(prior, FunctionPrior) else np.eye(len(problem.axes), dtype=np.float32)

    def denoise(noisy: np.ndarray, variance: np.ndarray, planes: np.ndarray, turn: int) -> np.ndarray:
        clean = prior.denoise(Noisy(rotate(axes.T, planes), variance, turn=turn), next(parts))
        return rotate(axes, clean)

    sigmas = falling(plan.first_sigma, plan.last_sigma, NOISE_MARGIN * problem.noise, plan.turns)
    return problem.split(problem.interpolated(), denoise, sigmas)


@dataclass(frozen=True)
class Splitting:
    """Alternates the exact data step with shrinking groups of similar patches, ever more gently."""

    def fit(self, summary: Summary, job: Job) -> Upscale:
        return hedged(partial(_by_groups, summary.prior), summary)


@dataclass(frozen=True)
class SuperResolution:
    """The same, with a network or a function if one is given. The shipped network loses to the groups."""

    def fit(self, summary: Summary, job: Job) -> Upscale:
        if isinstance(summary.prior, FunctionPrior | Network):
            return hedged(partial(_by_prior, summary.prior), summary)
        return Splitting().fit(summary, job)
