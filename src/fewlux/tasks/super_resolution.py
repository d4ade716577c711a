"""A small image, served to a method one tile of the large one at a time."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
from scipy.ndimage import uniform_filter

from fewlux.core.channels import principal_axes, rotate
from fewlux.core.job import Job
from fewlux.core.lazy import Window, shape_of, within
from fewlux.core.numbers import cast
from fewlux.tiling.task import Inputs, Piece
from fewlux.tiling.plan import widen, with_halo
from fewlux.core.units import WIDEST_OUTLIER, Units
from fewlux.methods.decimated import Enlargement
from fewlux.methods.samples import Fitted, Samples
from fewlux.sensing.downsampling import Downsampling
from fewlux.sensing.footprints import Degradation
from fewlux.tasks.arguments.inputs import read
from fewlux.tasks.arguments.noise_model import NoiseModel
from fewlux.tasks.estimates.aliasing import hedge
from fewlux.tasks.estimates.blurred_noise import blurred_noise
from fewlux.tasks.estimates.noise import noise_level
from fewlux.tasks.tiled.cells import WIDEST_HALO
from fewlux.tasks.tiled.crops import joined
from fewlux.tasks.tiled.excerpt import Excerpt, farthest_read
from fewlux.tasks.tiled.overview import Overview, PixelTask, Tally
from fewlux.tasks.tiled.tones import from_tones, to_tones, tone_slope

ROUNDING = 12**-0.5
# Radiance is matched over squares of this many samples, where it is above this share of the knee.
MATCHED, DARK = 5, 1e-3
LEAST_HALO = 24
MOST_HALO = 192


@dataclass(frozen=True)
class _Hedged(Overview):
    """Where the blur is only a guess, `hedge` is the share of the result that is plain interpolation."""

    hedge: float


@dataclass(frozen=True)
class Enlarging(PixelTask):
    """The task of `upscale`. `rounding` is noise that the samples have besides that of the option."""

    recipe: Any
    degradation: Degradation
    rounding: float

    @property
    def hedges(self) -> bool:
        return self.degradation.guessed and not getattr(self.recipe, "interpolates", False)

    @property
    def takes_crops(self) -> bool:
        return super().takes_crops or self.hedges

    def settle(self, summaries: Sequence[Tally]) -> _Hedged:
        overview, crops = super().settle(summaries), [crop for tally in summaries for crop in tally.crops]
        share = 0.0
        if self.hedges and crops:
            planes, known = joined(crops, overview.masks)
            planes = _straightened(planes, known, overview.units) if overview.radiance else planes
            share = hedge(planes, known, overview.units, self.noise_level(overview))
        return _Hedged(**vars(overview), hedge=share)

    def estimated_noise(self, planes: np.ndarray, known: np.ndarray, units: Units, radiance: bool) -> float:
        planes = _straightened(planes, known, units) if radiance else planes
        level = blurred_noise(planes, known, units, self.degradation)
        level = noise_level(planes, known) if level is None else level
        return max(level**2 - self.rounding**2, 0) ** 0.5

    def noise_level(self, settled: Overview) -> float:
        return float(np.hypot(settled.level, self.rounding))

    def _windows(self, tile: Window) -> tuple[Window, Window, list[np.ndarray]]:
        """The pixels that are worked on for `tile`, the samples that lie there, and their centres in it."""
        halo = max(LEAST_HALO, 3 * self.degradation.reach, round(6 * self.degradation.scale))
        window = with_halo(tile, self.shape, min(halo, MOST_HALO))
        pairs = list(
            zip(map(self.degradation.centres, self.source[-2:], self.shape[-2:]), window[-2:], strict=True)
        )
        seen = [slice(*np.searchsorted(c, (span.start - 0.5, span.stop - 0.5)).tolist()) for c, span in pairs]
        centres = [c[some] - span.start for (c, span), some in zip(pairs, seen, strict=True)]
        return window, (*window[:-2], *seen), centres

    def reach(self, tile: Window) -> Window:
        return farthest_read(widen(self._windows(tile)[1], self.source, WIDEST_HALO, 0), self.source)

    def cut(self, inputs: Inputs, settled: _Hedged, tile: Window) -> Piece:
        halo = 0 if settled.survey.rate == 1 else settled.holes.halo
        source = widen(self._windows(tile)[1], self.source, halo, 0)
        return partial(self._enlarged, Excerpt.around(source, self, inputs, settled), tile, settled.hedge)

    def _enlarged(self, excerpt: Excerpt, tile: Window, plain: float, job: Job) -> np.ndarray:
        (window, source, centres), margin = self._windows(tile), self.degradation.reach
        shape = tuple(side + 2 * margin for side in shape_of(window[-2:]))
        sensing = Downsampling.at(self.degradation, shape, *(axis + margin for axis in centres))
        problem, axes = self._problem(sensing, excerpt, source, job.part(0, 0))
        large = self.recipe.enlarge(problem, job)
        if plain:
            large += plain * (problem.interpolated() - large)
        large = rotate(axes.T, large)
        if excerpt.radiance:
            large = _as_light(large, replace(problem, small=rotate(axes.T, problem.small)))
        large = large[..., margin:-margin, margin:-margin][:, *within(tile, window)]
        return cast(excerpt.units.restore(large), self.dtype)

    def _variances(self, values: np.ndarray, excerpt: Excerpt, window: Window) -> np.ndarray:
        """Each sample's, on the methods' scale, and infinite where it is missing."""
        known, noise = excerpt.known[:, *window], excerpt.noise
        if noise.poisson:
            sigma = np.sqrt(np.maximum(uniform_filter(values.astype(float), 3, axes=(-2, -1)), 0.25))
        else:
            sigma = np.hypot(np.where(known, read(noise.sigma, window), 0), self.rounding, dtype=float)
        sigma = sigma / excerpt.units.scale
        if excerpt.radiance:
            # An estimate holds at the median, and is even on the curve.
            sigma = sigma * (
                tone_slope()
                if self.noise == "auto"
                else tone_slope(excerpt.units.remove(values).clip(0) + sigma)
            )
        return np.where(known, np.minimum(sigma, WIDEST_OUTLIER) ** 2, np.inf)

    def _problem(
        self, sensing: Downsampling, excerpt: Excerpt, source: Window, job: Job
    ) -> tuple[Enlargement, Any]:
        """A tile's problem, and the axes that its channels were turned to."""
        values = _filled(excerpt, source, job)
        small = to_tones(excerpt.units.remove(values)) if excerpt.radiance else excerpt.units.remove(values)
        variances = self._variances(values, excerpt, within(source, excerpt.seen))
        alike = (variances == variances[:1]).all()
        axes = principal_axes(small, lag=1)[1] if alike else np.eye(len(small), dtype=np.float32)
        known = np.isfinite(variances)
        typical = float(np.median(variances[known])) or float(variances[known].mean()) if known.any() else 0.0
        if (variances != typical).any():
            relative = np.where(known, variances / typical if typical else 1, np.inf).clip(1e-4, None)
            rows = np.broadcast_to(relative.astype(np.float32), small.shape).reshape(-1, sensing.count)
            sensing = sensing.with_variances(rows)
        return Enlargement(sensing, rotate(axes, small), typical**0.5, self.degradation.scale), axes


def _straightened(planes: np.ndarray, known: np.ndarray, units: Units) -> np.ndarray:
    """The tones of radiance, scaled so that a step at its median is as large as it was."""
    return units.restore(to_tones(units.remove(np.where(known, planes, 0))) / tone_slope())


def _as_light(tones: np.ndarray, problem: Enlargement) -> np.ndarray:
    """The radiance of enlarged `tones`, with as much light in each place as the samples show."""
    light = from_tones(tones)
    seen = problem.sensing.forward(light).reshape(problem.small.shape).clip(0)
    wanted, found = (
        uniform_filter(each, MATCHED, axes=(-2, -1)).clip(0) + DARK
        for each in (from_tones(problem.small), seen)
    )
    return light * replace(problem, small=(wanted / found).clip(0.5, 2)).interpolated().clip(0.5, 2)


def _filled(excerpt: Excerpt, window: Window, job: Job) -> np.ndarray:
    """`window` with its gaps filled, to start from. What is filled in is never taken as a sample."""
    if excerpt.known.all():
        return excerpt.planes[:, *within(window, excerpt.seen)]
    exact = replace(excerpt, noise=NoiseModel(np.zeros(1)))
    dtype = np.result_type(excerpt.planes, np.float32)
    return exact.rebuilt(Fitted(Samples.interpolated, 0), window, dtype, job)
