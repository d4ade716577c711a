"""Running a local method tile by tile, so that memory is bounded by the tile and not by the image."""

from collections.abc import Callable
from itertools import pairwise, product
from math import prod

import numpy as np

from fewlux.core.job import Job

TILE_SIDE = 768
# Every patch stride divides this, so that neighbouring tiles lay their patches on one grid.
ALIGNMENT = 24
TILE_FRAMES = 24
FRAME_HALO = 3
# Tiles shrink when they have more planes than this, counting channels and frames.
FULL_TILE_PLANES = 20
# Threads take whole tiles while those have no more planes than this in all; past it, they share each tile.
MOST_PLANES_AT_ONCE = 24

Window = tuple[slice, ...]


def _cuts(length: int, side: int, alignment: int) -> list[slice]:
    count = -(-length // side)
    edges = [length * index // count // alignment * alignment for index in range(count)]
    return [slice(*pair) for pair in pairwise([*edges, length])]


def _tile_planes(shape: tuple[int, ...]) -> int:
    return shape[0] * min(shape[1], TILE_FRAMES + 2 * FRAME_HALO) if len(shape) == 4 else prod(shape[:-2])


def tile_side(shape: tuple[int, ...]) -> int:
    return max(2 * ALIGNMENT, int(TILE_SIDE * min(1, FULL_TILE_PLANES / _tile_planes(shape)) ** 0.5))


def widen(window: Window, shape: tuple[int, ...], halo: int, frame_halo: int) -> Window:
    """`window` with more pixels and frames round it, within planes of `shape`."""
    margins = zip(window, shape[1:], [frame_halo] * (len(window) - 2) + [halo] * 2, strict=True)
    return tuple(slice(max(part.start - more, 0), min(part.stop + more, end)) for part, end, more in margins)


def within(inner: Window, outer: Window) -> Window:
    """Where `inner` lies in an array that holds `outer`."""
    return tuple(slice(a.start - b.start, a.stop - b.start) for a, b in zip(inner, outer, strict=True))


def run_tiles(work: Callable[[Window, Job], np.ndarray], out: np.ndarray, halo: int, job: Job) -> None:
    """Fill ``(c, ..., y, x)`` planes from ``work(window, job)``, which sees `halo` pixels round each tile.

    A sequence is cut in time too; a light field keeps its views together. The tiles depend on the shape
    alone, so the result is the same for any number of threads.
    """
    halo, side = -(-halo // ALIGNMENT) * ALIGNMENT, tile_side(out.shape)
    outer = [_cuts(length, TILE_FRAMES if out.ndim == 4 else length, 1) for length in out.shape[1:-2]]
    tiles = list(product(*outer, *(_cuts(length, side, ALIGNMENT) for length in out.shape[-2:])))

    def fill(tile: Window, part: Job) -> None:
        window = widen(tile, out.shape, halo, FRAME_HALO)
        out[:, *tile] = work(window, part)[:, *within(tile, window)]

    few = job.threads > 1 and job.threads * _tile_planes(out.shape) <= MOST_PLANES_AT_ONCE
    apart = len(tiles) - len(tiles) % job.threads if few else 0
    job.part(0, apart / len(tiles)).run(lambda tile: fill(tile, job), tiles[:apart])
    for index in range(apart, len(tiles)):
        fill(tiles[index], job.part(index / len(tiles), (index + 1) / len(tiles)))
