"""Linear interpolation over the Delaunay triangles of the samples."""

from dataclasses import dataclass
from functools import partial
from typing import ClassVar

from fewlux.core.job import Job
from fewlux.core.observation import Apply
from fewlux.methods.base import Summary
from fewlux.methods.stages.device import on_device
from fewlux.priors.interpolation import interpolated


@dataclass(frozen=True)
class Delaunay:
    """The baseline. Pixels outside the samples' convex hull take the nearest sample, and noise stays."""

    halo: ClassVar[int] = 0

    def fit(self, summary: Summary, job: Job) -> Apply:
        return partial(on_device, interpolated)
