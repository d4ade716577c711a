"""JPEG, BMP and the other formats that hold one grey or colour image."""

from pathlib import Path

import numpy as np

from fewlux.io.oiio import decode, encode, new_spec, reading
from fewlux.io.picture import Metadata, Picture, size_from_resolution, upright

UNITS = {"in": "inch", "inch": "inch", "cm": "cm", "m": "m", "meter": "m"}
JPEG_QUALITY = 98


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
    array, metadata = picture.still(), picture.metadata
    spec = new_spec(array)
    spec["oiio:UnassociatedAlpha"] = 1
    spec["Compression"] = f"jpeg:{JPEG_QUALITY}" if path.suffix.lower() in (".jpg", ".jpeg") else ""
    spec["jpeg:subsampling"] = "4:4:4"
    if profile := metadata.icc_profile:
        spec.attribute("ICCProfile", f"uint8[{len(profile)}]", np.frombuffer(profile, np.uint8))
    if resolution := metadata.resolution("inch"):
        spec["XResolution"], spec["YResolution"] = resolution
        spec["ResolutionUnit"] = "inch"
    encode(path, spec, array)
