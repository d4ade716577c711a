"""The arguments and options that commands share. Paths stay strings, so that they print as typed."""

from typing import Annotated

from typer import Argument, Option

Input = Annotated[
    str, Argument(metavar="IN", help="An image, a video, a stack, or a folder of frames or views.")
]
Output = Annotated[
    str,
    Option("--output", "-o", metavar="OUT", help="The file to write, or a folder if it has no extension."),
]
Force = Annotated[bool, Option("--force", help="Replace outputs that exist.")]
Method = Annotated[str, Option("--method", metavar="NAME", help="One of those that `fewlux methods` lists.")]
Effort = Annotated[str, Option("--effort", metavar="LEVEL", help="fast, balanced or best.")]
Noise = Annotated[
    str | None,
    Option(
        "--noise",
        metavar="LEVEL",
        help="A standard deviation in the data's units, auto, poisson, or a file with a map of deviations.",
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
Threads = Annotated[int | None, Option("--threads", metavar="N", help="How many threads; by default, all.")]
Device = Annotated[str, Option("--device", metavar="NAME", help="Where to compute.")]
Seed = Annotated[int, Option("--seed", metavar="N", help="The seed of every random choice.")]
