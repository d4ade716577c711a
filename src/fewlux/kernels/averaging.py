"""Averaging overlapping patch estimates into a canvas, band by band on a job's threads."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from fewlux.core.arrays import beside
from fewlux.core.job import Job
from fewlux.kernels.canvas import Box, Grid
from fewlux.kernels.lanes import LANES, aligned
from fewlux.kernels.matching import Search
from fewlux.kernels.teams import at_once

BAND_HEIGHT = 32
# A band of a sequence or of a wide image is worked on in pieces, between which a job can be stopped.
PATCHES_AT_ONCE = 2048


@dataclass(frozen=True)
class Band:
    """Some rows of reference patches, and the part of the canvas that their estimates can reach.

    `sums` has a canvas's layout and begins at the flat index `start`. Channels that are estimated
    together have the same weights, which are added to the first of them alone.
    """

    grid: Grid
    start: int
    sums: np.ndarray
    weights: np.ndarray


def lane_window(canvas: np.ndarray, box: Box, spread: float) -> np.ndarray:
    """The box's Gaussian window, with each row padded to a vector."""
    window = aligned(box.frames * box.side, LANES)
    window[:, : box.side] = box.window(spread)[0].reshape(-1, box.side)
    return beside(canvas, window)


def average_patches(
    work: Callable[[Band], None], canvas: np.ndarray, box: Box, whole: Grid, search: Search | None, job: Job
) -> np.ndarray:
    """The weighted mean of what `work` adds to each band of the `whole` grid, or else the `canvas` itself.

    Bands are summed in order, so the result is the same for any number of threads.
    """

    def fill(grid: Grid) -> tuple[slice, Band]:
        tops = search.corners(canvas, box, grid).rows if search else grid.rows
        reach = slice(tops[0], tops[-1] + box.side + (search.height - 1 if search else 0))
        sums, weights = (aligned(reach.stop - reach.start, *canvas.shape[1:], like=canvas) for _ in range(2))
        band = Band(grid, int(reach.start * canvas[0].size), sums, weights)
        pieces = grid.bands(-(-grid.size // at_once(canvas, PATCHES_AT_ONCE, 1)))
        replace(job, progress=None, pool=None).run(lambda piece: work(replace(band, grid=piece)), pieces)
        return reach, band

    sums, weights = (aligned(*canvas.shape, like=canvas) for _ in range(2))
    count = -(-len(canvas) // at_once(canvas, BAND_HEIGHT, canvas[0].size))
    for reach, band in job.map(fill, whole.bands(count)):
        sums[reach] += band.sums
        weights[reach] += band.weights
    leader = 0
    for channel in range(canvas.shape[1]):
        leader = channel if weights[:, channel].any() else leader
        sums[:, channel] /= np.maximum(weights[:, leader], np.float32(1e-30))
        np.copyto(sums[:, channel], canvas[:, channel], where=weights[:, leader] == 0)
    return sums
