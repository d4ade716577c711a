"""Telling noise from signal in the blocks of one plane, by a small regression trained on simulations.

Noise is as strong in every block of one brightness, and it is Gaussian or Poisson. Texture, edges, type and
pixel art are not. No threshold divides them, so each block is described by its spectrum and histogram, and
is judged beside all the others.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np

from fewlux.core.archive import load_shipped
from fewlux.noise.bands import BLOCK, TRANSFORM, pooling

ROUNDS = 3
# The regression learnt from this many blocks at a time, and is as sure of more.
ENOUGH_BLOCKS = 256
_FINE_BANDS = pooling([0, 1, 2, 2, 3, 3, 4, 4])
_FINEST = np.add.outer(np.arange(BLOCK), np.arange(BLOCK)).ravel() >= 6
_FAINT = 1e-4


def _peakedness(rows: np.ndarray) -> np.ndarray:
    """The log of the mean square over the squared mean magnitude: 0.45 if Gaussian, and more if sparse."""
    return np.log((np.square(rows).mean(axis=1) + _FAINT**2) / (np.abs(rows).mean(axis=1) + _FAINT) ** 2)


def describe(blocks: np.ndarray) -> tuple[np.ndarray, float]:
    """The features of ``(count, 64)`` blocks, not all flat, and the variance that they are relative to."""
    means = blocks.mean(axis=1)
    lowest, highest = blocks.min(axis=1), blocks.max(axis=1)
    varied = highest > lowest
    centred = blocks - means[:, None]
    # A wild value must not overflow the single precision in which the rest is done.
    typical = float(np.median((highest - lowest)[varied]))
    centred = (centred / typical).clip(-1e6, 1e6).astype(np.float32)
    terms = centred @ TRANSFORM
    powers = np.square(terms)
    finest = powers[:, _FINEST].mean(axis=1)
    unit = float(np.quantile((finest + 1e-5 * powers.mean(axis=1))[varied], 0.25))
    centred, terms = centred / unit**0.5, terms / unit**0.5

    pixels = centred.reshape(-1, BLOCK, BLOCK)
    steps = np.concatenate([np.diff(pixels, axis=1), np.diff(pixels.mT, axis=1)], axis=1).reshape(
        len(blocks), -1
    )
    energy = np.square(centred).mean(axis=1) + _FAINT
    dark, bright = np.quantile(means, [0.02, 0.98])
    deviation = unit**0.5 * typical
    columns = [
        0.5 * np.log(finest / unit + _FAINT),
        0.3 * np.log(energy),
        _peakedness(steps),
        _peakedness(terms[:, _FINEST]),
        _peakedness(terms),
        np.tanh((centred * centred * centred).mean(axis=1) / energy**1.5 / 2),
        2 * (steps == 0).mean(axis=1),
        2 * (blocks == lowest.min()).mean(axis=1),
        2 * (blocks == highest.max()).mean(axis=1),
        2 * (blocks == lowest[:, None]).mean(axis=1),
        np.tanh((means - dark) / (bright - dark + _FAINT * deviation) / 2) * 4 - 1,
        0.5 * np.log(np.abs(means - lowest.min()) / deviation + 0.02),
        0.5 * np.log(np.abs(highest.max() - means) / deviation + 0.02),
        varied,
        np.full(len(blocks), 0.5 * np.log(min(len(blocks) / ENOUGH_BLOCKS, 1))),
    ]
    bands = 0.3 * np.log(powers @ _FINE_BANDS / unit + _FAINT)
    return np.column_stack([*columns, bands]).clip(-6, 6).astype(np.float32), deviation**2


def regress(weights: Mapping[str, Any], features: Any) -> tuple[Any, Any]:
    """For each block, the logarithms of its noise's variance and of the doubt in that; and of the 15 bands.

    It takes NumPy's arrays, or PyTorch's while it is trained, with any axes before the blocks.
    """

    def layer(name: str, rows: Any) -> Any:
        return rows @ weights[f"{name}_matrix"].T + weights[f"{name}_bias"]

    def summary(name: str, rows: Any) -> Any:
        """Means over the blocks, each under its own learnt choice of them."""
        shares = np.e ** layer(name, rows).clip(-15, 15)
        shares = shares / shares.sum(axis=-2, keepdims=True)
        return (shares.mT @ rows).reshape(*rows.shape[:-2], 1, -1)

    rows = layer("head", features)
    for turn in range(ROUNDS):
        rows = rows + layer(f"own{turn}", layer(f"alone{turn}", rows).clip(min=0))
        context = layer(f"context{turn}", summary(f"choice{turn}", rows))
        rows = rows + layer(f"joint{turn}", (layer(f"beside{turn}", rows) + context).clip(min=0))
    spectrum = layer("spectrum_tail", layer("spectrum", summary("choice", rows)).clip(min=0))
    return layer("tail", rows), spectrum[..., 0, :]


@dataclass(frozen=True)
class BlockNoise:
    """For each block that is not flat: its mean, its noise's variance, and the weight that this deserves.

    `spectrum` is the noise's power in each of the 15 bands, over its variance.
    """

    means: np.ndarray
    variances: np.ndarray
    weights: np.ndarray
    spectrum: np.ndarray


@cache
def _weights() -> Mapping[str, np.ndarray]:
    return load_shipped("noise-regression")


def block_noise(blocks: np.ndarray) -> BlockNoise | None:
    """The noise in the ``(count, 64)`` blocks of one plane, or None if they are all flat."""
    varied = np.ptp(blocks, axis=1) > 0
    if not varied.any():
        return None
    features, unit = describe(blocks)
    each, spectrum = regress(_weights(), features)
    log_variances, log_doubts = each[varied].T.astype(float)
    weights = np.exp(-log_doubts)
    return BlockNoise(blocks[varied].mean(axis=1), unit * np.exp(log_variances), weights, np.exp(spectrum))
