"""Cutting a measured sequence into the pieces that a method rebuilds at once."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

from fewlux.sensing import Sensing, Series, Snapshot

MOST_FRAMES, LEAST_FRAMES = 24, 6
# Large frames go fewer at a time, to stay near this many values.
VALUES_AT_ONCE = 2**23
# A window reads this many frames past each end of those that it rebuilds.
HALO = 2


@dataclass(frozen=True)
class Window:
    """`sensing` takes the `readings`. Of its frames, those `kept` are the sequence's `frames`."""

    sensing: Sensing
    readings: slice
    kept: slice
    frames: slice


def windows(sensing: Sensing, channels: int, joins_frames: bool) -> Iterator[Window]:
    """A still whole, each snapshot or frame alone, or runs of frames for a method that joins them."""
    everything = slice(None)
    if not isinstance(sensing, Series):
        yield Window(sensing, everything, everything, everything)
    elif not joins_frames or isinstance(sensing.parts[0], Snapshot) or len(sensing.parts) == 1:
        for part, readings, frames in zip(sensing.parts, sensing.spans, sensing.frames, strict=True):
            yield Window(part, readings, everything, frames)
    else:
        length = len(sensing.parts)
        most = min(max(VALUES_AT_ONCE // (channels * sensing.parts[0].size), LEAST_FRAMES), MOST_FRAMES)
        count = -(-length // most)
        for start, stop in pairwise(length * index // count for index in range(count + 1)):
            first, last = max(start - HALO, 0), min(stop + HALO, length)
            readings = slice(sensing.spans[first].start, sensing.spans[last - 1].stop)
            kept = slice(start - first, stop - first)
            yield Window(Series(sensing.parts[first:last]), readings, kept, slice(start, stop))
