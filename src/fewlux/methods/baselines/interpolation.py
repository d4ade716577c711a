"""Linear interpolation over the Delaunay triangles of the samples."""

from dataclasses import dataclass

from fewlux.core.job import Job
from fewlux.methods.samples import Fitted, Observation, Survey
from fewlux.priors.store import refuse_prior


@dataclass(frozen=True)
class Delaunay:
    """The baseline. Pixels outside the samples' convex hull take the nearest sample; noise stays."""

    def fit(self, survey: Survey, job: Job) -> Fitted:
        refuse_prior(job.prior, "delaunay")
        return Fitted(Samples.interpolated, halo=0)
