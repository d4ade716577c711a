"""An image in memory, with what its file said about it."""

import math
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace

import numpy as np
from numpy.typing import DTypeLike

from fewlux.core.axes import resolve_axes
from fewlux.core.errors import InputError, shape_text
from fewlux.core.lazy import LazyArray, Window
from fewlux.io.metadata import Metadata

MOST_VALUES = 2**31


@dataclass(frozen=True, eq=False)
class Picture:
    """An array with its axes and metadata. ``np.asarray(picture)`` is the array.

    A notebook shows it as a picture.

    Attributes
    ----------
    array : ndarray
        The values, in the file's type and units.
    axes
        A letter for each axis, such as ``"yxc"``. It is None where the file does not name them and the shape
        leaves them in doubt.
    metadata
        What else the file held.
    """

    array: np.ndarray
    axes: str | None = None
    metadata: Metadata = field(default_factory=Metadata)

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> np.ndarray:
        return np.array(self.array, dtype, copy=copy)

    def _repr_png_(self) -> bytes | None:
        from fewlux.io.viewing.preview import thumbnail

        return thumbnail(self) if axes_if_certain(self.array.shape, self.axes) else None

    @property
    def named_axes(self) -> str:
        """`axes`, or an error that asks for them."""
        return resolve_axes(self.array.shape, self.axes)

    @property
    def channels(self) -> int:
        """The length of the c axis, or 1."""
        return dict(zip(self.axes or "yxc", self.array.shape, strict=False)).get("c", 1)

    @property
    def outer_axes(self) -> str:
        """The axes along which it has frames, slices or views."""
        return "".join(letter for letter in "tzuv" if letter in self.named_axes)

    def in_order_of(self, axes: str) -> np.ndarray:
        """The array with its axes ordered as in `axes`; as it is, unless they are all there."""
        if self.axes is None or not set(self.axes) <= set(axes):
            return self.array
        return self.array.transpose([self.axes.index(letter) for letter in axes if letter in self.axes])

    def still(self) -> np.ndarray:
        """A ``yxc`` view of a single image; a grey one gains a channel axis."""
        axes = self.named_axes
        if not set(axes) <= set("yxc"):
            raise InputError(f"a single image is needed, not one with the axes {axes}")
        return np.atleast_3d(self.in_order_of("yxc"))


def require_readable_size(shape: Sequence[int]) -> None:
    """Refuse, from a header alone, an image that is empty or too large to decode."""
    if not 0 < math.prod(shape) <= MOST_VALUES:
        raise InputError(f"it is {shape_text(shape)}, and an image may hold 1 to {MOST_VALUES:,} values")


def upright(picture: Picture, orientation: int) -> Picture:
    """A ``yx`` or ``yxc`` `picture` as a viewer shows it, given its EXIF or TIFF orientation, 1 to 8."""
    array = np.asarray(oriented(LazyArray.of(picture.array), 0, orientation))
    return Picture(array, picture.axes, oriented_metadata(picture.metadata, orientation))


def oriented(array: LazyArray, y: int, orientation: int) -> LazyArray:
    """As `upright`, for an array whose rows and columns are the axis `y` and the next."""
    if orientation not in range(2, 9):
        return array
    x = y + 1
    turned = array.transpose([*range(y), x, y, *range(x + 1, array.ndim)]) if orientation >= 5 else array
    flipped = ((), (x,), (y, x), (y,))[(orientation - 1) % 4]

    def read(window: Window) -> np.ndarray:
        mirrored = list(window)
        for axis in flipped:
            length = turned.shape[axis]
            mirrored[axis] = slice(length - window[axis].stop, length - window[axis].start)
        return np.flip(turned.read(tuple(mirrored)), flipped)

    return LazyArray(turned.shape, turned.dtype, read)


def oriented_metadata(metadata: Metadata, orientation: int) -> Metadata:
    """A quarter turn swaps the sides of a pixel."""
    if orientation not in range(5, 9) or metadata.pixel_size is None:
        return metadata
    return replace(metadata, pixel_size=metadata.pixel_size[::-1])


def axes_if_certain(shape: tuple[int, ...], axes: str | None) -> str | None:
    """`axes`, checked; or with none, those that `shape` leaves no doubt of."""
    if axes is not None:
        return resolve_axes(shape, axes)
    with suppress(InputError):
        return resolve_axes(shape, None)
    return None
