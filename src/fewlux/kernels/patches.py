"""Moving patches between a canvas and the layouts that kernels work in.

A patch is named by its origin, a flat index into the canvas. Its values lie at fixed offsets from there, in
runs of neighbours along x.
"""

import numpy as np

from fewlux.kernels.compile import kernel, subroutine
from fewlux.kernels.lanes import LANES, Pointer, at, load, load_first, store


@subroutine
def copy_patch(out: Pointer, origin: Pointer, runs: Pointer, run_count: int, width: int) -> None:
    """Copy a patch to a row. Up to a vector of zeros is written past its end."""
    for run in range(run_count):
        store(out, run * width, load_first(origin, runs[run], width))


@subroutine
def add_patch(
    origin: Pointer, patch: Pointer, window: Pointer, weight: float, runs: Pointer, run_count: int, width: int
) -> None:
    """Add a row to the canvas, under a window. The canvas needs a spare vector past its end."""
    for run in range(run_count):
        share = load_first(patch, run * width, width) * load_first(window, run * width, width)
        store(origin, runs[run], load(origin, runs[run]) + share * weight)


@kernel
def gather_batches(canvas: np.ndarray, origins: np.ndarray, offsets: np.ndarray, out: np.ndarray) -> None:
    """Fill ``out[batch, ..., lane]`` with the patch at ``origins[batch, lane]``."""
    source, target = at(canvas, 0), at(out, 0)
    for batch in range(len(origins)):
        for index in range(len(offsets)):
            for lane in range(LANES):
                target[(batch * len(offsets) + index) * LANES + lane] = source[origins[batch, lane] + offsets[index]]


@kernel
def scatter_batches(
    batches: np.ndarray,
    origins: np.ndarray,
    offsets: np.ndarray,
    window: np.ndarray,
    trust: np.ndarray,
    sums: np.ndarray,
    weights: np.ndarray,
) -> None:
    """Add each lane's patch to `sums`, under a window times its `trust`, and that weight to `weights`."""
    source, value_sum, weight_sum = at(batches, 0), at(sums, 0), at(weights, 0)
    for batch in range(len(origins)):
        for lane in range(LANES):
            for index in range(len(offsets)):
                place, weight = origins[batch, lane] + offsets[index], window[index] * trust[batch, lane]
                value_sum[place] += weight * source[(batch * len(offsets) + index) * LANES + lane]
                weight_sum[place] += weight
