"""Reading and writing a file of any format."""

import re
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from fewlux.core.axes import resolve_axes
from fewlux.core.errors import InputError
from fewlux.core.files import FilePath, replacing
from fewlux.core.numbers import real_array
from fewlux.io.formats import BY_EXTENSION, Format, format_of, format_that_holds
from fewlux.io.picture import Metadata, Picture


def read(path: FilePath, *, axes: str | None = None) -> Picture:
    """Read an image with every bit of its values, the way up that a viewer shows it.

    Parameters
    ----------
    path
        A file whose extension names its format.
    axes
        The axis letters, in place of those that the file gives.

    Raises
    ------
    InputError
        If the file is absent, truncated, damaged, too large or of an unknown format.

    Examples
    --------
    >>> picture = fewlux.read("scan.tif")  # doctest: +SKIP
    >>> clean = fewlux.denoise(picture.array, axes=picture.axes)  # doctest: +SKIP
    >>> fewlux.write("clean.tif", clean, axes=picture.axes, metadata=picture.metadata)  # doctest: +SKIP
    """
    try:
        # Opening it here gives the system's own words for a file that is absent or forbidden.
        with Path(path).open("rb") as file:
            if not file.read(1):
                raise InputError("it is empty")
        format = format_of(path)
        if format is None:
            raise InputError(f"its extension is not one of {' '.join(BY_EXTENSION)}")
        picture = format.family().read(Path(path))
        array = real_array(picture.array, "an image")
        array = np.asarray(array, array.dtype.newbyteorder("="), order="C")
        axes = _axes_if_certain(array.shape, axes or picture.axes)
        return Picture(array, axes, replace(picture.metadata, format=format.name))
    except (InputError, OSError) as error:
        raise InputError(f"cannot read {path}: {getattr(error, 'strerror', None) or error}") from error


def write(
    path: FilePath, image: ArrayLike | Picture, *, axes: str | None = None, metadata: Metadata | None = None
) -> None:
    """Write an image without rescaling it. A failure leaves any file at `path` as it was.

    Parameters
    ----------
    path
        A file whose extension names its format. An existing one is replaced.
    image
        An array, or a `Picture`, which brings its own axes and metadata. Booleans become 0 and 255 in
        an 8-bit format.
    axes, metadata
        Usually those of the picture that the array was made from.

    Raises
    ------
    InputError
        If the format cannot hold the image, or the folder does not exist.
    OSError
        If writing fails.
    """
    if isinstance(image, Picture):
        axes, metadata = axes or image.axes, metadata or image.metadata
    picture = _describe(real_array(image, "the image"), axes, metadata)
    format = format_that_holds(path, picture)
    array = picture.array.astype(format.stored_type(picture), copy=False)
    if picture.array.dtype == bool and array.dtype == np.uint8:
        array *= 255
    with replacing(path) as temporary:
        try:
            format.family().write(temporary, Picture(array, picture.axes, _fitting(picture, format)))
        except (InputError, OSError) as error:
            cause = str(getattr(error, "strerror", None) or error).replace(str(temporary), str(path))
            kind = InputError if isinstance(error, InputError) else OSError
            raise kind(f"cannot write {path}: {cause}") from error


def check_writable(
    path: FilePath,
    shape: tuple[int, ...],
    dtype: DTypeLike,
    *,
    axes: str | None = None,
    metadata: Metadata | None = None,
) -> None:
    """Refuse a `path` whose format could not hold such an image, before the work of making it."""
    format_that_holds(path, _describe(np.broadcast_to(np.zeros((), dtype), shape), axes, metadata))


def list_images(folder: FilePath) -> list[Path]:
    """The image files directly in `folder`, ``2.png`` before ``10.png``, less hidden and stray files."""
    paths = [path for path in Path(folder).iterdir() if format_of(path) and not path.name.startswith(".")]
    images = sorted(filter(Path.is_file, paths), key=_natural_order)
    if not images:
        raise InputError(f"the folder {folder} holds no image files")
    return images


def _natural_order(path: Path) -> tuple[list[int | str], str]:
    parts = re.split(r"(\d+)", path.name.casefold())
    return [int(part) if part.isdecimal() else part for part in parts], path.name


def _axes_if_certain(shape: tuple[int, ...], axes: str | None) -> str | None:
    if axes is not None:
        return resolve_axes(shape, axes)
    with suppress(InputError):
        return resolve_axes(shape, None)
    return None


def _describe(array: np.ndarray, axes: str | None, metadata: Metadata | None) -> Picture:
    return Picture(array, _axes_if_certain(array.shape, axes), metadata or Metadata())


def _fitting(picture: Picture, format: Format) -> Metadata:
    """The metadata of `picture`, less what would be untrue of its channels or foreign to `format`."""
    metadata = picture.metadata
    if metadata.format != format.name:
        metadata = replace(metadata, native={})
    if len(metadata.channel_names) != picture.channels:
        metadata = replace(metadata, channel_names=())
    # Bytes 16 to 20 of a profile name the colour space that it describes.
    if metadata.icc_profile and metadata.icc_profile[16:20] != (b"GRAY" if picture.channels < 3 else b"RGB "):
        metadata = replace(metadata, icc_profile=None)
    return metadata
