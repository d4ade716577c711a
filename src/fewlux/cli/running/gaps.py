"""Streaming a clip in which whole frames are missing."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from fewlux.cli.running.streaming import Window, windows_over
from fewlux.core.numbers import cast
from fewlux.tiling.plan import TILE_FRAMES

# A window that reached across more missing frames than this would be cut into tiles that do not.
LONGEST_REBUILT = TILE_FRAMES // 2


def windows_with_samples(present: np.ndarray) -> list[Window]:
    """Windows that see samples on both sides of all that they keep. They leave out the longest gaps.

    `present` says whether each channel has a sample in each frame.
    """
    count, sampled = present.shape[1], np.flatnonzero(present.any(axis=0))
    if count <= TILE_FRAMES:
        return windows_over(range(count))
    by_channel = [np.flatnonzero(channel).tolist() for channel in present]
    windows = []
    for run in np.split(sampled, np.flatnonzero(np.diff(sampled) > LONGEST_REBUILT + 1) + 1):
        start = run[0] if run[0] > LONGEST_REBUILT else 0
        stop = run[-1] + 1 if count - run[-1] - 1 > LONGEST_REBUILT else count
        windows += [_reaching(window, by_channel) for window in windows_over(range(start, stop))]
    return windows


def _reaching(window: Window, by_channel: Sequence[Sequence[int]]) -> Window:
    """`window`, widened to each channel's nearest sampled frames on either side of what it keeps."""
    first, last = window.seen[0], window.seen[-1]
    for frames in by_channel:
        before = frames[max(0, bisect_right(frames, window.kept[0]) - 1)]
        after = frames[min(len(frames) - 1, bisect_left(frames, window.kept[-1]))]
        first, last = min(first, before), max(last, after)
    return Window(range(first, last + 1), window.kept)


def bridged(results: Iterable[tuple[Window, list[np.ndarray]]], count: int) -> Iterator[Sequence[np.ndarray]]:
    """Blocks of the image and its uncertainty, for all `count` frames.

    Where the windows leave frames out, the image fades from one side to the other, or stands still at an end
    of the clip, and its uncertainty is unknown.
    """
    done, last = 0, None
    for window, block in results:
        yield from _fade(block[0][:1] if last is None else last, block[0][:1], window.kept.start - done)
        yield block
        done, last = window.kept.stop, block[0][-1:].copy()
    if last is not None:
        yield from _fade(last, last, count - done)


def _fade(before: np.ndarray, after: np.ndarray, length: int) -> Iterator[Sequence[np.ndarray]]:
    for step in range(1, length + 1):
        frame = before + np.subtract(after, before, dtype=float) * (step / (length + 1))
        yield cast(frame, before.dtype), np.full(before.shape, np.nan, np.float32)
