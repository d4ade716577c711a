"""Simulated detectors: shot noise, read noise, and the filters that share noise between neighbours."""

import io

import numpy as np
from numpy.random import Generator
from PIL import Image
from scipy import ndimage, special

from fewlux.core.tones import DARK, KNEE, logarithm
from fewlux.training.scenes import log_uniform, smooth_field


def white_level(random: Generator) -> float:
    """A standard deviation for images of 0 to 1."""
    return (
        log_uniform(random, 10, 60) / 255 if random.random() < 0.65 else log_uniform(random, 1.5, 120) / 255
    )


def level_map(random: Generator, shape: tuple[int, ...]) -> np.ndarray:
    """Noise levels of about 1 that change slowly, or from pixel to pixel as counts of samples do."""
    if random.random() < 0.25:
        return random.integers(1, 6, shape).astype(np.float32) ** -0.5 * 1.5
    return np.exp(random.uniform(0.1, 0.7) * smooth_field(random, shape, log_uniform(random, 6, 40)))


def as_light(random: Generator, crop: np.ndarray) -> np.ndarray:
    """Expected photons in each pixel, often over a dark background."""
    floor = np.quantile(crop, random.uniform(0, 0.5), axis=(1, 2), keepdims=True) * (random.random() < 0.6)
    light = np.maximum(crop - floor, 0) ** random.uniform(1, 2.2)
    light = light / np.maximum(light.mean(axis=(1, 2), keepdims=True), 1e-6) + log_uniform(random, 0.01, 1)
    return np.minimum(light, 300) * log_uniform(random, 0.1, 100)


def count_photons(random: Generator, light: np.ndarray) -> tuple[np.ndarray, float, float]:
    """What a detector reads, with the slope and the floor of its variance against the light."""
    photons = random.poisson(light)
    # A photomultiplier gives each photon a gain of its own.
    shape = log_uniform(random, 1, 10) if random.random() < 0.4 else np.inf
    signal = random.gamma(photons * shape, 1 / shape) if np.isfinite(shape) else photons
    read = log_uniform(random, 0.05, 4) * (random.random() < 0.7)
    return signal + read * random.standard_normal(light.shape), 1 + 1 / shape, read**2


def _demosaick(planes: np.ndarray, colours: np.ndarray) -> np.ndarray:
    """Each plane as one of the `colours` of a Bayer sensor, interpolated."""
    y, x = np.indices(planes.shape[1:]) % 2
    seen = (y + x == colours[:, None, None]).astype(np.float32)
    window = np.outer([1, 2, 1], [1, 2, 1])[None]
    sums = ndimage.convolve(planes * seen, window, mode="mirror")
    return np.where(seen, planes, sums / ndimage.convolve(seen, window, mode="mirror"))


def readout(random: Generator, *images: np.ndarray) -> list[np.ndarray]:
    """The `images` through one random linear filter: a demosaicking, an amplifier, a blur or a sharpening."""
    kind = random.choice(["demosaick", "amplifier", "blur", "sharpen"], p=[0.22, 0.25, 0.45, 0.08])
    if kind == "demosaick":
        colours = random.permutation(3)
        if len(images[0]) == 1 and random.random() < 0.5:
            return [_demosaick(image, colours).mean(axis=0, keepdims=True) for image in images]
        return [_demosaick(image, colours[: len(image)]) for image in images]
    if kind == "amplifier":
        taps = random.uniform(0.15, 0.75) ** np.arange(8)
        taps, axis = taps[:: random.choice([-1, 1])] / taps.sum(), random.integers(1, 3)
        origin = -4 if taps[0] > taps[-1] else 3
        return [ndimage.convolve1d(image, taps, axis, origin=origin) for image in images]
    width = log_uniform(random, 0.35, 1.5)
    widths = (
        (0, width, width)
        if random.random() < 0.65
        else (0, *random.permutation([width, random.random() * width]))
    )
    share = -random.uniform(0.3, 1.5) if kind == "sharpen" else min(1, random.uniform(0.5, 1.5))
    return [image + share * (ndimage.gaussian_filter(image, widths) - image) for image in images]


def line_offsets(random: Generator, shape: tuple[int, ...]) -> np.ndarray:
    """An offset of unit variance for each row, or for each column."""
    return random.standard_normal((1, shape[1], 1) if random.random() < 0.5 else (1, 1, shape[2]))


def correlate(
    random: Generator, clean: np.ndarray, noisy: np.ndarray, with_signal: bool
) -> tuple[np.ndarray, np.ndarray]:
    """Both after a `readout`, which may leave the signal alone; often with white noise, or line offsets."""
    spread, blurred, noise = readout(random, noisy, clean, noisy - clean)
    if with_signal or random.random() < 0.5:
        clean, noisy = blurred, spread
    elif random.random() < 0.75:
        noisy = clean + noise
    level = (noisy - clean).std()
    if random.random() < 0.7:
        noisy = noisy + level * log_uniform(random, 0.01, 0.6) * random.standard_normal(clean.shape)
    if random.random() < 0.25:
        noisy = noisy + level * log_uniform(random, 0.1, 1) * line_offsets(random, clean.shape)
    return clean, noisy


def left_by_clipping(clean: np.ndarray, sigma: np.ndarray, low: float, high: float) -> np.ndarray:
    """The share of Gaussian noise's variance that is left within `low` and `high`, nearly."""
    above, below = ((clean - low) / (sigma + 1e-12), (high - clean) / (sigma + 1e-12))
    return special.ndtr(1.1 * above - 0.41) * special.ndtr(1.1 * below - 0.41)


def through_jpeg(random: Generator, planes: np.ndarray) -> np.ndarray:
    pixels = (np.clip(planes, 0, 1) * 255).round().astype(np.uint8)[np.arange(3) % len(planes)]
    file = io.BytesIO()
    Image.fromarray(pixels.transpose(1, 2, 0)).save(file, "JPEG", quality=int(random.integers(55, 96)))
    return np.asarray(Image.open(file)).transpose(2, 0, 1)[: len(planes)] / np.float32(255)


def trace_paths(random: Generator, crop: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The truth, a render of it, and its variance up to a factor. Most are filtered, and logarithms."""
    light = np.abs(crop) ** random.uniform(1, 2.4) + 1e-6
    light /= KNEE * np.median(light)
    paths = log_uniform(random, 1, 100)
    render = light * random.gamma(paths, 1 / paths, light.shape)
    width = random.uniform(0.45, 0.85) if random.random() < 0.8 else 0
    light, render = (ndimage.gaussian_filter(each, width, axes=(1, 2)) for each in (light, render))
    if random.random() < 0.4:
        return light, render, light**2
    return logarithm(light), logarithm(render), np.square(light / (light + DARK))
