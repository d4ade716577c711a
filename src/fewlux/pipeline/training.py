"""Training a prior on files, which are read one at a time."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np

import fewlux
from fewlux import io
from fewlux.core.axes import to_planes
from fewlux.core.errors import InputError, naming
from fewlux.core.files import FilePath
from fewlux.core.job import Progress
from fewlux.io.formats.numbering import arrange
from fewlux.io.formats.table import format_of
from fewlux.io.passes import without_data_passes
from fewlux.pipeline.guards import guarding, require_extension
from fewlux.pipeline.options import for_input, paths_in
from fewlux.pipeline.outcomes import Written, counted
from fewlux.pipeline.planes import is_clip
from fewlux.pipeline.scan import Marks, open_scan
from fewlux.tasks.inputs import read
from fewlux.tiling.plan import TILE_FRAMES

NOUNS = {"yxc": "image", "tyxc": "clip", "uvyxc": "light field"}


def train_files(
    sources: FilePath | Sequence[FilePath],
    output: FilePath,
    *,
    method: str = "auto",
    extend: FilePath | None = None,
    layout: str | None = None,
    pairs: FilePath | None = None,
    known: FilePath | None = None,
    missing_value: float | None = None,
    axes: str | None = None,
    force: bool = False,
    progress: Progress | None = None,
    on_round: Callable[[int, float], None] | None = None,
    **options: Any,
) -> Written:
    """Learn a prior from files and save it, as ``fewlux train`` does.

    Parameters
    ----------
    sources : path or sequence of paths
        Images, videos, stacks, or folders of images or views. Of a render, only the finished picture is used.
    output : path
        An ``.npz`` file, to give as ``prior``.
    method, extend, layout, progress, on_round
        As for `fewlux.train`.
    pairs : path, optional
        For a network: a folder with a second noisy shot of each image, under the same name.
    known, missing_value : optional
        For a network: what makes the images sparse scans, besides NaN. ``{name}`` in `known` is each image's
        name, less its extension.
    axes, force
        As for `inpaint_file`.
    **options
        ``count``, ``joint``, ``task``, ``minutes``, ``threads`` and ``seed``, as for `fewlux.train`.

    Returns
    -------
    Written
        The path, and for a network its held-out PSNR before and after.

    Examples
    --------
    >>> from fewlux import pipeline
    >>> print(pipeline.train_files("scans/", "prior.npz", method="network", minutes=5))  # doctest: +SKIP
    """
    require_extension(output, "a prior", ".npz")
    base: Any = extend if extend in (None, "shipped") else fewlux.load(str(extend))
    is_network = method.lower() == "network" or getattr(base, "kind", None) == "network"
    if not is_network and (pairs, known, missing_value) != (None, None, None):
        raise InputError("--pairs, --known and --missing-value need --method network")
    layout = layout.lower() if layout else getattr(base, "layout", None)
    paths = [path for source in paths_in(sources) for path in _inputs_in(source, axes, layout)]
    seconds = [] if pairs is None else _second_shots(paths, pairs)
    masks = [for_input(known, path) for path in paths]
    scores: list[float] = []

    def note_round(number: int, score: float) -> None:
        scores.append(score)
        if on_round is not None:
            on_round(number, score)

    with guarding([output], [*paths, *seconds, *masks, extend], force, options.get("threads")) as written:
        in_sequence = layout != "image" and (layout is not None or method.lower() == "subspace")
        marks = [Marks(known=mask, missing_value=missing_value) if is_network else None for mask in masks]
        letters, images = _examples(paths, marks, axes, in_sequence)
        if seconds:
            options["pairs"] = _examples(seconds, marks, axes, in_sequence)[1]
        prior: Any = fewlux.train(
            images,
            method=method,
            extend=base,
            layout=layout,
            axes=letters,
            progress=progress,
            on_round=note_round,
            **options,
        )
        prior.save(output)
        kind = "network" if is_network else f"{type(prior).__name__.lower()} of {prior.count}"
        facts = {"prior": kind + f", extending {extend}" * bool(extend)}
        facts["examples"] = f"from {counted(len(paths), NOUNS[letters])}" + ", in pairs" * bool(seconds)
        if is_network and scores:
            facts["score"] = f"held-out PSNR {scores[0]:.2f} dB before, and {scores[-1]:.2f} dB after"
        return written(facts)


def _inputs_in(source: str, axes: str | None, layout: str | None) -> list[str]:
    """A folder stands for the images in it, unless `axes` or its names make it one clip or light field."""
    if not Path(source).exists():
        raise InputError(f"{source} does not exist")
    if not Path(source).is_dir() or format_of(source) or set((axes or "").lower()) - set("yxc"):
        return [source]
    images = io.list_images(source)
    # Names that make no grid are those of unrelated images.
    with suppress(InputError):
        if layout == "lightfield" and len(arrange(images, None)[1]) == 2:
            return [source]
    return list(map(str, images))


def _second_shots(paths: Sequence[str], folder: FilePath) -> list[str]:
    if not Path(folder).is_dir():
        raise InputError(f"--pairs takes a folder, and {folder} is not one")
    shots = {path.stem: str(path) for path in io.list_images(folder)}
    if alone := [path for path in paths if Path(path).stem not in shots]:
        raise InputError(f"{folder} holds no second shot of {alone[0]}; it must have the same name")
    return [shots[Path(path).stem] for path in paths]


def _examples(
    paths: Sequence[str], marks: Sequence[Marks | None], axes: str | None, in_sequence: bool
) -> tuple[str, Iterator[np.ndarray]]:
    """The axes that all the arrays to learn from have, and those arrays.

    Unless patches are to span frames or views, `in_sequence`, each of those is an image of its own.
    """
    files = zip(paths, marks, strict=True)
    found = ((path, part) for path, own in files for part in _parts(path, own, axes, in_sequence))
    first_path, first = next(found)

    def arrays() -> Iterator[np.ndarray]:
        for path, part in chain([(first_path, first)], found):
            if part.axes != first.axes:
                kinds = f"{path} has the axes {part.axes}, but {first_path} has {first.axes}"
                raise InputError(f"{kinds}; train on one kind at a time")
            yield part.array

    return first.named_axes, arrays()


def _parts(path: str, marks: Marks | None, axes: str | None, in_sequence: bool) -> Iterator[io.Picture]:
    """A file in parts of bounded size, with channels last. With `marks`, what is missing is NaN."""
    source = without_data_passes(io.open_source(path, axes=axes))
    with naming(path):
        own, outer = source.outline.named_axes, source.outline.outer_axes
        scan = None if marks is None else open_scan(source, marks, lazy=True)
    stored: Any = source.lazily()
    planes = to_planes(stored, own) if scan is None else scan.planes
    # Runs of equal length, so that none is too short for a patch.
    runs = -(-planes.shape[1] // TILE_FRAMES) if is_clip(own) else 1
    for run in range(runs):
        frames = slice(planes.shape[1] * run // runs, planes.shape[1] * (run + 1) // runs)
        window = (frames, *(slice(0, length) for length in planes.shape[2:]))
        values = read(planes, window)
        if scan is not None and (scan.share < 1 or scan.hides_colour):
            values = np.where(read(scan.usable, window), values, np.float32("nan"))
        array = np.moveaxis(values, 0, -1)
        if in_sequence and outer in ("t", "z", "uv"):
            yield io.Picture(array, outer.replace("z", "t") + "yxc")
        else:
            yield from (io.Picture(array[at], "yxc") for at in np.ndindex(array.shape[:-3]))
