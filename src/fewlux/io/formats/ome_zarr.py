"""The metadata of OME-Zarr: versions 0.1 to 0.6 are read, and 0.4 and 0.5 written."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from fewlux.core.errors import InputError
from fewlux.io.metadata import (
    ANGSTROM,
    METRES,
    Axis,
    Channel,
    Metadata,
    Spectrum,
    converted,
    rate_from_interval,
)

ORDER = "tczyx"
WHITE = "FFFFFF"
TYPES = {"t": "time", "c": "channel", "z": "space", "y": "space", "x": "space"}
LENGTHS = {"meter": "m", "centimeter": "cm", "millimeter": "mm", "micrometer": "um", "nanometer": "nm"}
LENGTHS |= {"picometer": "pm", "inch": "inch", "angstrom": ANGSTROM}
SECONDS = {"hour": 3600, "minute": 60, "second": 1, "millisecond": 1e-3, "microsecond": 1e-6}


@dataclass(frozen=True)
class Image:
    """Where an image's array lies in its group, its axes at full size, and how its channels are shown.

    `axes` are in the array's order, by their letters, with units as OME-Zarr spells them.
    """

    path: str
    axes: Mapping[str, Axis]
    display: Mapping[str, Any] = field(default_factory=dict)

    @property
    def letters(self) -> str:
        return "".join(self.axes)

    def metadata(self, channels: int) -> Metadata:
        y, x, z, t, c = (self.axes.get(letter, Axis()) for letter in "yxztc")
        y, x, z = (replace(axis, unit=LENGTHS.get(axis.unit, axis.unit)) for axis in (y, x, z))
        size = converted(y.step, y.unit, x.unit), x.step
        shown = self.display.get("channels", ())
        labels = tuple(channel.get("label", "") for channel in shown)
        details = tuple(Channel(_colour(channel)) for channel in shown)
        places = tuple(c.start + c.step * index for index in range(channels))
        return Metadata(
            pixel_size=size if x.unit or size != (1, 1) else None,
            origin=(converted(y.start, y.unit, x.unit), x.start),
            unit=x.unit,
            z_axis=None if z == Axis() else z,
            frame_rate=rate_from_interval(t.step * SECONDS.get(t.unit, 0)),
            channel_names=labels if any(labels) else (),
            channel_details=details if set(details) - {Channel(), Channel(WHITE)} else (),
            spectrum=Spectrum("", c.unit, places) if c.unit else None,
        )


def _colour(channel: Mapping[str, Any]) -> str:
    found = re.search("[0-9A-F]{6}", str(channel.get("color", "")).upper())
    return found[0] if found else ""


def images_of(attributes: Mapping[str, Any]) -> list[Image]:
    """The levels of the image that a group's `attributes` describe, largest first; none if they do not."""
    ome = attributes.get("ome", attributes)
    if "plate" in ome or "well" in ome:
        raise InputError("it is a plate or a well of many images; name one, as in plate.zarr/A/1/0")
    if not ome.get("multiscales"):
        return []
    pyramid = ome["multiscales"][0]
    axes = pyramid.get("coordinateSystems", [pyramid])[0].get("axes", ORDER)
    axes = [{"name": axis} if isinstance(axis, str) else axis for axis in axes]
    letters = [{"time": "t", "channel": "c"}.get(axis.get("type"), axis["name"].lower()) for axis in axes]
    images = []
    for level in pyramid["datasets"]:
        steps = level.get("coordinateTransformations", []) + pyramid.get("coordinateTransformations", [])
        scales, starts = np.ones(len(axes)), np.zeros(len(axes))
        for step in (inner for outer in steps for inner in outer.get("transformations", [outer])):
            factor = np.array(step.get("scale", 1))
            scales, starts = scales * factor, starts * factor + step.get("translation", 0)
        units = (axis.get("unit") or "" for axis in axes)
        described = dict(zip(letters, map(Axis, scales.tolist(), starts.tolist(), units), strict=True))
        images.append(Image(level["path"], described, ome.get("omero", {})))
    return images


def image_for(letters: str, metadata: Metadata, channels: int) -> Image:
    """How to describe data with the axes `letters`. It regains any that the image it came from had."""
    earlier: Image = metadata.native.get("ome") or Image("0", {})
    axes = {letter: Axis() for letter in letters} | dict(earlier.axes)
    sizes, starts = metadata.pixel_size or (1.0, 1.0), metadata.origin or (0.0, 0.0)
    for letter, size, start in zip("yx", sizes, starts, strict=True):
        axes[letter] = Axis(size, start, _spelt(metadata.unit) if metadata.pixel_size else "")
    if metadata.z_axis and "z" in axes:
        axes["z"] = replace(metadata.z_axis, unit=_spelt(metadata.z_axis.unit))
    if metadata.frame_rate and "t" in axes and not axes["t"].unit:
        axes["t"] = Axis(float(1 / metadata.frame_rate), 0.0, "second")
    if metadata.spectrum and "c" in axes:
        axes["c"] = _even_axis(metadata.spectrum)
    own = earlier.display if len(earlier.display.get("channels", ())) == channels else {}
    in_order = {letter: axes[letter] for letter in ORDER if letter in axes}
    return Image("0", in_order, _display(own, metadata, channels))


def _spelt(unit: str) -> str:
    return {METRES[symbol]: name for name, symbol in LENGTHS.items()}.get(METRES.get(unit, 0), unit)


def _even_axis(spectrum: Spectrum) -> Axis:
    """A spectrum as a scale and a translation, if it rises evenly."""
    steps = np.diff(spectrum.values)
    if not steps.size or steps.min() <= 0 or np.ptp(steps) > 1e-6 * steps.mean():
        return Axis()
    return Axis(float(steps.mean()), spectrum.values[0], spectrum.unit)


def _display(own: Mapping[str, Any], metadata: Metadata, count: int) -> Mapping[str, Any]:
    """The image's `own` settings for viewers, with the names and colours of `metadata`."""
    labels = metadata.channel_labels
    if not (own or labels or metadata.channel_details):
        return {}
    channels = [{"color": WHITE} | channel for channel in own.get("channels") or [{}] * count]
    for channel, label in zip(channels, labels, strict=False):
        channel["label"] = label
    for channel, details in zip(channels, metadata.channel_details, strict=False):
        channel["color"] = details.colour or channel["color"]
    return {**own, "channels": channels}


def with_windows(image: Image, lowest: float, highest: float) -> Image:
    """`image` with the range of values that each channel is shown over, which viewers require."""
    window = {"min": lowest, "max": highest, "start": lowest, "end": highest}
    channels = [{"window": window} | channel for channel in image.display.get("channels", ())]
    return replace(image, display={**image.display, "channels": channels}) if channels else image


def attributes_of(image: Image, levels: int, zarr_format: int) -> dict[str, Any]:
    """The attributes of a group whose arrays "0", "1" and so on are each half as high and wide."""
    datasets = []
    for level in range(levels):
        pairs = [(axis, 2**level if letter in "yx" else 1) for letter, axis in image.axes.items()]
        starts = [axis.start + axis.step * (times - 1) / 2 for axis, times in pairs]
        steps = [
            {"type": "scale", "scale": [axis.step * times for axis, times in pairs]},
            {"type": "translation", "translation": starts},
        ]
        datasets.append({"path": str(level), "coordinateTransformations": steps})
    axes = [
        {"name": letter, "type": TYPES[letter]} | ({"unit": axis.unit} if axis.unit else {})
        for letter, axis in image.axes.items()
    ]
    pyramid, display = {"axes": axes, "datasets": datasets}, {"omero": image.display} if image.display else {}
    if zarr_format == 2:
        return {"multiscales": [pyramid | {"version": "0.4"}], **display}
    return {"ome": {"version": "0.5", "multiscales": [pyramid], **display}}
