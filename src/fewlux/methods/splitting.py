"""The default for `upscale`: half-quadratic splitting around the non-local prior."""

from dataclasses import dataclass

import numpy as np

from fewlux.core.job import Job
from fewlux.kernels.matching import Search
from fewlux.methods.enlargement import Enlargement
from fewlux.priors.nonlocal_groups import Grouping, shrink_groups
from fewlux.solvers.plug_in import half_quadratic


@dataclass(frozen=True)
class Splitting:
    """Alternates the exact data step with shrinking groups of similar patches, ever more gently."""

    def enlarge(self, problem: Enlargement, job: Job) -> np.ndarray:
        sigmas = np.geomspace(0.08, max(0.008, problem.noise), 10).tolist()
        grouping, parts = Grouping(6, 5, Search(40, 24, 32, 0.7)), job.steps(len(sigmas))

        def denoise(noisy: np.ndarray, variance: np.ndarray, last: np.ndarray, turn: int) -> np.ndarray:
            return shrink_groups(last, variance, last, grouping, 2.4, turn, next(parts))[np.newaxis]

        start = problem.interpolated()
        clean = half_quadratic(
            problem.sensing, problem.values, denoise, sigmas, noise=problem.noise, start=start
        )
        return problem.fitted(clean, sigmas[-1])
