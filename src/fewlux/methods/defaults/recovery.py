"""The defaults for projections: plug-and-play solvers, checked by held-back readings."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from fewlux.core.arrays import beside, to_host
from fewlux.core.channels import rotate
from fewlux.core.job import Job
from fewlux.methods.defaults import recovery_schedules as schedules
from fewlux.methods.defaults.recovery_candidates import Candidate, Clip, ImagePrior, unbounded
from fewlux.methods.defaults.recovery_rivals import Cosines, Points, Rival, Variation, has_a_chance
from fewlux.methods.noise_floor import noise_beyond_grain
from fewlux.methods.problem import MEAN, Problem, Solution, Trial
from fewlux.priors.network import Network
from fewlux.sensing import Snapshot
from fewlux.solvers.plug_in import is_scrambling
from fewlux.validation.readings import FEWEST_READINGS, HeldBack

# Readings fit their patterns if a prediction beats chance by this many standard errors. One that they
# helped to choose must do better.
LEAST_AGREEMENT, LEAST_IF_CHOSEN = 3.0, 5.0
# With fewer readings than this, not even a good prediction would.
FEWEST_TO_DOUBT = 300
# A miss under this share of the readings' mean square is as good as none.
FAINT = 3e-4


@dataclass(frozen=True)
class MessagePassing:
    """Low-rank groups of patches in message passing. Operators far from random, and snapshots, get ADMM."""

    joins_frames: ClassVar[bool] = True

    def recover(self, problem: Problem, job: Job) -> Solution:
        noise = noise_beyond_grain(problem, job)
        if isinstance(problem.sensing, Snapshot):
            return Solution(_open(problem, problem.sensing, noise, job), noise)
        image_prior = _image_prior(problem, noise, None, job)[1]
        return Solution(MEAN + image_prior.finish(problem.sensing, problem.centred_values, job), noise)


@dataclass(frozen=True)
class Recovery:
    """A network with groups of patches, unless another prior predicts held-back readings better."""

    joins_frames: ClassVar[bool] = True

    def recover(self, problem: Problem, job: Job) -> Solution:
        sensing, values = problem.sensing, problem.centred_values
        noise = noise_beyond_grain(problem, job)
        if isinstance(sensing, Snapshot):
            return Solution(_open(problem, sensing, noise, job), noise, {"patches": 1.0})
        network = problem.prior if isinstance(problem.prior, Network) else Network()
        name, image_prior = _image_prior(problem, noise, network, job)
        if sensing.count < FEWEST_READINGS:
            return Solution(MEAN + image_prior.finish(sensing, values, job), noise, {name: 1.0})

        first, others, last = job.split(6, 1, 3)
        held = HeldBack.like_the_gaps(sensing, values, job.seed)
        candidates: dict[str, Candidate] = {name: image_prior}
        trials = {name: image_prior.trial(held, first)}
        rivals = {} if _is_users(problem) else _rivals(noise, _clip(problem))
        for (name, rival), part in zip(rivals.items(), others.steps(len(rivals)), strict=True):
            best = min(trials.values(), key=held.error)
            if has_a_chance(rival, best, sensing.count, _own_error(held, best, noise), job.effort):
                candidates[name], trials[name] = rival, rival.trial(held, part)

        weights = held.shares(list(trials.values())).tolist()
        shares = {name: weight for name, weight in zip(trials, weights, strict=True) if weight}
        trial, planes = np.zeros((2, len(values), *sensing.shape), np.float32)
        for (name, share), part in zip(shares.items(), last.steps(len(shares)), strict=True):
            trial += share * trials[name]
            planes += share * candidates[name].finish(sensing, values, part)
        # What misses readings by so little cannot have more noise beside it.
        noise = min(noise, 1.2 * held.error(trial) ** 0.5)
        return Solution(MEAN + planes, noise, shares, Trial(held, trial), _fits(held, trial, noise, job))


def _is_users(problem: Problem) -> bool:
    return problem.prior is not None and not isinstance(problem.prior, Network)


def _axes(problem: Problem, values: np.ndarray) -> np.ndarray:
    """Channels see the same patterns, so their principal components can be taken in the readings."""
    if _is_users(problem):
        return np.eye(len(values), dtype=np.float32)
    return np.linalg.eigh(to_host(values @ values.T))[1].T[::-1]


def _clip(problem: Problem) -> Clip:
    if problem.bounds is None:
        return unbounded
    low, high = (beside(problem.values, each - MEAN) for each in problem.bounds)
    return lambda planes: np.clip(planes, low, high)


def _image_prior(problem: Problem, noise: float, network: Network | None, job: Job) -> tuple[str, ImagePrior]:
    """The candidate for photographs, and its name."""
    sensing, values = problem.sensing, problem.centred_values
    scrambles = is_scrambling(sensing)
    is_sequence = len(sensing.shape) == 3
    noise_share = noise**2 / float(np.mean(values**2)) if scrambles else 0.0
    if _is_users(problem):
        name, schedule = "prior", schedules.of_user(problem.prior, job.effort, is_sequence)
    elif network is None or is_sequence or noise_share > schedules.DROWNING:
        name, schedule = "patches", schedules.of_patches(job.effort, is_sequence, noise, noise_share)
    else:
        name, schedule = "network", schedules.of_network(network, job.effort, sensing.shape)
    return name, ImagePrior(schedule, scrambles, _axes(problem, values), noise, _clip(problem))


def _rivals(noise: float, clip: Clip) -> dict[str, Rival]:
    return {"points": Points(noise, clip), "cosines": Cosines(noise, clip), "tv": Variation(noise, clip)}


def _own_error(held: HeldBack, planes: np.ndarray, noise: float) -> float:
    """The part of a miss that is not noise. The noise may be overrated, so it is never all."""
    error = held.error(planes)
    return max(error - noise**2, 0.3 * error)


def _fits(held: HeldBack, trial: np.ndarray, noise: float, job: Job) -> bool:
    """Whether anything predicts readings that it has not seen."""
    if held.sensing.count < FEWEST_TO_DOUBT or held.agreement(trial) > LEAST_IF_CHOSEN:
        return True
    # Where a scene is very smooth, it is prediction enough that these patterns read next to nothing.
    if held.error(trial) < FAINT * np.mean(held.values**2):
        return True
    # The weakest patterns may read little but noise, so the stronger ones have their say too.
    wider = HeldBack.at_random(held.sensing, held.values, job.seed)
    return wider.agreement(Variation(noise, unbounded).trial(wider, job.quiet)) > LEAST_AGREEMENT


def _open(problem: Problem, sensing: Snapshot, noise: float, job: Job) -> np.ndarray:
    from fewlux.methods.defaults.snapshot import open_snapshot

    values = problem.centred_values
    axes = _axes(problem, values)
    stages = schedules.of_user(problem.prior, job.effort, True).stages if _is_users(problem) else None
    components = open_snapshot(sensing, beside(values, axes) @ values, noise, stages, job)
    return MEAN + rotate(axes.T, components)
