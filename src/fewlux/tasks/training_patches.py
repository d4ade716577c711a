"""Drawing a bounded sample of patches from a stream of images."""

from collections.abc import Iterable, Iterator
from math import prod
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import ArrayLike

from fewlux.core.axes import MOST_GUESSED_CHANNELS
from fewlux.core.errors import InputError, shape_text
from fewlux.core.units import Units
from fewlux.kernels.conditional import MOST_JOINT
from fewlux.tasks.inputs import checked_planes, known_planes
from fewlux.tasks.labelled import axes_of, is_labelled

SCENES_A_STILL = 2
# Scaling makes copies in double precision, which stay in the cache at this size.
PATCHES_AT_ONCE = 512

# An array, and its axes if they are named.
Image = tuple[ArrayLike, str | None]


def _is_one_image(images: Any, axes: str | None) -> bool:
    """An array with one axis more than an image has is a series of images, unless it has labels."""
    if not hasattr(images, "__array__"):
        return False
    if not isinstance(images, Iterable) or (is_labelled(images) and axes is None):
        return True
    shape = np.shape(images)  # type: ignore[call-overload]
    return len(shape) <= (len(axes) if axes else 2 + (shape[-1:] <= (MOST_GUESSED_CHANNELS,)))


def each_image(images: Any, axes: str | None) -> Iterator[Image]:
    """The images of a stream, or the one image that was given in its place."""
    if not _is_one_image(images, axes) and (isinstance(images, str) or not isinstance(images, Iterable)):
        raise InputError(f"train takes arrays, not a {type(images).__name__}; fewlux.read opens a file")
    for image in [images] if _is_one_image(images, axes) else images:
        yield (image.data, axes_of(image, axes)) if is_labelled(image) else (image, axes)


def _sources(
    images: Iterable[Image], outer: tuple[int, ...], random: np.random.Generator
) -> Iterator[tuple[int, np.ndarray, np.ndarray]]:
    """Each image's number, planes and known values. For deep patches, a still gives moving layers."""
    for number, (image, axes) in enumerate(images, 1):
        planes, letters = checked_planes(image, axes)
        known = np.broadcast_to(known_planes(image, None, None, letters), planes.shape)
        if not outer or planes.ndim == 3 + len(outer):
            yield number, planes, known
        elif planes.ndim > 3:
            raise InputError(f"image {number} has the axes {letters}, which do not suit this layout")
        elif known.all():
            from fewlux.priors.moving_layers import moving_layers

            for _ in range(SCENES_A_STILL):
                scene = moving_layers(Units.of(planes).remove(planes), outer, random)
                yield number, scene, np.broadcast_to(True, scene.shape)


def draw_patches(
    images: Iterable[Image], shape: tuple[int, ...], joint: bool, values: int, seed: int
) -> np.ndarray:
    """Whole patches of `shape`, as ``(count, channel, frame, y, x)``, from images scaled to 0..1.

    They hold up to `values` in each channel. Each candidate gets a random key and the lowest keys stay,
    so no image is held once it has been seen.
    """
    random, keys, kept = np.random.default_rng(seed), np.full(values // prod(shape), np.inf), None
    for number, planes, known in _sources(images, shape[:-2], random):
        channels = len(planes) if joint else 1
        if kept is None:
            kept = np.empty((len(keys), channels, prod(shape[:-2]), *shape[-2:]), np.float32)
        if joint and not 2 <= channels <= MOST_JOINT:
            raise InputError(
                f"joint training takes 2 to {MOST_JOINT} channels; image {number} has {channels}"
            )
        if channels != kept.shape[1]:
            raise InputError(
                f"image {number} has {channels} channels, but those before it have {kept.shape[1]}"
            )
        box = (channels, *[1] * (planes.ndim - 1 - len(shape)), *shape)
        if np.any(np.less(planes.shape, box)) or not known.any():
            continue
        patches, complete = (sliding_window_view(array, box) for array in (planes, known))
        places = patches.shape[: planes.ndim]
        # Sorted, the new keys beat the worst of the old ones for a while, and then never again.
        new, worst = np.sort(random.random(min(prod(places), len(keys)))), np.argsort(keys)[::-1]
        wins = np.count_nonzero(new < keys[worst[: len(new)]])
        chosen = np.unravel_index(random.choice(prod(places), wins, replace=False), places)
        whole = patches[chosen][complete[chosen].reshape(wins, prod(box)).all(axis=1)]
        keys[worst[: len(whole)]] = new[: len(whole)]
        units, slots = Units.of(planes, known), worst[: len(whole)]
        for start in range(0, len(whole), PATCHES_AT_ONCE):
            some = slice(start, start + PATCHES_AT_ONCE)
            kept[slots[some]] = units.remove(whole[some]).reshape(-1, *kept.shape[1:])
    if kept is None or np.isinf(keys).all():
        raise InputError(f"training needs an image with a complete patch of {shape_text(shape)} pixels")
    return kept[np.isfinite(keys)]
