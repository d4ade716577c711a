"""Data that stays in its file until it is asked for, so that it need not fit in memory."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from math import prod
from pathlib import Path
from typing import Any, Literal

import numpy as np
from numpy.typing import DTypeLike

from fewlux.core.lazy import LazyArray, Window, even_edges, windows_of
from fewlux.io.frame_cache import FrameCache
from fewlux.io.metadata import Metadata
from fewlux.io.picture import Picture, require_readable_size

VALUES_AT_ONCE = 2**22

# Takes the next frames of an output, as one array.
Put = Callable[[np.ndarray], object]


def outline_of(
    shape: tuple[int, ...], dtype: DTypeLike, axes: str | None, metadata: Metadata | None = None
) -> Picture:
    """Describe data that is not in memory, such as a result that is yet to be made.

    Parameters
    ----------
    shape, dtype
        Those of the data.
    axes
        A letter for each axis, such as ``"tyxc"``, or None if they are unknown.
    metadata
        Usually that of the picture that the data is made from.

    Returns
    -------
    Picture
        Its array has that shape and type, holds zeros, and takes no room.

    Examples
    --------
    >>> import fewlux
    >>> fewlux.io.outline_of((9000, 1080, 1920, 3), "uint8", "tyxc").channels
    3
    """
    return Picture(np.broadcast_to(np.zeros((), dtype), shape), axes, metadata or Metadata())


@dataclass(frozen=True)
class Source:
    """Data that can be read a frame at a time, as often as needed.

    Attributes
    ----------
    outline
        Its shape, type, axes and metadata. Do not read values from it.
    frames
        Starts a pass along the first axis.
    in_memory
        Whether `outline` holds the values after all.
    stored
        The values, where the file can give any window of them.
    known
        The file's own mask, if it has one: False where a pixel holds no data. It has the axes y and x, or all
        the axes of the data but c.
    """

    outline: Picture
    frames: Callable[[], Iterator[np.ndarray]]
    in_memory: bool = False
    stored: LazyArray | None = None
    known: LazyArray | None = None

    @classmethod
    def of(cls, picture: Picture) -> "Source":
        """A picture that is in memory already."""
        return cls(picture, lambda: iter(picture.array), in_memory=True)

    @classmethod
    def stored_as(
        cls, array: LazyArray, axes: str | None = None, metadata: Metadata | None = None
    ) -> "Source":
        """An array that can give any window of its values."""

        def frames() -> Iterator[np.ndarray]:
            together = 1 if (axes or "y")[0] == "t" else max(1, VALUES_AT_ONCE * len(array) // array.size)
            for first in range(0, len(array), together):
                yield from np.asarray(array[first : first + together])

        return cls(outline_of(array.shape, array.dtype, axes, metadata), frames, stored=array)

    def lazily(self) -> LazyArray:
        """The values, which stay in the file. If it cannot seek, read them in the order of its frames."""
        array = self.outline.array
        if self.in_memory:
            return LazyArray.of(array)
        if self.stored is not None:
            return self.stored
        return LazyArray(array.shape, array.dtype, FrameCache(self.frames).read)

    def read(self) -> Picture:
        """All of it."""
        if self.in_memory:
            return self.outline
        require_readable_size(self.outline.array.shape)
        if self.stored is not None:
            return replace(self.outline, array=np.asarray(self.stored, order="C"))
        array = np.empty(self.outline.array.shape, self.outline.array.dtype)
        for index, frame in zip(range(len(array)), self.frames(), strict=True):
            array[index] = frame
        return replace(self.outline, array=array)


def flat_array(
    path: Path, offset: int, shape: tuple[int, ...], dtype: np.dtype, order: Literal["C", "F"] = "C"
) -> LazyArray:
    """Values that lie in a file one after another, as in ``.npy`` and in uncompressed TIFF."""

    def read(window: Window) -> np.ndarray:
        # A map for each window, since the pages of one that lives on stay resident.
        return np.array(np.memmap(path, dtype, "r", offset, shape, order)[window], order="C")

    return LazyArray(shape, dtype, read)


def pieces_in_order(array: Any) -> Iterator[np.ndarray]:
    """Small parts of an array that may be lazy. One after another, they hold its values in C order."""
    block = [max(1, VALUES_AT_ONCE // prod(array.shape[axis + 1 :])) for axis in range(array.ndim)]
    return (np.asarray(array[window]) for window in windows_of(even_edges(array.shape, block)))
