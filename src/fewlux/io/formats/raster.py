"""JPEG, BMP and the other formats that hold one grey or colour image."""

import io
from pathlib import Path
from typing import Any

import numpy as np

from fewlux.io.failures import decoding
from fewlux.io.formats.oiio import decode, reading
from fewlux.io.metadata import Metadata, size_from_resolution
from fewlux.io.picture import Picture, upright

UNITS = {"in": "inch", "inch": "inch", "cm": "cm", "m": "m", "meter": "m"}
JPEG = (".jpg", ".jpeg")
JPEG_QUALITY = 98
# Dots an inch are whole numbers of 16 bits, which must be enough to be right within a hundredth.
LEAST_DPI, MOST_DPI = 50, 65535
# OpenImageIO's names for what a camera or an author has said of a picture.
DESCRIPTIVE = ("Exif:", "GPS:", "IPTC:", "Make", "Model", "Artist", "Copyright", "ImageDescription")


def read(path: Path) -> Picture:
    with reading(path) as file:
        spec = file.spec()
        # OpenImageIO applies an Ultra HDR photograph's gain map, and gives linear light as floats.
        has_gain_map = file.format_name() == "jpeg" and str(spec.format) != "uint8"
        array = _ordinary_picture(path) if has_gain_map else decode(file, range(spec.nchannels), spec.format)
        if file.format_name() == "gif":
            array = _without_unused_channels(array)
    profile, alpha = spec.getattribute("ICCProfile"), array.shape[2] in (2, 4)
    is_described = any(each.name.startswith(DESCRIPTIVE) for each in spec.extra_attribs)
    metadata = Metadata(
        alpha=alpha,
        premultiplied=False if alpha else None,
        icc_profile=None if profile is None else bytes(profile),
        pixel_size=size_from_resolution(spec.get("XResolution"), spec.get("YResolution")),
        unit=UNITS.get(spec.get("ResolutionUnit"), ""),
        dropped=("the HDR gain map",) * has_gain_map + ("the EXIF or XMP data",) * is_described,
    )
    array = array if array.shape[2] > 1 else array[..., 0]
    return upright(Picture(array, "yxc"[: array.ndim], metadata), spec.get("Orientation", 1))


def _ordinary_picture(path: Path) -> np.ndarray:
    from PIL.JpegImagePlugin import JpegImageFile

    with decoding("it is truncated or damaged"), JpegImageFile(path) as image:
        return np.atleast_3d(np.array(image))


def _without_unused_channels(rgba: np.ndarray) -> np.ndarray:
    """A GIF comes as RGBA, even if its palette is grey."""
    if rgba.shape[2] != 4 or (rgba[..., 1:3] != rgba[..., :1]).any():
        return rgba
    return rgba[..., 2:3] if (rgba[..., 3] == 255).all() else rgba[..., 2:]


def kept(path: Path, picture: Picture) -> set[str]:
    suffix = path.suffix.lower()
    names = {"icc_profile"} if suffix in JPEG else set()
    return names | {"pixel_size"} if suffix in (*JPEG, ".bmp") and _dpi(picture.metadata) else names


def _dpi(metadata: Metadata) -> tuple[float, float] | None:
    dpi = metadata.resolution("inch")
    is_close = dpi and all(count >= LEAST_DPI or abs(count - round(count)) < count / 100 for count in dpi)
    return dpi if dpi and is_close and max(dpi) <= MOST_DPI else None


def write(path: Path, picture: Picture) -> None:
    # Pillow encodes these: on a full disk, OpenImageIO's JPEG writer ends the whole process.
    from PIL import Image

    array, metadata = picture.still(), picture.metadata
    options: dict[str, Any] = {"quality": JPEG_QUALITY, "subsampling": 0, "icc_profile": metadata.icc_profile}
    if dpi := _dpi(metadata):
        options["dpi"] = dpi
    image, encoded = Image.fromarray(array if picture.channels > 1 else array[..., 0]), io.BytesIO()
    image.save(encoded, Image.registered_extensions()[path.suffix.lower()], **options)
    path.write_bytes(encoded.getvalue())
