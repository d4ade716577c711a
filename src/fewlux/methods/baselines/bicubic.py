"""The baseline of `upscale`."""

from dataclasses import dataclass

import numpy as np

from fewlux.core.job import Job
from fewlux.methods.base import Summary
from fewlux.methods.decimated import Decimated, Upscale


@dataclass(frozen=True)
class Bicubic:
    """Cubic interpolation between the samples' centres. It undoes neither blur nor noise."""

    def fit(self, summary: Summary, job: Job) -> Upscale:
        return _interpolate


def _interpolate(problem: Decimated, job: Job) -> np.ndarray:
    return problem.interpolated()
