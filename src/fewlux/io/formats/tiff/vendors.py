"""The scale that electron microscopes put in tags of their own. Their standard resolution is a screen's."""

from contextlib import suppress
from dataclasses import replace
from typing import Any

from fewlux.io.metadata import Axis, Metadata, converted

# The first of DigitalMicrograph's three tags, for x, y and z, of each kind.
DM_UNIT, DM_ORIGIN, DM_STEP = 65003, 65006, 65009
# Zeiss gives the size that a pixel would have in an image this wide.
ZEISS_WIDTH = 1024


def read(metadata: Metadata, file: Any, page: Any) -> Metadata:
    """`metadata` with the scale of an FEI, Zeiss or DigitalMicrograph file, if it gives one."""
    if isinstance(page.tags.valueof(DM_STEP), float):
        return _digital_micrograph(metadata, page.tags)
    # A navigation camera's picture, or an old file, has other entries.
    with suppress(LookupError, TypeError, ValueError):
        if file.is_fei:
            scan = file.fei_metadata["Scan"]
            return _with_size(metadata, float(scan["PixelHeight"]), float(scan["PixelWidth"]))
        if file.is_sem:
            side = _zeiss_pixel(file.sem_metadata, page.imagewidth)
            return _with_size(metadata, side, side)
    return metadata


def _with_size(metadata: Metadata, height: float, width: float) -> Metadata:
    size = converted(height, "m", "um"), converted(width, "m", "um")
    return replace(metadata, pixel_size=size, unit="um") if min(size) > 0 else metadata


def _zeiss_pixel(entries: dict[str, Any], width: int) -> float:
    """In metres. The unnamed numbers at the start have more digits than the named entries."""
    if len(entries.get("", ())) > 3 and entries[""][3] > 0:
        return entries[""][3] * ZEISS_WIDTH / width
    if "ap_image_pixel_size" in entries:
        _, side, unit = entries["ap_image_pixel_size"]
        return converted(side, unit, "m")
    _, side, unit = entries["ap_pixel_size"]
    return converted(side, unit, "m") * ZEISS_WIDTH / width


def _digital_micrograph(metadata: Metadata, tags: Any) -> Metadata:
    x, y, z = (
        Axis(tags.valueof(DM_STEP + n, 1.0), tags.valueof(DM_ORIGIN + n, 0.0), tags.valueof(DM_UNIT + n, ""))
        for n in range(3)
    )
    return replace(
        metadata,
        pixel_size=(converted(y.step, y.unit, x.unit), x.step),
        origin=(converted(y.start, y.unit, x.unit), x.start),
        unit=x.unit,
        z_axis=z if z.unit else None,
    )
