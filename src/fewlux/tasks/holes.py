"""A coarse picture of the whole image, for tiles inside a hole that is too wide for them to see its edge."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from fewlux.core.job import Job
from fewlux.core.lazy import Window
from fewlux.core.units import Units
from fewlux.priors.interpolation import interpolate
from fewlux.tiling.plan import TILE_FRAMES

CELL = 32
CELL_FRAMES = TILE_FRAMES
# Samples within this many gaps of a tile have a say in it.
GAPS_SEEN = 3
WIDEST_HALO = GAPS_SEEN * CELL


def _sides(shape: tuple[int, ...], side: int = CELL) -> tuple[int, ...]:
    """A cell of planes of `shape`: a square, in a run of frames or in all views."""
    return (*((CELL_FRAMES,) if len(shape) == 4 else shape[1:-2]), side, side)


def _pooled(planes: np.ndarray, side: int, combine: np.ufunc, dtype: type) -> np.ndarray:
    """`combine` over each cell."""
    for axis, step in enumerate(_sides(planes.shape, side)[:-1], 1):
        runs = np.split(planes, range(step, planes.shape[axis], step), axis)
        planes = np.stack([combine.reduce(run, axis, dtype) for run in runs], axis)
    return combine.reduceat(planes, np.arange(0, planes.shape[-1], side), axis=-1)


@dataclass(frozen=True)
class Cells:
    """The mean of the samples in each cell of a block, or NaN; and the side of its widest empty square."""

    block: Window
    means: np.ndarray | None
    gap: int

    @classmethod
    def of(cls, planes: np.ndarray, known: np.ndarray, block: Window, *, alone: bool) -> "Cells":
        """A block that is `alone` needs means only if it has a hole itself."""
        gaps = (side for side in (CELL, CELL // 2) if not _pooled(known, side, np.logical_or, bool).all())
        gap = next(gaps, CELL // 4)
        if alone and gap < CELL:
            return cls(block, None, gap)
        sums = _pooled(np.where(known, planes, 0), CELL, np.add, np.float64)
        counts = _pooled(known, CELL, np.add, np.int32)
        return cls(block, np.where(counts, sums / np.maximum(counts, 1), np.nan), gap)


@dataclass(frozen=True)
class Anchors:
    """Values that stand in for samples at the crossings of `rows` and `columns`; NaN where none is needed."""

    rows: np.ndarray
    columns: np.ndarray
    values: np.ndarray


@dataclass(frozen=True)
class Holes:
    """`values` has, for each cell with no sample, one interpolated from other cells; NaN for the rest.

    `halo` is what a tile of a still needs in order to see samples all round it.
    """

    halo: int = 0
    values: np.ndarray | None = None

    @classmethod
    def of(cls, parts: Sequence[Cells], shape: tuple[int, ...], masks: int, units: Units) -> "Holes":
        gap, sides = max((part.gap for part in parts), default=0), _sides(shape)
        halo = GAPS_SEEN * gap if len(shape) == 3 else 0
        if gap < CELL:
            return cls(halo)
        means = np.empty((shape[0], *(-(-n // side) for n, side in zip(shape[1:], sides, strict=True))))
        for part in parts:
            spans = zip(part.block, sides, strict=True)
            means[:, *(slice(at.start // side, -(-at.stop // side)) for at, side in spans)] = part.means
        empty = np.isnan(means)
        coarse = interpolate(
            np.where(empty, 0, units.remove(means.clip(*units.tame_range))), ~empty[:masks], Job()
        )
        return cls(halo, np.where(empty, units.restore(coarse), np.nan))

    def anchors(self, window: Window, shape: tuple[int, ...]) -> Anchors | None:
        """Those at the centres of the cells in `window` of planes of `shape`."""
        if self.values is None:
            return None
        places = [np.arange(part.start, part.stop) for part in window[:-2]]
        for part, length in zip(window[-2:], shape[-2:], strict=True):
            centres = np.minimum(np.arange(0, length, CELL) + CELL // 2, length - 1)
            places.append(centres[(centres >= part.start) & (centres < part.stop)])
        cells: Any = np.ix_(*(place // side for place, side in zip(places, _sides(shape), strict=True)))
        return Anchors(places[-2] - window[-2].start, places[-1] - window[-1].start, self.values[:, *cells])
