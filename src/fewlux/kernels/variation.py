"""A gradient step on smoothed total variation."""

import numpy as np

from fewlux.kernels.compile import kernel


@kernel
def descend_variation(plane: np.ndarray, smoothing: np.float32, out: np.ndarray) -> None:
    """Step by ``smoothing / 8``, the longest safe step, down the Huber function of the gradient's length."""
    height, width = plane.shape
    across, down = np.zeros(width + 1, np.float32), np.zeros((2, width), np.float32)
    eighth = np.float32(0.125)
    for y in range(height):
        line, below, result = plane[y], plane[min(y + 1, height - 1)], out[y]
        before, after, rightward = down[y % 2], down[1 - y % 2], across[1:]
        for x in range(width - 1):
            rightward[x] = line[x + 1] - line[x]
        for x in range(width):
            fall = below[x] - line[x]
            length = np.sqrt(rightward[x] * rightward[x] + fall * fall)
            share = eighth * smoothing / (length if length > smoothing else smoothing)
            rightward[x] *= share
            after[x] = fall * share
        for x in range(width):
            result[x] = line[x] + rightward[x] - across[x] + after[x] - before[x]
