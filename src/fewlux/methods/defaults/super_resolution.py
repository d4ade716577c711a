"""The default of `upscale`: a network, then plug-and-play half-quadratic splitting, with motion in a clip."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from fewlux.core.channels import rotate
from fewlux.core.job import Job
from fewlux.kernels.matching import Search
from fewlux.methods.base import Summary
from fewlux.methods.decimated import Decimated, Upscale, falling
from fewlux.methods.defaults.aliasing import as_judged, hedged, without_ringing
from fewlux.priors.base import Noisy, Prior
from fewlux.priors.function import FunctionPrior
from fewlux.priors.mixture import Mixture
from fewlux.priors.mixture_fill import Pass, denoise_pass
from fewlux.priors.moving_frames import MovingFrames
from fewlux.priors.network import FINENESS, Network
from fewlux.priors.nonlocal_groups import Grouping, shrink_groups
from fewlux.sensing.downsampling import Downsampling
from fewlux.solvers.enlarging import blur_gains, enlarge, linear_estimate

STEEPNESS = 2.4
# Sigma ends no lower than this many times the noise.
NOISE_MARGIN = 0.7
# In less noise than this, the weaker channels do as well on fewer turns.
FAINT_NOISE = 0.003
TOLERANCE_SHARE = 0.4
ACROSS_FRAMES = Search(40, 16, 16, 0.7, frames=7)
# A user's mixture takes one turn in this many.
MIXTURE_PERIOD = 3
MIXTURE_PASS = Pass(6, 4, Search(32, 32, 32, 0.7), blend=0.1)
# The network learnt no smaller scale than this.
LEAST_SCALE = 1.25
# By the share of a wave of four samples that a blur keeps: groups undo a wide one better than the network,
# and add nothing to it after a slight one.
WIDE_BLUR, SLIGHT_BLUR = 0.6, 0.88
# Its answer is the mean over this many flips and quarter turns.
VIEWS = {"fast": 1, "balanced": 2, "best": 8}
# About its error, on an image of about 0 to 1.
NETWORK_ERROR = 0.01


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
    thrift
        The weaker channels may take only one turn in this many.
    tolerance
        Frames are merged where they differ by no more than this, or than `TOLERANCE_SHARE` of sigma.
    """

    turns: int
    first_sigma: float
    last_sigma: float
    groupings: tuple[Grouping, ...]
    reach: int = 0
    motion_turns: tuple[int, ...] = ()
    thrift: int = 2
    tolerance: float = 0.012

    def for_clips(self) -> "Plan":
        """Detail takes more turns to spread from frame to frame."""
        return replace(self, turns=self.turns * 4 // 3)


def _groups(side: int, stride: int, count: int, height: int, width: int) -> Grouping:
    return Grouping(side, stride, Search(count, height, width, 0.7))


FEW, USUAL = (_groups(5, 5, 20, 16, 32),), (_groups(5, 4, 24, 32, 32),)
MANY = _groups(7, 5, 32, 48, 48), _groups(4, 3, 24, 48, 48), _groups(5, 3, 24, 48, 48)
PLANS = {
    "fast": Plan(6, 0.09, 0.015, FEW, 1, (2,)),
    "balanced": Plan(12, 0.12, 0.01, USUAL, 3, (4, 9)),
    "best": Plan(24, 0.13, 0.008, MANY, 3, (7, 14, 22), thrift=1),
}
# The network leaves less to do.
STILL_AFTER_NETWORK = {
    "balanced": Plan(4, 0.055, 0.015, USUAL, thrift=4),
    "best": Plan(16, 0.07, 0.011, MANY),
}
CLIP_AFTER_NETWORK = {
    "fast": Plan(3, 0.04, 0.015, FEW, 1, (0,), thrift=3, tolerance=0.02),
    "balanced": Plan(8, 0.05, 0.012, USUAL, 3, (0, 4), tolerance=0.02),
    "best": Plan(18, 0.06, 0.01, MANY, 3, (0, 6, 12), tolerance=0.02),
}


def _by_network(guessed: bool, kept: float, problem: Decimated, job: Job) -> np.ndarray:
    finished = kept > SLIGHT_BLUR and problem.noise < FAINT_NOISE
    plans = CLIP_AFTER_NETWORK if problem.frames > 1 else {} if finished else STILL_AFTER_NETWORK
    share = 0.3 if job.effort in plans else 1
    large = _network_estimate(guessed, problem, job.part(0, share))
    if job.effort in plans:
        trusted = as_judged(large, problem) if guessed else problem
        large = _split(plans[job.effort], None, large, trusted, job.part(share, 1))
    return without_ringing(large, problem) if guessed else large


def _network_estimate(guessed: bool, problem: Decimated, job: Job) -> np.ndarray:
    linear = linear_estimate(problem.small, problem.sensing, problem.scale, problem.noise, guessed)
    detail = Network().upscale(linear.samples, problem.sigma, linear.description, VIEWS[job.effort], job)
    large = linear.large + enlarge(detail, problem.sensing, problem.scale, FINENESS)
    return large if guessed else problem.fitted(large, NETWORK_ERROR)


def _by_groups(mixture: Mixture | None, problem: Decimated, job: Job) -> np.ndarray:
    plan = PLANS[job.effort].for_clips() if problem.frames > 1 else PLANS[job.effort]
    return _split(plan, mixture, problem.interpolated(), problem, job)


def _split(
    plan: Plan, mixture: Mixture | None, start: np.ndarray, problem: Decimated, job: Job
) -> np.ndarray:
    frames = problem.frames
    sigmas = falling(plan.first_sigma, plan.last_sigma, NOISE_MARGIN * problem.noise, plan.turns)
    parts = job.steps(plan.turns)
    motion = MovingFrames(frames, plan.reach) if problem.small.ndim == 4 and frames > 1 else None

    def denoise(noisy: np.ndarray, variance: np.ndarray, planes: np.ndarray, turn: int) -> np.ndarray:
        part, sigma = next(parts), sigmas[turn]
        if motion and turn in plan.motion_turns:
            motion.follow(planes[0], job.quiet)
        if motion and motion.flows:
            merged = motion.merged(
                planes, float(np.hypot(plan.tolerance, TOLERANCE_SHARE * sigma)), job.quiet
            )
            planes = replace(problem, noise=problem.weighted_noise).fitted(merged, sigma)
        if mixture is not None and turn % MIXTURE_PERIOD == 0:
            return denoise_pass(mixture, planes, planes, variance, MIXTURE_PASS, turn, part)
        grouping = plan.groupings[turn % len(plan.groupings)]
        # Where nothing moves, groups across frames fill with copies, so they take alternate turns.
        if frames > 1 and turn % 2 == 0 and turn >= plan.motion_turns[0]:
            grouping = replace(grouping, search=ACROSS_FRAMES)
        some = planes[:1] if (turn + 1) % plan.thrift and problem.noise < FAINT_NOISE else planes
        some[:] = shrink_groups(some, variance, some, grouping, STEEPNESS, turn, part)
        return planes

    return problem.split(start, denoise, sigmas)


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
    """The same from the upscaling network's estimate, or round the user's prior if there is one."""

    def fit(self, summary: Summary, job: Job) -> Upscale:
        if isinstance(summary.prior, FunctionPrior | Network):
            return hedged(partial(_by_prior, summary.prior), summary)
        degradation = summary.degradation
        if summary.prior is None and degradation is not None and degradation.scale >= LEAST_SCALE:
            middle = np.array([float(degradation.reach)])
            sample = Downsampling.at(degradation, (2 * degradation.reach + 1,) * 2, middle, middle)
            if (kept := blur_gains(sample, degradation.scale)[:, 0].min()) > WIDE_BLUR:
                return partial(_by_network, degradation.guessed, kept)
        return Splitting().fit(summary, job)
