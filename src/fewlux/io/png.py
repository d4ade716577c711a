"""PNG: a raster format whose chunks are checked first, since libpng prints its complaints itself."""

import struct
import zlib
from pathlib import Path

from fewlux.core.errors import InputError
from fewlux.io import raster
from fewlux.io.picture import Picture

SIGNATURE = b"\x89PNG\r\n\x1a\n"

write = raster.write


def read(path: Path) -> Picture:
    if b"acTL" in _chunk_names(path.read_bytes()):
        raise InputError("it holds several frames; save the one that is wanted on its own")
    return raster.read(path)


def _chunk_names(data: bytes) -> list[bytes]:
    if not data.startswith(SIGNATURE):
        raise InputError("it is not a PNG file")
    names: list[bytes] = []
    rest = memoryview(data)[len(SIGNATURE) :]
    while names[-1:] != [b"IEND"]:
        end = 8 + int.from_bytes(rest[:4])
        if len(rest) < end + 4:
            raise InputError("it is truncated")
        if (zlib.crc32(rest[4:end]),) != struct.unpack_from(">I", rest, end):
            raise InputError("it is damaged: a checksum does not match")
        names.append(bytes(rest[4:8]))
        rest = rest[end + 4 :]
    return names
