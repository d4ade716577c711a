"""JPEG, BMP and the other formats that hold one grey or colour image."""

import io
from pathlib import Path
from typing import Any

from fewlux.io.formats.support.oiio import decode, reading
from fewlux.io.picture import Metadata, Picture, size_from_resolution, upright

UNITS = {"in": "inch", "inch": "inch", "cm": "cm", "m": "m", "meter": "m"}
JPEG_QUALITY = 98
MOST_DPI = 65535


def read(path: Path) -> Picture:
    with reading(path) as file:
        spec = file.spec()
        array = decode(file, range(spec.nchannels), spec.format)
        profile = spec.getattribute("ICCProfile")
        metadata = Metadata(
            alpha=spec.nchannels in (2, 4),
            icc_profile=None if profile is None else bytes(profile),
            pixel_size=size_from_resolution(spec.get("XResolution"), spec.get("YResolution")),
            unit=UNITS.get(spec.get("ResolutionUnit"), ""),
        )
        orientation = spec.get("Orientation", 1)
    picture = (
        Picture(array, "yxc", metadata) if array.shape[2] > 1 else Picture(array[..., 0], "yx", metadata)
    )
    return upright(picture, orientation)


def write(path: Path, picture: Picture) -> None:
    # Pillow encodes these: on a full disk, OpenImageIO's JPEG writer ends the whole process.
    from PIL import Image

    array, metadata = picture.still(), picture.metadata
    options: dict[str, Any] = {"quality": JPEG_QUALITY, "subsampling": 0, "icc_profile": metadata.icc_profile}
    if (dpi := metadata.resolution("inch")) and max(dpi) <= MOST_DPI:
        options["dpi"] = dpi
    image, encoded = Image.fromarray(array if picture.channels > 1 else array[..., 0]), io.BytesIO()
    image.save(encoded, Image.registered_extensions()[path.suffix.lower()], **options)
    path.write_bytes(encoded.getvalue())
