"""Reading a file of any format, or a folder."""

import os
from dataclasses import replace
from pathlib import Path

import numpy as np

from fewlux.core.errors import InputError
from fewlux.core.files import FilePath
from fewlux.core.lazy import LazyArray
from fewlux.core.numbers import real_array
from fewlux.io.failures import failing_to
from fewlux.io.formats.numbering import natural_order
from fewlux.io.formats.table import BY_EXTENSION, FOLDER, TIFF, ZARR, format_of
from fewlux.io.names import split_source
from fewlux.io.picture import Picture, axes_if_certain, require_readable_size
from fewlux.io.source import VALUES_AT_ONCE, Source, outline_of


def read(path: FilePath, *, axes: str | None = None) -> Picture:
    """Read an image, video, stack or folder with every bit of its values, the way up that a viewer shows it.

    Parameters
    ----------
    path
        A file whose extension names its format, or a folder of frames or views. ``FILE:NAME`` picks one of
        several images in a TIFF or an instrument's file.
    axes
        The axis letters, in place of those that the file gives.

    Returns
    -------
    Picture
        Its array has the file's type, and a shape such as ``(y, x)``, ``(y, x, c)`` or ``(t, y, x, c)``,
        which its `axes` spell.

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
    source = open_source(path, axes=axes)
    with failing_to("read", path):
        return source.read()


def open_source(path: FilePath, *, axes: str | None = None, across: str | None = None) -> Source:
    """Check a file or folder as `read` does, but leave its frames there until they are asked for.

    Parameters
    ----------
    path, axes
        As for `read`.
    across
        The axes that run across the files of a folder, such as ``"uv"``, if `axes` is not known.

    Returns
    -------
    Source
        Its `outline` has the shape, type, axes and metadata, and its `frames` go along the first axis.

    Examples
    --------
    >>> source = fewlux.io.open_source("long.mkv")  # doctest: +SKIP
    >>> brightest = max(frame.max() for frame in source.frames())  # doctest: +SKIP
    """
    with failing_to("read", path):
        is_folder = Path(path).is_dir() and format_of(path) is not ZARR
        source = FOLDER.family().open_source(Path(path), axes or across) if is_folder else _open_file(path)
        return replace(_in_native_form(source, axes, path), known=source.known)


def _open_file(path: FilePath) -> Source:
    file, name = split_source(os.fspath(path))
    format = format_of(file)
    may_hold_several = format is not None and (format is TIFF or format.is_instrument)
    if not may_hold_several:
        file = Path(path)
    if not file.is_dir():
        # Opening it here gives the system's own words for a file that is absent or forbidden.
        with file.open("rb") as opened:
            if not opened.read(1):
                raise InputError("it is empty")
    if format is None:
        raise InputError(f"its extension is not one of {' '.join(BY_EXTENSION)}")
    if may_hold_several:
        source = format.family().open_source(file, name)
    elif format.streams:
        source = format.family().open_source(file)
    else:
        source = Source.of(format.family().read(file))
    metadata = replace(source.outline.metadata, format=format.name)
    return replace(source, outline=replace(source.outline, metadata=metadata))


def _in_native_form(source: Source, axes: str | None, path: FilePath) -> Source:
    """`source` with its axes settled and this machine's byte order, and in memory if it is small."""
    array, metadata = real_array(source.outline.array, "an image"), source.outline.metadata
    axes = axes_if_certain(array.shape, axes or source.outline.axes)
    is_clip = axes is not None and axes[0] == "t"
    dtype = array.dtype.newbyteorder("=")
    if source.stored is not None and (is_clip or array.size > VALUES_AT_ONCE):
        native = source.stored.map(lambda values: values.astype(dtype, copy=False), dtype)
        stored = LazyArray(array.shape, dtype, failing_to("read", path)(native.read))
        return Source.stored_as(stored, axes, metadata)
    # Only a clip is worked on in parts, unless the file can give any window.
    require_readable_size(array.shape[1:] if is_clip else array.shape)
    if source.in_memory or source.stored is not None:
        return Source.of(Picture(np.asarray(source.read().array, dtype, order="C"), axes, metadata))
    outline = outline_of(array.shape, dtype, axes, metadata)
    return Source(outline, lambda: (np.asarray(frame, dtype) for frame in source.frames()))


def images_in(folder: FilePath) -> list[Path]:
    """As `list_images`, but there may be none."""
    files = [path for path in Path(folder).iterdir() if path.is_file() and not path.name.startswith(".")]
    formats = {path: format for path in files if (format := format_of(path)) and format.module != "video"}
    # An instrument's file beside ordinary images is what they were exported from.
    ordinary = [path for path, format in formats.items() if not format.is_instrument]
    return sorted(ordinary or formats, key=natural_order)


def list_images(folder: FilePath) -> list[Path]:
    """List the image files directly in a folder, less hidden and stray files.

    Parameters
    ----------
    folder
        It must hold at least one.

    Returns
    -------
    list of Path
        In natural order, with ``2.png`` before ``10.png``.

    Examples
    --------
    >>> pictures = [fewlux.read(path) for path in fewlux.io.list_images("photos")]  # doctest: +SKIP
    """
    if not (images := images_in(folder)):
        raise InputError(f"the folder {folder} holds no image files")
    return images
