"""A table of samples as an input."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

import fewlux
from fewlux.core.axes import from_planes, to_planes
from fewlux.core.errors import InputError, naming
from fewlux.core.files import FilePath
from fewlux.core.job import Progress
from fewlux.io import Metadata, Picture, Source
from fewlux.io.formats.table import format_of
from fewlux.io.points import Points, is_text_table, read_points
from fewlux.pipeline.outcomes import describe_noise, findings, percent
from fewlux.pipeline.outputs import Outputs
from fewlux.pipeline.report import shown_window
from fewlux.pipeline.scan import Marks, open_scan
from fewlux.tasks.inputs import read
from fewlux.tasks.positions import Bins, ImageGrid
from fewlux.tasks.result import Result

# The share of the values' range that a result may lose by being float32.
LARGEST_ROUNDING = 1e-5


@dataclass(frozen=True)
class Layout:
    """The image that a table holds samples of."""

    grid: ImageGrid
    decimal: str | None

    def read(self, source: FilePath) -> Points:
        with naming(source):
            table = read_points(os.fspath(source), decimal=self.decimal)
            self.grid.to_pixels(table.positions, table.place)
        return table

    def binned(self, table: Points | None) -> Picture:
        """The mean of the samples in each pixel, or NaN."""
        if table is None:
            image = np.full(tuple(self.grid.shape), np.nan, np.float32)
        else:
            image = Bins.of(self.grid, table.positions, table.values).image()
        return Picture(image, "yxc"[: image.ndim], Metadata(pixel_size=self.grid.pixel_size))


def table_layout(
    source: FilePath | None,
    shape: Sequence[int] | None,
    extent: Sequence[float] | None,
    decimal: str | None,
    marks: Marks,
    axes: str | None,
) -> Layout | None:
    """The layout of `source` if it is a table, which a `shape` says."""
    if shape is None:
        if source is not None and is_text_table(os.fspath(source)):
            raise InputError(f"{source} is a table of samples; give the image's size with --shape H W")
        if extent is not None or decimal is not None:
            raise InputError("--extent and --decimal go with a table of samples and its --shape")
        return None
    if axes is not None or replace(marks, domain=None, guides=None, noise=None) != Marks():
        raise InputError("--shape is for tables of samples, which have no axes, masks, counts or layers")
    return Layout(ImageGrid(shape, extent), decimal)


def draw_table(
    source: FilePath,
    layout: Layout,
    marks: Marks,
    outputs: Outputs,
    dtype: DTypeLike | None,
    options: Mapping[str, Any],
    progress: Progress | None,
) -> tuple[dict[str, str], Result]:
    """Write the image of a table. It gives the facts for the closing line, and the figures."""
    table = layout.read(source)
    binned = layout.binned(table)
    outline = outputs.outline(binned, _suitable_type(table, outputs) if dtype is None else dtype)
    scan, axes = open_scan(Source.of(binned), marks), binned.named_axes
    outcome: Any = fewlux.inpaint_points(
        table.positions,
        table.values,
        layout.grid.shape,
        extent=layout.grid.extent,
        noise=from_planes(scan.noise, axes) if np.ndim(scan.noise) else scan.noise,
        guides=[from_planes(guide, "yxc") for guide in scan.guides] or None,
        domain=marks.domain or "linear",
        dtype=outline.array.dtype,
        progress=progress,
        full_output=outputs.need_uncertainty,
        **options,
    )
    result = outcome if outputs.need_uncertainty else Result(outcome, np.nan)
    uncertainty = None if result.uncertainty is None else to_planes(result.uncertainty, axes)
    shown = outputs.write(outline, to_planes(result.image, axes), uncertainty)

    facts = {"image": outputs.describe(outline), **scan.facts()}
    facts["samples"] = f"{table.describe()}, in {percent(scan.share)} of the pixels"
    facts["noise"] = describe_noise(marks.noise, result)
    facts |= findings(result, options)
    shown += [read(planes, shown_window(planes.shape)) for planes in (scan.planes, scan.measured)]
    outputs.write_findings(outline, shown, result, {"input": source, "output": outputs.image} | facts)
    return facts, result


def _suitable_type(table: Points, outputs: Outputs) -> str:
    """Text has no type, so it gets one that suits its values and the output's format."""
    values, format = table.values[np.isfinite(table.values)], format_of(outputs.image)
    with np.errstate(all="ignore"):
        close = np.abs(values.astype(np.float32) - values).max() <= LARGEST_ROUNDING * np.ptp(values)
        whole = [name for name in ("uint8", "uint16") if (values.astype(name) == values).all()]
    choices = [*["float64"] * (not close), "float32", *whole]
    if values.dtype != np.float64:
        choices.insert(0, values.dtype.name)
    held = (name for name in choices if outputs.for_viewing or (format and name in format.types))
    return next(held, choices[0])
