"""Sampling an image between its pixels, with a Lanczos window that keeps fine detail."""

from functools import cache

import numpy as np

from fewlux.kernels.compile import kernel
from fewlux.kernels.lanes import LANES, aligned, load, load_first, splat, total

REACH = 4
TAPS = 2 * REACH
PHASES = 256


@cache
def _taps() -> np.ndarray:
    """For each fraction of a pixel, the weights of the pixels round it, padded to a vector."""
    offsets = np.arange(1 - REACH, REACH + 1) - np.arange(PHASES)[:, None] / PHASES
    weights, taps = np.sinc(offsets) * np.sinc(offsets / REACH), aligned(PHASES, LANES)
    taps[:, :TAPS] = weights / weights.sum(axis=1, keepdims=True)
    return taps


@kernel
def _warp(padded: np.ndarray, flow: np.ndarray, taps: np.ndarray, out: np.ndarray) -> None:
    (channels, height, width), line = out.shape, padded.shape[2]
    for y in range(height):
        for x in range(width):
            down = min(max(y * PHASES + int(np.rint(flow[0, y, x] * PHASES)), 0), (height - 1) * PHASES)
            across = min(max(x * PHASES + int(np.rint(flow[1, y, x] * PHASES)), 0), (width - 1) * PHASES)
            for channel in range(channels):
                corner = (channel * padded.shape[1] + down // PHASES + 1) * line + across // PHASES + 1
                columns = splat(0)
                for tap in range(TAPS):
                    columns += load_first(padded, corner + tap * line, TAPS) * taps[down % PHASES, tap]
                out[channel, y, x] = total(columns * load(taps, across % PHASES * LANES))


def warp(planes: np.ndarray, flow: np.ndarray) -> np.ndarray:
    """``(c, y, x)`` planes, read at each pixel plus its ``(2, y, x)`` `flow`, down and across."""
    padded = np.pad(
        np.ascontiguousarray(planes, np.float32), ((0, 0), (REACH, REACH), (REACH, REACH)), "edge"
    )
    out = np.empty(planes.shape, np.float32)
    _warp(padded, np.ascontiguousarray(flow, np.float32), _taps(), out)
    return out
