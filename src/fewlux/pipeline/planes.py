"""Arrays as ``(c, ..., y, x)`` planes, which stay in their files for as long as the data does."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from fewlux.core.axes import LETTERS
from fewlux.core.lazy import LazyArray, Window
from fewlux.tiling.plan import TilePlan

# A NumPy array or a `LazyArray`. One with length 1 on an axis holds all along it.
Planes = Any


def letters_of(axes: str) -> str:
    """The axes of the planes of data on `axes`."""
    return "".join(letter for letter in LETTERS if letter in "c" + axes)


def computed(shape: Sequence[int], dtype: DTypeLike, make: Callable[[Window], np.ndarray]) -> LazyArray:
    """The planes of which ``make(window)`` gives every channel."""
    return LazyArray(shape, dtype, lambda window: make(window[1:])[window[0]])


def held_like(data: Planes, planes: Planes) -> Planes:
    """`planes`, worked out once if `data` is in memory."""
    return np.asarray(planes) if isinstance(data, np.ndarray) else planes


def channels_of(planes: Planes, channels: Sequence[int]) -> Planes:
    if tuple(channels) == tuple(range(len(planes))):
        return planes
    first = min(channels)
    span, picks = planes[first : max(channels) + 1], np.subtract(channels, first)
    shape = (len(channels), *planes.shape[1:])
    return held_like(planes, computed(shape, planes.dtype, lambda at: np.asarray(span[:, *at])[picks]))


def tiles_of(shape: tuple[int, ...], axes: str) -> list[Window]:
    """Windows of bounded size that cover planes of `shape`, in the order of time."""
    if not has_volumes(axes):
        TilePlan(shape).require_few()
        return TilePlan(shape).tiles
    volume = TilePlan((shape[0], *shape[2:]))
    volume.require_few(times=shape[1])
    tiles = volume.tiles
    return [(slice(time, time + 1), *tile) for time in range(shape[1]) for tile in tiles]


def is_clip(axes: str) -> bool:
    """Whether a file with these axes is read and written a frame at a time."""
    return axes[0] == "t"


def has_volumes(axes: str) -> bool:
    """Whether it is a time lapse of volumes, each of which is worked on alone."""
    return set(axes) - set("cyx") == {"t", "z"}
