"""Training the regression that tells noise from signal: its examples, its weights and its loss."""

import numpy as np
import torch
from numpy.random import Generator
from scipy import ndimage
from torch import Tensor, nn

from fewlux.core.noise_model import BANDS
from fewlux.noise.bands import band_powers, to_blocks
from fewlux.noise.regression import ENOUGH_BLOCKS, ROUNDS, describe, regress
from fewlux.training import detectors
from fewlux.training.crops import Crops, resized
from fewlux.training.optimising import Example
from fewlux.training.scenes import log_uniform, smooth_field

FEATURES, WIDTH, CHOICES = 39, 48, 4
# To take signal for noise costs this many times as much as the reverse.
CAUTION = 1.5
# Noise below this share of a block's own variance does no harm, whatever it is taken to be.
HARMLESS = 0.01


class NoiseRegression(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        shapes = {"head": (WIDTH, FEATURES), "tail": (2, WIDTH), "choice": (CHOICES, WIDTH)}
        shapes |= {"spectrum": (WIDTH, CHOICES * WIDTH), "spectrum_tail": (BANDS, WIDTH)}
        for turn in range(ROUNDS):
            shapes |= {f"{name}{turn}": (WIDTH, WIDTH) for name in ("alone", "own", "beside", "joint")}
            shapes |= {f"choice{turn}": (CHOICES, WIDTH), f"context{turn}": (WIDTH, CHOICES * WIDTH)}
        for name, (outputs, inputs) in shapes.items():
            self.register_parameter(
                f"{name}_matrix", nn.Parameter(torch.randn(outputs, inputs) / 2 / inputs**0.5)
            )
            self.register_parameter(f"{name}_bias", nn.Parameter(torch.zeros(outputs)))

    def forward(self, features: Tensor) -> tuple[Tensor, Tensor]:
        return regress(dict(self.named_parameters()), features)


def regression_loss(network: nn.Module, *batch: Tensor) -> Tensor:
    """Laplace's likelihood of each block's log variance, and the spectrum's error where noise matters."""
    features, variances, harmless, counted, spectrum = batch
    each, bands = network(features)
    error = (each[..., 0].clamp(max=30).exp() + harmless).log() - (variances + harmless).log()
    error = torch.maximum(CAUTION * error, -error)
    doubt = each[..., 1].clamp(-5, 3).exp() + 0.02
    likelihood = (0.1 * (error / doubt + doubt.log()) + 0.5 * error) * counted
    matters = (counted * variances / (variances + 10 * harmless)).sum(1) / counted.sum(1)
    colour = ((bands.exp() + 0.02).log() - (spectrum + 0.02).log()).abs().mean(1)
    return (likelihood.sum(1) / counted.sum(1) + matters * colour).mean()


def _scene(random: Generator, crops: Crops) -> np.ndarray:
    """One plane: a picture or a difference of its colours, perhaps blurred, shrunk or made into pixel art."""
    side = 8 * int(log_uniform(random, 3, 32) if random.random() < 0.35 else random.uniform(14, 25))
    # A thumbnail is full of fine detail, which is the most easily taken for noise.
    shrinking = int(random.integers(2, 10)) if random.random() < 0.25 else 1
    colours = crops.draw(random, colour=random.random() < 0.15, side=side * shrinking)[0]
    plane = 0.5 + colours[:1] - colours[1:2] if len(colours) == 3 else colours
    shrinking = min(shrinking, plane.shape[1] // 24)
    plane = plane[:, ::shrinking, ::shrinking] if random.random() < 0.35 else resized(plane, 1 / shrinking)
    change = random.random()
    if change < 0.22:
        return ndimage.gaussian_filter(plane, log_uniform(random, 0.5, 3), axes=(1, 2))
    if change < 0.3:
        step, levels = random.choice([1, 1, 2, 4]), random.integers(1, 16)
        art = np.round(plane[:, ::step, ::step] * levels) / levels
        return art.repeat(step, axis=1).repeat(step, axis=2)
    if change < 0.34:
        return (
            random.random()
            + random.choice([0, 0.02, 0.2]) * smooth_field(random, plane.shape[1:], side)[None]
        )
    return plane


def _noisy(random: Generator, clean: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray, bool]:
    """The truth, a noisy copy, its variance up to a factor, and whether its noise is white."""
    kind = random.choice(["none", "even", "photons", "jpeg", "render"], p=[0.2, 0.36, 0.27, 0.03, 0.14])
    if kind == "render":
        return *detectors.trace_paths(random, clean), False
    if kind == "none":
        return clean, clean, np.zeros_like(clean), True
    if kind == "photons":
        clean = detectors.as_light(random, clean) * log_uniform(random, 0.2, 10)
        noisy, slope, floor = detectors.count_photons(random, clean)
        variance = slope * clean + floor
    else:
        variance = np.full_like(clean, detectors.white_level(random) ** 2 / (4 if kind == "jpeg" else 1))
        if random.random() < 0.1:
            variance *= 0.02 + np.abs(clean / (np.abs(clean).mean() + 1e-9)) ** random.uniform(0.5, 2)
        noisy = clean + np.sqrt(variance) * random.standard_normal(clean.shape)
    if kind == "jpeg":
        return clean, detectors.through_jpeg(random, noisy), variance, False
    if random.random() < 0.58:
        return clean, noisy, variance, True
    clean, noisy = detectors.correlate(random, clean, noisy, with_signal=kind == "photons")
    return clean, noisy, ndimage.gaussian_filter(variance, 0.8), False


def regression_example(random: Generator, crops: Crops) -> Example:
    clean, noisy, variance, white = _noisy(random, _scene(random, crops))
    spectrum = np.ones(BANDS)
    if not white:
        unit = (noisy - clean) / np.sqrt(variance + 1e-12)
        variance = variance * np.mean((noisy - clean) ** 2) / variance.mean()
        spectrum = band_powers(unit)[0] / np.mean(unit**2)
    if random.random() < 0.3:
        low, high = np.quantile(noisy, [random.uniform(0, 0.6) ** 2, 1 - random.uniform(0, 0.4) ** 2])
        noisy = noisy.clip(low, high)
        variance = variance * detectors.left_by_clipping(clean, np.sqrt(variance), low, high)
        clean = clean.clip(low, high)
    if random.random() < 0.5:
        step = max(np.ptp(noisy), 1e-6) / log_uniform(random, 100, 255)
        noisy, variance = np.round(noisy / step) * step, variance + step**2 / 12 * (variance > step**2 / 12)
    if random.random() < 0.12:
        outside = smooth_field(random, noisy.shape[1:], noisy.shape[1] / 2) > random.uniform(-0.5, 1)
        fill = random.choice(
            [noisy.min(), noisy.max(), noisy.mean(), noisy.min() - random.random() * np.ptp(noisy)]
        )
        clean, noisy, variance = (
            np.where(outside, fill, clean),
            np.where(outside, fill, noisy),
            variance * ~outside,
        )
    if random.random() < 0.06:
        stuck = random.random(noisy.shape) < log_uniform(random, 1e-4, 3e-3)
        noisy = np.where(stuck, noisy.max() + np.ptp(noisy) * log_uniform(random, 0.1, 1000), noisy)

    chosen = random.permutation(noisy.shape[1] // 8 * (noisy.shape[2] // 8))[:ENOUGH_BLOCKS]
    sign = -1 if random.random() < 0.1 else 1
    clean, noisy, variance = (to_blocks(each)[0, chosen] for each in (clean, sign * noisy, variance))
    varied = np.ptp(noisy, axis=1) > 0
    if not varied.any():
        return regression_example(random, crops)
    features, unit = describe(noisy.astype(float))
    harmless = HARMLESS * np.minimum(clean.var(axis=1), np.median(clean.var(axis=1)[varied])) / unit + 1e-3
    filled = np.resize(np.arange(len(chosen)), ENOUGH_BLOCKS)
    return features[filled], variance.mean(axis=1)[filled] / unit, harmless[filled], varied[filled], spectrum
