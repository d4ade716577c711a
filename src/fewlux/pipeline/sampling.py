"""Adaptive sampling, from what has been measured to a mask or a table of where to measure next."""

import os
from collections.abc import Sequence
from typing import Any

import numpy as np

import fewlux
from fewlux import io
from fewlux.core.axes import from_planes
from fewlux.core.errors import InputError, shape_text
from fewlux.core.files import FilePath
from fewlux.core.job import Progress
from fewlux.core.noise_model import NoiseModel
from fewlux.io.formats.table import format_of
from fewlux.io.points import is_table, write_points
from fewlux.pipeline.guards import guarding
from fewlux.pipeline.options import Names, files_among
from fewlux.pipeline.outcomes import Written, describe_noise, percent
from fewlux.pipeline.points import table_layout
from fewlux.pipeline.scan import Marks, Scan, open_scan
from fewlux.tasks.positions import ImageGrid


def suggest_file(
    source: FilePath | None,
    output: FilePath,
    *,
    count: int,
    known: FilePath | None = None,
    missing: FilePath | None = None,
    missing_value: float | None = None,
    counts: FilePath | None = None,
    guides: Names = None,
    domain: str | None = None,
    shape: Sequence[int] | None = None,
    extent: Sequence[float] | None = None,
    decimal: str | None = None,
    noise: float | NoiseModel | FilePath | None = None,
    axes: str | None = None,
    force: bool = False,
    progress: Progress | None = None,
    **options: Any,
) -> Written:
    """Choose the pixels to measure next, as ``fewlux suggest`` does. A render goes by its finished picture.

    Parameters
    ----------
    source : path or None
        What has been measured: an image or a table. With None and a `shape`, the first pixels are chosen.
    output : path
        A mask, white where to measure; or a table of x and y, if it is named as ``.csv`` or ``.npy``.
    count : int
        How many pixels to choose.
    known, missing, missing_value, counts, guides, domain, shape, decimal, noise, axes, force, progress
        As for `inpaint_file`.
    extent : (4,) sequence of float, optional
        The image's left, right, top and bottom edges, in the units of the tables that are read and written.
    **options
        ``path``, ``effort``, ``threads`` and ``seed``, as for `fewlux.suggest`.

    Returns
    -------
    Written
        The path, and what was assumed.

    Examples
    --------
    >>> from fewlux import pipeline
    >>> print(pipeline.suggest_file(None, "first.csv", count=500, shape=(256, 256)))  # doctest: +SKIP
    """
    marks = Marks(known, missing, missing_value, counts, guides, domain, noise=noise)
    # An image's extent only gives the units of a table that is written.
    layout = table_layout(source, shape, None if shape is None else extent, decimal, marks, axes)
    with guarding([output], [source, *files_among(vars(marks))], force, options.get("threads")) as written:
        if layout is not None:
            data = io.Source.of(layout.binned(None if source is None else layout.read(source)))
        elif source is not None:
            data = io.open_source(source, axes=axes)
        else:
            raise InputError("give what is measured so far, or --shape H W for a start")
        sides = dict(zip(data.outline.named_axes, data.outline.array.shape, strict=True))
        sides.pop("c", None)
        grid, letters = ImageGrid((sides["y"], sides["x"]), extent), "".join(sides)
        _require_holding(output, tuple(sides.values()), letters)
        scan = open_scan(data, marks)
        if not scan.layers.blended:
            raise InputError("it holds only IDs, and no picture to go by")
        scan.require_gaps()

        first = scan.layers.blended[0]
        maps = scan.maps(first)
        chosen = fewlux.suggest(
            scan.values(first), count=count, axes=scan.letters, progress=progress, **maps, **options
        )
        hops = str(options.get("path")).lower() == "line-hop"
        mask = io.Picture(from_planes(chosen[np.newaxis], letters), letters)
        return written({"pixels": _write(output, mask, grid, hops), **_facts(scan, options)})


def _require_holding(output: FilePath, shape: tuple[int, ...], axes: str) -> None:
    if is_table(os.fspath(output)):
        return
    if (format := format_of(output)) and format.lossy:
        raise InputError(f"cannot write {output}: {format.name} is lossy, which spoils a mask; use .png")
    io.check_writable(output, shape, "uint8", axes=axes)


def _write(output: FilePath, mask: io.Picture, grid: ImageGrid, hops: bool) -> str:
    """Write a mask of 0 and 255, or a table of its pixels, and say which. Line `hops` go line by line."""
    size = (
        f"{np.count_nonzero(mask.array):,} pixels of {shape_text(mask.array.shape)}" + " in line hops" * hops
    )
    if not is_table(os.fspath(output)):
        io.write(output, mask.array * np.uint8(255), axes=mask.axes)
        return f"{size}, as a mask"
    chosen, names = mask.in_order_of(f"{mask.outer_axes}yx"), f"xy{mask.outer_axes}"
    indices = np.argwhere(chosen)
    if hops:
        # Each line has one pixel in every column, so the nth from the top is on the nth line.
        lines = np.cumsum(chosen, axis=-2)[chosen]
        indices = indices[np.lexsort([indices[:, -1], lines, *indices[:, :-2].T[::-1]])]
    places = grid.from_pixels(indices[:, -2:])[:, ::-1]
    write_points(output, np.column_stack([places, indices[:, :-2]]), names)
    units = "pixels from 0" if grid.extent is None else "the units of --extent"
    return f"{size}, as a table of {', '.join(names)} in {units}"


def _facts(scan: Scan, options: dict[str, Any]) -> dict[str, str]:
    if not scan.share:
        return {"samples": f"nothing known, so spread evenly from seed {options.get('seed', 0)}"}
    first = scan.layers.blended[0]
    is_plain = scan.layers.whole and first.domain == "linear"
    return {
        "samples": f"{percent(scan.census.shares[list(first.channels)].mean())} known",
        "layers": "" if is_plain else f"going by {first.name} as {first.domain}",
        "guides": scan.facts()["guides"],
        "noise": describe_noise(scan.marks.noise, None, scan.marks.counts),
    }
