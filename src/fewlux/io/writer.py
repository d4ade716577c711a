"""Writing a file of any format, or a folder."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from fewlux.core.files import FilePath, replacing, require_folder
from fewlux.core.lazy import LazyArray
from fewlux.core.numbers import cast, real_array
from fewlux.io.failures import failing_to
from fewlux.io.formats.table import FOLDER, TIFF, ZARR, Format, format_that_holds
from fewlux.io.metadata import Metadata
from fewlux.io.picture import Picture, axes_if_certain, require_readable_size
from fewlux.io.source import Put, outline_of


def write(
    path: FilePath, image: ArrayLike | Picture, *, axes: str | None = None, metadata: Metadata | None = None
) -> None:
    """Write an image without rescaling it. A failure leaves any file at `path` as it was.

    Parameters
    ----------
    path
        A file whose extension names its format; an existing one is replaced. A name with no
        extension is a folder of frames or views.
    image : (y, x) or (y, x, c) array_like, an array with any `axes`, or Picture
        A `Picture` brings its own axes and metadata. Booleans become 0 and 255 in an 8-bit format.
    axes, metadata
        Usually those of the picture that the array was made from.

    Raises
    ------
    InputError
        If the format cannot hold the image, or the folder does not exist.
    OSError
        If writing fails.

    Examples
    --------
    >>> scale = fewlux.io.Metadata(pixel_size=(0.2, 0.2), unit="um")  # doctest: +SKIP
    >>> fewlux.write("cells.ome.tif", volume, axes="zyx", metadata=scale)  # doctest: +SKIP
    """
    if isinstance(image, Picture):
        axes, metadata = axes or image.axes, metadata or image.metadata
    array = real_array(image, "the image")
    picture = Picture(array, axes_if_certain(array.shape, axes), metadata or Metadata())
    with writing(path, picture) as put:
        put(picture.array)


def write_lazily(path: FilePath, outline: Picture, array: LazyArray, scratch: Path | None = None) -> None:
    """Write `array`, which `outline` describes, holding as little of it at once as the format allows.

    The file is put together in `scratch`, a folder on the same disk, or else beside `path`.
    """
    format, stored = as_stored(path, outline)
    if format.takes_windows:
        stored = _prepared(path, format, stored)
        with replacing(path, scratch) as target, failing_to("write", path, target):
            format.family().write_windows(target, stored, array)
        return
    if not format.streams:
        require_readable_size(array.shape)
    outer = outline.named_axes.index(stored.named_axes[0])
    step = 1 if format.streams else array.shape[outer]
    with writing(path, outline) as put:
        for first in range(0, array.shape[outer], step):
            put(np.asarray(array[(slice(None),) * outer + (slice(first, first + step),)]))


@contextmanager
def writing(path: FilePath, outline: Picture) -> Iterator[Put]:
    """Write data a few frames at a time. The output appears when the block ends without an error.

    Parameters
    ----------
    path
        As for `write`.
    outline
        The shape, type, axes and metadata of the whole, as from `outline_of`.

    Yields
    ------
    callable
        It takes the next frames as one ``(t, ...)`` array; or all of the data, if its first axis is not t.

    Examples
    --------
    >>> source = fewlux.io.open_source("long.mkv")  # doctest: +SKIP
    >>> with fewlux.io.writing("negative.mkv", source.outline) as put:  # doctest: +SKIP
    ...     for frame in source.frames():
    ...         put(255 - frame[np.newaxis])
    """
    format, stored = as_stored(path, outline)
    require_folder(path)
    stored = _prepared(path, format, stored)

    def put(frames: np.ndarray) -> None:
        array = _stored_values(replace(outline, array=frames), stored)
        with failing_to("write", path, target):
            if format.streams:
                put_stored(array)
            else:
                format.family().write(target, replace(stored, array=array))

    with ExitStack() as stack:
        target = Path(path) if format is FOLDER else stack.enter_context(replacing(path))
        if format.streams:
            with failing_to("write", path, target):
                put_stored = stack.enter_context(format.family().writing(target, stored))
        try:
            yield put
        except BaseException as error:
            # Closing a file on a full disk fails again, which must not hide the first error.
            with suppress(OSError):
                stack.__exit__(type(error), error, None)
            raise
        with failing_to("write", path, target):
            stack.close()


def check_writable(
    path: FilePath,
    shape: tuple[int, ...],
    dtype: DTypeLike,
    *,
    axes: str | None = None,
    metadata: Metadata | None = None,
) -> None:
    """Refuse a `path` whose format could not hold such an image, before the work of making it.

    Parameters
    ----------
    path, axes, metadata
        As for `write`.
    shape, dtype
        Those of the image.

    Raises
    ------
    InputError
        With the formats that could hold it.

    Examples
    --------
    >>> import fewlux
    >>> fewlux.io.check_writable("out.png", (480, 640, 3), "uint16")
    """
    outline = outline_of(shape, dtype, axes_if_certain(shape, axes), metadata)
    _prepared(path, *as_stored(path, outline))


def as_stored(path: FilePath, outline: Picture) -> tuple[Format, Picture]:
    """The format that `path` names, and `outline` with the order, type and metadata that it gets there."""
    format = format_that_holds(path, outline)
    axes = format.stored_axes(outline)
    shape = outline.in_order_of(axes or "").shape
    return format, outline_of(shape, np.dtype(format.stored_type(outline)), axes, _fitting(outline, format))


def _prepared(path: FilePath, format: Format, stored: Picture) -> Picture:
    """`stored`, after the checks that depend on the output's name, or on what is in its place."""
    with failing_to("write", path):
        # Loading the format's module finds a missing extra.
        family = format.family()
        return family.prepare(Path(path), stored) if format in (TIFF, ZARR, FOLDER) else stored


def _fitting(picture: Picture, format: Format) -> Metadata:
    """The metadata of `picture`, less what would be untrue of its values or foreign to `format`."""
    metadata, channels = picture.metadata, picture.channels
    if len(metadata.frame_times) != dict(zip(picture.axes or "", picture.array.shape, strict=False)).get("t"):
        metadata = replace(metadata, frame_times=())
    if metadata.format != format.name and format is not FOLDER:
        metadata = replace(metadata, native={})
    if len(metadata.channel_names) != channels:
        metadata = replace(metadata, channel_names=())
    if len(metadata.channel_details) != channels:
        metadata = replace(metadata, channel_details=())
    if metadata.spectrum and len(metadata.spectrum.values) != channels:
        metadata = replace(metadata, spectrum=None)
    # Bytes 16 to 20 of a profile name the colour space that it describes.
    if metadata.icc_profile and metadata.icc_profile[16:20] != (b"GRAY" if channels < 3 else b"RGB "):
        metadata = replace(metadata, icc_profile=None)
    # The colours may have been taken without their alpha.
    if not metadata.alpha or channels in (1, 3):
        return replace(metadata, alpha=False, premultiplied=None)
    if metadata.premultiplied is not None and format.premultiplied is not None:
        return replace(metadata, premultiplied=format.premultiplied)
    return metadata


def _stored_values(frames: Picture, stored: Picture) -> np.ndarray:
    """The values of `frames` in the order, type and kind of alpha of `stored`."""
    array, dtype = frames.in_order_of(stored.axes or ""), stored.array.dtype
    if array.dtype == bool:
        return array * np.uint8(255) if dtype == np.uint8 else array.astype(dtype, copy=False)
    if not stored.metadata.alpha or frames.metadata.premultiplied == stored.metadata.premultiplied:
        return array.astype(dtype, copy=False)
    values = array.astype(np.result_type(dtype, np.float32))
    colours, alpha = values[..., :-1], values[..., -1:]
    # Floats that were once integers keep their range.
    opaque = np.iinfo(array.dtype).max if array.dtype.kind in "iu" else max(1, np.nanmax(alpha))
    if stored.metadata.premultiplied:
        colours *= alpha / opaque
    else:
        np.divide(colours, alpha / opaque, out=colours, where=alpha > 0)
    return cast(values, dtype)
