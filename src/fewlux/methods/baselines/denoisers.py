"""BM3D as a method of `denoise`."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from fewlux.core.errors import require_whole
from fewlux.core.job import Job
from fewlux.kernels.collaborative import SIDE
from fewlux.priors.collaborative import bm3d
from fewlux.priors.store import refuse_prior

STRIDES = {"fast": 6, "balanced": 3, "best": 2}


@dataclass(frozen=True)
class BM3D:
    """Hard thresholding and then Wiener filtering of stacks of similar patches.

    Attributes
    ----------
    stride
        The distance between reference patches. By default 6, 3 or 2, by effort.
    """

    halo: ClassVar[int] = 24

    stride: int | None = None

    def denoise(self, planes: np.ndarray, sigma: float, job: Job) -> np.ndarray:
        refuse_prior(job.prior, "bm3d")
        stride = STRIDES[job.effort] if self.stride is None else self.stride
        require_whole("stride", stride, 1, SIDE)
        return bm3d(planes, sigma, stride, job)
