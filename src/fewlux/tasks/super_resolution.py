"""The work of `upscale`: a small image, served to a method one tile of the large one at a time."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from math import prod
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike
from scipy.ndimage import uniform_filter

from fewlux.core.arrays import on_host, to_host
from fewlux.core.axes import array_shape
from fewlux.core.channels import principal_axes, rotate
from fewlux.core.errors import InputError, shape_text
from fewlux.core.job import Job
from fewlux.core.lazy import Window, is_lazy, shape_of, within
from fewlux.core.noise_model import BAND_SHARES, NoiseModel
from fewlux.core.observation import Observation
from fewlux.core.rounding import round_keeping_sums
from fewlux.core.tones import WHITE, compress, expand, slope
from fewlux.methods.decimated import Decimated
from fewlux.methods.table import choose_method
from fewlux.noise.variance import tone_variance
from fewlux.priors.interpolation import interpolated
from fewlux.sensing.downsampling import Downsampling
from fewlux.sensing.footprints import Degradation
from fewlux.tasks.devices import wants_gpu
from fewlux.tasks.holes import WIDEST_HALO
from fewlux.tasks.inputs import MOST_SIDE, checked_lazily, gather, is_radiance
from fewlux.tasks.load import open_prior
from fewlux.tasks.noise_option import Noise, is_poisson, noise_option, output_type
from fewlux.tasks.restoration import PixelTask, Settled, findings
from fewlux.tasks.running import Prepared
from fewlux.tasks.statistics import BlockStatistics, FirstPass
from fewlux.tasks.tile import Tile, farthest_read
from fewlux.tiling.plan import TilePlan, widen
from fewlux.tiling.task import Inputs, Piece, TileResult

MOST_BYTES = 2**33
ROUNDING = 12**-0.5
# Radiance is matched over squares of this many samples, where it is above this share of the knee.
MATCHED, DARK = 5, 1e-3
# Noise this weak, on an image of about 0 to 1, is less than the last step of any method removes.
FAINT = 0.01
LEAST_HALO = 24
MOST_HALO = 192


@dataclass(frozen=True)
class Upscaling(PixelTask):
    """`rounding` is noise that the samples have besides any that the user gives."""

    method: Any
    prior: Any
    degradation: Degradation
    rounding: float

    def settle(self, summaries: Sequence[BlockStatistics], job: Job) -> Settled:
        statistics, parts = self.first_pass.settle(summaries)
        statistics = replace(statistics, relative=statistics.relative and not statistics.noise.exact)
        crops = [Tile.of_crop(part, statistics) for part in parts]
        summary = replace(self.summary(statistics, crops, self.prior, job), degradation=self.degradation)
        upscale = self.method.fit(replace(summary, crops=lambda: map(self._in_tones, crops)), job)
        found = findings(statistics, crops, job.quiet)
        level = max(found.noise, self.rounding) if statistics.fitted else np.hypot(found.noise, self.rounding)
        return Settled(statistics, upscale, replace(found, noise=float(level)))

    def _windows(self, tile: Window) -> tuple[Window, Window, list[np.ndarray]]:
        """The pixels that are worked on for `tile`, the samples that lie there, and their centres in it."""
        halo = max(LEAST_HALO, 3 * self.degradation.reach, round(6 * self.degradation.scale))
        window = self.plan.around(tile, min(halo, MOST_HALO))
        everywhere = map(self.degradation.centres, self.first_pass.shape[-2:], self.plan.shape[-2:])
        seen, centres = [], []
        for places, span in zip(everywhere, window[-2:], strict=True):
            seen.append(slice(*np.searchsorted(places, (span.start - 0.5, span.stop - 0.5)).tolist()))
            centres.append(places[seen[-1]] - span.start)
        return window, (*window[:-2], *seen), centres

    def reach(self, tile: Window) -> Window:
        shape = self.first_pass.shape
        return farthest_read(widen(self._windows(tile)[1], shape, WIDEST_HALO, 0), shape)

    def cut(self, inputs: Inputs, settled: Settled, tile: Window) -> Piece:
        halo = 0 if settled.statistics.rate == 1 else settled.statistics.holes.halo
        source = widen(self._windows(tile)[1], self.first_pass.shape, halo, 0)
        return partial(self._upscale, Tile.around(source, inputs, settled.statistics), settled, tile)

    def _upscale(self, small: Tile, settled: Settled, tile: Window, job: Job) -> TileResult:
        (window, source, centres), margin = self._windows(tile), self.degradation.reach
        shape = tuple(side + 2 * margin for side in shape_of(window[-2:]))
        sensing = Downsampling.at(self.degradation, shape, *(axis + margin for axis in centres))
        problem = self._problem(sensing, small, within(source, small.seen), job.quiet)
        large = rotate(problem.axes.T, settled.apply(problem, job))
        if settled.statistics.radiance:
            large = _as_light(large, replace(problem, small=rotate(problem.axes.T, problem.small)))

        values = settled.statistics.units.restore(large)
        if excess := small.excess(job.quiet):
            beyond = replace(problem, small=excess[1][:, *within(source, small.seen)])
            values += excess[0] * beyond.interpolated().astype(float)
        values = values[..., margin:-margin, margin:-margin][:, *within(tile, window)]
        planes = round_keeping_sums(values, self.dtype, (tile[-2].start, tile[-1].start))
        return TileResult(planes, None, {"stuck pixels": self._count_stuck(small, tile)})

    def _count_stuck(self, small: Tile, tile: Window) -> int:
        sides = zip(tile, self.first_pass.shape[1:], self.plan.shape[1:], strict=True)
        own = tuple(slice(part.start * few // many, part.stop * few // many) for part, few, many in sides)
        return int(np.count_nonzero(small.stuck[:, *within(own, small.seen)]))

    def _in_tones(self, small: Tile) -> Observation:
        """The tile on a scale of about 0 to 1, with all of its noise."""
        seen, statistics = small.observation, small.statistics
        rounding = np.float32(self.rounding / statistics.units.scale) ** 2
        if seen.relative:
            variance = tone_variance(seen) / np.float32(WHITE**2)
            return Observation(compress(seen.values) / np.float32(WHITE), variance)
        # A fitted model has the rounding in it already.
        variance = np.maximum(seen.variance, rounding) if statistics.fitted else seen.variance + rounding
        if not seen.radiance:
            return Observation(seen.values, variance)
        gain = slope(seen.values.clip(0) + np.sqrt(np.where(seen.known, variance, 0))) / WHITE
        return Observation(compress(seen.values) / np.float32(WHITE), variance * np.square(gain))

    def _problem(self, sensing: Downsampling, small: Tile, source: Window, job: Job) -> Decimated:
        seen = self._in_tones(small)
        # What is filled in is only a start, and is never taken as a sample.
        planes = interpolated(seen, job)[:, *source]
        variances = np.where(small.known, seen.variance, np.inf)[:, *source]
        # Channels whose noise differs little are best rebuilt together.
        alike = bool((variances <= 2 * variances.min(axis=0) + FAINT**2).all())
        variances = variances.mean(axis=0, keepdims=True) if alike else variances
        axes = principal_axes(planes, lag=1)[1] if alike else np.eye(len(planes), dtype=np.float32)
        axes *= np.where(axes.sum(axis=1, keepdims=True) < 0, -1, 1).astype(np.float32)
        covariance = small.statistics.noise.covariance
        if alike and covariance is not None and covariance.shape[-1] > 1:
            # Noise that the channels share gathers in the first component.
            variances = variances * np.float32(axes[0] @ np.tensordot(BAND_SHARES, covariance, 1) @ axes[0])
        known = np.isfinite(variances)
        typical = float(np.median(variances[known])) or float(variances[known].mean()) if known.any() else 0.0
        if not known.all() or np.ptp(variances) > FAINT**2:
            relative = np.where(known, variances / typical if typical else 1, np.inf).clip(1e-4, None)
            rows = np.broadcast_to(relative.astype(np.float32), planes.shape).reshape(-1, sensing.count)
            sensing = sensing.with_variances(rows)
        return Decimated(sensing, rotate(axes, planes), typical**0.5, self.degradation.scale, axes)


def _as_light(tones: np.ndarray, problem: Decimated) -> np.ndarray:
    """The radiance of enlarged `tones`, with as much light in each place as the samples show."""
    light = expand(WHITE * tones)
    seen = problem.sensing.forward(light).reshape(problem.small.shape).clip(0)
    wanted, found = (
        uniform_filter(each, MATCHED, axes=(-2, -1)).clip(0) + DARK
        for each in (expand(WHITE * problem.small), seen)
    )
    return light * replace(problem, small=(wanted / found).clip(0.5, 2)).interpolated().clip(0.5, 2)


def enlarged_shape(shape: tuple[int, ...], axes: str, scale: float) -> tuple[int, ...]:
    """The shape of what `upscale` returns."""
    scale = Degradation(scale).scale
    return tuple(
        int(side * scale + 0.5) if axis in "yx" else side for side, axis in zip(shape, axes, strict=True)
    )


def _require_room(planes: tuple[int, ...], axes: str, dtype: np.dtype, *, held: bool) -> None:
    """Refuse an output past the limits. That on its bytes is only for one that is `held` in memory."""
    size = prod(planes) * dtype.itemsize
    if (held and size > MOST_BYTES) or max(planes[-2:]) > MOST_SIDE:
        raise InputError(
            f"the output of {shape_text(array_shape(planes, axes))} {dtype} "
            f"would need {size / 2**30:,.1f} GiB "
            f"of memory; the limit is {MOST_BYTES >> 30} GiB, and {MOST_SIDE:,} pixels a side"
        )


def prepare_super_resolution(
    small: ArrayLike,
    scale: float,
    *,
    blur: float | None = None,
    kernel: ArrayLike | None = None,
    align: str = "centre",
    method: Any = "auto",
    effort: str = "balanced",
    noise: Noise = "auto",
    domain: str = "linear",
    axes: str | None = None,
    dtype: DTypeLike | None = None,
    prior: Any = None,
    threads: int | None = None,
    device: str | None = None,
    seed: int = 0,
) -> Prepared:
    """Check the options of `upscale`. No value of the image is read."""
    prior, degradation = open_prior(prior), Degradation(scale, blur, kernel, align)
    name, recipe = choose_method("upscale", method, prior, wants_gpu(device, not on_host(small)))
    small = to_host(small)
    planes, axes = checked_lazily(small, axes)
    model, noise_map = noise_option("auto" if noise is None else noise)
    if name == "bicubic" and model is None:
        # It leaves the noise as it is, so there is no need to know it.
        model = NoiseModel()
    inputs, wanted = gather(small, axes, noise=noise_map), output_type(dtype, planes.dtype, noise)
    plan = TilePlan(enlarged_shape(planes.shape, "yx".rjust(planes.ndim), scale))
    _require_room(plan.shape, axes, wanted, held=not any(map(is_lazy, inputs.values())))
    degradation.require_fit(plan.shape[-2:])

    radiance, rounding = is_radiance(domain), ROUNDING if planes.dtype.kind in "iu" else 0.0
    first_pass = FirstPass(
        planes.shape, model, photons=is_poisson(noise), radiance=radiance, finds_holes=plan.count > 1
    )
    task = Upscaling(plan, wanted, False, first_pass, recipe, prior, degradation, rounding)
    return Prepared(task, inputs, axes, {"effort": effort, "seed": seed, "threads": threads, "gpu": False})
