"""Linear estimates of a large image, which the upscaling network is given in training and in use."""

from typing import NamedTuple

import numpy as np

from fewlux.sensing.downsampling import Downsampling
from fewlux.sensing.footprints import cubic

# Deblurring is damped by this many times the noise's deviation, on an image of about 0 to 1.
DAMPING = 0.4
# A blur is described by its gain at these frequencies, in cycles a sample.
FREQUENCIES = np.array([0.25, 0.4, 0.5, 0.6, 0.75, 1.0])
# Past this scale, the pixels hold no more detail that could be found.
FINEST_SCALE = 4


class LinearEstimate(NamedTuple):
    """`large` planes, their `samples` as an ordinary resize would take them, and the blur's `description`."""

    large: np.ndarray
    samples: np.ndarray
    description: np.ndarray


def cubic_matrices(sensing: Downsampling, scale: float, fineness: int = 1) -> list[np.ndarray]:
    """For y and x, the matrix that interpolates the pixels from `fineness` values for each sample."""
    matrices = []
    for centres, length in zip(sensing.centres, sensing.shape, strict=True):
        step = centres[1] - centres[0] if len(centres) > 1 else scale
        places = fineness * ((np.arange(length) - centres[0]) / step + 0.5) - 0.5
        matrices.append(cubic().matrix(places, fineness * len(centres)).astype(np.float32))
    return matrices


def enlarge(planes: np.ndarray, sensing: Downsampling, scale: float, fineness: int = 1) -> np.ndarray:
    down, across = cubic_matrices(sensing, scale, fineness)
    return down @ (planes @ across.T)


def blur_gains(sensing: Downsampling, scale: float) -> np.ndarray:
    """The blur's gain at `FREQUENCIES`: a row for y, and one for x."""
    middle, impulse = np.array(sensing.small) // 2, np.zeros(sensing.small, np.float32)
    impulse[*middle] = 1
    footprint = sensing.adjoint(impulse.ravel())
    profiles = footprint.sum(axis=1), footprint.sum(axis=0)
    waves = (np.exp(2j * np.pi * np.outer(FREQUENCIES, np.arange(side)) / scale) for side in sensing.shape)
    return np.abs([wave @ profile for wave, profile in zip(waves, profiles, strict=True)])


def linear_estimate(
    small: np.ndarray, sensing: Downsampling, scale: float, noise: float, guessed: bool
) -> LinearEstimate:
    """The cubic through `small`, with the blur undone as far as the noise allows, unless it is `guessed`."""
    large, fineness = enlarge(small, sensing, scale), np.log(min(scale, FINEST_SCALE))
    if guessed:
        return LinearEstimate(large, small, np.r_[fineness, 1, 0 * FREQUENCIES])
    residual = small.reshape(*small.shape[:-2], -1) - sensing.forward(large)
    large += sensing.correct(residual, DAMPING * noise)
    down, across = map(cubic(scale).matrix, sensing.centres, sensing.shape)
    samples = down.astype(np.float32) @ large @ across.T.astype(np.float32)
    gains = blur_gains(sensing, scale).mean(axis=0)
    # The noise says how much of the blur is left.
    return LinearEstimate(large, samples, np.r_[fineness, -1 - 20 * min(noise, 0.1), 2 * gains - 0.7])
