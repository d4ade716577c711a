"""Training examples: what each network is given, and what it should make of it."""

import numpy as np
from numpy.random import Generator

from fewlux.core.job import Job
from fewlux.core.noise_model import NoiseModel
from fewlux.noise.bands import band_powers
from fewlux.noise.variance import variance_map
from fewlux.priors.interpolation import interpolate, share_brightness
from fewlux.priors.network import padded
from fewlux.training import detectors
from fewlux.training.crops import Crops
from fewlux.training.masks import draw_mask
from fewlux.training.optimising import Example
from fewlux.training.scenes import log_uniform


def _three(planes: np.ndarray) -> np.ndarray:
    return np.broadcast_to(planes, (3, *planes.shape[1:]))


def sampled(values: np.ndarray, known: np.ndarray, sigma: np.ndarray) -> tuple[np.ndarray, ...]:
    """The inputs of the network for missing pixels."""
    first = interpolate(np.where(known, values, 0).astype(np.float32), known, Job())
    if len(known) > 1:
        first = share_brightness(first, known, Job())
    return _three(first), _three(known), sigma


def inpainting_example(random: Generator, crops: Crops) -> Example:
    """A quarter have noisy samples. Where the network is not told so, it is scored in the gaps alone."""
    clean = crops.draw(random, colour=random.random() < 0.75)[0]
    known = draw_mask(random, each_channel=len(clean) == 3 and random.random() < 0.3)
    sigma = np.zeros((1, *clean.shape[1:]))
    if random.random() < 0.22:
        sigma += clean.std() * log_uniform(random, 0.04, 0.9)
        sigma *= detectors.level_map(random, clean.shape[1:]) if random.random() < 0.25 else 1
    values = clean + sigma * random.standard_normal(clean.shape) if sigma.any() else clean
    told = sigma.any() and random.random() < 0.55
    floor = 1e-5 + 2e-3 * clean.var() + 0.1 * np.mean(sigma**2)
    return *sampled(values, known, sigma * told), _three(clean), _three(told | ~known), floor


def _detect(random: Generator, clean: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray, bool]:
    """The truth, a noisy copy, its variance up to a factor for each channel, and whether that is exact."""
    kind = random.choice(["white", "photons", "shared", "jpeg"], p=[0.52, 0.27, 0.18, 0.03])
    filtered = kind == "shared" or (kind == "photons" and random.random() < 0.45)
    variance = np.ones_like(clean)
    if kind == "photons":
        clean = detectors.as_light(random, clean)
        noisy, slope, floor = detectors.count_photons(random, clean)
    else:
        variance *= detectors.white_level(random) ** 2 / (4 if kind == "jpeg" else 1)
        variance *= detectors.level_map(random, clean.shape[1:]) ** 2 if random.random() < 0.12 else 1
        variance *= random.lognormal(0, 1, (len(clean), 1, 1)) if random.random() < 0.1 else 1
        noisy = clean + np.sqrt(variance) * random.standard_normal(clean.shape)
    if kind == "jpeg":
        noisy = detectors.through_jpeg(random, noisy)
    if filtered:
        clean, noisy = detectors.correlate(random, clean, noisy, with_signal=kind == "photons")
    if kind == "photons":
        variance = variance_map(NoiseModel(floor**0.5, slope), noisy)
    return clean, noisy, variance, not filtered and kind != "jpeg"


def denoising_example(random: Generator, crops: Crops) -> Example:
    """The channels are whitened and turned to their principal components, as `denoise` does."""
    crop, whole = crops.draw(random, colour=random.random() < 0.4)
    if len(crop) == 3 and random.random() < 0.08:
        crop, whole = crop[:2], whole[:2]
    clean, noisy, variance, exact = _detect(random, crop)
    channels = len(clean)
    unit = ((noisy - clean) / np.sqrt(variance)).reshape(channels, -1)
    shared = np.eye(channels) if exact else unit @ unit.T / unit.shape[1] + 1e-4 * np.eye(channels)
    whitening = np.linalg.inv(np.linalg.cholesky(shared)) / np.sqrt(variance.mean(axis=(1, 2)))
    scene = whole if clean is crop else clean[:, ::4, ::4]
    detail = whitening @ np.diff(scene).reshape(channels, -1)
    axes = np.linalg.eigh(detail @ detail.T)[1].T[::-1] @ whitening
    axes *= np.where(axes.sum(axis=1) < 0, -1, 1)[:, None]
    clean, noisy = np.tensordot(axes, clean, 1), np.tensordot(axes, noisy, 1)
    variance = np.tensordot(axes**2, variance, 1)
    sigma = np.sqrt(variance / variance.mean(axis=(1, 2), keepdims=True))
    bands = np.ones((channels, 15))
    if not exact:
        bands = band_powers((noisy - clean) / sigma)
        bands *= random.lognormal(0, 0.1, bands.shape)
    weight = padded(np.ones_like(clean))
    return padded(noisy), padded(sigma), padded(bands), padded(clean), weight, 0.012
