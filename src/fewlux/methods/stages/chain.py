"""The stages that a render needs, in their order round a method."""

from functools import partial

import numpy as np

from fewlux.core.job import Job
from fewlux.core.observation import Apply, Observation


def with_stages(apply: Apply, observation: Observation, job: Job) -> np.ndarray:
    """`apply`, inside the stages that `observation` calls for."""
    if observation.relative or observation.radiance or observation.guides is not None:
        # Imported here, so that an ordinary image does not wait for them.
        from fewlux.methods.stages import guides, local_noise, radiance

        apply = partial(local_noise.with_local_noise, apply) if observation.relative else apply
        apply = partial(guides.with_guides, apply) if observation.guides is not None else apply
        apply = partial(radiance.in_radiance, apply) if observation.radiance else apply
    return apply(observation, job)


def as_method_sees(observation: Observation, job: Job) -> Observation:
    """What the stages make of `observation` on its way in."""
    seen = []

    def keep(staged: Observation, job: Job) -> np.ndarray:
        seen.append(staged)
        return staged.values

    with_stages(keep, observation, job)
    return seen[0]
