"""What a method that fills missing pixels is given, and what it must offer."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from fewlux.core.job import Job
from fewlux.kernels.triangles import fill_linear


@dataclass(frozen=True)
class Samples:
    """One tile of an image, scaled to about 0 to 1.

    Attributes
    ----------
    values
        float32 ``(c, y, x)``, zero where missing.
    variance
        The variance of each value's noise, infinite where missing. It has one plane if all channels share it.
    """

    values: np.ndarray
    variance: np.ndarray

    @cached_property
    def known(self) -> np.ndarray:
        return np.isfinite(self.variance)

    @cached_property
    def exact(self) -> bool:
        return not self.variance[self.known].any()

    def interpolated(self, job: Job) -> np.ndarray:
        """The values with their gaps filled linearly, over the Delaunay triangles of the samples."""
        planes = self.values.copy()
        groups = planes.reshape(len(self.known), -1, *planes.shape[1:])
        job.run(lambda group: fill_linear(groups[group], self.known[group]), range(len(groups)))
        return planes


@dataclass(frozen=True)
class Survey:
    """What holds for the whole image: its channels, whether they share a mask, how much is known."""

    channels: int
    shared: bool
    rate: float
    noisy: bool


@dataclass(frozen=True)
class Fitted:
    """A method made ready for one image. `apply` is local: it sees `halo` pixels around what it rebuilds."""

    apply: Callable[[Samples, Job], np.ndarray]
    halo: int
