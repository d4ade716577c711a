"""The work of `inpaint` and `denoise`: a method is fitted once on crops, and then rebuilds each tile."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from fewlux.core.arrays import on_host, to_host
from fewlux.core.errors import InputError
from fewlux.core.job import Job
from fewlux.core.lazy import Window, is_lazy, within
from fewlux.core.numbers import cast
from fewlux.core.observation import Apply, Observation
from fewlux.methods.base import Method, Summary
from fewlux.methods.stages.chain import as_method_sees, guided_if_that_helps, with_stages
from fewlux.methods.stages.local_noise import sample_variance
from fewlux.methods.table import choose_method
from fewlux.priors.function import FunctionPrior
from fewlux.tasks.devices import wants_gpu
from fewlux.tasks.holes import WIDEST_HALO
from fewlux.tasks.inputs import GUIDE, Guides, checked_lazily, gather, is_radiance
from fewlux.tasks.load import open_prior
from fewlux.tasks.noise_option import Noise, is_poisson, noise_option, output_type
from fewlux.tasks.result import Result
from fewlux.tasks.running import Prepared
from fewlux.tasks.statistics import BlockStatistics, FirstPass, ImageStatistics
from fewlux.tasks.tile import Tile, farthest_read
from fewlux.tiling.plan import TilePlan
from fewlux.tiling.task import Inputs, Piece, TiledTask, TileResult

STAGE_HALO = 48
# Each pass over patches builds on the last. With less than this, a still shows its seams against the whole.
SEAMLESS_HALO = 48
# A level that is found from place to place is costly, and this many crops tell its mean.
CROPS_FOR_A_LEVEL = 4
# With this share of noisy samples known, the error is the noise's doing and not the gaps'.
NEARLY_COMPLETE = 0.98


@dataclass(frozen=True)
class Settled:
    """What every tile shares. `assess` gives a tile's errors, and `peak` is that of the PSNR."""

    statistics: ImageStatistics
    apply: Any
    found: Result
    assess: Any = None
    peak: float = np.nan


@dataclass(frozen=True)
class PixelTask(TiledTask):
    """A task on an image whose pixels may be missing or noisy."""

    first_pass: FirstPass

    def blocks(self) -> list[Window]:
        return self.first_pass.blocks()

    def look(self, inputs: Inputs, block: Window) -> BlockStatistics:
        return self.first_pass.look(inputs, block)

    def summary(self, statistics: ImageStatistics, crops: Sequence[Tile], prior: Any, job: Job) -> Summary:
        def observations() -> Iterator[Observation]:
            return (as_method_sees(crop.observation, job.quiet) for crop in crops)

        return Summary(
            self.first_pass.shape,
            rate=statistics.rate,
            shared=statistics.masks == 1,
            noisy=not statistics.exact,
            noise_is_fitted=statistics.fitted,
            noise_is_mapped=bool((statistics.factors[:, 0] < statistics.factors[:, 1]).any()),
            prior=FunctionPrior(prior, statistics.units) if callable(prior) else prior,
            crops=observations,
        )


@dataclass(frozen=True)
class LocalTask(PixelTask):
    """One whose result lies over its input, and which needs `halo` pixels round a tile."""

    halo: int

    def reach(self, tile: Window) -> Window:
        halo = max(self.halo, 0 if self.plan.is_sequence else WIDEST_HALO)
        return farthest_read(self.plan.around(tile, halo), self.first_pass.shape)

    def tile(self, inputs: Inputs, statistics: ImageStatistics, window: Window) -> Tile:
        return Tile.around(
            self.plan.around(window, max(self.halo, statistics.holes.halo)), inputs, statistics
        )


@dataclass(frozen=True)
class Restoration(LocalTask):
    """With `needs_gaps`, a complete image is taken for a mistake."""

    method: Method
    prior: Any
    needs_gaps: bool

    def settle(self, summaries: Sequence[BlockStatistics], job: Job) -> Settled:
        statistics, parts = self.first_pass.settle(summaries)
        if self.needs_gaps and statistics.rate == 1:
            raise InputError(
                "nothing is missing: mark what is with known, missing or NaN "
                "(--known, --missing or --missing-value on the command line)"
            )
        crops = [Tile.of_crop(part, statistics) for part in parts]
        fitting, calibrating = job.split(1, 9 * self.with_uncertainty)
        found = findings(statistics, crops, job.quiet)
        if self.first_pass.is_blind and statistics.radiance and statistics.relative:
            from fewlux.methods.defaults.renders import clean_render

            apply: Apply = partial(clean_render, self.prior)
        else:
            fitted = self.method.fit(self.summary(statistics, crops, self.prior, job), fitting)
            apply, found = (
                partial(with_stages, fitted),
                replace(found, methods=getattr(fitted, "weights", {})),
            )
        if crops and crops[0].guides is not None and statistics.exact and not statistics.radiance:
            apply = guided_if_that_helps(apply, [crops[0].observation], job.quiet)
        if not self.with_uncertainty:
            return Settled(statistics, apply, found)
        from fewlux.tasks.compare import default_data_range
        from fewlux.validation.uncertainty import calibrate

        observations = [crop.observation for crop in crops]
        complete = statistics.rate >= (1 if statistics.exact else NEARLY_COMPLETE)
        assess = calibrate(apply, sample_variance, observations, complete, calibrating)
        extremes = [
            (block.spread.lowest, block.spread.highest) for block in summaries if block.spread.some.size
        ]
        return Settled(
            statistics, apply, found, assess, default_data_range(cast(np.array(extremes), self.dtype))
        )

    def cut(self, inputs: Inputs, settled: Settled, tile: Window) -> Piece:
        return partial(_restore, self.tile(inputs, settled.statistics, tile), settled, tile, self.dtype)


def _restore(tile: Tile, settled: Settled, window: Window, dtype: np.dtype, job: Job) -> TileResult:
    applying, assessing = job.split(1, 0.2 * (settled.assess is not None))
    apply: Apply = settled.apply
    estimate = apply(tile.observation, applying)
    planes = tile.restored(estimate, window, dtype, job.quiet)

    kept = (slice(None), *within(window, tile.seen))
    totals: dict[str, float] = {"stuck pixels": int(np.count_nonzero(tile.stuck[kept]))}
    if settled.assess is None:
        return TileResult(planes, None, totals)
    squares, deviations = settled.assess(tile.observation, estimate, assessing)
    totals["squared error"] = float(squares[kept].sum(dtype=float))
    return TileResult(planes, (deviations[kept] * tile.statistics.units.scale).astype(np.float32), totals)


def findings(statistics: ImageStatistics, crops: Sequence[Tile], job: Job) -> Result:
    """The noise that was assumed, as a result with no image yet."""
    model, mapped = statistics.noise, statistics.relative or (statistics.factors != 1).any()
    if not (mapped or model.gain.any()) or not crops:
        level = np.sqrt(np.mean(np.square(model.read_noise * statistics.factors[:, 1])))
    elif statistics.relative:
        variances = job.map(lambda crop: sample_variance(crop.observation), crops[:CROPS_FOR_A_LEVEL])
        variance = np.concatenate([each[np.isfinite(each)] for each in variances]).mean(dtype=float)
        level = np.sqrt(variance) * statistics.units.scale
    else:
        level = np.sqrt(np.mean(np.concatenate([_variances(crop) for crop in crops])))
    image: Any = None
    return Result(image, float(level), noise_model=None if mapped else model)


def _variances(crop: Tile) -> np.ndarray:
    known = np.broadcast_to(crop.known, crop.planes.shape)
    signal = np.where(known, crop.planes, 0).astype(float).clip(*crop.statistics.units.tame_range)
    return (crop.statistics.noise.variance(signal) * np.square(crop.factors, dtype=float))[known]


def prepare_restoration(
    task: str,
    image: ArrayLike,
    *,
    known: ArrayLike | None = None,
    missing: ArrayLike | None = None,
    method: Any = "auto",
    effort: str = "balanced",
    noise: Noise = None,
    counts: ArrayLike | None = None,
    guides: Guides = None,
    domain: str = "linear",
    axes: str | None = None,
    dtype: DTypeLike | None = None,
    prior: Any = None,
    threads: int | None = None,
    device: str | None = None,
    seed: int = 0,
    with_uncertainty: bool = False,
) -> Prepared:
    """Check the options of the `task`, "inpaint" or "denoise". No value of the image is read."""
    gpu, prior = wants_gpu(device, not on_host(image)), open_prior(prior)
    image = to_host(image)
    planes, axes = checked_lazily(image, axes)
    noise = "auto" if noise is None and task == "denoise" else noise
    model, noise_map = noise_option(noise, counted=counts is not None)
    inputs = gather(image, axes, guides, known=known, missing=missing, noise=noise_map, counts=counts)
    lazy = any(map(is_lazy, inputs.values()))
    name, recipe = choose_method(task, method, prior, gpu, lazy)
    if lazy:
        # What the method cannot do with this shape or prior is refused before anything is computed.
        recipe.fit(Summary(planes.shape, prior=prior), Job())

    plan, radiance = TilePlan(planes.shape, gpu), is_radiance(domain)
    halo = max(recipe.halo, SEAMLESS_HALO) if recipe.halo and planes.ndim == 3 else recipe.halo
    if radiance or counts is not None or any(each.startswith(GUIDE) for each in inputs):
        halo = max(halo, STAGE_HALO)
    has_network = name == "auto" and (prior is None or getattr(prior, "kind", None) == "network")
    first_pass = FirstPass(
        planes.shape,
        model,
        photons=is_poisson(noise),
        radiance=radiance,
        is_blind=has_network and planes.ndim == 3,
        finds_holes=plan.count > 1,
    )
    wanted, needs_gaps = output_type(dtype, planes.dtype, noise), task == "inpaint" and counts is None
    work = Restoration(plan, wanted, with_uncertainty, first_pass, halo, recipe, prior, needs_gaps)
    return Prepared(work, inputs, axes, {"effort": effort, "seed": seed, "threads": threads, "gpu": gpu})
