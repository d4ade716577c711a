"""One pass over an image of any size, block by block, for what must be the same in all of its tiles."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from math import prod

import numpy as np

from fewlux.core.errors import InputError
from fewlux.core.lazy import Window, even_edges, shape_of, whole, windows_of
from fewlux.tiling.task import Inputs, TiledTask
from fewlux.tiling.plan import tile_edges
from fewlux.core.units import MOST_SURVEYED, Spread, Units
from fewlux.methods.samples import Survey
from fewlux.tasks.arguments.inputs import read_all
from fewlux.tasks.arguments.masks import known_in, mask_levels, require_samples, require_two_levels
from fewlux.tasks.arguments.noise_model import NoiseModel, require_deviations
from fewlux.tasks.estimates.noise import noise_level
from fewlux.tasks.tiled.cells import CELL, CELL_FRAMES, Cells, Holes
from fewlux.tasks.tiled.crops import Crop, choose_crops, joined

BLOCK_VALUES = 2**23
LEAST_SURVEYED = 256


@dataclass(frozen=True)
class Tally:
    """What one block shows.

    Attributes
    ----------
    counts
        The known values of each channel, or one number if the channels have one mask.
    levels
        Those of each mask.
    noise_power
        The sum of the variances of the known values.
    deviations
        The least and the greatest in each plane of a noise map.
    """

    counts: np.ndarray
    levels: dict[str, np.ndarray]
    spread: Spread
    noise_power: float
    deviations: np.ndarray
    crops: list[Crop]
    cells: Cells | None


@dataclass(frozen=True)
class Overview:
    """What holds for the whole image.

    Attributes
    ----------
    radiance
        Whether it is rebuilt as light, in units of the knee of that curve.
    level
        The standard deviation of the noise; the root mean square where it varies, and NaN if it is "local".
    even_noise
        Whether it is the same all over each channel.
    masks
        The planes of what is known: 1, or one for each channel.
    """

    units: Units
    radiance: bool
    survey: Survey
    level: float
    even_noise: bool
    masks: int
    holes: Holes


@dataclass(frozen=True)
class Surveyor:
    """The first pass of a `TiledTask` on an image whose pixels may be missing or noisy.

    Attributes
    ----------
    source
        The shape of its planes.
    noise
        A standard deviation, "auto", "local", "poisson", or "map" for the input of that name.
    radiance
        Whether it is said to be light.
    """

    source: tuple[int, ...]
    noise: float | str
    radiance: bool = field(default=False, kw_only=True)

    @property
    def finds_holes(self) -> bool:
        return False

    @property
    def takes_crops(self) -> bool:
        return self.noise == "auto"

    def blocks(self) -> list[Window]:
        """They depend on the shape alone, and hold whole cells."""
        shape = self.source
        if prod(shape) <= BLOCK_VALUES:
            return [whole(shape[1:])]
        outer = (min(CELL_FRAMES, shape[1]),) if len(shape) == 4 else shape[1:-2]
        side = max(1, int((BLOCK_VALUES / shape[0] / prod(outer)) ** 0.5) // CELL) * CELL
        return windows_of(even_edges(shape[1:], (*outer, side, side)))

    def look(self, inputs: Inputs, block: Window) -> Tally:
        part, share = read_all(inputs, block), prod(shape_of(block)) / prod(self.source[1:])
        planes, known, levels = part["image"], known_in(part), mask_levels(part)
        spread = Spread.of(planes, known, max(LEAST_SURVEYED, round(share * MOST_SURVEYED)))
        power, deviations, varies = 0.0, np.zeros((1, 2)), self.noise == "map" or "counts" in part
        if self.noise == "poisson":
            power = float(planes.sum(where=known, dtype=np.float64))
        elif varies:
            sigma, where = np.broadcast_arrays(NoiseModel.of(self.noise, part).sigma, known)
            used = [plane[at] for plane, at in zip(sigma, where, strict=True)]
            for each in used:
                require_deviations(each)
            power = sum(np.square(each, dtype=np.float64).sum() for each in used) * len(planes) / len(used)
            limits = [(each.min(), each.max()) if each.size else (np.inf, 0) for each in used]
            deviations = np.array(limits, float)
        crops = choose_crops(planes, known, block, share) if self.takes_crops else []
        cells = Cells.of(planes, known, block, alone=share == 1) if self.finds_holes else None
        counts = np.array([np.count_nonzero(plane) for plane in known])
        return Tally(counts, levels, spread, power, deviations, crops, cells)

    def settle(self, summaries: Sequence[Tally]) -> Overview:
        for name in summaries[0].levels:
            require_two_levels(np.concatenate([tally.levels[name] for tally in summaries]), name)
        counts = np.sum(np.broadcast_arrays(*(tally.counts for tally in summaries)), axis=0)
        require_samples(counts[:, np.newaxis] > 0)
        channels, spread = self.source[0], Spread.joined([tally.spread for tally in summaries])
        # The transform for counts already does what the curve for radiance would.
        knee = _knee(spread) if self.radiance and self.noise != "poisson" else None
        units = Units.spanning(spread) if knee is None else Units(0.0, knee)
        if self.noise == "poisson" and spread.lowest < 0:
            raise InputError("noise='poisson' needs counts, but the image has negative values")
        if self.noise == "auto":
            crops = [crop for tally in summaries for crop in tally.crops]
            level = (
                self.estimated_noise(*joined(crops, len(counts)), units, knee is not None) if crops else 0.0
            )
        elif self.noise == "local":
            level = np.nan
        elif isinstance(self.noise, str) or any(tally.noise_power for tally in summaries):
            level = float(sum(tally.noise_power for tally in summaries) / counts.mean() / channels) ** 0.5
        else:
            level = self.noise
        deviations = np.array(np.broadcast_arrays(*(tally.deviations for tally in summaries)))
        even = bool((deviations[..., 0].min(axis=0) == deviations[..., 1].max(axis=0)).all())
        shared, rate = len(counts) == deviations.shape[1] == 1, float(counts.mean() / prod(self.source[1:]))
        survey = Survey(channels, self.source[1:-2], shared, rate, level != 0)
        holes = Holes.of([tally.cells for tally in summaries if tally.cells], self.source, len(counts), units)
        return Overview(units, knee is not None, survey, level, even, len(counts), holes)

    def overview(self, inputs: Inputs) -> Overview:
        return self.settle([self.look(inputs, block) for block in self.blocks()])

    def estimated_noise(self, planes: np.ndarray, known: np.ndarray, units: Units, radiance: bool) -> float:
        """NaN where it must be found from place to place."""
        from fewlux.tasks.estimates.even_noise import has_even_noise

        return noise_level(planes, known) if not radiance or has_even_noise(planes, known, units) else np.nan

    def settled_noise(self, overview: Overview) -> float | str:
        """`noise`, with "auto" replaced by what was found."""
        if self.noise != "auto":
            return self.noise
        return "local" if np.isnan(overview.level) else overview.level

    @property
    def may_be_local(self) -> bool:
        return self.noise == "local" or (self.noise == "auto" and self.radiance)


def _knee(spread: Spread) -> float | None:
    from fewlux.methods.stages.radiance import knee_of

    return knee_of(spread.some)


@dataclass(frozen=True)
class PixelTask(Surveyor, TiledTask):
    @property
    def finds_holes(self) -> bool:
        """A single tile sees all that there is."""
        return any(len(edges) > 2 for edges in tile_edges(self.shape))

    def noise_level(self, settled: Overview) -> float:
        return settled.level
