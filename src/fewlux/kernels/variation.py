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


@kernel
def denoise_variation(plane: np.ndarray, weight: np.float32, iterations: int, out: np.ndarray) -> None:
    """Iterations towards the least ``|out - plane|² / 2 + weight * TV(out)``, the first of which is `plane`.

    Chambolle, "An algorithm for total variation minimization and applications", 2004.
    """
    height, width = plane.shape
    across, down = np.zeros((height, width + 1), np.float32), np.zeros((height + 1, width), np.float32)
    step, slope = np.float32(0.25), np.zeros(width, np.float32)
    for iteration in range(iterations):
        for y in range(height):
            line, result, sideways, above, here = plane[y], out[y], across[y], down[y], down[y + 1]
            for x in range(width):
                result[x] = line[x] + sideways[x] - sideways[x + 1] + above[x] - here[x]
        for y in range(height if iteration < iterations - 1 else 0):
            line, below, sideways, here = out[y], out[min(y + 1, height - 1)], across[y, 1:], down[y + 1]
            for x in range(width - 1):
                slope[x] = line[x + 1] - line[x]
            for x in range(width):
                fall = below[x] - line[x]
                share = weight / (weight + step * np.sqrt(slope[x] * slope[x] + fall * fall))
                sideways[x] = (sideways[x] - step * slope[x]) * share
                here[x] = (here[x] - step * fall) * share
