"""Where samples between pixels lie in an image."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from fewlux.core.errors import InputError, require_whole, shape_text
from fewlux.core.numbers import real_array
from fewlux.tasks.inputs import MOST_CHANNELS, MOST_SIDE

MOST_VALUES = 2**28
# In pixels: a position that is this near a centre or an edge is on it. Stage units do not convert exactly.
ROUNDING = 1e-6


@dataclass(frozen=True)
class ImageGrid:
    """An image's height and width, and its left, right, top and bottom edges if those are not in pixels."""

    shape: Sequence[int]
    extent: Sequence[float] | None = None

    def __post_init__(self) -> None:
        if np.shape(self.shape) != (2,):
            raise InputError(f"the shape must be a height and a width, not {self.shape!r}")
        for name, side in zip(("height", "width"), self.shape, strict=True):
            require_whole(f"the {name}", side, 1, MOST_SIDE)
        self.require_room(1)
        if self.extent is not None:
            edges = real_array(self.extent, "the extent")
            if edges.shape != (4,) or not np.isfinite(edges).all() or (edges[::2] == edges[1::2]).any():
                raise InputError(
                    f"the extent must be left, right, top and bottom edges that differ, not {self.extent}"
                )

    def require_room(self, channels: int) -> None:
        if int(self.shape[0]) * int(self.shape[1]) * channels > MOST_VALUES or channels > MOST_CHANNELS:
            size = shape_text((*self.shape, channels))
            raise InputError(
                f"{size} is past the limit of {MOST_VALUES:,} values and {MOST_CHANNELS:,} channels"
            )

    @property
    def _edges(self) -> np.ndarray:
        """The top left corner, then the bottom right, each as ``(y, x)``."""
        left, right, top, bottom = (
            self.extent if self.extent is not None else (-0.5, self.shape[1] - 0.5, -0.5, self.shape[0] - 0.5)
        )
        return np.array([[top, left], [bottom, right]], float)

    @property
    def _steps(self) -> np.ndarray:
        return (self._edges[1] - self._edges[0]) / self.shape

    @property
    def pixel_size(self) -> tuple[float, float] | None:
        return None if self.extent is None else (abs(float(self._steps[0])), abs(float(self._steps[1])))

    def to_pixels(
        self, positions: np.ndarray, place: Callable[[int], str] = "position {}".format
    ) -> np.ndarray:
        """``(y, x)`` positions as rows and columns. One that is outside is an error, named by `place`."""
        pixels = (positions - self._edges[0]) / self._steps - 0.5
        inside = ((pixels >= -0.5 - ROUNDING) & (pixels <= np.add(self.shape, ROUNDING - 0.5))).all(axis=1)
        if not inside.all():
            first, ((top, left), (bottom, right)) = int(inside.argmin()), self._edges
            y, x = positions[first]
            advice = "; for other units, give the extent" * (self.extent is None)
            raise InputError(
                f"{place(first)}: x {x:g}, y {y:g} is outside the shape {shape_text(self.shape)}, in which "
                f"x runs from {left:g} to {right:g} and y from {top:g} to {bottom:g} "
                f"({np.count_nonzero(~inside):,} of {len(inside):,} are outside{advice})"
            )
        return np.where(np.abs(pixels - np.rint(pixels)) <= ROUNDING, np.rint(pixels), pixels)

    def from_pixels(self, pixels: np.ndarray) -> np.ndarray:
        return pixels if self.extent is None else self._edges[0] + (pixels + 0.5) * self._steps


@dataclass(frozen=True)
class Bins:
    """Samples, each with the pixel that it lies in.

    Attributes
    ----------
    positions
        ``(n, 2)`` rows and columns.
    values
        ``(n,)`` or ``(n, c)``, NaN where a value was not measured.
    pixels
        The flat index of each sample's pixel.
    """

    shape: tuple[int, int]
    positions: np.ndarray
    values: np.ndarray
    pixels: np.ndarray

    @classmethod
    def of(cls, grid: ImageGrid, positions: ArrayLike, values: ArrayLike) -> "Bins":
        places, measured = real_array(positions, "positions"), real_array(values, "values")
        if places.ndim != 2 or places.shape[1] != 2:
            raise InputError(
                f"positions must be Nx2, a row and a column for each sample, not {shape_text(places.shape)}"
            )
        if measured.ndim not in (1, 2) or len(measured) != len(places):
            found = shape_text(measured.shape)
            raise InputError(f"values must be N or NxC for the {len(places)} positions, not {found}")
        grid.require_room(measured[0].size)
        measured = np.where(
            np.isfinite(measured) & ~np.ma.getmaskarray(np.ma.asanyarray(values)),
            measured.astype(float),
            np.nan,
        )
        places, shape = grid.to_pixels(places.astype(float)), (int(grid.shape[0]), int(grid.shape[1]))
        pixels = np.ravel_multi_index(tuple(np.floor(places.T + 0.5).astype(int)), shape, mode="clip")
        return cls(shape, places, measured, pixels)

    def sums(self, values: np.ndarray) -> np.ndarray:
        """The image of the sum of `values` over each pixel's samples."""
        columns = values.reshape(len(values), -1).T
        sums = [np.bincount(self.pixels, column, self.shape[0] * self.shape[1]) for column in columns]
        return np.stack(sums, axis=1).reshape(*self.shape, *values.shape[1:])

    def counts(self) -> np.ndarray:
        return self.sums(~np.isnan(self.values))

    def image(self) -> np.ndarray:
        """Each pixel's mean, or NaN where it has no sample."""
        with np.errstate(invalid="ignore"):
            return self.sums(np.nan_to_num(self.values)) / self.counts()
