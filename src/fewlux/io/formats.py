"""The one table of file formats, and what each can hold."""

from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from types import ModuleType

import numpy as np

from fewlux.core.errors import InputError
from fewlux.core.files import FilePath
from fewlux.io.picture import Picture

INTEGERS = tuple(f"{sign}int{bits}" for bits in (8, 16, 32, 64) for sign in ("u", ""))
EVERY_TYPE = ("bool", *INTEGERS, "float16", "float32", "float64")


@dataclass(frozen=True)
class Format:
    """A file format. One with no `types` is only read."""

    name: str
    extensions: tuple[str, ...]
    module: str
    types: tuple[str, ...] = ()
    channels: tuple[int, ...] | range = (1, 2, 3, 4)
    longest_side: int = 1_000_000
    stacks: bool = False
    lossy: bool = False

    def family(self) -> ModuleType:
        """The module with this format's ``read(path)`` and ``write(path, picture)``."""
        return import_module(f"fewlux.io.{self.module}")

    def stored_type(self, picture: Picture) -> np.dtype | None:
        """The narrowest type of this format that keeps every value of `picture`."""
        dtype = picture.array.dtype.newbyteorder("=")
        own = picture.metadata.native.get("channel_types") if picture.metadata.format == self.name else None
        if dtype.name in self.types or (own and dtype == np.result_type(*own)):
            return dtype
        return next((np.dtype(name) for name in self.types if np.can_cast(dtype, name)), None)

    def obstacle(self, picture: Picture) -> str | None:
        """What this format cannot hold of `picture`, if anything. It never looks at the values."""
        if self.stored_type(picture) is None:
            return f"{picture.array.dtype.name} values"
        if self.stacks:
            return None
        if not set(picture.named_axes) <= set("yxc"):
            return f"the axes {picture.axes}"
        if picture.channels not in self.channels:
            return f"{picture.channels} channel{'s' * (picture.channels > 1)}"
        if max(picture.still().shape[:2]) > self.longest_side:
            return f"a side of more than {self.longest_side} pixels"
        return None


FORMATS = (
    Format("PNG", (".png",), "png", ("uint8", "uint16")),
    Format("TIFF", (".tif", ".tiff"), "tiff", EVERY_TYPE, stacks=True),
    Format("EXR", (".exr",), "exr", ("float16", "float32", "uint32"), range(1, 1025)),
    Format("NumPy", (".npy",), "npy", EVERY_TYPE, stacks=True),
    Format("JPEG", (".jpg", ".jpeg"), "raster", ("uint8",), (1, 3), 65500, lossy=True),
    Format("HDR", (".hdr",), "hdr", ("float32",), (3,), 32767, lossy=True),
    Format("BMP", (".bmp",), "raster", ("uint8",), (1, 3), 65535),
    Format("PGM", (".pgm",), "raster", ("uint8", "uint16"), (1,), 65535),
    Format("PPM", (".ppm",), "raster", ("uint8",), (3,), 65535),
    Format("PBM", (".pbm",), "raster"),
    Format("WebP", (".webp",), "raster"),
    Format("GIF", (".gif",), "raster"),
)
BY_EXTENSION = {extension: format for format in FORMATS for extension in format.extensions}


def format_of(path: FilePath) -> Format | None:
    return BY_EXTENSION.get(Path(path).suffix.lower())


def format_that_holds(path: FilePath, picture: Picture) -> Format:
    """The format that `path` names, or an error that names the ones to use instead."""
    format = format_of(path)
    if format is None or not format.types:
        cause = "its extension is not one that fewlux writes"
    elif obstacle := format.obstacle(picture):
        cause = f"{format.name} cannot hold {obstacle}"
    else:
        return format
    able = [
        other.extensions[0]
        for other in FORMATS
        if not other.lossy
        and (other.stacks or picture.axes)
        and picture.array.dtype.name in other.types
        and not other.obstacle(picture)
    ]
    raise InputError(f"cannot write {path}: {cause}; use {' or '.join(able) or 'another dtype'}")
