"""Running a local method tile by tile, so that memory is bounded by the tile and not by the image."""

from collections.abc import Callable
from itertools import pairwise

import numpy as np

from fewlux.core.job import Job

TILE_SIDE = 768
# Every patch stride divides this, so that neighbouring tiles lay their patches on one grid.
ALIGNMENT = 24
# Tiles shrink when there are more channels than this.
FULL_TILE_CHANNELS = 16

Window = tuple[slice, slice]


def _cuts(length: int, side: int) -> list[int]:
    count = -(-length // side)
    return [length * index // count // ALIGNMENT * ALIGNMENT for index in range(count)] + [length]


def tile_side(channels: int) -> int:
    return max(4 * ALIGNMENT, int(TILE_SIDE * min(1, FULL_TILE_CHANNELS / channels) ** 0.5))


def run_tiles(work: Callable[[Window, Job], np.ndarray], out: np.ndarray, halo: int, job: Job) -> None:
    """Fill ``(c, y, x)`` planes from ``work(window, job)``, which gets each tile with `halo` pixels round it.

    The tiles depend on the shape alone, so the result is the same for any number of threads.
    """
    channels, height, width = out.shape
    halo, side = -(-halo // ALIGNMENT) * ALIGNMENT, tile_side(channels)
    tiles = [
        (*rows, *columns)
        for rows in pairwise(_cuts(height, side))
        for columns in pairwise(_cuts(width, side))
    ]

    def fill(tile: tuple[int, ...], part: Job) -> None:
        top, bottom, left, right = tile
        y, x = max(top - halo, 0), max(left - halo, 0)
        result = work((slice(y, min(bottom + halo, height)), slice(x, min(right + halo, width))), part)
        out[:, top:bottom, left:right] = result[:, top - y : bottom - y, left - x : right - x]

    # Whole tiles go to the threads while there is one for each; the threads then share each of the rest.
    apart = len(tiles) - len(tiles) % job.threads if job.threads > 1 else 0
    job.part(0, apart / len(tiles)).run(lambda tile: fill(tile, job), tiles[:apart])
    for index in range(apart, len(tiles)):
        fill(tiles[index], job.part(index / len(tiles), (index + 1) / len(tiles)))
