"""The work of `fewlux suggest` on one input."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

import fewlux
from fewlux.cli.inputs.marking import Marking
from fewlux.cli.inputs.noise import describe_noise, read_noise
from fewlux.cli.inputs.points import Layout
from fewlux.cli.terminal import percent, progress_bar
from fewlux.core.axes import from_planes
from fewlux.core.errors import InputError, shape_text
from fewlux.io import Picture, Source
from fewlux.io.formats.table import format_of
from fewlux.io.points import is_table, write_points
from fewlux.tasks.positions import Grid


def mask_extension(source: str) -> str:
    format = format_of(source)
    return ".png" if format and not format.streams else ".tif"


def open_measured(source: str, layout: Layout | None, axes: str | None) -> Picture:
    """An image; or a table's samples, each on its nearest pixel; or with no `source`, all NaN."""
    if layout is None:
        return fewlux.read(source, axes=axes)
    image = layout.binned(layout.read(source)) if source else np.full(layout.grid.shape, np.nan, "float32")
    return Picture(image, "yxc"[: image.ndim])


def choose(
    measured: Picture,
    output: str,
    extent: Sequence[float] | None,
    marking: Marking,
    noise: str | None,
    settings: Mapping[str, Any],
) -> list[str]:
    """Write the pixels that would most help the first layer. It gives the facts for the closing line."""
    data, axes = measured.array, measured.named_axes
    sides = {letter: side for letter, side in zip(axes, data.shape, strict=True) if letter != "c"}
    grid = Grid((sides["y"], sides["x"]), extent)
    _check_holds(output, sides)
    marks, guides = marking.open(measured)
    if not marks.layers.blended:
        raise InputError("it holds only IDs, and no picture to go by")
    mask, counts, level, *guides = map(
        _whole, (marks.mask, marks.counts, read_noise(noise, measured), *guides)
    )
    known = from_planes(marks.known(data, mask, counts), axes)
    marks.require_gaps(known.mean())
    layers = marks.layers.linear_where_signed(data, known)
    first, maps = layers.blended[0], {"known": known, "noise": level, **marks.steering(data, counts, guides)}
    values, options = layers.inputs(first, data, maps)
    with progress_bar("choosing") as progress:
        chosen = fewlux.suggest(values, axes=axes, progress=progress, **options, **settings)
    written = _write(output, Picture(chosen, "".join(sides)), grid)
    if not known.any():
        return [written, f"nothing known, so spread evenly from seed {settings['seed']}"]
    return [
        written,
        f"{percent(options['known'].mean())} % known",
        f"going by {first.name} as {first.domain}" * (not layers.whole or first.domain != "linear"),
        describe_noise(noise, level, marking.counts),
        marking.describe_guides(),
    ]


def _whole(given: Any) -> Any:
    return given.read().array if isinstance(given, Source) else given


def _check_holds(output: str, sides: Mapping[str, int]) -> None:
    if is_table(output):
        return
    if (format := format_of(output)) and format.lossy:
        raise InputError(f"cannot write {output}: {format.name} is lossy, which spoils a mask; use .png")
    fewlux.io.check_writable(output, tuple(sides.values()), "uint8", axes="".join(sides))


def _write(output: str, mask: Picture, grid: Grid) -> str:
    """Write a mask of 0 and 255, or a table of its pixels, and say which."""
    size = f"{np.count_nonzero(mask.array):,} pixels of {shape_text(mask.array.shape)}"
    if not is_table(output):
        fewlux.write(output, mask.array * np.uint8(255), axes=mask.axes)
        return f"{size}, as a mask"
    indices, names = np.argwhere(mask.in_order_of(f"{mask.outer_axes}yx")), f"xy{mask.outer_axes}"
    write_points(
        output, np.column_stack([grid.from_pixels(indices[:, -2:])[:, ::-1], indices[:, :-2]]), names
    )
    units = "pixels from 0" if grid.extent is None else "the units of --extent"
    return f"{size}, as a table of {', '.join(names)} in {units}"
