"""Running a task over a clip a window of frames at a time, so that memory does not grow with its length."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from itertools import pairwise, repeat
from typing import Any

import numpy as np

from fewlux.cli.terminal import progress_bar
from fewlux.core.job import Progress
from fewlux.tiling.plan import FRAME_HALO, TILE_FRAMES
from fewlux.io import Picture, Source, writing

# Takes a window of each input, then `progress` by name; gives a window of each output.
Work = Callable[..., Sequence[np.ndarray]]


@dataclass(frozen=True)
class Window:
    """The frames that one call sees, and those of them that it is there to produce."""

    seen: range
    kept: range

    @property
    def middle(self) -> slice:
        return slice(self.kept.start - self.seen.start, self.kept.stop - self.seen.start)


def is_clip(outline: Picture) -> bool:
    return outline.named_axes[0] == "t"


def windows_over(frames: range) -> list[Window]:
    """Windows that are each one of the library's tiles in time, their halo included."""
    count = 1 if len(frames) <= TILE_FRAMES else -(-len(frames) // (TILE_FRAMES - 2 * FRAME_HALO))
    edges = [len(frames) * index // count for index in range(count + 1)]
    return [
        Window(frames[max(0, start - FRAME_HALO) : stop + FRAME_HALO], frames[start:stop])
        for start, stop in pairwise(edges)
    ]


def plan(outline: Picture) -> list[Window]:
    """The windows over a clip; anything else is one window."""
    whole = range(len(outline.array))
    return windows_over(whole) if is_clip(outline) else [Window(whole, whole)]


def read_windows(source: Source, windows: Sequence[Window]) -> Iterator[np.ndarray]:
    """What each window sees, in one pass over `source`. No window may start or end before the one before."""
    if source.in_memory:
        yield from (source.outline.array[window.seen.start : window.seen.stop] for window in windows)
        return
    frames, like = enumerate(source.frames()), source.outline.array
    block, held = like[:0], range(0)
    for window in windows:
        shared = block[window.seen.start - held.start :]
        block, held = np.empty((len(window.seen), *like.shape[1:]), like.dtype), window.seen
        block[: len(shared)] = shared
        for wanted in held[len(shared) :]:
            block[wanted - held.start] = next(frame for index, frame in frames if index == wanted)
        del shared
        yield block


def run_windows(
    work: Work, sources: Sequence[object], windows: Sequence[Window], progress: Progress | None
) -> Iterator[tuple[Window, list[np.ndarray]]]:
    """Each window, with the part of every result that it keeps.

    Of `sources`, each `Source` is cut into windows, and anything else is passed on as it is.
    """
    readers = [read_windows(each, windows) if isinstance(each, Source) else repeat(each) for each in sources]

    def report(index: int, done: float) -> None:
        if progress:
            progress((index + done) / len(windows))

    for index, window in enumerate(windows):
        results = work(*map(next, readers), progress=partial(report, index))
        # A result that is not cut may have another length, as an enlarged image has.
        yield window, [result if window.seen == window.kept else result[window.middle] for result in results]


def write_blocks(outputs: Mapping[str, Picture], blocks: Iterator[Sequence[np.ndarray]]) -> None:
    """Write the frames that each block holds for each output, given its outline. All appear at the end."""
    with ExitStack() as stack:
        puts = [stack.enter_context(writing(path, outline)) for path, outline in outputs.items()]
        for block in blocks:
            for put, frames in zip(puts, block, strict=False):
                put(frames)


def stream(
    work: Callable[..., np.ndarray], sources: Sequence[Any], output: str, outline: Picture, label: str
) -> None:
    """Write ``work(*windows, progress=...)``, given a window of each source, to `output`.

    A clip goes a window at a time, and anything else whole. `outline` has the shape, type and metadata of
    the whole result, whose frames may have another size than those that came in.
    """
    with progress_bar(label) as progress:
        results = run_windows(
            lambda *arrays, progress: [work(*arrays, progress=progress)],
            sources,
            plan(sources[0].outline),
            progress,
        )
        write_blocks({output: outline}, (block for _, block in results))
