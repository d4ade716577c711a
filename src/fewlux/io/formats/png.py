"""PNG. Its chunks are checked and read here, and libpng gets only those that hold the pixels."""

import struct
import zlib
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import imagecodecs

from fewlux.core.errors import InputError
from fewlux.io.failures import decoding
from fewlux.io.metadata import METRES, Metadata, size_from_resolution
from fewlux.io.picture import Picture, require_readable_size, upright

SIGNATURE = b"\x89PNG\r\n\x1a\n"
HEADER_END = 33
PIXEL_CHUNKS = (b"IHDR", b"PLTE", b"tRNS", b"IDAT", b"IEND")
COLOUR_CHUNKS = (b"gAMA", b"cHRM", b"sRGB", b"cICP")
TEXT_CHUNKS = (b"tEXt", b"zTXt", b"iTXt")
# Text with these keywords is EXIF or XMP. It may turn the image, so it cannot be copied.
PROFILES = (b"XML:com.adobe.xmp", b"Raw profile type")
PALETTE = 3
MOST_PROFILE_BYTES = 2**24
EXIF_ORIENTATION = 274

Chunk = tuple[bytes, bytes]


def read(path: Path) -> Picture:
    chunks = _chunks(path.read_bytes())
    last = dict(chunks)
    if b"acTL" in last:
        raise InputError("it holds several frames; save the one that is wanted on its own")
    with decoding("it is damaged", "imagecodecs"):
        width, height, _, kind = struct.unpack_from(">IIBB", last[b"IHDR"])
        require_readable_size((height, width, 3 if kind & 2 else 1))
        pixels = (_packed(name, data) for name, data in chunks if name in PIXEL_CHUNKS)
        array = imagecodecs.png_decode(b"".join([SIGNATURE, *pixels]))
        if kind == PALETTE and last[b"PLTE"][0::3] == last[b"PLTE"][1::3] == last[b"PLTE"][2::3]:
            array = array[..., 2:] if array.shape[2] == 4 else array[..., 0]
        metadata, orientation = _metadata(chunks, alpha=array.shape[2:] in ((2,), (4,))), 1
        if any(map(_is_profile, chunks)):
            from PIL.PngImagePlugin import PngImageFile

            # A profile that cannot be read turns nothing.
            with suppress(OSError, SyntaxError, ValueError), PngImageFile(path) as image:
                orientation = image.getexif().get(EXIF_ORIENTATION, 1)
            metadata = metadata.dropping("the EXIF or XMP data")
    return upright(Picture(array, "yxc"[: array.ndim], metadata), orientation)


def _is_profile(chunk: Chunk) -> bool:
    name, data = chunk
    return name == b"eXIf" or (name in TEXT_CHUNKS and data.startswith(PROFILES))


def _metadata(chunks: list[Chunk], *, alpha: bool) -> Metadata:
    last = dict(chunks)
    native = {
        "colour": [chunk for chunk in chunks if chunk[0] in COLOUR_CHUNKS],
        "text": [chunk for chunk in chunks if chunk[0] in TEXT_CHUNKS and not _is_profile(chunk)],
        "phrases": {"text": "PNG's text"}
        | ({} if b"sRGB" in last else {"colour": "PNG's gamma and primaries"}),
    }
    native = {name: value for name, value in native.items() if value}
    metadata = Metadata(alpha=alpha, premultiplied=False if alpha else None, native=native)
    if b"iCCP" in last:
        compressed = last[b"iCCP"].partition(b"\0")[2][1:]
        profile = zlib.decompressobj().decompress(compressed, MOST_PROFILE_BYTES)
        metadata = replace(metadata, icc_profile=profile)
    across, down, is_in_metres = struct.unpack(">IIB", last.get(b"pHYs", bytes(9)))
    if not is_in_metres:
        return replace(metadata, pixel_size=None if across == down else size_from_resolution(across, down))
    # Programs ask for whole dots an inch, and round them to whole dots a metre.
    dots = [count * METRES["inch"] for count in (across, down)]
    dots = [round(count) if abs(count - round(count)) <= METRES["inch"] else count for count in dots]
    return replace(metadata, pixel_size=size_from_resolution(*dots), unit="inch")


def kept(path: Path, picture: Picture) -> set[str]:
    return {"icc_profile", "colour", "text"} | ({"pixel_size"} if _dots_a_metre(picture.metadata) else set())


def _dots_a_metre(metadata: Metadata) -> tuple[int, ...] | None:
    """The chunk holds whole numbers of 31 bits, which must be enough to be right within a hundredth."""
    resolution = metadata.resolution("m")
    if resolution is None or not all(50 <= count < 2**31 - 1 for count in resolution):
        return None
    return tuple(map(round, resolution))


def write(path: Path, picture: Picture) -> None:
    metadata = picture.metadata
    chunks = [*metadata.native.get("colour", ()), *metadata.native.get("text", ())]
    if metadata.icc_profile:
        chunks.append((b"iCCP", b"ICC profile\0\0" + zlib.compress(metadata.icc_profile)))
    if resolution := _dots_a_metre(metadata):
        chunks.append((b"pHYs", struct.pack(">IIB", *resolution, 1)))
    encoded = memoryview(imagecodecs.png_encode(picture.still().copy(), level=4))
    with path.open("wb") as file:
        file.write(encoded[:HEADER_END])
        file.writelines(_packed(name, data) for name, data in chunks)
        file.write(encoded[HEADER_END:])


def _packed(name: bytes, data: bytes) -> bytes:
    return len(data).to_bytes(4) + name + data + zlib.crc32(data, zlib.crc32(name)).to_bytes(4)


def _chunks(data: bytes) -> list[Chunk]:
    """The name and data of each chunk, once every one has been found whole."""
    if not data.startswith(SIGNATURE):
        raise InputError("it is not a PNG file")
    chunks: list[Chunk] = []
    rest = memoryview(data)[len(SIGNATURE) :]
    while not chunks or chunks[-1][0] != b"IEND":
        end = 8 + int.from_bytes(rest[:4])
        if len(rest) < end + 4:
            raise InputError("it is truncated")
        if zlib.crc32(rest[4:end]) != int.from_bytes(rest[end : end + 4]):
            raise InputError("it is damaged: a checksum does not match")
        chunks.append((bytes(rest[4:8]), bytes(rest[8:end])))
        rest = rest[end + 4 :]
    return chunks
