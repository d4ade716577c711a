"""One pass over an image of any size, block by block, for what must be the same in all of its tiles."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass, field
from math import prod

import numpy as np

from fewlux.core.errors import InputError
from fewlux.core.lazy import Window, even_edges, shape_of, whole, windows_of
from fewlux.core.noise_model import NoiseModel
from fewlux.core.tones import knee_of, logarithm
from fewlux.core.units import MOST_SURVEYED, Spread, Units
from fewlux.noise.fitting import fit_noise_model
from fewlux.noise.scattered import NEIGHBOURS
from fewlux.tasks.crops import choose_crops
from fewlux.tasks.holes import CELL, CELL_FRAMES, Cells, Holes
from fewlux.tasks.inputs import (
    GUIDE,
    known_in,
    mask_levels,
    read,
    read_all,
    require_counts,
    require_samples,
    require_two_levels,
)
from fewlux.tasks.noise_option import noise_factors
from fewlux.tiling.task import Inputs

BLOCK_VALUES = 2**23
LEAST_SURVEYED = 256


@dataclass(frozen=True)
class BlockStatistics:
    """What one block shows.

    Attributes
    ----------
    counts
        The known values of each channel, or one number if the channels have one mask.
    levels
        Those of each mask.
    factors
        The least and the greatest of the noise's factors, in each of their planes.
    crops
        Parts of the inputs, in memory.
    """

    counts: np.ndarray
    levels: dict[str, np.ndarray]
    spread: Spread
    factors: np.ndarray
    crops: list[Inputs]
    cells: Cells | None


@dataclass(frozen=True)
class ImageStatistics:
    """What holds for the whole image.

    Attributes
    ----------
    radiance
        Whether it is rebuilt as light, in units of the knee of that curve.
    noise
        In the data's units. If it is `relative`, the level is found from place to place, and this model is
        that of the light's logarithm.
    fitted
        Whether that model was found from the data.
    factors
        The least and the greatest of the noise's factors, in each of their planes.
    masks
        The planes of what is known: 1, or one for each channel.
    """

    units: Units
    radiance: bool
    noise: NoiseModel
    fitted: bool
    relative: bool
    factors: np.ndarray
    rate: float
    masks: int
    holes: Holes

    @property
    def exact(self) -> bool:
        return not self.relative and (self.noise.exact or not self.factors[:, 1].any())


@dataclass(frozen=True)
class FirstPass:
    """The first pass over planes of `shape`, whose pixels may be missing or noisy.

    Attributes
    ----------
    noise
        The user's model, or None if one is to be fitted.
    photons
        Whether the values are said to be counts of photons.
    radiance
        Whether they are said to be linear light.
    is_blind
        Whether a render's method needs no model of its noise, so that a rough one will do for the report.
    finds_holes
        Whether to look for holes that a tile might not see across.
    """

    shape: tuple[int, ...]
    noise: NoiseModel | None
    photons: bool = field(default=False, kw_only=True)
    radiance: bool = field(default=False, kw_only=True)
    is_blind: bool = field(default=False, kw_only=True)
    finds_holes: bool = field(default=False, kw_only=True)

    def __post_init__(self) -> None:
        if self.noise is not None:
            self.noise.require_channels(self.shape[0])

    def blocks(self) -> list[Window]:
        """They depend on the shape alone, and hold whole cells."""
        shape = self.shape
        if prod(shape) <= BLOCK_VALUES:
            return [whole(shape[1:])]
        outer = (min(CELL_FRAMES, shape[1]),) if len(shape) == 4 else shape[1:-2]
        side = max(1, int((BLOCK_VALUES / shape[0] / prod(outer)) ** 0.5) // CELL) * CELL
        return windows_of(even_edges(shape[1:], (*outer, side, side)))

    def look(self, inputs: Inputs, block: Window) -> BlockStatistics:
        part = read_all(inputs, block)
        share = prod(shape_of(block)) / prod(self.shape[1:])
        planes, known, levels = part["image"], known_in(part), mask_levels(part)
        spread = Spread.of(planes, known, max(LEAST_SURVEYED, round(share * MOST_SURVEYED)))
        factors = _factor_range(part, known)

        windows = choose_crops(planes, known, block, share)
        part |= {
            name: read(each, block) for name, each in inputs.items() if windows and name.startswith(GUIDE)
        }
        # Copies let the rest of a large image's block go.
        crops: list[Inputs] = [
            {name: np.array(each[:, *window], copy=share < 1) for name, each in part.items()}
            for window in windows
        ]
        cells = Cells.of(planes, known, block, alone=share == 1) if self.finds_holes else None
        counts = np.array([np.count_nonzero(plane) for plane in known])
        return BlockStatistics(counts, levels, spread, factors, crops, cells)

    def settle(self, blocks: Sequence[BlockStatistics]) -> tuple[ImageStatistics, list[Inputs]]:
        """The statistics, and the crops in random order."""
        for name in blocks[0].levels:
            require_two_levels(np.concatenate([block.levels[name] for block in blocks]), name)
        counts = np.sum(np.broadcast_arrays(*(block.counts for block in blocks)), axis=0)
        require_samples(counts[:, np.newaxis] > 0)
        spread = Spread.joined([block.spread for block in blocks])
        if self.photons and spread.lowest < 0:
            raise InputError("noise='poisson' needs counts, but the image has negative values")
        if self.noise is None and prod(self.shape[-2:]) < NEIGHBOURS and spread.lowest < spread.highest:
            warnings.warn(
                "the image is too small to tell its noise from its signal; give the noise", stacklevel=2
            )
        crops = [crop for block in blocks for crop in block.crops]
        crops = [crops[index] for index in np.random.default_rng(0).permutation(len(crops))]

        # The noise of photons already says all that the curve for radiance would.
        knee = knee_of(spread.some) if self.radiance and not self.photons else None
        units = Units.spanning(spread) if knee is None else Units(0.0, knee)
        noise, relative = (
            (self.noise, False) if self.noise else self._fit_noise(crops, knee, spread.lowest < 0)
        )
        ranges = np.array(np.broadcast_arrays(*(block.factors for block in blocks)))
        factors = np.column_stack([ranges[..., 0].min(axis=0), ranges[..., 1].max(axis=0)])
        rate = float(counts.mean() / prod(self.shape[1:]))
        holes = Holes.of([block.cells for block in blocks if block.cells], self.shape, len(counts), units)
        radiance, fitted = knee is not None, self.noise is None
        return ImageStatistics(
            units, radiance, noise, fitted, relative, factors, rate, len(counts), holes
        ), crops

    def _fit_noise(
        self, crops: Sequence[Inputs], knee: float | None, is_signed: bool
    ) -> tuple[NoiseModel, bool]:
        """The model, and whether the level must be found from place to place, as a renderer's must."""
        if crops and "counts" in crops[0]:
            return NoiseModel(), True
        samples, channels = [(crop["image"], known_in(crop)) for crop in crops], self.shape[0]
        # A renderer's noise leaves no light below zero, as noise that is added to it does.
        if knee is None or is_signed:
            model = fit_noise_model(samples, channels)
            is_even = not (model.exact or model.gain.any() or model.covariance is not None)
            if knee is None or is_even:
                return model, False
        if self.is_blind:
            samples, channels = [(planes[:1], known[:1]) for planes, known in samples], 1
        logs = [
            (logarithm(np.where(known, planes, 0) / np.float64(knee)), known) for planes, known in samples
        ]
        return fit_noise_model(logs, channels), True


def _factor_range(part: Inputs, known: np.ndarray) -> np.ndarray:
    if "counts" in part:
        require_counts(part["counts"])
    elif "noise" not in part:
        return np.ones((1, 2))
    planes, masks = np.broadcast_arrays(noise_factors(part), known)
    used = [plane[mask] for plane, mask in zip(planes, masks, strict=True)]
    if not all((np.isfinite(each) & (each >= 0)).all() for each in used):
        raise InputError("noise must be finite, and zero or more")
    return np.array([(each.min(), each.max()) if each.size else (np.inf, 0) for each in used], float)
