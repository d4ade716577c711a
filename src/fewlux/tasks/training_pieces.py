"""Drawing a bounded sample of pieces from a stream of images, and holding a strip of each image out."""

import heapq
from collections.abc import Callable, Iterable, Iterator
from itertools import count
from math import ceil

import numpy as np

from fewlux.core.lazy import Window, windows_of
from fewlux.training.crops import SIDE
from fewlux.training.own_examples import Piece

LONGEST_SIDE = 512
MOST_VALUES, MOST_HELD_VALUES = 2**26, 2**23
# Of images that are too small to spare a strip, one in this many is held out whole.
WHOLE_EVERY = 8

# The pieces in one window of an image: one frame, and all of its channels.
Cut = Callable[[Window], Iterable[Piece]]


class _Sample:
    """Each window gets a random key and the lowest keys stay, so no image is held once it has been seen."""

    def __init__(self, room: int, random: np.random.Generator) -> None:
        self.room, self.random = room, random
        self.worst, self.order = 1.0, count()
        self.heap: list[tuple[float, int, Piece]] = []

    def offer(self, cut: Cut, window: Window) -> None:
        key = self.random.random()
        if key >= self.worst:
            return
        for piece in cut(window):
            heapq.heappush(self.heap, (-key, next(self.order), piece))
            self.room -= piece.planes.size
            while self.room < 0:
                negated, _, dropped = heapq.heappop(self.heap)
                self.worst = -negated
                self.room += dropped.planes.size

    @property
    def pieces(self) -> list[Piece]:
        return [piece for *_, piece in self.heap]


def _windows(outer: tuple[int, ...], rows: range, columns: range) -> list[Window]:
    """Every frame's `rows` and `columns`, in about equal parts."""
    frames = [range(length + 1) for length in outer]
    sides = [
        np.linspace(each.start, each.stop, ceil(len(each) / LONGEST_SIDE) + 1, dtype=int).tolist()
        for each in (rows, columns)
    ]
    return windows_of([*frames, *sides])


def _split(shape: tuple[int, ...], number: int) -> Iterator[tuple[bool, list[Window]]]:
    """Whether each part of an image is held out, and its windows.

    The strip is the same in every frame, since frames resemble each other. It runs down the side if it can,
    since a microscope's caption runs along the bottom.
    """
    outer, rows, columns = shape[1:-2], range(shape[-2]), range(shape[-1])
    if min(len(rows), len(columns)) < SIDE:
        return
    if len(columns) >= 2 * SIDE:
        yield False, _windows(outer, rows, columns[:-SIDE])
        yield True, _windows(outer, rows, columns[-SIDE:])
    elif len(rows) >= 2 * SIDE:
        yield False, _windows(outer, rows[SIDE:], columns)
        yield True, _windows(outer, rows[:SIDE], columns)
    else:
        yield number % WHOLE_EVERY == 1, _windows(outer, rows, columns)


def draw_pieces(
    images: Iterable[tuple[tuple[int, ...], Cut]], random: np.random.Generator
) -> tuple[list[Piece], list[Piece]]:
    """The pieces to train on and those to score on, given the shape of each image's planes and its `Cut`."""
    training, held_out = _Sample(MOST_VALUES, random), _Sample(MOST_HELD_VALUES, random)
    for number, (shape, cut) in enumerate(images):
        for is_held, windows in _split(shape, number):
            for window in windows:
                (held_out if is_held else training).offer(cut, window)
    return training.pieces, held_out.pieces
