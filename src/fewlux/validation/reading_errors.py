"""From how a result misses held-back readings to how it misses the image."""

from math import prod

import numpy as np
from scipy.ndimage import gaussian_filter

from fewlux.sensing.base import Sensing
from fewlux.solvers.tikhonov import smoothest
from fewlux.validation.readings import HeldBack, typical_images

SIMULATED_PIXELS, MOST_SIMULATIONS = 2**18, 8
# The error is spread as this power of the result's local detail.
DETAIL_POWER = 0.6


def error_variance(held: HeldBack, trial: np.ndarray, planes: np.ndarray, noise: float) -> np.ndarray:
    """The variance of the error in each value of `planes`. The `trial` did without the `held` readings."""
    missed = np.mean(held.misses(trial) ** 2, axis=1)
    left = np.mean((held.values[:, held.kept] - held.rest.forward(trial)) ** 2, axis=1)
    # A result follows its own readings by the share of a miss that is the image's, and not the noise's.
    followed = np.clip(1 - np.sqrt(left / (missed + 1e-30)), 0.01, 1)
    unseen = followed * missed
    in_gaps = _gaps(held)
    in_readings = [_kept_noise(held.sensing, noise, each) for each in unseen]
    variances = []
    for plane, of_image, of_noise in zip(planes, unseen, in_readings, strict=True):
        detail = _detail(plane)
        shape = in_gaps * detail
        variances.append(of_image * shape * in_gaps.mean() / (shape.mean() + 1e-30) + of_noise * detail)
    return np.array(variances, np.float32)


def _gaps(held: HeldBack) -> np.ndarray:
    """The squared error that is left of simulated images, for each unit by which they miss held readings."""
    sensing = held.sensing
    count = min(-(-SIMULATED_PIXELS // sensing.size), MOST_SIMULATIONS)
    # What a method cannot carry over from other frames is new in each.
    frames = typical_images(sensing.shape[-2:], count * prod(sensing.shape[:-2]), np.random.default_rng(0))
    images = frames.reshape(count, *sensing.shape)
    readings = sensing.forward(images)
    missed = held.predicted(images - smoothest(held.rest, readings[:, held.kept]))
    errors = images - smoothest(sensing, readings)
    errors -= sensing.correct(sensing.forward(errors), 1e-3)
    squares = np.mean(errors**2, axis=0)
    return gaussian_filter(squares, 4, axes=(-2, -1)) / (np.mean(missed**2) + 1e-30)


def _kept_noise(sensing: Sensing, noise: float, unseen: float) -> float:
    """The variance that the noise leaves in a pixel, beside an error of the variance `unseen`."""
    if not noise:
        return 0.0
    damping = noise**2 / max(unseen, 1e-6 * noise**2)
    probe = np.random.default_rng(0).choice([-noise, noise], sensing.count)
    return float(np.mean(sensing.correct(probe, damping) ** 2)) * (1 + damping)


def _detail(plane: np.ndarray) -> np.ndarray:
    """How the error is shared out, with a mean of 1: most of it lies at edges and in texture."""
    energy = gaussian_filter((plane - gaussian_filter(plane, 1, axes=(-2, -1))) ** 2, 1.5, axes=(-2, -1))
    detail = (energy / (energy.mean() + 1e-30) + 0.02) ** DETAIL_POWER
    return detail / detail.mean()
