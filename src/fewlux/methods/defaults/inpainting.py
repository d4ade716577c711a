"""The default of `inpaint`: unlike candidates, blended as samples that were held back advise."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice
from math import prod
from operator import attrgetter
from typing import Any, ClassVar

import numpy as np

from fewlux.core.job import Job
from fewlux.core.observation import Apply, Observation
from fewlux.methods.base import Summary
from fewlux.methods.defaults.candidates import Candidates
from fewlux.methods.stages.photons import with_even_noise
from fewlux.priors.base import Noisy, Prior
from fewlux.priors.function import FunctionPrior
from fewlux.priors.interpolation import faded, interpolated
from fewlux.priors.kriging import MOST_COLOURS, is_periodic, krige
from fewlux.priors.network import Network
from fewlux.validation.blending import Blend
from fewlux.validation.holding_back import is_regular, weigh_by_held_back

# The check takes this many windows, with this side in all.
TRIALS = {"fast": (2, 80), "balanced": (4, 96), "best": (4, 96)}
TRIAL_FRAMES = 3
# What is right for a photograph. The check moves away from it as far as its evidence goes.
USUAL_WEIGHTS = {"network": 0.15, "patches": 0.85}
# In a thinner image, a patch is mostly padding, and takes as long as if it were not.
THINNEST = 4
PERIODIC = "kriging", "lattice", "lattice_and_network"
# These have most to lose if detail was taken for noise.
SHARPEST = "patches", "kriging", "lattice_and_network"
# A user's function gets this many turns, with a sigma that falls between these.
FUNCTION_TURNS = {"fast": 8, "balanced": 20, "best": 40}
FIRST_SIGMA, LAST_SIGMA = 0.15, 0.015


@dataclass(frozen=True)
class Kriging:
    """The mean of a stationary Gaussian field whose spectrum is learnt from the samples."""

    halo: ClassVar[int] = 24

    def fit(self, summary: Summary, job: Job) -> Apply:
        return _by_kriging


def _by_kriging(observation: Observation, job: Job) -> np.ndarray:
    return krige(observation, job)[0]


@dataclass(frozen=True)
class Inpainting:
    """The network, similar patches, kriging and plain interpolation, each by as much as it earns."""

    halo: ClassVar[int] = 24

    def fit(self, summary: Summary, job: Job) -> Apply:
        if isinstance(summary.prior, FunctionPrior):
            return partial(_by_function, summary.prior)
        # Patches weigh each sample by its own noise, which the network cannot.
        if not isinstance(summary.prior, Network | None) or summary.noise_is_mapped:
            return _patches(summary, job)
        crops = [crop for crop in islice(summary.crops(), TRIALS[job.effort][0]) if not crop.known.all()]
        regular = any(is_regular(crop.known) for crop in crops)
        # Regular samples cannot tell a lattice from its aliases.
        periodic = [] if regular or summary.channels > MOST_COLOURS else list(filter(is_periodic, crops))
        if prod(summary.outer) > 1 or summary.channels > MOST_COLOURS:
            return _fit_many_planes(summary, periodic[:1] or crops[: 1 * regular], job)

        # At `fast`, the network would take longer than all the rest.
        network = summary.prior or (None if job.effort == "fast" else Network())
        candidates = partial(Candidates, prior=network, summary=replace(summary, prior=None, crops=tuple))
        names = ["delaunay", "smooth", "network", *PERIODIC * bool(periodic)]
        if min(summary.shape[-2:]) < THINNEST:
            usual = {"network" if network else "delaunay": 1.0}
        elif network is None and not regular and len(periodic) < len(crops):
            # On an ordinary scene, a check as light as `fast` allows would lose more by chance than it gains.
            return _Blended(candidates, {"patches": 1.0})
        else:
            names += ["patches"]
            if summary.noisy and summary.noise_is_fitted:
                names += [f"unfiltered.{name}" for name in names if name in SHARPEST]
            usual = USUAL_WEIGHTS if network else {"patches": 1.0}
        names = [name for name in names if network or "network" not in name]
        trials = periodic[:1] or list(_windows(crops, job.effort))
        return _Blended(
            candidates, weigh_by_held_back(partial(_estimates, candidates, names), names, trials, usual, job)
        )


def _patches(summary: Summary, job: Job) -> Apply:
    # Imported here, since its kernels take a while to load.
    from fewlux.methods.defaults.gmm import GMM

    return GMM().fit(replace(summary, prior=None) if isinstance(summary.prior, Network) else summary, job)


def _fit_many_planes(summary: Summary, trials: Sequence[Observation], job: Job) -> Apply:
    """Frames, views and bands tell of each other, so patches win unless `trials` say otherwise."""
    patches = _patches(summary, job)
    if not trials:
        return patches
    if len(summary.outer) == 1:
        trials = [trial.cut(_fullest_frames(trial.known), slice(None), slice(None)) for trial in trials]
    candidates: dict[str, Apply] = {"patches": patches, "delaunay": interpolated, "kriging": _by_kriging}

    def estimates(observation: Observation, part: Job) -> list[np.ndarray]:
        return [apply(observation, replace(part, effort="fast")) for apply in candidates.values()]

    return Blend(candidates, weigh_by_held_back(estimates, list(candidates), trials, {"patches": 1.0}, job))


def _fullest_frames(known: np.ndarray) -> slice:
    """A short run of a sequence's frames, since kriging each one takes long."""
    counts = np.convolve(known.sum(axis=(2, 3)).min(axis=0), np.ones(TRIAL_FRAMES), "valid")
    first = int(counts.argmax()) if known.shape[1] > TRIAL_FRAMES else 0
    return slice(first, first + TRIAL_FRAMES)


def _windows(crops: Sequence[Observation], effort: str) -> Iterator[Observation]:
    """The middle of each crop, or of its gaps. Few crops have larger ones, and so have few samples."""
    count, side = TRIALS[effort]
    for crop in crops:
        wanted = int(
            side * max(count / len(crops), 0.1 / crop.known.mean(), 1) ** 0.5 / (1 + (len(crops) == 1) / 3)
        )
        gaps = np.argwhere(~crop.known.all(axis=tuple(range(crop.known.ndim - 2))))
        corner = np.clip(
            gaps[len(gaps) // 2] - wanted // 2, 0, np.maximum(np.array(crop.known.shape[-2:]) - wanted, 0)
        )
        window = crop.cut(*(slice(start, start + wanted) for start in corner))
        yield window if all(plane.any() for plane in window.known) else crop


def _estimates(
    candidates_of: Callable[..., Candidates], names: Sequence[str], trial: Observation, job: Job
) -> list[np.ndarray]:
    """In a trial, the usual passes stand for the best."""
    candidates = candidates_of(trial, job=replace(job, effort="fast" if job.effort == "fast" else "balanced"))
    return [attrgetter(name)(candidates) for name in names]


@dataclass(frozen=True)
class _Blended:
    candidates_of: Callable[..., Candidates]
    weights: Mapping[str, float]

    def __call__(self, observation: Observation, job: Job) -> np.ndarray:
        return with_even_noise(self._blend, observation, job)

    def _blend(self, observation: Observation, job: Job) -> np.ndarray:
        candidates = self.candidates_of(observation, job=job)
        shares = (np.float32(weight) * attrgetter(name)(candidates) for name, weight in self.weights.items())
        estimate = sum(shares, np.zeros_like(observation.values))
        # A lattice goes on across a gap, and nothing else does.
        repeats = any(name.endswith(PERIODIC) for name in self.weights)
        return estimate if repeats else faded(estimate, observation.known)


def _by_function(prior: Prior, observation: Observation, job: Job) -> np.ndarray:
    """Plug-and-play HQS, whose data step is a weighted mean at each sample."""
    estimate: Any = interpolated(observation, job.quiet)
    noise = float(observation.variance[observation.known].mean()) ** 0.5
    sigmas = np.hypot(np.geomspace(FIRST_SIGMA, LAST_SIGMA, FUNCTION_TURNS[job.effort]), noise / 2)
    for turn, part in enumerate(job.steps(len(sigmas))):
        variance = np.float32(sigmas[turn] ** 2)
        estimate += (observation.values - estimate) * (variance / (variance + observation.variance / 4))
        estimate = prior.denoise(Noisy(estimate, float(variance), turn=turn), part)
    return estimate
