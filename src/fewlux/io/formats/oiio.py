"""OpenImageIO, with its error strings turned into exceptions."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import numpy as np
import OpenImageIO

from fewlux.core.errors import InputError
from fewlux.io.picture import require_readable_size
from fewlux.io.threads import file_threads

# Its type stubs lack the attribute and buffer overloads that are used here.
oiio: Any = OpenImageIO
TYPE_NAMES = {"float16": "half", "float32": "float", "float64": "double", "uint32": "uint"}


# For each of its pools, the attribute that sizes it and the value that leaves it empty.
POOLS = {"threads": 1, "exr_threads": -1}
_pool_sizes: dict[str, int] = {}
_limit = 0


def _stop_pools() -> None:
    """A forked child has none of a pool's threads, and would wait for them for ever."""
    _pool_sizes.update({name: oiio.get_int_attribute(name) for name in POOLS})
    _size_pools(POOLS)
    # OpenEXR's pool follows its attribute only when a reader or writer is made.
    oiio.ImageOutput.create("exr")


def _size_pools(sizes: Mapping[str, int] = _pool_sizes) -> None:
    for name, size in sizes.items():
        oiio.attribute(name, size)


def _follow_limit() -> None:
    """The pools belong to the process, so they are left as they are until a limit is set or lifted."""
    global _limit
    if _limit != file_threads.get():
        _limit = file_threads.get()
        _size_pools(POOLS if _limit == 1 else dict.fromkeys(POOLS, _limit))


if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_stop_pools, after_in_parent=_size_pools)


class Attributes:
    """A file's attributes, held as OpenImageIO read them: from Python it cannot make a double or a box."""

    def __init__(self, attributes: Iterable[Any] = ()) -> None:
        self.held = oiio.ParamValueList()
        for attribute in attributes:
            self.held.append(attribute)

    def __iter__(self) -> Iterator[Any]:
        return iter(self.held)

    def __getstate__(self) -> list[tuple[str, str, Any]]:
        """A pickle has those that Python can make again."""
        return [(each.name, str(each.type), each.value) for each in self]

    def __setstate__(self, plain: list[tuple[str, str, Any]]) -> None:
        self.held = oiio.ParamValueList()
        for name, kind, value in plain:
            with suppress(RuntimeError):
                self.held.attribute(name, kind, value)


@contextmanager
def reading(path: Path, *, parts: bool = False) -> Iterator[Any]:
    """An open file with a flat image of a size that may be decoded. Only with `parts` may more follow."""
    _follow_limit()
    file = _opened(path)
    try:
        require_flat(file.spec())
        yield file
        if not parts and file.seek_subimage(1, 0):
            raise InputError("it holds several frames or parts; save the one that is wanted on its own")
    finally:
        file.geterror()
        file.close()


def _opened(path: Path) -> Any:
    hints = oiio.ImageSpec()
    hints["oiio:UnassociatedAlpha"] = 1
    if file := oiio.ImageInput.open(_name(path), hints):
        return file
    damage = _damaged(oiio)
    if "Subsampled channels" not in str(damage):
        raise damage
    # Only the older of its two EXR readers turns luminance and chroma into RGB.
    usual = oiio.get_int_attribute("openexr:core")
    oiio.attribute("openexr:core", 0)
    file = oiio.ImageInput.open(_name(path), hints)
    oiio.attribute("openexr:core", usual)
    if file is None:
        raise InputError(f"it has subsampled channels that cannot be read ({_first_line(oiio)})")
    return file


def require_flat(spec: Any) -> None:
    require_readable_size((spec.height, spec.width, spec.nchannels))
    if spec.deep:
        raise InputError("it holds deep data; flatten it first")


def decode(file: Any, channels: range, stored: Any, part: int = 0) -> np.ndarray:
    """`channels` of an open file as a ``yxc`` array of the type `stored`."""
    array = file.read_image(part, 0, channels.start, channels.stop, stored)
    # A truncated JPEG comes back padded with grey, and only the error says so.
    if array is None or file.has_error:
        raise _damaged(file)
    return array


def type_of(dtype: np.dtype) -> Any:
    return oiio.TypeDesc(TYPE_NAMES.get(dtype.name, dtype.name))


def encode(path: Path, spec: Any, array: np.ndarray) -> None:
    encode_parts(path, [spec], [array])


def encode_parts(path: Path, specs: Sequence[Any], arrays: Iterable[np.ndarray]) -> None:
    _follow_limit()
    name = _name(path)
    file = oiio.ImageOutput.create(name)
    written = file.open(name, tuple(specs) if len(specs) > 1 else specs[0])
    for part, (spec, array) in enumerate(zip(specs, arrays, strict=True)):
        written = written and (not part or file.open(name, spec, "AppendSubimage"))
        written = written and file.write_image(array.copy())
    if not (file.close() and written) or file.has_error:
        raise OSError(_first_line(file))
    # An error in the last write, as the file closes, goes unreported.
    try:
        with reading(path, parts=True) as file:
            decode(file, range(1), spec.channelformat(0), part)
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
