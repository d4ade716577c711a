"""Sums and extremes over the neighbourhood of each pixel, within its own frame."""

import numpy as np
from scipy import ndimage

WIDEST_SPACING = 6.0


def spacing(known: np.ndarray) -> float:
    """The usual distance between samples, in coarse steps so that neighbouring tiles agree on it."""
    return min(2 ** (round(-2 * np.log2(max(known.mean(), 1e-9))) / 4), WIDEST_SPACING)


def filtered(planes: np.ndarray, taps: np.ndarray, mode: str = "constant") -> np.ndarray:
    """`planes` correlated with `taps` along both y and x."""
    return ndimage.correlate1d(ndimage.correlate1d(planes, taps, -1, mode=mode), taps, -2, mode=mode)


def bell(width: float) -> np.ndarray:
    """Gaussian taps that peak at 1."""
    reach = int(np.ceil(2.5 * width))
    return np.exp(-0.5 * np.square(np.arange(-reach, reach + 1) / width))


def cells(planes: np.ndarray, side: int) -> np.ndarray:
    """`planes` as ``(..., row, y, column, x)``: square cells, the last ones filled up with zeros."""
    padding = [(0, 0)] * (planes.ndim - 2) + [(0, -length % side) for length in planes.shape[-2:]]
    planes = np.pad(planes, padding)
    return planes.reshape(*planes.shape[:-2], -1, side, planes.shape[-1] // side, side)


def cell_sums(planes: np.ndarray, side: int) -> np.ndarray:
    return cells(planes, side).sum(axis=-3) @ np.ones(side, planes.dtype)


def from_cells(coarse: np.ndarray, side: int, shape: tuple[int, ...]) -> np.ndarray:
    """A value for each pixel of frames of `shape`, interpolated between the centres of their cells."""
    for axis in (-1, -2):
        place = np.clip((np.arange(shape[axis]) + 0.5) / side - 0.5, 0, coarse.shape[axis] - 1)
        before, share = place.astype(int), (place % 1).astype(np.float32).reshape(-1, *[1] * (-1 - axis))
        rises = np.diff(coarse, axis=axis, append=coarse.take([-1], axis))
        coarse = coarse.take(before, axis) + share * rises.take(before, axis)
    return coarse


def local_mean(planes: np.ndarray, weights: np.ndarray, width: float) -> np.ndarray:
    """The mean under a Gaussian window of at least `width` pixels, by `weights` of up to 1."""
    side = max(side for side in (1, 2, 3, 4, 6, 8, 12) if side <= max(width, 1))
    taps, weights = bell(width / side), weights.astype(np.float32)
    sums, counts = (filtered(cell_sums(each, side), taps) for each in (planes * weights, weights))
    return from_cells(sums / (counts + np.float32(1e-12)), side, planes.shape)


def extreme(planes: np.ndarray, reach: int, choose: np.ufunc) -> np.ndarray:
    """`choose`, a maximum or a minimum, over all within `reach` pixels, and as many frames or views."""
    planes = planes.copy()
    for axis in range(1, planes.ndim):
        lines, done = np.moveaxis(planes, axis, 0), 0
        while done < reach:
            step = min(done + 1, reach - done)
            before = lines.copy(order="K")
            choose(lines[step:], before[:-step], out=lines[step:])
            choose(lines[:-step], before[step:], out=lines[:-step])
            done += step
    return planes
