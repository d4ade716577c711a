"""OpenImageIO, with its error strings turned into exceptions."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import OpenImageIO

from fewlux.core.errors import InputError
from fewlux.io.picture import require_readable_size

# Its type stubs lack the attribute and buffer overloads that are used here.
oiio: Any = OpenImageIO
TYPE_NAMES = {"float16": "half", "float32": "float", "float64": "double", "uint32": "uint"}


@contextmanager
def reading(path: Path) -> Iterator[Any]:
    """An open file that holds one flat image of a size that may be decoded."""
    hints = oiio.ImageSpec()
    hints["oiio:UnassociatedAlpha"] = 1
    file = oiio.ImageInput.open(_name(path), hints)
    if file is None:
        raise _damaged(oiio)
    try:
        spec = file.spec()
        require_readable_size((spec.height, spec.width, spec.nchannels))
        if spec.deep:
            raise InputError("it holds deep data; flatten it first")
        yield file
        if file.seek_subimage(1, 0):
            raise InputError("it holds several frames or parts; save the one that is wanted on its own")
    finally:
        file.geterror()
        file.close()


def decode(file: Any, channels: range, stored: Any) -> np.ndarray:
    """`channels` of an open file as a ``yxc`` array of the type `stored`."""
    array = file.read_image(0, 0, channels.start, channels.stop, stored)
    # A truncated JPEG comes back padded with grey, and only the error says so.
    if array is None or file.has_error:
        raise _damaged(file)
    return array


def type_of(dtype: np.dtype) -> Any:
    return oiio.TypeDesc(TYPE_NAMES.get(dtype.name, dtype.name))


def encode(path: Path, spec: Any, array: np.ndarray) -> None:
    file = oiio.ImageOutput.create(_name(path))
    written = file.open(_name(path), spec) and file.write_image(array.copy())
    if not (file.close() and written) or file.has_error:
        raise OSError(_first_line(file))
    # An error in the last write, as the file closes, goes unreported.
    try:
        with reading(path) as file:
            decode(file, range(1), spec.channelformat(0))
    except InputError as error:
        raise OSError("it came out incomplete; is the disk full?") from error


def _name(path: Path) -> str:
    try:
        return str(path).encode().decode()
    except UnicodeEncodeError as error:
        raise InputError("this format needs a path that is valid UTF-8") from error


def _damaged(source: Any) -> InputError:
    return InputError(f"it is truncated, damaged or not what its extension says ({_first_line(source)})")


def _first_line(source: Any) -> str:
    try:
        return source.geterror().strip().partition("\n")[0] or "no cause given"
    except UnicodeDecodeError as error:  # The message can quote a file's bytes.
        return bytes(error.object).decode(errors="replace").strip().partition("\n")[0]
