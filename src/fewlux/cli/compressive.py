"""The commands of compressive sensing."""

from dataclasses import fields
from typing import Annotated

from typer import Argument, Option

from fewlux import pipeline
from fewlux.cli import options
from fewlux.cli.running import each_file, with_values


def measure(
    sources: options.Inputs,
    output: Annotated[
        str, Option("--output", "-o", metavar="FILE.npz", help="The measurement, or a folder for several.")
    ],
    sensing: Annotated[
        str,
        Option(
            metavar="NAME",
            help="hadamard, gaussian, pixels, fourier, sequency, wavelet-gaussian or snapshot.",
        ),
    ] = "hadamard",
    rate: Annotated[
        float | None, Option(metavar="R", help="Readings for each pixel, up to 1; 0.25 by default.")
    ] = None,
    order: options.Order = None,
    frames: Annotated[
        int | None, Option(metavar="N", help="Frames in a snapshot; by default 8, or all views or bands.")
    ] = None,
    shift: options.Shift = 0,
    bayer: options.Bayer = None,
    block: Annotated[
        int | None, Option(metavar="N", help="The side of a block, for hadamard and gaussian; 32 by default.")
    ] = None,
    snr_db: Annotated[
        float | None, Option(metavar="DB", help="Add white noise this far below the readings' power.")
    ] = None,
    axes: options.Axes = None,
    seed: options.Seed = 0,
    force: options.Force = False,
) -> None:
    """Simulate a compressive camera, for `fewlux recover`."""
    each_file(pipeline.measure_file, None, locals())


def recover(
    sources: Annotated[
        list[str],
        Argument(metavar="FILE...", help="From `fewlux measure`, or a camera's: .npy, .npz, .mat or CSV."),
    ],
    output: options.Output,
    shape: Annotated[str | None, Option(metavar="HxW", help="The size of a camera's image.")] = None,
    patterns: Annotated[str | None, Option(metavar="FILE", help="Its patterns, one a row.")] = None,
    rows: Annotated[str | None, Option(metavar="FILE", help="Or the Hadamard row of each reading.")] = None,
    order: options.Order = None,
    binary: Annotated[bool, Option("--binary", help="--rows were shown as 0 and 1, not -1 and 1.")] = False,
    pairs: Annotated[bool, Option("--pairs", help="Readings alternate positive and negative.")] = False,
    column_major: Annotated[
        bool, Option("--column-major", help="Patterns fill the image by columns, as in MATLAB.")
    ] = False,
    one_based: Annotated[bool, Option("--one-based", help="--rows and --positions count from 1.")] = False,
    transposed: Annotated[
        bool, Option("--transposed", help="--patterns has one pattern a column, or is HxWxN.")
    ] = False,
    block: Annotated[str | None, Option(metavar="HxW", help="--patterns were shown block by block.")] = None,
    positions: Annotated[
        str | None, Option(metavar="FILE", help="The row and column of each block, if not row by row.")
    ] = None,
    decimal: options.Decimal = None,
    skip_rows: Annotated[
        int, Option(metavar="N", min=0, help="Leave out the first N rows of numbers, such as wavelengths.")
    ] = 0,
    mask: Annotated[
        str | None, Option(metavar="FILE", help="A snapshot's mask, if it is kept apart.")
    ] = None,
    shift: options.Shift = 0,
    bayer: options.Bayer = None,
    bounds: Annotated[
        str | None,
        Option(metavar="LOW,HIGH", help="The image's least and greatest value; 0, sets only the first."),
    ] = None,
    uncertainty: options.Uncertainty = None,
    report: options.Report = None,
    for_viewing: options.ForViewing = False,
    method: options.Method = "auto",
    effort: options.Effort = "balanced",
    noise: Annotated[
        str, Option(metavar="LEVEL", help="A reading's standard deviation, a file of them, auto or poisson.")
    ] = "auto",
    axes: Annotated[str | None, Option(metavar="LETTERS", help="The result's axes, such as cyx.")] = None,
    dtype: options.Dtype = None,
    format: options.Format = None,
    prior: options.Prior = None,
    threads: options.Threads = None,
    device: options.Device = "cpu",
    seed: options.Seed = 0,
    force: options.Force = False,
) -> None:
    """Rebuild an image or a sequence from compressive measurements or coded snapshots.

    FILE:NAME picks one variable of an .npz or .mat file, or some columns of a table.
    """
    given = with_values(locals())
    camera = {each.name: given.pop(each.name) for each in fields(pipeline.Camera) if each.name in given}
    given["camera"] = pipeline.Camera(**camera) if any(camera.values()) else None
    given["bounds"] = bounds and options.parse_bounds(bounds)
    each_file(pipeline.recover_file, "recovering", given)
