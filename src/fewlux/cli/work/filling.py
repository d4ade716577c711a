"""The work of `fewlux inpaint` on one input, checked and ready to run."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

import fewlux
from fewlux.cli.inputs.layers import check_holds_layers, describe_layers
from fewlux.cli.inputs.marking import Marking
from fewlux.cli.inputs.marks import Marked
from fewlux.cli.inputs.noise import describe_noise, read_noise
from fewlux.cli.inputs.points import Layout
from fewlux.cli.running.batch import Item
from fewlux.cli.running.streaming import Window, plan
from fewlux.cli.terminal import percent
from fewlux.cli.work.assessment import Assessment
from fewlux.core.numbers import cast_keeping_infinity
from fewlux.core.job import Progress
from fewlux.core.numbers import cast
from fewlux.io import Picture, Source
from fewlux.tasks.nearest import fill_nearest
from fewlux.tasks.result import Result


@dataclass(frozen=True)
class Filling:
    """The outline of the result, how to make it, and what to say of it.

    `work` takes an `Assessment` or None, then a window of each of the `inputs`. It gives that window's image;
    and for an assessment, its uncertainty, samples and mask.
    """

    result: Picture
    work: Callable[..., list[np.ndarray]]
    inputs: Sequence[object]
    windows: Sequence[Window]
    facts: Mapping[str, str]


def fill_image(
    item: Item,
    data: Source,
    marking: Marking,
    noise: str | None,
    dtype: str | None,
    settings: Mapping[str, Any],
) -> Filling:
    marks, guides = marking.open(data.outline)
    result = check_holds_layers(item.output, data.outline, marks.layers, dtype)
    marked = marking.survey(data, marks)
    marks.require_gaps(marked.share)
    level = marked.settle(read_noise(noise, result))
    rebuild = partial(_rebuild, axes=result.axes, dtype=result.array.dtype, **settings)
    facts = {
        "samples": f"{percent(marked.share)} % known",
        "layers": describe_layers(data.outline, marked.layers),
        "noise": describe_noise(noise, level, marking.counts),
        "guides": marking.describe_guides(),
    }
    work = partial(_fill_window, rebuild, marked, result.array.dtype)
    return Filling(result, work, (*marked.inputs, level, *guides), marked.windows, facts)


def _fill_window(
    rebuild: Callable[..., Result],
    marked: Marked,
    dtype: np.dtype,
    assessment: Assessment | None,
    data: np.ndarray,
    mask: np.ndarray | None,
    counts: Any,
    noise: Any,
    *guides: Any,
    progress: Progress,
) -> list[np.ndarray]:
    layers, known, assess = marked.layers, marked.known(data, mask, counts), assessment is not None

    def unblended() -> np.ndarray:
        image = cast_keeping_infinity(data, dtype).copy()
        fill_nearest(image, known, layers.copied, layers.axes)
        return image

    maps = {"known": known, "noise": noise, **marked.marks.steering(data, counts, guides)}
    outcome: Any = layers.apply(
        partial(rebuild, assess=assess), data, unblended, maps, progress, assess=assess
    )
    if assessment is None:
        return [outcome.image]
    if layers.blended:
        assessment.add(layers.take(outcome.image, layers.blended[0].channels), outcome.estimated_psnr)
    return [outcome.image, outcome.uncertainty, data, known]


def _rebuild(data: np.ndarray, known: np.ndarray, assess: bool, **options: Any) -> Result:
    """`fewlux.inpaint`, for a window or layer that may have nothing missing."""
    if known.all() and "counts" not in options and np.isfinite(data).all():
        if "noise" not in options:
            return Result(cast(data, options["dtype"]), 0, np.zeros(data.shape, "float32"), np.inf)
        # A complete window is cleaned by the same method as its neighbours, which needs a hole to fill.
        known = known.copy()
        known.flat[0] = False
    outcome = fewlux.inpaint(data, known, full_output=assess, **options)
    return outcome if assess else Result(outcome, 0)


def fill_table(
    item: Item,
    layout: Layout,
    marking: Marking,
    noise: str | None,
    dtype: str | None,
    settings: Mapping[str, Any],
) -> Filling:
    table = layout.read(item.source)
    result = layout.check_holds(item.output, table, dtype)
    level, (_, guides) = read_noise(noise, result), marking.open(result)
    samples = layout.binned(table)
    known = ~np.isnan(samples)
    options: dict[str, Any] = {"noise": level, "domain": marking.domain or "linear", "guides": guides or None}

    def work(assessment: Assessment | None, progress: Progress) -> list[np.ndarray]:
        outcome = fewlux.inpaint_points(
            table.positions,
            table.values,
            layout.grid.shape,
            extent=layout.grid.extent,
            dtype=result.array.dtype,
            progress=progress,
            full_output=assessment is not None,
            **options,
            **settings,
        )
        if assessment is None:
            return [outcome]
        assessment.add(outcome.image, outcome.estimated_psnr)
        return [outcome.image, outcome.uncertainty, samples, known]

    facts = {
        "samples": f"{table.describe()}, in {percent(known.mean())} % of the pixels",
        "domain": f"taken as {marking.domain}" if marking.domain else "",
        "noise": describe_noise(noise, level),
        "guides": marking.describe_guides(),
    }
    return Filling(result, work, (), plan(result), facts)
