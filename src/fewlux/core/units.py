"""The offset and scale that bring data of any units to about 0 to 1, and back."""

from dataclasses import dataclass

import numpy as np

MOST_SURVEYED = 200_000
MOST_AT_ONCE = 2**22
# Squares of values this far past the usual range still fit a float32 with room to spare.
WIDEST_OUTLIER = 1e5


@dataclass(frozen=True)
class Units:
    offset: float
    scale: float

    @classmethod
    def of(cls, planes: np.ndarray, known: np.ndarray | bool = True) -> "Units":
        """The units of the `known` values of ``(c, ..., y, x)`` planes. A few outliers do not set them."""
        where = np.broadcast_to(known, planes.shape)
        step = max(1, np.count_nonzero(where) // MOST_SURVEYED)
        lowest, highest, survey = np.inf, -np.inf, []
        band = max(1, MOST_AT_ONCE // planes[:, 0].size)
        for top in range(0, planes.shape[1], band):
            values = planes[:, top : top + band][where[:, top : top + band]]
            if values.size:
                lowest, highest = min(lowest, float(values.min())), max(highest, float(values.max()))
                survey.append(values[::step].astype(np.float64))
        low, high = np.quantile(np.concatenate(survey), [0.001, 0.999])
        span = highest - lowest
        return cls(
            float(low), float(max(high - low, span / WIDEST_OUTLIER) if high > low else span or abs(low) or 1)
        )

    def remove(self, values: np.ndarray) -> np.ndarray:
        # The offset goes first, in double precision: it may dwarf the contrast.
        return (np.subtract(values, self.offset, dtype=np.float64) / self.scale).astype(np.float32)

    def restore(self, values: np.ndarray) -> np.ndarray:
        return np.multiply(values, self.scale, dtype=np.float64) + self.offset
