"""From a scan to its files: a task for each layer, run by an executor, and the layers put together again."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from fewlux.core.files import FilePath
from fewlux.core.job import Progress
from fewlux.core.lazy import Window, stacked
from fewlux.core.numbers import cast, cast_keeping_infinity
from fewlux.io import Picture, Source
from fewlux.io.formats.table import ZARR, format_of, is_chunked
from fewlux.pipeline.executors import Estimate, Executor, in_memory, streamed
from fewlux.pipeline.layers import Layer, is_far
from fewlux.pipeline.outcomes import describe_noise, findings
from fewlux.pipeline.outputs import Outputs
from fewlux.pipeline.planes import Planes, computed, has_volumes, is_clip
from fewlux.pipeline.report import shown_window
from fewlux.pipeline.scan import Scan
from fewlux.tasks.inputs import read
from fewlux.tasks.result import Result
from fewlux.tasks.running import Prepared

MOST_HELD_PIXELS = 2**24
# Rounding spoils the denoised image of a signal whose range is less than this many levels.
FEW_LEVELS = 16


def choose_executor(source: Source, like: Picture, output: FilePath, scheduler: str | None) -> Executor:
    """The one for a result of `source` that has the shape and axes of `like`."""
    axes = like.named_axes
    pixels = like.array.size // like.channels // (len(like.array) if is_clip(axes) else 1)
    can_seek = source.in_memory or source.stored is not None
    is_large = can_seek and (pixels > MOST_HELD_PIXELS or format_of(output) is ZARR)
    if scheduler is not None or is_large or is_chunked(source.outline.metadata) or has_volumes(axes):
        from fewlux.pipeline.resuming import in_tiles

        return partial(in_tiles, output, scheduler)
    return streamed if is_clip(axes) else in_memory


def choose_type(scan: Scan, outputs: Outputs, dtype: DTypeLike | None, *, denoises: bool) -> DTypeLike | None:
    """`dtype`; or floats, if they can be written, for counts of photons and signals of few levels."""
    if dtype is not None or scan.planes.dtype.kind not in "iu" or not scan.layers.blended:
        return dtype
    values = scan.census.values_of(scan.layers.blended[0].channels)
    low, high = np.quantile(values, [0.001, 0.999])
    is_weak = denoises and high - low < FEW_LEVELS and np.ptp(values) > 0
    is_photons = isinstance(scan.noise, str) and scan.noise == "poisson"
    # Far from zero, float32 has no digits to spare for fractions.
    floats = "float32" if max(-low, high) < 2**20 or not is_weak else "float64"
    keeps_others = scan.layers.whole or np.can_cast(scan.planes.dtype, floats)
    return floats if (is_weak or is_photons) and keeps_others and outputs.hold(floats) else None


@dataclass(frozen=True)
class Reconstruction:
    """How a `scan` becomes a result with this `outline`.

    Attributes
    ----------
    prepare
        Takes the planes of a layer, and then its maps, axes and type by name.
    layers
        Those that need the task, each with its planes and maps.
    unblended
        Planes with the result's shape, which give every value that no task does.
    untouched
        Where they give the value in a layer too.
    """

    scan: Scan
    outline: Picture
    prepare: Callable[..., Prepared]
    layers: Mapping[Layer, tuple[Planes, Mapping[str, Any]]]
    unblended: Planes
    untouched: Planes | None

    def write(
        self,
        source: FilePath,
        outputs: Outputs,
        execute: Executor,
        options: Mapping[str, Any],
        progress: Progress | None,
    ) -> tuple[dict[str, str], Result]:
        """Do the work. It gives the facts for the closing line, and the figures of the first layer."""
        scan = self.scan
        tasks = {
            layer: self._tasks(*inputs) for layer, inputs in self.layers.items() if not self._is_flat(layer)
        }
        with execute([task for own in tasks.values() for task in own], progress) as run:
            each = iter(run.estimates)
            estimates = {layer: self._joined([next(each) for _ in own]) for layer, own in tasks.items()}
            uncertainty = self._uncertainty(estimates) if outputs.need_uncertainty else None
            shown = outputs.write(self.outline, self._image(estimates), uncertainty, run.folder)
        nothing: Any = None
        result = next((estimate.figures() for estimate in estimates.values()), Result(nothing, 0.0))

        facts = {"image": outputs.describe(self.outline), "tiles": run.note, **scan.facts()}
        facts["noise"] = describe_noise(scan.marks.noise, result, scan.marks.counts)
        facts |= findings(result, options)
        if outputs.report is not None:
            shown += [read(planes, shown_window(planes.shape)) for planes in (scan.planes, scan.measured)]
        marks = {
            name.replace("_", " "): getattr(scan.marks, name)
            for name in ("known", "missing", "missing_value")
        }
        given = marks | {name: options.get(name) for name in ("prior", "seed")}
        outputs.write_findings(
            self.outline, shown, result, {"input": source, "output": outputs.image} | facts | given
        )
        return facts, result

    def _range(self, layer: Layer) -> tuple[np.ndarray, np.ndarray]:
        """The least and the greatest sample of each channel, to broadcast over its planes."""
        at = (list(layer.channels), *[np.newaxis] * (self.scan.planes.ndim - 1))
        return self.scan.census.lowest[at], self.scan.census.highest[at]

    def _is_flat(self, layer: Layer) -> bool:
        """Many of a render's layers are, and need no work."""
        lowest, highest = self._range(layer)
        return not self.scan.layers.whole and bool((lowest >= highest).all())

    def _tasks(self, values: Planes, maps: Mapping[str, Any]) -> list[Prepared]:
        """The task of a layer, or one for each volume of a time lapse."""
        letters, dtype = self.scan.letters, self.outline.array.dtype
        if not has_volumes(letters):
            return [self.prepare(values, **maps, axes=letters, dtype=dtype)]

        def at(time: int, given: Any) -> Any:
            if isinstance(given, list):
                return [at(time, guide) for guide in given]
            return given[:, time] if np.ndim(given) == len(letters) else given

        volume = partial(self.prepare, axes=letters.replace("t", ""), dtype=dtype)
        return [
            volume(at(time, values), **{name: at(time, given) for name, given in maps.items()})
            for time in range(values.shape[1])
        ]

    def _joined(self, estimates: Sequence[Estimate]) -> Estimate:
        """The estimate of a layer, from those of its tasks. A time lapse has its first volume's figures."""
        first = estimates[0]
        if not has_volumes(self.scan.letters):
            return first
        stuck = sum(each.figures().stuck_pixels for each in estimates)
        doubts: Any = [each.uncertainty for each in estimates]
        return Estimate(
            stacked([each.planes for each in estimates], 1),
            None if first.uncertainty is None else stacked(doubts, 1),
            partial(replace, first.figures(), stuck_pixels=stuck),
        )

    def _image(self, estimates: Mapping[Layer, Estimate]) -> Planes:
        if self.scan.layers.whole and self.untouched is None:
            return next(iter(estimates.values())).planes
        dtype = self.outline.array.dtype

        def image(window: Window) -> np.ndarray:
            # The estimates go first: a stream then leaves its frames at hand for the rest.
            found = {layer: read(estimate.planes, window) for layer, estimate in estimates.items()}
            with np.errstate(invalid="ignore"):
                unblended = cast_keeping_infinity(read(self.unblended, window), dtype)
            out = unblended.copy()
            for layer in self.layers:
                channels, (lowest, highest) = list(layer.channels), self._range(layer)
                if (lowest > highest).all():
                    continue
                values = found.get(layer, lowest)
                values = cast(values.clip(lowest, highest) if layer.bounded else values, dtype)
                out[channels] = (
                    np.where(is_far(out[channels]), out[channels], values) if layer.data else values
                )
            return out if self.untouched is None else np.where(read(self.untouched, window), unblended, out)

        return computed(self.unblended.shape, dtype, image)

    def _uncertainty(self, estimates: Mapping[Layer, Estimate]) -> Planes:
        """It is NaN for a value that was copied from a neighbour, or that stays missing."""
        layers = self.scan.layers
        if layers.whole and self.untouched is None:
            return next(iter(estimates.values())).uncertainty

        def uncertainty(window: Window) -> np.ndarray:
            unblended = np.where(read(self.scan.measured, window), np.float32(0), np.float32("nan"))
            out = np.zeros_like(unblended)
            out[list(layers.nearest)] = unblended[list(layers.nearest)]
            for layer, estimate in estimates.items():
                out[list(layer.channels)] = read(estimate.uncertainty, window)
            return out if self.untouched is None else np.where(read(self.untouched, window), unblended, out)

        return computed(self.unblended.shape, np.float32, uncertainty)
