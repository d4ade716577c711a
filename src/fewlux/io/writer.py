"""Writing a file of any format, or a folder."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from fewlux.core.errors import InputError
from fewlux.core.files import FilePath, is_protected, replacing, require_folder
from fewlux.core.lazy import LazyArray
from fewlux.core.numbers import real_array
from fewlux.io.failures import failing_to
from fewlux.io.formats.table import (
    FOLDER,
    ZARR,
    Format,
    format_that_holds,
    holds_zarr,
)
from fewlux.io.picture import Metadata, Picture, axes_if_certain, require_readable_size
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
    with writing(path, picture) as put:
        put(picture.array)


def write_lazily(path: FilePath, outline: Picture, array: LazyArray, scratch: Path | None = None) -> None:
    """Write `array`, which `outline` describes, holding as little of it at once as the format allows.

    The file is put together in `scratch`, a folder on the same disk, or else beside `path`.
    """
    format = format_that_holds(path, outline)
    if format.takes_windows:
        with replacing(path, scratch) as target, failing_to("write", path, target):
            if not is_protected(path):
                _require_replaceable(path)
            format.family().write_windows(target, replace(outline, metadata=_fitting(outline, format)), array)
        return
    if not format.streams:
        require_readable_size(array.shape)
    outer = outline.named_axes.index((format.stored_axes(outline) or "")[0])
    step = 1 if format.streams else array.shape[outer]
    with writing(path, outline) as put:
        for first in range(0, array.shape[outer], step):
            put(np.asarray(array[(slice(None),) * outer + (slice(first, first + step),)]))


def _require_replaceable(path: FilePath) -> None:
    """A store is replaced with all that it holds, so nothing else may be taken for one."""
    if Path(path).is_dir() and not holds_zarr(path) and any(Path(path).iterdir()):
        raise InputError("it is a folder that holds other things than Zarr")


@contextmanager
def writing(path: FilePath, outline: Picture) -> Iterator[Put]:
    """Write data of the shape, type, axes and metadata of `outline`, a few frames at a time.

    It gives a function that takes the next frames; or all of the data, unless its first axis is t. The
    output appears when the block ends without an error.
    """
    format = format_that_holds(path, outline)
    axes, dtype = format.stored_axes(outline), np.dtype(format.stored_type(outline))

    def in_stored_order(array: np.ndarray) -> np.ndarray:
        return replace(outline, array=array).in_order_of(axes or "")

    def put(frames: np.ndarray) -> None:
        array = in_stored_order(frames).astype(dtype, copy=False)
        if frames.dtype == bool and array.dtype == np.uint8:
            array *= 255
        with failing_to("write", path, target):
            if format.streams:
                put_stored(array)
            else:
                format.family().write(target, replace(stored, array=array))

    stored = outline_of(in_stored_order(outline.array).shape, dtype, axes, _fitting(outline, format))
    require_folder(path)
    with ExitStack() as stack:
        target = Path(path) if format is FOLDER else stack.enter_context(replacing(path))
        if format.streams:
            with failing_to("write", path, target):
                if format is ZARR and not is_protected(path):
                    _require_replaceable(path)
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
    """Refuse a `path` whose format could not hold such an image, before the work of making it."""
    outline = _describe(outline_of(shape, dtype, None).array, axes, metadata)
    format = format_that_holds(path, outline)
    with failing_to("write", path):
        # Loading the format's module finds a missing extra.
        family = format.family()
        if format is ZARR:
            _require_replaceable(path)
            family.require_layout(Path(path), outline)
        if format is FOLDER:
            order = format.stored_axes(outline)
            family.require_room(
                Path(path), Picture(outline.in_order_of(order or ""), order, outline.metadata)
            )


def _describe(array: np.ndarray, axes: str | None, metadata: Metadata | None) -> Picture:
    return Picture(array, axes_if_certain(array.shape, axes), metadata or Metadata())


def _fitting(picture: Picture, format: Format) -> Metadata:
    """The metadata of `picture`, less what would be untrue of its channels or foreign to `format`."""
    metadata = picture.metadata
    if len(metadata.frame_times) != dict(zip(picture.axes or "", picture.array.shape, strict=False)).get("t"):
        metadata = replace(metadata, frame_times=())
    if metadata.format != format.name and format is not FOLDER:
        metadata = replace(metadata, native={})
    if len(metadata.channel_names) != picture.channels:
        metadata = replace(metadata, channel_names=())
    # Bytes 16 to 20 of a profile name the colour space that it describes.
    if metadata.icc_profile and metadata.icc_profile[16:20] != (b"GRAY" if picture.channels < 3 else b"RGB "):
        metadata = replace(metadata, icc_profile=None)
    return metadata
