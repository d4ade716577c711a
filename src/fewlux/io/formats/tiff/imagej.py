"""ImageJ's dialect, whose description gives the unit, the origin and the spacing of slices and frames."""

import re
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from fewlux.io.metadata import METRES, SECONDS, Axis, Metadata, converted, rate_from_interval

TYPES = ("uint8", "uint16", "int16", "float32")
# The entries that are derived from the array and its metadata.
LAYOUT = ("ImageJ", "images", "channels", "slices", "frames", "hyperstack")
CALIBRATION = ("unit", "yunit", "zunit", "spacing", "xorigin", "yorigin", "zorigin")
# The entries that every stack has, or that the metadata holds too.
ORDINARY = ("mode", "loop", "finterval", "fps", "tunit")
# These are drawn in pixels.
DRAWINGS = ("ROI", "Overlays")


def read(metadata: Metadata, entries: Mapping[str, Any], series: Any) -> Metadata:
    """`metadata` with what the description's `entries` say."""
    unit = _unescaped(entries.get("unit", metadata.unit))
    if "unit" in entries:
        height, width = metadata.pixel_size or (1.0, 1.0)
        height = converted(height, _unescaped(entries.get("yunit", unit)), unit)
        metadata = replace(metadata, pixel_size=(height, width), unit=unit)
    if "xorigin" in entries or "yorigin" in entries:
        # ImageJ counts pixels from the first one's corner to the origin.
        height, width = metadata.pixel_size or (1.0, 1.0)
        origin = (0.5 - entries.get("yorigin", 0)) * height, (0.5 - entries.get("xorigin", 0)) * width
        metadata = replace(metadata, origin=origin)
    if "spacing" in entries or "zorigin" in entries or ("Z" in series.axes and "unit" in entries):
        step = float(entries.get("spacing", 1))
        z_axis = Axis(step, 0 - entries.get("zorigin", 0) * step, _unescaped(entries.get("zunit", unit)))
        metadata = replace(metadata, z_axis=z_axis)
    interval = entries.get("finterval", 0) * SECONDS.get(_unescaped(entries.get("tunit", "s")), 0)
    rate = rate_from_interval(interval or (entries.get("fps") and 1 / entries["fps"]))
    labels = entries.get("Labels", ())
    if series.axes == "CYX" and len(labels) == series.shape[0]:
        metadata = replace(metadata, channel_names=tuple(label.partition("\n")[0] for label in labels))
    others = {name: value for name, value in entries.items() if name not in LAYOUT + CALIBRATION}
    phrases = {"imagej": "ImageJ's display settings and notes"} if others.keys() - ORDINARY else {}
    native = {**metadata.native, "imagej": others, "phrases": phrases}
    return replace(metadata, frame_rate=rate, native=native)


def entries_of(metadata: Metadata) -> dict[str, Any]:
    """The entries of the description, less those about the layout."""
    entries = dict(metadata.native.get("imagej", {}))
    if metadata.frame_rate and "imagej" not in metadata.native:
        entries["finterval"] = float(1 / metadata.frame_rate)
    unit = metadata.unit if metadata.pixel_size else ""
    if metadata.origin:
        sides = metadata.pixel_size or (1.0, 1.0)
        places = (0.5 - start / side for start, side in zip(metadata.origin, sides, strict=True))
        entries |= zip(("yorigin", "xorigin"), (round(place, 9) for place in places), strict=True)
    if z := metadata.z_axis:
        entries["spacing"] = converted(z.step, z.unit, unit)
        entries |= {"zorigin": round(-z.start / z.step, 9)} if z.start and z.step else {}
        if z.unit and z.unit != unit and not {z.unit, unit} <= METRES.keys():
            entries["zunit"] = _escaped(z.unit)
    return entries | ({"unit": _escaped(unit)} if unit else {})


def rescaled(metadata: Metadata) -> Metadata:
    """`metadata` less what would be in the wrong place."""
    entries = metadata.native.get("imagej", {})
    if not entries.keys() & DRAWINGS:
        return metadata
    others = {name: value for name, value in entries.items() if name not in DRAWINGS}
    return replace(metadata, native={**metadata.native, "imagej": others}).dropping("ImageJ's selections")


def _unescaped(unit: object) -> str:
    return re.sub(r"\\u([0-9A-Fa-f]{4})", lambda code: chr(int(code[1], 16)), str(unit))


def _escaped(unit: str) -> str:
    """The description is ASCII."""
    plain = re.sub("[\N{MICRO SIGN}\N{GREEK SMALL LETTER MU}]", "u", unit)
    return "".join(letter if letter.isascii() else f"\\u{ord(letter):04X}" for letter in plain)
