"""The examples that the upscaling network learns from."""

from functools import cache
from math import ceil
from typing import Any

import numpy as np
from numpy.random import Generator
from scipy.ndimage import gaussian_filter

from fewlux.core.channels import principal_axes, rotate
from fewlux.priors.network import FINENESS, padded
from fewlux.sensing.downsampling import Downsampling
from fewlux.sensing.footprints import Degradation, Profile, cubic
from fewlux.solvers.enlarging import cubic_matrices, linear_estimate
from fewlux.training import detectors
from fewlux.training.crops import Crops
from fewlux.training.optimising import Example
from fewlux.training.scenes import log_uniform

# An example's side, in samples.
SIDE = 36
SCALES = {1.25: 0.03, 1.5: 0.05, 2: 0.38, 2.5: 0.04, 3: 0.34, 4: 0.16}
# How often a Gaussian that is known has each width, in samples. None is an ordinary resize.
BLURS = {None: 0.13, 0: 0.07, 0.3: 0.07, 0.4: 0.17, 0.5: 0.17, 0.56: 0.17, 0.66: 0.08, 0.8: 0.11, 1.1: 0.03}
# How often an image was shrunk by each filter, when nobody says which. "point" is one with no antialiasing.
RESIZES = {
    "cubic": 0.35,
    "lanczos": 0.11,
    "box": 0.15,
    "lens": 0.09,
    "point cubic": 0.12,
    "point lanczos": 0.1,
    "point box": 0.08,
}


def _filter(name: str, width: float) -> Profile:
    if name == "lanczos":
        return Profile(lambda x: np.sinc(x / width) * np.sinc(x / (3 * width)), 3 * width)
    if name == "box":
        return Profile(lambda x: np.clip((width + 1) / 2 - np.abs(x), 0, 1), (width + 1) / 2)
    if name == "lens":
        return Profile(lambda x: np.exp(-((x / (0.45 * width)) ** 2) / 2), 2 * width)
    return cubic(width)


@cache
def _sensing(scale: float, align: str, blur: float | None, cut: bool) -> Downsampling:
    """The operator of a tile, with its margins. A Gaussian that is `cut` ends at twice its width."""
    degradation = Degradation(scale, blur, align=align)
    if blur and cut:
        taps = np.exp(-((np.arange(-round(2 * blur), round(2 * blur) + 1) / blur) ** 2) / 2)
        degradation = Degradation(scale, kernel=np.outer(taps, taps), align=align)
    pixels, margin = ceil(SIDE * scale), degradation.reach
    centres = degradation.centres(SIDE, pixels) + margin
    return Downsampling.at(degradation, (pixels + 2 * margin,) * 2, centres, centres)


@cache
def _to_answer(sensing: Downsampling, scale: float) -> np.ndarray:
    """The matrix from the pixels to the places at which the network answers."""
    places = sensing.centres[0][0] + scale * ((np.arange(FINENESS * SIDE) + 0.5) / FINENESS - 0.5)
    if scale <= FINENESS:
        return cubic().matrix(places, sensing.shape[0]).astype(np.float32)
    inside = np.abs(np.arange(sensing.shape[0]) - places.mean()) <= SIDE * scale / 2
    return np.linalg.pinv(cubic_matrices(sensing, scale, FINENESS)[0] * inside[:, None])


def _one_of(random: Generator, shares: dict[Any, float]) -> Any:
    return list(shares)[int(random.choice(len(shares), p=list(shares.values())))]


def _clean(random: Generator, crops: Crops, side: int) -> np.ndarray:
    crop = crops.draw(random, colour=random.random() < 0.8, side=side)[0]
    crop = np.pad(crop, [(0, 0), *[(0, side - crop.shape[-1])] * 2], "symmetric")
    # The photographs were shrunk, and are sharper than those that come straight from a camera.
    return gaussian_filter(crop, random.uniform(0.3, 0.7), axes=(1, 2)) if random.random() < 0.2 else crop


def _pixel_art(random: Generator, crops: Crops, sensing: Downsampling) -> tuple[np.ndarray, np.ndarray]:
    """A picture in a few flat colours whose samples are squares, and those samples."""
    step, levels = int(random.integers(1, 5)), int(random.integers(1, 8))
    art = np.round(_clean(random, crops, step * SIDE)[:, ::step, ::step] * levels) / levels
    nearest = np.abs(np.arange(sensing.shape[0])[:, None] - sensing.centres[0]).argmin(axis=1)
    return art[:, nearest][:, :, nearest], art


def _noise_level(random: Generator, shape: tuple[int, ...], apart: bool) -> np.ndarray:
    """None, that of rounding to 8 bits, or more, which channels that are kept `apart` need not share."""
    level = random.choice([0, 0.29, log_uniform(random, 0.7, 25)], p=[0.28, 0.42, 0.3]) / 255
    sigma = np.full(shape, level, np.float32)
    sigma *= detectors.level_map(random, shape[1:]) if random.random() < 0.1 else 1
    return sigma * random.lognormal(0, 0.5 * apart, (shape[0], 1, 1)).astype(np.float32)


def upscaling_example(random: Generator, crops: Crops) -> Example:
    """Half were shrunk by a resize that the network is not told of, and most of the rest by a Gaussian."""
    scale, guessed = _one_of(random, SCALES), random.random() < 0.5
    align = "corner" if random.random() < (0.08 if guessed else 0.3) else "centre"
    blur = None if guessed else _one_of(random, BLURS)
    sensing = _sensing(scale, align, blur and scale * blur, bool(blur) and random.random() < 0.6)
    clean, shrinking = _clean(random, crops, sensing.shape[0]), sensing.down
    if guessed:
        *point, name = _one_of(random, RESIZES).split()
        shrinking = _filter(name, 1 if point else scale).matrix(sensing.centres[0], sensing.shape[0])
    small = shrinking.astype(np.float32) @ clean @ shrinking.T.astype(np.float32)
    if guessed and random.random() < 0.03:
        clean, small = _pixel_art(random, crops, sensing)
    apart = random.random() < 0.07
    sigma = _noise_level(random, small.shape, apart)
    small += sigma * random.standard_normal(small.shape, np.float32)
    sigma *= random.lognormal(0, 0.1)
    if not apart:
        axes = principal_axes(small, lag=1)[1]
        axes *= np.where(axes.sum(axis=1, keepdims=True) < 0, -1, 1).astype(np.float32)
        clean, small = rotate(axes, clean), rotate(axes, small)

    linear = linear_estimate(small, sensing, scale, float(np.median(sigma)), guessed)
    matrix = _to_answer(sensing, scale)
    target = matrix @ (clean - linear.large) @ matrix.T
    weight = padded(np.ones((len(clean), 1, 1)))
    floor = 6e-5 * target[0].size
    return padded(linear.samples), padded(sigma), linear.description, padded(target), weight, floor
