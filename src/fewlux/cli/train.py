"""``fewlux train``."""

import time
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

import fewlux
from fewlux.cli import options
from fewlux.cli.inputs import naming
from fewlux.cli.outputs import check_outputs, require_extension
from fewlux.cli.terminal import closing_line, progress_bar
from fewlux.core.errors import InputError

if TYPE_CHECKING:
    import numpy as np


def train(
    sources: Annotated[list[str], Argument(metavar="FILES...", help="Images, or folders of them.")],
    output: Annotated[str, Option("--output", "-o", metavar="PRIOR.npz", help="The prior to write.")],
    method: Annotated[
        str, Option(metavar="NAME", help="The method to train for: auto or subspace.")
    ] = "auto",
    extend: Annotated[
        str | None, Option(metavar="PRIOR.npz", help="Add to this prior, whose own part stays as it is.")
    ] = None,
    count: Annotated[
        int | None, Option(metavar="N", help="How many dictionaries or components to train.")
    ] = None,
    joint: Annotated[
        bool, Option("--joint", help="Train on colour patches, for data with a mask for each channel.")
    ] = False,
    axes: options.Axes = None,
    threads: options.Threads = None,
    seed: options.Seed = 0,
    force: options.Force = False,
) -> None:
    """Learn a prior from your own images, for --prior."""
    started = time.perf_counter()
    require_extension(output, "a prior", ".npz")
    paths = [path for source in sources for path in _images_in(source)]
    check_outputs([output], [*paths, extend], force=force)
    with progress_bar("training") as progress:
        prior = fewlux.train(
            (_still(path, axes) for path in paths),
            method=method,
            extend=None if extend is None else fewlux.load(extend),
            count=count,
            joint=joint or None,
            axes="yxc",
            threads=threads,
            seed=seed,
            progress=progress,
            on_round=lambda number, objective: print(
                f"round {number}: objective {objective:.6g}", flush=True
            ),
        )
    prior.save(output)
    closing_line(
        output,
        started,
        f"{type(prior).__name__.lower()} of {prior.count}" + (f", extending {extend}" if extend else ""),
        f"from {len(paths)} image{'s' * (len(paths) > 1)}",
    )


def _images_in(source: str) -> list[str]:
    if Path(source).is_dir():
        return list(map(str, fewlux.io.list_images(source)))
    if not Path(source).exists():
        raise InputError(f"{source} does not exist")
    return [source]


def _still(path: str, axes: str | None) -> "np.ndarray":
    picture = fewlux.read(path, axes=axes)
    with naming(path):
        return picture.still()
