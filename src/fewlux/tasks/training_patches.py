"""Drawing a bounded sample of patches from a stream of images."""

from collections.abc import Iterable

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import ArrayLike

from fewlux.core.errors import InputError
from fewlux.core.units import Units
from fewlux.tasks.masks import known_planes
from fewlux.tasks.stills import still_planes

MOST_JOINT_CHANNELS = 4


def draw_patches(
    images: Iterable[ArrayLike], axes: str | None, side: int, joint: bool, count: int, seed: int
) -> np.ndarray:
    """Up to `count` complete patches, ``(count, channels, side, side)``, with each image scaled to 0 to 1.

    Each candidate gets a random key and the lowest keys stay, so no image is held once it has been seen.
    """
    random, keys, kept = np.random.default_rng(seed), np.full(count, np.inf), None
    for number, image in enumerate(images, 1):
        planes, letters = still_planes(image, axes)
        known = np.broadcast_to(known_planes(image, None, None, letters), planes.shape)
        channels = len(planes) if joint else 1
        kept = np.empty((count, channels, side, side), np.float32) if kept is None else kept
        if joint and not 2 <= channels <= MOST_JOINT_CHANNELS:
            raise InputError(f"joint training takes 2 to {MOST_JOINT_CHANNELS} channels; image {number} has {channels}")
        if channels != kept.shape[1]:
            raise InputError(f"image {number} has {channels} channels, but those before it have {kept.shape[1]}")
        if min(planes.shape[1:]) < side or not known.any():
            continue
        patches, complete = (sliding_window_view(array, kept.shape[1:]) for array in (planes, known))
        places = int(np.prod(patches.shape[:3]))
        # Sorted, the new keys beat the worst of the old ones for a while, and then never again.
        new, worst = np.sort(random.random(min(places, count))), np.argsort(keys)[::-1]
        wins = np.count_nonzero(new < keys[worst[: len(new)]])
        chosen = np.unravel_index(random.choice(places, wins, replace=False), patches.shape[:3])
        whole = patches[chosen][complete[chosen].all(axis=(1, 2, 3))]
        keys[worst[: len(whole)]], kept[worst[: len(whole)]] = new[: len(whole)], Units.of(planes, known).remove(whole)
    if kept is None or np.isinf(keys).all():
        raise InputError(f"training needs an image with a complete patch of {side}x{side} pixels")
    return kept[np.isfinite(keys)]
