"""Files that instruments save. Other libraries read them; this picks an image and names its axes."""

import sys
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from fewlux.core.errors import InputError, missing_extra
from fewlux.core.lazy import LazyArray
from fewlux.io.failures import decoding
from fewlux.io.formats.instruments.readers import READERS
from fewlux.io.formats.instruments.recording import Recording, described
from fewlux.io.names import choose
from fewlux.io.source import Source


def open_source(path: Path, name: str | None = None) -> Source:
    with _reading(path):
        recordings = READERS[path.suffix.lower()](path)
    images = [each for each in recordings if sum(side > 1 for side in each.array.shape) >= 2]
    chosen = _chosen(path, images, name)
    array, axes, metadata = described(chosen)
    metadata = metadata.dropping("the file's other records")
    if name is None and len(images) > 1:
        metadata = metadata.dropping("the file's other images")
    return Source.stored_as(LazyArray(array.shape, array.dtype, _reading(path)(array.read)), axes, metadata)


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    """The readers warn of what they find odd in a file, and raise errors of every kind."""
    with decoding(f"it is truncated, damaged or not a {path.suffix} file that can be read"):
        try:
            with warnings.catch_warnings(action="ignore"):
                yield
        except ModuleNotFoundError as error:
            if path.suffix.lower() == ".czi" and sys.version_info >= (3, 14):
                raise InputError(".czi files need Python 3.13 or older, as their reader does") from error
            raise missing_extra(f"{path.suffix} files need the instruments extra", "instruments") from error


def _chosen(path: Path, images: Sequence[Recording], name: str | None) -> Recording:
    """The file's main image, or the image or single channel with this `name`."""
    if name is None:
        images = [each for each in images if each.is_main] or images
    else:
        channels = [
            each.channel(index)
            for each in images
            for index, own in enumerate(each.metadata.channel_names)
            if own.casefold() == name.casefold()
        ]
        if len(channels) == 1:
            return channels[0]
    return images[choose(path, [each.name for each in images], name)]
