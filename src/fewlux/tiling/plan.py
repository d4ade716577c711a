"""Where the tiles of an image or a sequence lie, so that memory is bounded by a tile and not by the data."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from math import prod

import numpy as np

from fewlux.core.errors import InputError
from fewlux.core.job import Job
from fewlux.core.lazy import Edges, Window, windows_of, within

TILE_SIDE = 768
# A GPU needs far more patches at once to be busy, and has memory for fewer planes of so large a tile.
GPU_TILE_SIDE, GPU_TILE_PLANES = 2064, 6
# Every patch stride divides this, and so does a network's, so neighbouring tiles work on one grid.
ALIGNMENT = 24
TILE_FRAMES = 24
FRAME_HALO = 3
# Tiles shrink when they have more planes than this, counting channels and frames.
FULL_TILE_PLANES = 20
# Threads take whole tiles while those have no more planes than this in all; past it, they share each tile.
MOST_PLANES_AT_ONCE = 24
MOST_TILES = 2**18


def widen(window: Window, shape: tuple[int, ...], halo: int, frame_halo: int) -> Window:
    """`window` with more pixels and frames round it, within planes of `shape`."""
    margins = zip(window, shape[1:], [frame_halo] * (len(window) - 2) + [halo] * 2, strict=True)
    return tuple(slice(max(part.start - more, 0), min(part.stop + more, end)) for part, end, more in margins)


def _edges(length: int, side: int, alignment: int) -> list[int]:
    """Of as few parts as may be, all but the last of one length, which is how Zarr wants chunks."""
    step = -(-length // (-(-length // side) * alignment)) * alignment
    return [*range(0, length, step), length]


@dataclass(frozen=True)
class TilePlan:
    """The tiles of ``(c, ..., y, x)`` planes of `shape`, in space and time.

    A tile has every channel and every view. Tiles depend on the shape alone, so the result is
    the same however the work is shared out.
    """

    shape: tuple[int, ...]
    gpu: bool = False

    @property
    def is_sequence(self) -> bool:
        return len(self.shape) == 4

    @property
    def planes(self) -> int:
        """How many planes are worked on for one tile."""
        if self.is_sequence:
            return self.shape[0] * min(self.shape[1], TILE_FRAMES + 2 * FRAME_HALO)
        return prod(self.shape[:-2])

    @property
    def side(self) -> int:
        side, planes = (GPU_TILE_SIDE, GPU_TILE_PLANES) if self.gpu else (TILE_SIDE, FULL_TILE_PLANES)
        return max(2 * ALIGNMENT, int(side * min(1, planes / self.planes) ** 0.5))

    @property
    def edges(self) -> Edges:
        """Where the tiles meet, on every axis but c."""
        outer = [
            _edges(length, TILE_FRAMES if self.is_sequence else length, 1) for length in self.shape[1:-2]
        ]
        return [*outer, *(_edges(length, self.side, ALIGNMENT) for length in self.shape[-2:])]

    @property
    def tiles(self) -> list[Window]:
        """In the order of time, and then row by row."""
        return windows_of(self.edges)

    @property
    def count(self) -> int:
        runs = -(-self.shape[1] // TILE_FRAMES) if self.is_sequence else 1
        return runs * prod(-(-length // self.side) for length in self.shape[-2:])

    def require_few(self, times: int = 1) -> None:
        """Refuse this plan, `times` over, if just to list its tiles would take too long."""
        if (count := times * self.count) > MOST_TILES:
            raise InputError(
                f"it makes {count:,} tiles, and the limit is {MOST_TILES:,}; work on it in parts"
            )

    def around(self, tile: Window, halo: int) -> Window:
        """What is worked on to fill `tile`: at least `halo` pixels round it."""
        return widen(tile, self.shape, -(-halo // ALIGNMENT) * ALIGNMENT, FRAME_HALO)

    def each(self, fill: Callable[[Window, Job], object], tiles: Sequence[Window], job: Job) -> None:
        """Call ``fill(tile, job)`` for each of `tiles`, on the job's threads."""
        fit_at_once = job.threads > 1 and job.threads * self.planes <= MOST_PLANES_AT_ONCE
        apart = len(tiles) - len(tiles) % job.threads if fit_at_once else 0
        first, rest = job.split(apart, len(tiles) - apart)
        first.run(lambda tile: fill(tile, job), tiles[:apart])
        for tile, part in zip(tiles[apart:], rest.steps(len(tiles) - apart), strict=True):
            fill(tile, part)

    def fill(self, out: np.ndarray, work: Callable[[Window, Job], np.ndarray], halo: int, job: Job) -> None:
        """Fill the planes `out` from ``work(window, job)``, which sees `halo` pixels round each tile."""

        def fill_tile(tile: Window, part: Job) -> None:
            window = self.around(tile, halo)
            out[:, *tile] = work(window, part)[:, *within(tile, window)]

        self.each(fill_tile, self.tiles, job)
