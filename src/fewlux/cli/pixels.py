"""The commands on images whose pixels are missing, noisy or too few."""

from typing import Annotated

from typer import Argument, Option

import fewlux
from fewlux import pipeline
from fewlux.cli import options
from fewlux.cli.running import each_file, with_values
from fewlux.cli.terminal import terminal
from fewlux.core.errors import InputError


def inpaint(
    sources: options.InputsOrTables,
    output: options.Output,
    known: options.Known = None,
    missing: options.Missing = None,
    missing_value: options.MissingValue = None,
    counts: options.Counts = None,
    guides: options.Guides = None,
    domain: options.Domain = None,
    blend: options.Blend = None,
    nearest: options.Nearest = None,
    keep: options.Keep = None,
    shape: options.Shape = None,
    extent: options.Extent = None,
    decimal: options.Decimal = None,
    uncertainty: options.Uncertainty = None,
    report: options.Report = None,
    for_viewing: options.ForViewing = False,
    method: options.Method = "auto",
    effort: options.Effort = "balanced",
    stride: Annotated[
        int | None, Option(metavar="N", help="The step between patches, for --method subspace.")
    ] = None,
    noise: options.Noise = None,
    axes: options.Axes = None,
    dtype: options.Dtype = None,
    format: options.Format = None,
    prior: options.Prior = None,
    threads: options.Threads = None,
    device: options.Device = "cpu",
    scheduler: options.Scheduler = None,
    seed: options.Seed = 0,
    force: options.Force = False,
) -> None:
    """Fill in the missing pixels of an image, video, volume or light field, or draw a table of samples.

    NaN and infinity are always missing. Samples are taken as exact unless --noise or --counts is given.
    """
    given = with_values(locals())
    if given.pop("stride", None) is not None:
        if method.lower() != "subspace":
            raise InputError("--stride needs --method subspace")
        given["method"] = fewlux.methods.Subspace(stride=stride)
    each_file(pipeline.inpaint_file, "inpainting", given)


def suggest(
    sources: Annotated[
        list[str] | None,
        Argument(metavar="IN", help="What is measured so far: images, or tables of x, y and values."),
    ] = None,
    *,
    output: Annotated[
        str,
        Option(
            "--output", "-o", metavar="NEXT", help="A mask, white where to measure; or .csv or .npy: x, y."
        ),
    ],
    count: Annotated[int, Option(metavar="N", help="How many pixels to choose.")],
    path: Annotated[
        str | None, Option(metavar="NAME", help="line-hop: pixels on a path that scan coils can follow.")
    ] = None,
    known: options.Known = None,
    missing: options.Missing = None,
    missing_value: options.MissingValue = None,
    counts: options.Counts = None,
    guides: options.Guides = None,
    domain: options.Domain = None,
    shape: options.Shape = None,
    extent: options.Extent = None,
    decimal: options.Decimal = None,
    effort: options.Effort = "balanced",
    noise: options.Noise = None,
    axes: options.Axes = None,
    format: options.Format = None,
    threads: options.Threads = None,
    seed: options.Seed = 0,
    force: options.Force = False,
) -> None:
    """Choose the pixels to measure next. With only --shape, choose the first, spread evenly."""
    given = with_values(locals())
    if sources:
        return each_file(pipeline.suggest_file, "choosing", given)
    given = {name: value for name, value in given.items() if name not in ("sources", "format")}
    with terminal("choosing") as shown:
        shown.say(pipeline.suggest_file(None, progress=shown.progress, **given))


def denoise(
    sources: options.Inputs,
    output: options.Output,
    counts: options.Counts = None,
    guides: options.Guides = None,
    domain: options.Domain = None,
    blend: options.Blend = None,
    keep: options.Keep = None,
    uncertainty: options.Uncertainty = None,
    report: options.Report = None,
    for_viewing: options.ForViewing = False,
    method: options.Method = "auto",
    effort: options.Effort = "balanced",
    noise: options.Noise = "auto",
    save_noise: Annotated[
        str | None, Option(metavar="FILE.npz", help="Also write the noise model, to give as --noise.")
    ] = None,
    axes: options.Axes = None,
    dtype: options.Dtype = None,
    format: options.Format = None,
    prior: options.Prior = None,
    threads: options.Threads = None,
    device: options.Device = "cpu",
    scheduler: options.Scheduler = None,
    seed: options.Seed = 0,
    force: options.Force = False,
) -> None:
    """Remove noise from an image, video, volume or light field."""
    each_file(pipeline.denoise_file, "denoising", locals())


def upscale(
    sources: options.Inputs,
    output: options.Output,
    scale: Annotated[
        float, Option(metavar="N", help="How many times larger, from 1 (deconvolve only) to 16.")
    ],
    blur: Annotated[
        float | None, Option(metavar="SIGMA", help="The width of the Gaussian blur, in output pixels.")
    ] = None,
    kernel: Annotated[
        str | None, Option(metavar="FILE", help="The blur as a small grey image or table, in output pixels.")
    ] = None,
    align: Annotated[
        str, Option(metavar="WHERE", help="centre, as after a resize, or corner, as after every Nth pixel.")
    ] = "centre",
    domain: options.Domain = None,
    blend: options.Blend = None,
    nearest: options.Nearest = None,
    for_viewing: options.ForViewing = False,
    method: options.Method = "auto",
    effort: options.Effort = "balanced",
    noise: options.Noise = "auto",
    axes: options.Axes = None,
    dtype: options.Dtype = None,
    format: options.Format = None,
    prior: options.Prior = None,
    threads: options.Threads = None,
    device: options.Device = "cpu",
    scheduler: options.Scheduler = None,
    seed: options.Seed = 0,
    force: options.Force = False,
) -> None:
    """Enlarge or deconvolve an image or video."""
    each_file(pipeline.upscale_file, "upscaling", locals())
