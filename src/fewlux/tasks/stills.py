"""Checking that an array is a still image that the tasks can take."""

import numpy as np
from numpy.typing import ArrayLike

from fewlux.core.axes import resolve_axes, to_planes
from fewlux.core.errors import InputError, shape_text
from fewlux.core.numbers import real_array

MOST_SIDE = 131_072
MOST_CHANNELS = 2048


def still_planes(image: ArrayLike, axes: str | None) -> tuple[np.ndarray, str]:
    """A view of `image` as ``(c, y, x)`` planes, and its axes."""
    array = real_array(image, "the image")
    axes = resolve_axes(array.shape, axes)
    if set(axes) - set("cyx"):
        raise InputError(f"this release takes still images, with the axes y, x and c, not {axes!r}")
    planes = to_planes(array, axes)
    if len(planes) > MOST_CHANNELS or max(planes.shape[1:]) > MOST_SIDE:
        raise InputError(
            f"an image of {shape_text(array.shape)} ({axes}) is past the limit of "
            f"{MOST_SIDE:,} pixels a side and {MOST_CHANNELS:,} channels"
        )
    return planes, axes
