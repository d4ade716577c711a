"""One pass over an input, for what must be known before its layers are handed to a task."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from math import prod

import numpy as np

from fewlux.core.lazy import Window
from fewlux.pipeline.layers import Layers, is_far
from fewlux.pipeline.planes import Planes
from fewlux.tasks.inputs import read

MOST_SAMPLED = 100_000


@dataclass(frozen=True)
class Census:
    """What the measured values of each channel are like.

    Attributes
    ----------
    shares
        How much of it was measured.
    lowest, highest
        Its range, less any sky in a depth. With no value at all, `lowest` is above `highest`.
    some
        A sample of its values.
    frames
        For a channel that takes the nearest sample, which frames or views have any.
    transparent
        The share of the pixels whose colour is hidden by an alpha of zero.
    """

    shares: np.ndarray
    lowest: np.ndarray
    highest: np.ndarray
    some: list[np.ndarray]
    frames: dict[int, np.ndarray]
    transparent: float

    def values_of(self, channels: Sequence[int]) -> np.ndarray:
        return np.concatenate([self.some[channel] for channel in channels])


def take_census(
    planes: Planes,
    measured: Callable[[np.ndarray, Window], np.ndarray],
    layers: Layers,
    tiles: Sequence[Window],
    straight_alpha: bool,
) -> Census:
    """``measured(values, tile)`` says which values of a tile were measured."""
    count, pixels = len(planes), prod(planes.shape[1:])
    counts, lowest, highest = np.zeros(count, int), np.full(count, np.inf), np.full(count, -np.inf)
    frames = {channel: np.zeros(planes.shape[1:-2], bool) for channel in layers.copied}
    some: list[list[np.ndarray]] = [[] for _ in range(count)]
    transparent, data, random = 0, set(layers.blended_data), np.random.default_rng(0)
    step = 1 + pixels * count // MOST_SAMPLED
    for tile in tiles:
        values = read(planes, tile)
        known = measured(values, tile)
        if straight_alpha:
            transparent += int(np.count_nonzero(known[-1] & (values[-1] == 0)))
        for channel, sampled in frames.items():
            sampled[tile[:-2]] |= known[channel].any(axis=(-2, -1))
        for channel in range(count):
            found = values[channel][known[channel]]
            counts[channel] += found.size
            found = found[~is_far(found)] if channel in data else found
            if found.size:
                lowest[channel] = min(lowest[channel], float(found.min()))
                highest[channel] = max(highest[channel], float(found.max()))
                # A stride could fall on one column, or on one colour of a mosaic.
                if due := int(found.size / step + random.random()) or not some[channel]:
                    some[channel].append(found[random.integers(found.size, size=int(due))])
    samples = [np.concatenate(parts, dtype=float) if parts else np.empty(0) for parts in some]
    return Census(counts / pixels, lowest, highest, samples, frames, transparent / pixels)
