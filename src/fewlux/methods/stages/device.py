"""Moving a tile to the GPU for a method that can run there."""

import numpy as np

from fewlux.core.arrays import to_host
from fewlux.core.job import Job
from fewlux.core.observation import Apply, Observation
from fewlux.kernels.devices import to_gpu


def on_device(apply: Apply, observation: Observation, job: Job) -> np.ndarray:
    if not job.gpu:
        return apply(observation, job)
    return to_host(apply(Observation(to_gpu(observation.values), to_gpu(observation.variance)), job))
