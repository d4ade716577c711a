"""OpenEXR, with its channel names and types, its windows and its attributes."""

from itertools import groupby
from pathlib import Path

import numpy as np

from fewlux.core.errors import InputError
from fewlux.core.numbers import cast
from fewlux.io.oiio import decode, encode, oiio, reading, type_of
from fewlux.io.picture import Metadata, Picture

WINDOWS = ("x", "y", "full_x", "full_y", "full_width", "full_height")
LARGEST_MIXED_INTEGER = 2**24
LOSSLESS = ("none", "rle", "zip", "zips", "piz")
# These describe how the old file was laid out, or its old values.
STALE = ("oiio:", "openexr:", "chunkCount", "textureformat", "wrapmodes")


def read(path: Path) -> Picture:
    with reading(path) as file:
        spec = file.spec()
        # Each type is read as itself: converting would scale an integer channel to 0..1.
        runs = [list(run) for _, run in groupby(range(spec.nchannels), lambda c: str(spec.channelformat(c)))]
        parts = [decode(file, range(run[0], run[-1] + 1), spec.channelformat(run[0])) for run in runs]
        attributes = [
            (a.name, str(a.type), a.value) for a in spec.extra_attribs if not a.name.startswith(STALE)
        ]
        metadata = Metadata(
            alpha=spec.nchannels > 1 and spec.channelnames[-1] == "A",
            channel_names=tuple(spec.channelnames),
            native={
                "channel_types": tuple(part.dtype for part in parts for _ in range(part.shape[2])),
                "shape": (spec.height, spec.width),
                "windows": {name: getattr(spec, name) for name in WINDOWS},
                "attributes": attributes,
            },
        )
    array = np.concatenate(parts, axis=2) if len(parts) > 1 else parts[0]
    return Picture(array, "yxc", metadata) if array.shape[2] > 1 else Picture(array[..., 0], "yx", metadata)


def write(path: Path, picture: Picture) -> None:
    array, native = picture.still(), picture.metadata.native
    height, width, channels = array.shape
    spec = oiio.ImageSpec(width, height, channels, type_of(array.dtype))
    spec.channelnames = picture.metadata.channel_names or _default_names(channels)
    if native.get("shape") == (height, width):
        for name, value in native["windows"].items():
            setattr(spec, name, value)
    for name, kind, value in native.get("attributes", ()):
        if value is not None:
            spec.attribute(name, kind, value)
    if spec.get("compression") not in LOSSLESS:
        spec["compression"] = "zip"
    types = native.get("channel_types", ())
    if len(set(types)) > 1 and len(types) == channels and array.dtype == np.result_type(*types):
        spec.format = type_of(np.dtype(np.float32))
        spec.channelformats = tuple(map(type_of, types))
        array = _for_mixed_types(array, types)
    elif array.dtype == np.float64:
        raise InputError("EXR cannot hold float64 values; use .tif or .npy")
    encode(path, spec, array)


def _default_names(channels: int) -> tuple[str, ...]:
    if channels <= 4:
        return tuple(("Y", "YA", "RGB", "RGBA")[channels - 1])
    # A file keeps its channels in alphabetical order, so the numbers need equal widths.
    return tuple(f"C{index:0{len(str(channels - 1))}}" for index in range(channels))


def _for_mixed_types(array: np.ndarray, types: tuple[np.dtype, ...]) -> np.ndarray:
    """The float32 values that OpenImageIO turns into `types`: it takes 0 to 1 for an integer's range."""
    values = np.empty(array.shape, np.float32)
    for channel, dtype in enumerate(types):
        plane = cast(array[..., channel], dtype)
        if dtype.kind == "u" and plane.max() > LARGEST_MIXED_INTEGER:
            raise InputError(
                f"integers above {LARGEST_MIXED_INTEGER:,} beside floats would lose bits; use .tif or .npy"
            )
        values[..., channel] = plane / 2**32 if dtype.kind == "u" else plane
    return values
