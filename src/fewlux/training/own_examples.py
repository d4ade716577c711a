"""Examples from the user's own data: clean images, sparse scans, and pairs of noisy shots."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from fewlux.core.channels import principal_axes, rotate
from fewlux.core.errors import InputError
from fewlux.core.noise_model import BANDS
from fewlux.priors.network import SWAPPED_BANDS, padded
from fewlux.training.crops import SIDE, Crops, cut, turned
from fewlux.training.examples import denoising_example, inpainting_example, sampled
from fewlux.training.masks import scattered
from fewlux.training.optimising import Example
from fewlux.validation.holding_back import hold_back

# Clean images are scored with this share of their pixels, or with noise of this share of their range.
SCORED_RATE, SCORED_NOISE = 0.2, 0.1
LEAST_SAMPLES, MOST_TRIES = 16, 1000


@dataclass(frozen=True)
class Piece:
    """Part of one frame, with up to three channels of about 0 to 1.

    `planes` are ``(c, y, x)``, with NaN where a value is missing. For a pair of shots they are
    ``(3, c, y, x)``: the first shot's components, their noise's deviation, and the second shot's. `spectrum`
    is then that noise's, ``(c, 15)``.
    """

    planes: np.ndarray
    spectrum: np.ndarray | None = None


# An example from a piece, or None if the crop that was drawn has too few samples.
Maker = Callable[[Generator, Piece], Example | None]


class _Untinted(Crops):
    """Crops of one image in its own colours, which are part of what is to be learnt."""

    def draw(self, random: Generator, colour: bool, side: int = SIDE) -> tuple[np.ndarray, np.ndarray]:
        image = self.groups[0][0]
        return turned(random, cut(random, image, side)), image[:, ::8, ::8]


def _as_colours(planes: np.ndarray) -> np.ndarray:
    """The second of two channels is repeated, as it is when the network runs."""
    return planes[[0, 1, 1]] if len(planes) == 2 else planes


def _predicting(crop: np.ndarray, given: np.ndarray, wanted: np.ndarray) -> Example:
    values = np.nan_to_num(crop)
    inputs = sampled(values, given, np.zeros((1, SIDE, SIDE)))
    target, weight = (np.broadcast_to(each, (3, SIDE, SIDE)) for each in (values, wanted))
    return *inputs, target, weight, 1e-5 + 2e-3 * float(np.nanvar(crop))


def _from_scan(random: Generator, planes: np.ndarray) -> Example | None:
    crop = turned(random, cut(random, planes))
    known = np.isfinite(crop)
    known = known[:1] if (known == known[:1]).all() else known
    if known.sum(axis=(1, 2)).min() < LEAST_SAMPLES:
        return None
    held = hold_back(known, random)
    return _predicting(crop, known & ~held, held) if held.any() else None


def to_inpaint(random: Generator, piece: Piece) -> Example | None:
    """A complete piece gets a mask of any kind, and a scan has some of its samples held back."""
    planes = _as_colours(piece.planes)
    if np.isnan(planes).any():
        return _from_scan(random, planes)
    return inpainting_example(random, _Untinted([[planes]], [1]))


def to_score_inpainting(random: Generator, piece: Piece) -> Example | None:
    planes = _as_colours(piece.planes)
    if np.isnan(planes).any():
        return _from_scan(random, planes)
    known = scattered(random, SCORED_RATE)[None]
    return _predicting(cut(random, planes), known, ~known)


def to_denoise(random: Generator, piece: Piece) -> Example:
    """A clean piece gets the noise of any simulated detector."""
    return denoising_example(random, _Untinted([[piece.planes]], [1]))


def to_score_denoising(random: Generator, piece: Piece) -> Example:
    axes = principal_axes(piece.planes, lag=4)[1]
    axes = axes * np.where(axes.sum(axis=1, keepdims=True) < 0, -1, 1).astype(np.float32)
    clean = rotate(axes, np.ascontiguousarray(cut(random, piece.planes)))
    sigma, white = np.full_like(clean, SCORED_NOISE), np.ones((len(clean), BANDS))
    return *map(padded, (random.normal(clean, sigma), sigma, white, clean, np.ones_like(clean))), 0.0


def from_pair(random: Generator, piece: Piece) -> Example:
    """Noise2Noise: one shot's noise cannot be told from the other's, so what is learnt is the scene."""
    assert piece.spectrum is not None
    crop, spectrum = cut(random, piece.planes), piece.spectrum
    if random.random() < 0.5:
        crop, spectrum = crop.mT, spectrum[:, SWAPPED_BANDS]
    noisy, sigma, second = crop
    return *map(padded, (noisy, sigma, spectrum, np.nan_to_num(second), np.isfinite(second))), 1e-8


def draw_example(make: Maker, pieces: Sequence[Piece], random: Generator) -> Example:
    """An example from any of the `pieces`, in proportion to their areas."""
    areas = np.array([piece.planes.shape[-2] * piece.planes.shape[-1] for piece in pieces])
    for _ in range(MOST_TRIES):
        if example := make(random, pieces[random.choice(len(pieces), p=areas / areas.sum())]):
            return example
    raise InputError(f"the scans are too sparse: {SIDE}x{SIDE} pixels must hold {LEAST_SAMPLES} samples")
