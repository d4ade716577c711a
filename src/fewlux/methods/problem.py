"""What a recipe for `recover` is given, and what it returns."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from fewlux.core.arrays import namespace
from fewlux.sensing.base import Sensing
from fewlux.validation.readings import HeldBack

# Each channel is moved to this mean, and all are scaled together to about this standard deviation.
MEAN = 0.5
DEVIATION = 0.2


@dataclass(frozen=True)
class Problem:
    """Find planes ``(c, y, x)`` with ``sensing.forward(planes) + white noise = values``.

    A recipe has the method ``recover(problem, job)``, which returns float32 planes and the noise that it
    assumed: as a pair, or as a `Solution`.

    Attributes
    ----------
    sensing
        Its typical gain is 1. Its rows are orthogonal (`row_gains` is not None) unless that is too costly.
    values
        Finite float32 readings, ``(c, count)``, of an image that spans about 0 to 1.
    noise
        The standard deviation of the noise in `values`, or None if the recipe must estimate it.
    prior
        What the user gave as ``prior=``, or None. A function comes as a `Prior` on this problem's scale.
    bounds
        The least and the greatest value, which broadcast to the planes. A recipe may ignore them.
    """

    sensing: Sensing
    values: np.ndarray
    noise: float | None
    prior: Any = None
    bounds: tuple[np.ndarray, np.ndarray] | None = None

    @property
    def centred_values(self) -> np.ndarray:
        """The readings of the image less its mean."""
        return self.values - self.sensing.forward(
            namespace(self.values).full(self.sensing.shape, MEAN, np.float32)
        )


@dataclass(frozen=True)
class Trial:
    """The `planes` that a method rebuilt without the `held` readings. Both are less the image's mean."""

    held: HeldBack
    planes: np.ndarray


@dataclass(frozen=True)
class Solution:
    """The `planes`, the `noise` that was assumed, and what any held-back readings said.

    `methods` has the share of each candidate. `fits` is false if none of them predicted those readings.
    """

    planes: np.ndarray
    noise: float
    methods: Mapping[str, float] = field(default_factory=dict)
    trial: Trial | None = None
    fits: bool = True
