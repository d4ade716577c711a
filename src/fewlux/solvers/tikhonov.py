"""Regularised least squares: the smoothest image that fits the readings."""

import numpy as np

from fewlux.sensing.base import Sensing
from fewlux.sensing.least_squares import ratio

# How much more a misfit costs than a slope of the same size. A higher weight would take more iterations.
FIT_WEIGHT = 10.0
# About the standard deviation of an image's slope, where it spans 0 to 1.
USUAL_SLOPE = 0.1
LEAST_DAMPING = 1e-3


def smoothest(sensing: Sensing, values: np.ndarray, noise: float = 0.0, iterations: int = 12) -> np.ndarray:
    """``(n, ..., y, x)`` planes with the least squared gradient and misfit, by conjugate gradients.

    The rows of `sensing` have a typical length of 1. With no `iterations`, it is plain least squares.
    """
    damping = LEAST_DAMPING + FIT_WEIGHT * (noise / USUAL_SLOPE) ** 2
    planes = _about_local_means(sensing, values, damping)
    if not iterations:
        return planes
    slope = FIT_WEIGHT * sensing.correct(values - sensing.forward(planes), damping) - _bending(planes)
    direction, steepness = slope, _dot(slope, slope)
    for _ in range(iterations):
        response = FIT_WEIGHT * sensing.correct(sensing.forward(direction), damping) + _bending(direction)
        step = ratio(steepness, _dot(direction, response))
        planes = planes + step * direction
        slope = slope - step * response
        previous, steepness = steepness, _dot(slope, slope)
        direction = slope + ratio(steepness, previous) * direction
    return planes


def cost_terms(sensing: Sensing, values: np.ndarray, planes: np.ndarray) -> np.ndarray:
    """For each of `planes`, a row whose sum of squares is what `smoothest` minimises."""
    misfit = FIT_WEIGHT**0.5 * sensing.correct(values - sensing.forward(planes), LEAST_DAMPING)
    return np.hstack([slopes(planes), misfit.reshape(len(planes), -1)])


def slopes(planes: np.ndarray) -> np.ndarray:
    """For each of `planes`, a row of its differences down and across."""
    return np.hstack([np.diff(planes, axis=axis).reshape(len(planes), -1) for axis in (-2, -1)])


def _about_local_means(sensing: Sensing, values: np.ndarray, damping: float) -> np.ndarray:
    """Least squares, from the mean of each region that is measured on its own."""
    seen = sensing.pooled(sensing.correct(sensing.forward(np.ones(sensing.shape)), damping))
    means = sensing.pooled(sensing.correct(values, damping)) / (seen + np.float32(1e-4))
    return means + sensing.correct(values - sensing.forward(means), damping)


def _bending(planes: np.ndarray) -> np.ndarray:
    """The negative Laplacian, which is the slope of half the squared gradient."""
    down, across, result = np.diff(planes, axis=-2), np.diff(planes, axis=-1), np.zeros_like(planes)
    result[..., 1:, :] += down
    result[..., :-1, :] -= down
    result[..., 1:] += across
    result[..., :-1] -= across
    return result


def _dot(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    products = np.vecdot(left.reshape(len(left), -1), right.reshape(len(left), -1))
    return products.reshape(-1, *(1,) * (left.ndim - 1))
