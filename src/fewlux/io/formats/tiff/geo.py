"""GeoTIFF: the tags that put an image on a map, and GDAL's value for no data."""

import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from fewlux.io.metadata import Metadata
from fewlux.io.rescaling import Resampling

PIXEL_SCALE, TIEPOINTS, TRANSFORMATION, KEYS, RPC = 33550, 33922, 34264, 34735, 50844
GDAL_METADATA, NO_DATA = 42112, 42113
# Each tag's type: a double, a short or text.
TAGS = {PIXEL_SCALE: "d", TIEPOINTS: "d", TRANSFORMATION: "d", KEYS: "H", 34736: "d", 34737: "s", RPC: "d"}
RASTER_TYPE, PIXEL_IS_POINT = 1025, 2


def read(metadata: Metadata, page: Any) -> Metadata:
    """`metadata` with what the tags of `page` say."""
    values = {code: page.tags.valueof(code) for code in TAGS if code in page.tags}
    tags = {
        code: own if isinstance(own, str) else tuple(np.ravel(own).tolist()) for code, own in values.items()
    }
    metadata = replace(metadata, georeference=tags)
    if (text := page.tags.valueof(NO_DATA)) is not None:
        with suppress(ValueError):
            metadata = replace(metadata, no_data=as_stored(float(str(text).replace(",", ".")), page.dtype))
    if items := page.tags.valueof(GDAL_METADATA):
        # The bands' names, units and scales stay true of a result. Their statistics do not.
        items = re.sub(r'\s*<Item name="STATISTICS_.*?</Item>', "", items)
        phrases = {**metadata.native["phrases"], "gdal": "GDAL's notes on the bands"}
        metadata = replace(metadata, native={**metadata.native, "gdal": items, "phrases": phrases})
    return metadata


def as_stored(no_data: float | None, dtype: np.dtype) -> float | None:
    """The value that equals a void in an array of `dtype`, if there is one."""
    if no_data is None:
        return None
    with np.errstate(all="ignore"):
        stored = float(np.array(no_data).astype(dtype))
    if dtype.kind == "f":
        # Six digits of the lowest float32 lie just outside its range.
        largest = float(np.finfo(dtype).max)
        return float(np.clip(stored, -largest, largest)) if np.isfinite(no_data) else stored
    return stored if stored == no_data else None


def extra_tags(metadata: Metadata, dtype: np.dtype) -> list[tuple[int, str, int, Any, bool]]:
    """The tags in the form that tifffile writes."""
    values = dict(metadata.georeference)
    if (no_data := as_stored(metadata.no_data, dtype)) is not None:
        values[NO_DATA] = f"{no_data:.17g}"
    if "gdal" in metadata.native:
        values[GDAL_METADATA] = metadata.native["gdal"]
    values = {code: own.encode() if isinstance(own, str) else own for code, own in values.items()}
    return [(code, TAGS.get(code, "s"), len(own), own, True) for code, own in values.items()]


def rescaled(tags: Mapping[int, Any], change: Resampling) -> dict[int, Any]:
    """The tags of the resampled image. They give x before y."""
    keys = np.reshape(tags.get(KEYS, ()), (-1, 4))[1:]
    is_point = any(key == RASTER_TYPE and value == PIXEL_IS_POINT for key, _, _, value in keys)
    centre = 0.0 if is_point else 0.5
    step, corner = change.step[::-1], change.old_place(np.zeros(2), centre)[::-1]
    new = {code: np.array(own, float) for code, own in tags.items() if TAGS[code] == "d"}
    if TIEPOINTS in new:
        points = new[TIEPOINTS].reshape(-1, 6)
        if PIXEL_SCALE in new:
            # The point keeps its place in the raster, which many readers take to be the corner.
            moved = change.old_place(points[:, 1::-1], centre)[:, ::-1] - points[:, :2]
            points[:, 3:5] += moved * new[PIXEL_SCALE][:2] * (1, -1)
        else:
            points[:, :2] = change.new_place(points[:, 1::-1], centre)[:, ::-1]
    if PIXEL_SCALE in new:
        new[PIXEL_SCALE][:2] *= step
    if TRANSFORMATION in new:
        matrix = new[TRANSFORMATION].reshape(4, 4)
        matrix[:, 3] += matrix[:, :2] @ corner
        matrix[:, :2] *= step
    if RPC in new:
        # A sensor model's offsets and scales for lines and samples.
        new[RPC][2:4] = change.new_place(new[RPC][2:4], 0.0)
        new[RPC][7:9] /= change.step
    return {**tags, **{code: tuple(own.tolist()) for code, own in new.items()}}
