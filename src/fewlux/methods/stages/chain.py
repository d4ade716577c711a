"""The stages that a render needs, in their order round a method."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from fewlux.core.job import Job
from fewlux.core.observation import Apply, Observation
from fewlux.validation.blending import Blend
from fewlux.validation.holding_back import weigh_by_held_back

# Texture in a guide can cost several dB, and a few held-back samples on edges may not show it.
USUAL_WEIGHTS = {"guided": 0.4, "unguided": 0.6}


def with_stages(apply: Apply, observation: Observation, job: Job) -> np.ndarray:
    """`apply`, inside the stages that `observation` calls for."""
    if observation.relative or observation.radiance or observation.guides is not None:
        # Imported here, so that an ordinary image does not wait for them.
        from fewlux.methods.stages import guides, local_noise, radiance

        apply = partial(local_noise.with_local_noise, apply) if observation.relative else apply
        apply = partial(guides.with_guides, apply) if observation.guides is not None else apply
        apply = partial(radiance.in_radiance, apply) if observation.radiance else apply
    return apply(observation, job)


def _unguided(apply: Apply, observation: Observation, job: Job) -> np.ndarray:
    return apply(replace(observation, guides=None), job)


def guided_if_that_helps(apply: Apply, crops: Sequence[Observation], job: Job) -> Apply:
    """`apply`, with the guides counting for as much as held-back samples say that they should."""
    candidates: dict[str, Apply] = {"guided": apply, "unguided": partial(_unguided, apply)}

    def estimates(trial: Observation, part: Job) -> list[np.ndarray]:
        return [each(trial, replace(part, effort="fast")) for each in candidates.values()]

    return Blend(candidates, weigh_by_held_back(estimates, list(candidates), crops, USUAL_WEIGHTS, job))


def as_method_sees(observation: Observation, job: Job) -> Observation:
    """What the stages make of `observation` on its way in."""
    seen = []

    def keep(staged: Observation, job: Job) -> np.ndarray:
        seen.append(staged)
        return staged.values

    with_stages(keep, observation, job)
    return seen[0]
