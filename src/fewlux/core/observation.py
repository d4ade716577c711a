"""What a method is given: one tile of the data, in one form whatever the data was."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from fewlux.core.job import Job
from fewlux.core.noise_model import NoiseModel


@dataclass(frozen=True)
class Observation:
    """A tile's values, scaled to about 0 to 1, with what is known of them.

    Attributes
    ----------
    values : (c, ..., y, x) ndarray of float32
        Zero where they are missing. A sequence has one axis after c, and a light field two.
    variance : (c or 1, ..., y, x) ndarray of float32
        That of each value's noise: zero if it is exact, and infinite if it is missing.
    noise : NoiseModel
        How the noise is correlated, and how it grows with the signal, on the scale of `values`.
    guides : (any, ..., y, x) ndarray or None
        Complete auxiliary features, such as albedo and normals, in their own units.
    radiance : bool
        Whether the values are linear light, in units of the knee of the curve for that.
    relative : bool
        Whether `variance` is only in proportion to the noise, whose level changes from place to place.
        In radiance, `noise` is then the model of the light's logarithm.
    """

    values: np.ndarray
    variance: np.ndarray
    noise: NoiseModel = NoiseModel()  # noqa: RUF009
    guides: np.ndarray | None = None
    radiance: bool = False
    relative: bool = False

    @cached_property
    def known(self) -> np.ndarray:
        return np.isfinite(self.variance)

    @cached_property
    def exact(self) -> bool:
        return not self.variance[self.known].any()

    def without(self, dropped: np.ndarray) -> "Observation":
        """The same, with the `dropped` values missing too."""
        values = np.where(dropped, 0, self.values)
        return replace(self, values=values, variance=np.where(dropped, np.inf, self.variance))

    def channels(self, chosen: slice | np.ndarray) -> "Observation":
        variance = self.variance if len(self.variance) == 1 else self.variance[chosen]
        return replace(self, values=self.values[chosen], variance=variance, noise=self.noise.channels(chosen))

    def cut(self, *window: slice) -> "Observation":
        """The part that `window` selects on the last axes."""
        index: Any = ..., *window
        guides = None if self.guides is None else self.guides[index]
        return replace(self, values=self.values[index], variance=self.variance[index], guides=guides)


# From a tile to its planes, on the scale of its values.
Apply = Callable[[Observation, Job], np.ndarray]
