"""The baseline with no prior at all."""

from dataclasses import dataclass

import numpy as np

from fewlux.core.job import Job
from fewlux.methods.problem import DEVIATION, MEAN, Problem

# Directions that are measured more weakly than this hold only rounding errors.
LEAST_DAMPING = 1e-6


@dataclass(frozen=True)
class ZeroFilled:
    """Least squares: whatever the patterns did not measure is zero, apart from the image's mean.

    For Hadamard or Fourier patterns it is the inverse transform of the readings. If the noise is known, it
    damps the directions that are measured weakly.
    """

    def recover(self, problem: Problem, job: Job) -> tuple[np.ndarray, float]:
        sensing, noise = problem.sensing, problem.noise or 0.0
        damping = 0.0 if sensing.orthonormal else max((noise / DEVIATION) ** 2, LEAST_DAMPING)
        return MEAN + sensing.correct(problem.centred_values, damping), noise
