"""The offset and scale that bring data of any units to about 0 to 1, and back."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

MOST_SURVEYED = 200_000
MOST_AT_ONCE = 2**22
# A value is wild if it lies this many times the usual range outside that range.
WILD = 64.0


def _marked(planes: np.ndarray, where: np.ndarray) -> np.ndarray:
    if len(where) == len(planes) or where.all():
        return planes[np.broadcast_to(where, planes.shape)]
    # A scattered mask is slow to read, so it is read once for all channels.
    places = np.flatnonzero(where)
    return np.concatenate([plane.reshape(-1)[places] for plane in planes])


@dataclass(frozen=True)
class Spread:
    """The least and greatest of many values, and `some` of them: one in every `step`."""

    lowest: float
    highest: float
    some: np.ndarray
    step: int

    @classmethod
    def of(cls, planes: np.ndarray, known: np.ndarray | bool, wanted: int) -> "Spread":
        where = np.broadcast_to(known, np.broadcast_shapes(np.shape(known), (1, *planes.shape[1:])))
        step = max(1, int(np.count_nonzero(where)) * len(planes) // len(where) // wanted)
        lowest, highest, survey = np.inf, -np.inf, [np.empty(0)]
        band = max(1, MOST_AT_ONCE // planes[:, 0].size)
        for top in range(0, planes.shape[1], band):
            values = _marked(planes[:, top : top + band], where[:, top : top + band])
            if values.size:
                lowest, highest = min(lowest, float(values.min())), max(highest, float(values.max()))
                survey.append(values[::step].astype(np.float64))
        return cls(lowest, highest, np.concatenate(survey), step)

    @classmethod
    def joined(cls, parts: Sequence["Spread"]) -> "Spread":
        """Each of `parts` weighs about as much as it has values."""
        step = max(part.step for part in parts)
        some = np.concatenate([part.some[:: round(step / part.step)] for part in parts])
        return cls(min(part.lowest for part in parts), max(part.highest for part in parts), some, step)


@dataclass(frozen=True)
class Units:
    offset: float
    scale: float

    @classmethod
    def of(cls, planes: np.ndarray, known: np.ndarray | bool = True) -> "Units":
        """The units of the `known` values of ``(c, ..., y, x)`` planes. A few outliers do not set them."""
        return cls.spanning(Spread.of(planes, known, MOST_SURVEYED))

    @classmethod
    def spanning(cls, spread: Spread) -> "Units":
        low, high = np.quantile(spread.some, [0.05, 0.95], method="nearest")
        # A no-data value may fill whole regions, and no scene has such a range.
        tame = np.abs(spread.some - low) <= WILD**3 * (high - low or np.inf)
        low, high = np.quantile(spread.some[tame], [0.001, 0.999], method="nearest")
        span = spread.highest - spread.lowest
        return cls(float(low), float(high - low or span or abs(low) or 1))

    @property
    def tame_range(self) -> tuple[float, float]:
        """The values that are not wild."""
        return self.offset - WILD * self.scale, self.offset + (1 + WILD) * self.scale

    def remove(self, values: np.ndarray) -> np.ndarray:
        # The offset goes first, in double precision: it may dwarf the contrast.
        return (np.subtract(values, self.offset, dtype=np.float64) / self.scale).astype(np.float32)

    def restore(self, values: np.ndarray) -> np.ndarray:
        return np.multiply(values, self.scale, dtype=np.float64) + self.offset
