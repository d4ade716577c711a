"""The one table of file formats, and what each can hold."""

import math
import os
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from types import ModuleType

import numpy as np

from fewlux.core.errors import InputError
from fewlux.core.files import FilePath
from fewlux.io.metadata import Metadata
from fewlux.io.names import split_source
from fewlux.io.picture import Picture

INTEGERS = tuple(f"{sign}int{bits}" for bits in (8, 16, 32, 64) for sign in ("u", ""))
EVERY_TYPE = ("bool", *INTEGERS, "float16", "float32", "float64")
VIDEO_TYPES = ("uint8", "uint16")
LONGEST_VIDEO_SIDE = 16_000
CLIP = ("tyxc",)


@dataclass(frozen=True)
class Format:
    """A file format. One with no `types` is only read.

    `layouts` are the axes that it holds, each less any c, in the order that it stores them; none means any.
    `premultiplied` says whether its colours are multiplied by alpha, if it has only one way.
    """

    name: str
    extensions: tuple[str, ...]
    module: str
    types: tuple[str, ...] = ()
    channels: tuple[int, ...] | range = (1, 2, 3, 4)
    longest_side: int = 1_000_000
    layouts: tuple[str, ...] = ("yxc",)
    lossy: bool = False
    highest_rate: float = math.inf
    premultiplied: bool | None = None

    def family(self) -> ModuleType:
        """The module with its ``read`` and ``write``; if it `streams`, ``open_source`` and ``writing``.

        One that `takes_windows` also has ``write_windows``. Each that writes has ``kept``, which gives the
        attributes and native entries of the metadata that a file would keep.
        """
        return import_module(f"fewlux.io.formats.{self.module}")

    @property
    def streams(self) -> bool:
        return self.layouts != ("yxc",)

    @property
    def is_instrument(self) -> bool:
        return self.module == "instruments"

    @property
    def takes_windows(self) -> bool:
        """Whether it is written from a lazy array a part at a time, however large a frame is."""
        return not self.layouts

    def stored_axes(self, picture: Picture) -> str | None:
        """The axes of `picture` in this format's order, if it holds them."""
        if not self.layouts:
            return picture.axes
        axes = picture.named_axes
        fitting = (layout for layout in self.layouts if set(axes) in (set(layout), set(layout) - {"c"}))
        return next(("".join(filter(axes.__contains__, layout)) for layout in fitting), None)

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
        if not self.layouts:
            return None
        if self.stored_axes(picture) is None:
            return f"the axes {picture.axes}"
        if picture.channels not in self.channels:
            return f"{picture.channels} channel{'s' * (picture.channels > 1)}"
        if max(picture.array.shape[picture.named_axes.index(letter)] for letter in "yx") > self.longest_side:
            return f"a side of more than {self.longest_side} pixels"
        if (picture.metadata.frame_rate or 0) > self.highest_rate:
            return f"more than {self.highest_rate} frames a second"
        return None


def _video(name: str, extension: str, channels: tuple[int, ...], highest_rate: float = math.inf) -> Format:
    sizes = channels, LONGEST_VIDEO_SIDE, CLIP
    return Format(
        name, (extension,), "video", VIDEO_TYPES, *sizes, highest_rate=highest_rate, premultiplied=False
    )


def _instrument(name: str, *extensions: str) -> Format:
    return Format(name, extensions, "instruments", layouts=())


TIFF = Format("TIFF", (".tif", ".tiff"), "tiff", EVERY_TYPE, layouts=())
ZARR = Format("Zarr", (".zarr",), "zarr_store", EVERY_TYPE, layouts=())
ZARR_MARKS = ("zarr.json", ".zarray", ".zgroup")
FORMATS = (
    Format("PNG", (".png",), "png", ("uint8", "uint16"), premultiplied=False),
    TIFF,
    Format("EXR", (".exr",), "exr", ("float16", "float32", "uint32"), range(1, 1025), premultiplied=True),
    Format("NumPy", (".npy",), "npy", EVERY_TYPE, layouts=()),
    _video("Matroska", ".mkv", (1, 3, 4), highest_rate=1000),
    _video("MP4", ".mp4", (1, 3, 4)),
    _video("Y4M", ".y4m", (1, 3)),
    ZARR,
    Format("JPEG", (".jpg", ".jpeg"), "raster", ("uint8",), (1, 3), 65500, lossy=True),
    Format("HDR", (".hdr",), "hdr", ("float32",), (3,), 32767, lossy=True),
    Format("BMP", (".bmp",), "raster", ("uint8",), (1, 3), 65535),
    Format("PGM", (".pgm",), "raster", ("uint8", "uint16"), (1,), 65535),
    Format("PPM", (".ppm",), "raster", ("uint8",), (3,), 65535),
    Format("PBM", (".pbm",), "raster"),
    Format("WebP", (".webp",), "raster"),
    Format("GIF", (".gif",), "raster"),
    _instrument("DigitalMicrograph", ".dm3", ".dm4"),
    _instrument("EMD", ".emd"),
    _instrument("MRC", ".mrc", ".mrcs"),
    _instrument("HyperSpy", ".hspy"),
    _instrument("HDF5", ".h5", ".hdf5", ".nxs"),
    _instrument("CZI", ".czi"),
    _instrument("ND2", ".nd2"),
    _instrument("LIF", ".lif"),
    _instrument("WDF", ".wdf"),
    _instrument("Gwyddion", ".gwy"),
    _instrument("Igor", ".ibw"),
)
FOLDER = Format("a folder", (), "folder", EVERY_TYPE, range(1, 2**31), layouts=("tyxc", "zyxc", "uvyxc"))
BY_EXTENSION = {extension: format for format in FORMATS for extension in format.extensions}


def names_folder(path: FilePath) -> bool:
    """Whether an output is a folder: its name has no extension, or ends in a slash."""
    return (not Path(path).suffix or str(path).endswith(("/", os.sep))) and format_of(path) is not ZARR


def holds_zarr(path: FilePath) -> bool:
    return any(Path(path, name).is_file() for name in ZARR_MARKS)


def format_of(path: FilePath) -> Format | None:
    """By its extension. A Zarr store may have none, and a new name inside a store is one of its arrays."""
    if format := BY_EXTENSION.get(Path(path).suffix.lower()):
        return format
    if holds_zarr(path):
        return ZARR
    folders = () if Path(path).exists() else Path(path).resolve().parents
    return ZARR if any(folder.suffix.lower() == ".zarr" or holds_zarr(folder) for folder in folders) else None


def result_extension(source: FilePath, dtype: str | None = None) -> str:
    """Choose the extension for a result that is named after its input.

    Parameters
    ----------
    source
        The input: a file, a folder, or ``FILE:NAME``.
    dtype
        The name of the result's type, if it is not that of the input.

    Returns
    -------
    str
        The input's own, if its format is lossless and holds `dtype`, and otherwise that of one that does.
        An instrument's file gets ``".ome.tif"``, and a folder of frames ``""``.

    Examples
    --------
    >>> import fewlux
    >>> fewlux.io.result_extension("scan.dm4"), fewlux.io.result_extension("photo.jpg")
    ('.ome.tif', '.png')
    """
    path = split_source(os.fspath(source))[0]
    if (format := format_of(path)) is None:
        return "" if path.is_dir() else ".tif"
    if format.is_instrument:
        return ".ome.tif"
    if format.lossy or not format.types:
        return result_extension("a.exr" if format.name == "HDR" else "a.png", dtype)
    if dtype is not None and dtype not in format.types:
        return ".tif"
    return path.suffix if path.suffix.lower() in format.extensions else format.extensions[0]


def is_chunked(metadata: Metadata) -> bool:
    """Whether data came from a file that is laid out to be worked on in parts."""
    return metadata.format == ZARR.name or (metadata.format == "TIFF" and bool(metadata.native.get("tiled")))


def format_that_holds(path: FilePath, picture: Picture) -> Format:
    """The format that `path` names, or an error that names the ones to use instead."""
    format = FOLDER if names_folder(path) else format_of(path)
    if format is None or not format.types:
        cause = "its extension is not one that fewlux writes"
    elif format is FOLDER and format.obstacle(picture):
        cause = f"a name without an extension is a folder, which cannot hold {format.obstacle(picture)}"
    elif obstacle := format.obstacle(picture):
        cause = f"{format.name} cannot hold {obstacle}"
    else:
        return format
    able = [
        other.extensions[0]
        for other in FORMATS
        if not other.lossy
        and other is not ZARR
        and (not other.layouts or picture.axes)
        and picture.array.dtype.name in other.types
        and not other.obstacle(picture)
    ]
    raise InputError(f"cannot write {path}: {cause}; use {' or '.join(able) or 'another dtype'}")
