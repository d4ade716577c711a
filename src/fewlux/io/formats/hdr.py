"""Radiance HDR: three 8-bit mantissas that share an exponent, with no sign and no NaN."""

from dataclasses import replace
from itertools import takewhile
from pathlib import Path

import imagecodecs
import numpy as np

from fewlux.core.errors import InputError
from fewlux.io.formats import raster
from fewlux.io.picture import Picture

# The header's variables, which say how the values relate to radiance and to the scene.
VARIABLES = (b"EXPOSURE=", b"COLORCORR=", b"PRIMARIES=", b"PIXASPECT=", b"GAMMA=", b"VIEW=")


def read(path: Path) -> Picture:
    picture = raster.read(path)
    with path.open("rb") as file:
        header = [line for line in takewhile(bytes.strip, file) if line.startswith(VARIABLES)]
    if not header:
        return picture
    names = dict.fromkeys(line.partition(b"=")[0].decode() for line in header)
    native = {"header": header, "phrases": {"header": f"the header's {' and '.join(names)}"}}
    return replace(picture, metadata=replace(picture.metadata, native=native))


def kept(path: Path, picture: Picture) -> set[str]:
    return {"header"}


def write(path: Path, picture: Picture) -> None:
    if not np.isfinite(picture.array).all() or picture.array.min() < 0:
        raise InputError("HDR cannot hold negative or infinite values or NaN; use .tif or .exr or .npy")
    encoded = bytes(imagecodecs.rgbe_encode(picture.still().copy(), header=True))
    signature, rest = encoded.split(b"\n", 1)
    path.write_bytes(b"".join([signature, b"\n", *picture.metadata.native.get("header", ()), rest]))
