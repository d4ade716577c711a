"""The commands that show, train, score and list."""

from itertools import groupby
from typing import Annotated

from typer import Argument, Option

from fewlux import pipeline
from fewlux.cli import options
from fewlux.cli.running import with_values
from fewlux.cli.terminal import terminal


def demo(
    folder: Annotated[str, Argument(metavar="[FOLDER]", help="Where to leave the pictures.")] = "fewlux-demo",
    method: options.Method = "auto",
    effort: options.Effort = "balanced",
    threads: options.Threads = None,
    force: options.Force = False,
) -> None:
    """Rebuild a photograph from 20 % of its pixels."""
    given = with_values(locals())
    with terminal("inpainting") as shown:
        shown.say(pipeline.demo(progress=shown.progress, **given))


def train(
    sources: Annotated[
        list[str], Argument(metavar="FILES...", help="Images, videos, stacks, or folders of images or views.")
    ],
    output: Annotated[str, Option("--output", "-o", metavar="PRIOR.npz", help="The prior to write.")],
    method: Annotated[
        str, Option(metavar="NAME", help="What to train: auto (a mixture), network, subspace or asds.")
    ] = "auto",
    extend: Annotated[
        str | None, Option(metavar="PRIOR.npz", help="Add to this prior, or to the method's own: shipped.")
    ] = None,
    task: Annotated[str | None, Option(metavar="NAME", help="For a network: inpaint or denoise.")] = None,
    minutes: Annotated[
        float | None, Option(metavar="N", help="For a network: how long; 5 by default.")
    ] = None,
    pairs: Annotated[
        str | None, Option(metavar="FOLDER", help="For a network: second noisy shots, under the same names.")
    ] = None,
    known: options.Known = None,
    missing_value: options.MissingValue = None,
    layout: Annotated[
        str | None,
        Option(metavar="NAME", help="For subspace: image, video or lightfield; or the files' own."),
    ] = None,
    count: Annotated[int | None, Option(metavar="N", help="How many dictionaries or components.")] = None,
    joint: Annotated[
        bool, Option("--joint", help="Train on colour patches, for data with a mask for each channel.")
    ] = False,
    axes: options.Axes = None,
    threads: options.Threads = None,
    seed: options.Seed = 0,
    force: options.Force = False,
) -> None:
    """Learn a prior from your own images, for --prior."""
    given = with_values(locals() | {"joint": joint or None})
    figures = ["objective {:.6g}"]
    with terminal("training") as shown:

        def on_round(number: int, value: float) -> None:
            if number == 0:
                # Only a network is scored before it is trained.
                figures.append("held-out PSNR {:.2f} dB")
            shown.say(f"round {number}: {figures[-1].format(value)}")

        shown.say(pipeline.train_files(progress=shown.progress, on_round=on_round, **given))


def compare(
    reference: Annotated[str, Argument(metavar="REFERENCE", help="The true image, video or light field.")],
    files: Annotated[list[str], Argument(metavar="FILES...", help="The images to score.")],
    data_range: Annotated[
        float | None, Option(metavar="R", help="The peak: by default 255, 65535, or the reference's range.")
    ] = None,
    as_json: Annotated[bool, Option("--json", help="Print the scores as JSON.")] = False,
    picture: Annotated[
        str | None, Option(metavar="FILE.png", help="Also draw them side by side, or as strips of frames.")
    ] = None,
    layer: Annotated[
        str | None, Option(metavar="NAME", help="Score only this layer or channel, such as RGB or Combined.")
    ] = None,
    axes: options.Axes = None,
    force: options.Force = False,
) -> None:
    """Score images against a reference: PSNR and SSIM."""
    given = with_values(locals() | {"as_json": None})
    scores = pipeline.compare_files(**given)
    print(scores.to_json() if as_json else scores)


def methods() -> None:
    """List the methods of each command."""
    from fewlux.methods.table import METHODS

    width = max(len(entry.name) for entry in METHODS)
    for task, entries in groupby(METHODS, lambda entry: entry.task):
        print(task)
        for entry in entries:
            print(f"  {entry.name:{width}}  {entry.summary}")
