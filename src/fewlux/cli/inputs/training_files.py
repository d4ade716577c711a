"""The files that `train` learns from, read one at a time."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import chain
from pathlib import Path

import numpy as np

from fewlux.cli.running.streaming import plan, read_windows
from fewlux.core.errors import InputError, naming
from fewlux.io import Picture, list_images, open_source
from fewlux.io.formats.numbering import arrange
from fewlux.io.formats.table import format_of
from fewlux.io.passes import without_data_passes


def inputs_in(source: str, axes: str | None, layout: str | None) -> list[str]:
    """A folder stands for the images in it, unless `axes` or its names make it one clip or light field."""
    if not Path(source).exists():
        raise InputError(f"{source} does not exist")
    if not Path(source).is_dir() or format_of(source) or set((axes or "").lower()) - set("yxc"):
        return [source]
    images = list_images(source)
    # Names that make no grid are those of unrelated images.
    with suppress(InputError):
        if layout == "lightfield" and len(arrange(images, None)[1]) == 2:
            return [source]
    return list(map(str, images))


def examples(
    paths: Sequence[str], axes: str | None, *, in_sequence: bool
) -> tuple[str, Iterator[np.ndarray]]:
    """The arrays to learn from, and the axes that they all have.

    Unless patches are to span frames or views, `in_sequence`, each of those is an image of its own.
    """
    found = ((path, part) for path in paths for part in _parts(path, axes, in_sequence))
    first_path, first = next(found)

    def arrays() -> Iterator[np.ndarray]:
        for path, part in chain([(first_path, first)], found):
            if part.axes != first.axes:
                raise InputError(
                    f"{path} has the axes {part.axes}, but {first_path} has {first.axes}; "
                    "train on one kind at a time"
                )
            yield part.array

    return first.named_axes, arrays()


def _parts(path: str, axes: str | None, in_sequence: bool) -> Iterator[Picture]:
    """A file in parts of bounded size, with channels last."""
    source = without_data_passes(open_source(path, axes=axes))
    with naming(path):
        own, outer = source.outline.named_axes, source.outline.outer_axes
    for block in read_windows(source, plan(source.outline)):
        array = Picture(block, own).in_order_of(outer + "yxc")
        array = array if "c" in own else array[..., np.newaxis]
        if in_sequence and outer in ("t", "z", "uv"):
            yield Picture(array, outer.replace("z", "t") + "yxc")
        else:
            yield from (Picture(array[at], "yxc") for at in np.ndindex(array.shape[: len(outer)]))
