"""A user's own ``denoise(image, sigma)`` as a prior."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ClassVar, Protocol

import numpy as np

from fewlux.core.arrays import beside, to_host
from fewlux.core.axes import from_planes, to_planes
from fewlux.core.errors import InputError, shape_text
from fewlux.core.job import Job
from fewlux.core.numbers import real_array
from fewlux.priors.base import Noisy


class Scale(Protocol):
    """The way from the data's units to the methods' scale, and back."""

    @property
    def scale(self) -> float: ...

    def remove(self, values: np.ndarray) -> np.ndarray: ...

    def restore(self, values: np.ndarray) -> np.ndarray: ...


@dataclass(frozen=True)
class FunctionPrior:
    """The function sees images as the user knows them: channels last, unmixed, and in the data's `units`."""

    kind: ClassVar[str] = "function"

    function: Callable[[np.ndarray, float], Any]
    units: Scale

    def denoise(self, noisy: Noisy, job: Job) -> np.ndarray:
        planes = noisy.planes
        letters = ("yx", "tyx", "uvyx")[planes.ndim - 3] + "c" * (len(planes) > 1)
        image = np.ascontiguousarray(from_planes(self.units.restore(to_host(planes)), letters))
        sigma = float(np.mean(noisy.variance)) ** 0.5 * self.units.scale
        clean = real_array(to_host(self.function(image, sigma)), "what the prior returns")
        if clean.shape != image.shape:
            raise InputError(f"the prior returned {shape_text(clean.shape)} for {shape_text(image.shape)}")
        if not np.isfinite(clean).all():
            raise InputError("the prior returned NaN or infinity")
        return beside(planes, np.ascontiguousarray(self.units.remove(to_planes(clean, letters))))
