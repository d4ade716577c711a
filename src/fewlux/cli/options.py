"""The arguments and options that commands share. Paths stay strings, so that they print as typed."""

from typing import Annotated

from typer import Argument, Option

from fewlux.core.errors import InputError

Inputs = Annotated[
    list[str], Argument(metavar="IN...", help="Images, videos, stacks, or folders of frames or views.")
]
InputsOrTables = Annotated[
    list[str],
    Argument(metavar="IN...", help="Images, videos, stacks, folders, or tables of x, y and values."),
]
Output = Annotated[
    str,
    Option(
        "--output",
        "-o",
        metavar="OUT",
        help="The file to write, or a folder: of frames if it has no extension, or for several inputs.",
    ),
]
Format = Annotated[
    str | None, Option("--format", metavar="EXT", help="For several inputs: their results' extension.")
]
Force = Annotated[bool, Option("--force", help="Replace outputs that exist.")]
Method = Annotated[str, Option("--method", metavar="NAME", help="One of those that `fewlux methods` lists.")]
Effort = Annotated[str, Option("--effort", metavar="LEVEL", help="fast, balanced or best.")]
Noise = Annotated[
    str | None,
    Option(
        "--noise",
        metavar="LEVEL",
        help="A standard deviation in the data's units, auto, poisson, a map of them, or a saved model.",
    ),
]
Axes = Annotated[
    str | None,
    Option(
        "--axes", metavar="LETTERS", help="The axes, such as cyx, tyx or uvyxc, where the file does not say."
    ),
]
Dtype = Annotated[
    str | None,
    Option("--dtype", metavar="TYPE", help="The result's type, such as uint8 or float32. Units are kept."),
]
Prior = Annotated[str | None, Option("--prior", metavar="PRIOR.npz", help="A prior from `fewlux train`.")]
Threads = Annotated[
    int | None,
    Option("--threads", metavar="N", help="How many threads; by default, all."),
]
Device = Annotated[str, Option("--device", metavar="NAME", help="cpu, or cuda for an NVIDIA GPU.")]
Seed = Annotated[int, Option("--seed", metavar="N", help="The seed of every random choice.")]

Known = Annotated[
    str | None, Option("--known", metavar="MASK", help="An image, video, stack or folder, white where known.")
]
Missing = Annotated[str | None, Option("--missing", metavar="MASK", help="The same, white where missing.")]
MissingValue = Annotated[
    float | None,
    Option("--missing-value", metavar="V", help="A pixel is missing where all its channels equal this."),
]
Counts = Annotated[
    str | None,
    Option(
        "--counts", metavar="CHANNEL|FILE", help="Samples in each pixel: zero is missing, more is less noise."
    ),
]
Guides = Annotated[
    list[str] | None,
    Option("--guides", metavar="LAYERS|FILES", help="Complete albedo, normal or depth, between commas."),
]
Domain = Annotated[
    str | None,
    Option("--domain", metavar="NAME", help="linear, or radiance: the default for colour in EXR and HDR."),
]
Blend = Annotated[
    list[str] | None, Option("--blend", metavar="LAYERS", help="Treat these data passes as pictures.")
]
Nearest = Annotated[
    list[str] | None, Option("--nearest", metavar="LAYERS", help="Give these the nearest sample's value.")
]
Keep = Annotated[list[str] | None, Option("--keep", metavar="LAYERS", help="Leave these as they are.")]

Shape = Annotated[
    tuple[int, int] | None, Option("--shape", metavar="H W", help="The image's size, for a table of samples.")
]
Extent = Annotated[
    tuple[float, float, float, float] | None,
    Option(
        "--extent", metavar="LEFT RIGHT TOP BOTTOM", help="The image's edges, if a table is not in pixels."
    ),
]
Decimal = Annotated[
    str | None, Option("--decimal", metavar="MARK", help="The decimal mark in tables: . or ,")
]
Scheduler = Annotated[
    str | None,
    Option("--scheduler", metavar="ADDRESS", help="Run the tiles on this dask.distributed cluster."),
]
Uncertainty = Annotated[
    str | None,
    Option("--uncertainty", metavar="FILE", help="Also write each value's standard deviation, as float32."),
]
Report = Annotated[
    str | None, Option("--report", metavar="FILE.html", help="Also write a page that shows the result.")
]
ForViewing = Annotated[
    bool, Option("--for-viewing", help="Stretch the result to 8 bits, to look at or to save as PNG.")
]
Order = Annotated[
    str | None,
    Option(
        "--order",
        metavar="NAME",
        help="The order of Hadamard rows: natural, sequency, walsh-2d, cake-cutting or russian-doll.",
    ),
]
Bayer = Annotated[
    str | None,
    Option("--bayer", metavar="CELL", help="A colour snapshot's sensor: rggb, bggr, grbg or gbrg."),
]
Shift = Annotated[
    int, Option("--shift", metavar="N", min=0, help="A snapshot's prism moves each band N pixels right.")
]


def parse_bounds(text: str) -> tuple[float | None, float | None]:
    """``0,255``, ``0,`` or ``,1``."""
    try:
        low, high = (float(side) if side.strip() else None for side in text.split(","))
    except ValueError:
        raise InputError(f"--bounds takes LOW,HIGH, of which one may be left out, not {text!r}") from None
    return low, high
