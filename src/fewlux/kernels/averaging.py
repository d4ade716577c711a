"""Averaging overlapping patch estimates into a canvas, band by band on a job's threads."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from fewlux.core.job import Job
from fewlux.kernels.canvas import Box, starts
from fewlux.kernels.lanes import LANES, aligned
from fewlux.kernels.matching import Search

BAND_HEIGHT = 32


@dataclass(frozen=True)
class Band:
    """Some rows of reference patches, and the part of the canvas that their estimates can reach.

    `sums` has a canvas's layout and begins at the flat index `start`. Channels that are estimated
    together have the same weights, which are added to the first of them alone.
    """

    rows: np.ndarray
    columns: np.ndarray
    start: int
    sums: np.ndarray
    weights: np.ndarray


def lane_window(box: Box, spread: float) -> np.ndarray:
    """The box's Gaussian window, with each row padded to a vector."""
    window = aligned(box.side, LANES)
    window[:, : box.side] = box.window(spread)[0]
    return window


def average_patches(
    work: Callable[[Band], None],
    canvas: np.ndarray,
    box: Box,
    stride: int,
    phase: int,
    search: Search | None,
    job: Job,
) -> np.ndarray:
    """The weighted mean of what `work` adds to each band of a grid of patches on `canvas`.

    Bands are summed in order, so the result is the same for any number of threads.
    """
    height, channels, width = canvas.shape
    stride = min(stride, box.side)
    rows, columns = starts(height, box.side, stride, phase), starts(width, box.side, stride, 5 * phase // 2)

    def fill(own: np.ndarray) -> tuple[slice, Band]:
        tops = search.top(canvas, box, own) if search else own
        reach = slice(tops[0], tops[-1] + box.side + (search.height - 1 if search else 0))
        sums, weights = (aligned(reach.stop - reach.start, channels, width) for _ in range(2))
        band = Band(own, columns, int(reach.start * canvas[0].size), sums, weights)
        work(band)
        return reach, band

    sums, weights = aligned(*canvas.shape), np.zeros(canvas.shape, np.float32)
    for reach, band in job.map(fill, np.array_split(rows, min(len(rows), -(-height // BAND_HEIGHT)))):
        sums[reach] += band.sums
        weights[reach] += band.weights
    leader = 0
    for channel in range(channels):
        leader = channel if weights[0, channel, 0] else leader
        sums[:, channel] /= weights[:, leader]
    return sums
