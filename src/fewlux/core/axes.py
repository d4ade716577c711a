"""Axis names, and the one order in which methods see data: ``(c, ..., y, x)``."""

import numpy as np

from fewlux.core.errors import InputError, shape_text

LETTERS = "ctuvzyx"
MOST_GUESSED_CHANNELS = 4


def resolve_axes(shape: tuple[int, ...], axes: str | None) -> str:
    """The lower-case axis letters of an array of `shape`, checked, or guessed where that is safe."""
    if axes is None:
        if len(shape) == 2:
            return "yx"
        if len(shape) == 3 and shape[-1] <= MOST_GUESSED_CHANNELS:
            return "yxc"
        raise InputError(
            f"cannot tell the axes of an array of {shape_text(shape)}; name them with axes: "
            "yxc or cyx is an image with channels, tyx or tyxc a video, zyx a volume and uvyxc a light field"
        )
    letters = str(axes).lower()
    if set(letters) - set(LETTERS) or len(set(letters)) < len(letters) or not {"y", "x"} <= set(letters):
        raise InputError(f"axes {axes!r} must hold y and x, and may hold t, u, v, z and c, each once")
    if len(letters) != len(shape):
        raise InputError(f"axes {axes!r} name {len(letters)} axes, but the data is {shape_text(shape)}")
    return letters


def to_planes(array: np.ndarray, axes: str) -> np.ndarray:
    """A view of `array` as ``(c, ..., y, x)``; it gains a channel axis if it has none."""
    if "c" not in axes:
        array, axes = array[np.newaxis], "c" + axes
    return array.transpose([axes.index(letter) for letter in LETTERS if letter in axes])


def from_planes(planes: np.ndarray, axes: str) -> np.ndarray:
    """The inverse of `to_planes`."""
    order = [letter for letter in LETTERS if letter in axes]
    return (planes if "c" in axes else planes[0]).transpose([order.index(letter) for letter in axes])


def planes_shape(shape: tuple[int, ...], axes: str) -> tuple[int, ...]:
    return to_planes(np.broadcast_to(0, shape), axes).shape


def array_shape(planes: tuple[int, ...], axes: str) -> tuple[int, ...]:
    return from_planes(np.broadcast_to(0, planes), axes).shape


def align(array: np.ndarray, name: str, shape: tuple[int, ...], axes: str) -> np.ndarray:
    """A mask or map lined up with data of `shape` by axis name, as planes with length 1 on absent axes."""
    sizes = dict(zip(axes, shape, strict=True))
    choices = (axes, axes.replace("c", ""), "".join(letter for letter in axes if letter in "yx"))
    for choice in choices:
        fits = tuple(sizes[letter] for letter in choice)
        one_channel = tuple(1 if letter == "c" else sizes[letter] for letter in choice)
        if array.shape in (fits, one_channel):
            return to_planes(array[tuple(slice(None) if letter in choice else None for letter in axes)], axes)
    wanted = dict.fromkeys(shape_text([sizes[letter] for letter in choice]) for choice in choices)
    raise InputError(f"{name} is {shape_text(array.shape)}, but the image needs {' or '.join(wanted)}")
