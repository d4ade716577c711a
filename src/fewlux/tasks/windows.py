"""Cutting a measurement into the pieces that a method rebuilds at once."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from math import prod

import numpy as np

from fewlux.sensing import Sensing, Series, Snapshot

MOST_FRAMES, LEAST_FRAMES = 24, 6
# Large frames go fewer at a time, to stay near this many values.
VALUES_AT_ONCE = 2**23
# A window reads this many frames past each end of those that it rebuilds.
HALO = 2
# Channels are rebuilt together from the readings that all of them have, if that keeps this share.
LEAST_SHARED_READINGS = 0.95


@dataclass(frozen=True)
class Window:
    """`sensing` takes the `readings` of `channels`. Of its frames, those `kept` are the whole's `frames`."""

    sensing: Sensing
    readings: slice
    kept: slice
    frames: slice
    channels: np.ndarray


def windows(sensing: Sensing, values: np.ndarray, joins_frames: bool) -> Iterator[Window]:
    """The pieces of ``(c, count)`` readings, in the order of time."""
    for part, readings, kept, frames in _runs(sensing, len(values), joins_frames):
        for channels in _channel_groups(np.isfinite(values[:, readings])):
            yield Window(part, readings, kept, frames, channels)


def _channel_groups(finite: np.ndarray) -> list[np.ndarray]:
    if finite.all(axis=0).sum() >= LEAST_SHARED_READINGS * finite.sum(axis=1).max():
        return [np.arange(len(finite))]
    group_of = np.unique(finite, axis=0, return_inverse=True)[1]
    return [np.flatnonzero(group_of == group) for group in range(group_of.max() + 1)]


def _evenly(length: int, most: int) -> Iterator[tuple[int, int]]:
    count = -(-length // most)
    return pairwise(length * index // count for index in range(count + 1))


def _of_one_camera(series: Series) -> list[Snapshot]:
    """The parts, if they are whole snapshots of a film. Behind a prism, each is a scene of its own."""
    parts = [p for p in series.parts if isinstance(p, Snapshot) and not p.shift and p.count == prod(p.sensor)]
    return parts if len(parts) == len(series.parts) and len({part.bayer for part in parts}) == 1 else []


def _runs(
    sensing: Sensing, channels: int, joins_frames: bool
) -> Iterator[tuple[Sensing, slice, slice, slice]]:
    """A still whole, each snapshot or frame alone, or runs of them for a method that joins them."""
    everything = slice(None)
    if not isinstance(sensing, Series):
        yield sensing, everything, everything, everything
    elif joins_frames and len(snapshots := _of_one_camera(sensing)) > 1:
        most = max(VALUES_AT_ONCE // (channels * snapshots[0].size), 1)
        for start, stop in _evenly(len(snapshots), most):
            readings, frames = (
                slice(s[start].start, s[stop - 1].stop) for s in (sensing.spans, sensing.frames)
            )
            yield Snapshot.joined(snapshots[start:stop]), readings, everything, frames
    elif not joins_frames or isinstance(sensing.parts[0], Snapshot) or len(sensing.parts) == 1:
        for part, readings, frames in zip(sensing.parts, sensing.spans, sensing.frames, strict=True):
            yield part, readings, everything, frames
    else:
        length = len(sensing.parts)
        most = min(max(VALUES_AT_ONCE // (channels * sensing.parts[0].size), LEAST_FRAMES), MOST_FRAMES)
        for start, stop in _evenly(length, most):
            first, last = max(start - HALO, 0), min(stop + HALO, length)
            readings = slice(sensing.spans[first].start, sensing.spans[last - 1].stop)
            kept = slice(start - first, stop - first)
            yield Series(sensing.parts[first:last]), readings, kept, slice(start, stop)
