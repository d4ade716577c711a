"""OpenEXR, with its channel names and types, its parts, its windows and its attributes."""

import mmap
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import count, takewhile
from pathlib import Path
from typing import Any

import numpy as np

from fewlux.core.errors import InputError
from fewlux.core.numbers import cast_keeping_infinity
from fewlux.io.formats.oiio import (
    Attributes,
    decode,
    encode_parts,
    oiio,
    reading,
    require_flat,
    type_of,
)
from fewlux.io.metadata import Metadata
from fewlux.io.passes import ALPHA, default_names
from fewlux.io.picture import Picture, require_readable_size

LOSSLESS = ("none", "rle", "zip", "zips", "piz")
# These describe how the old file was laid out, or its old values.
STALE = ("oiio:", "openexr:", "chunkCount", "textureformat", "wrapmodes")
ID_MANIFEST = "openexr:compressedIDManifest"
# Every file has these.
ORDINARY = ("compression", "DateTime", "PixelAspectRatio", "screenWindow", "name", "Software")
TYPES = {"half": "float16", "float": "float32", "uint": "uint32"}
CHANNEL_LIST, UINT = b"channels\0chlist\0", bytes(4)


@dataclass(frozen=True)
class Rectangle:
    """A window, in the file's pixel coordinates."""

    x: int
    y: int
    width: int
    height: int

    @classmethod
    def round(cls, boxes: Sequence["Rectangle"]) -> "Rectangle":
        x, y = min(box.x for box in boxes), min(box.y for box in boxes)
        right, bottom = max(box.x + box.width for box in boxes), max(box.y + box.height for box in boxes)
        return cls(x, y, right - x, bottom - y)

    def within(self, outer: "Rectangle") -> tuple[slice, slice]:
        top, left = self.y - outer.y, self.x - outer.x
        return slice(top, top + self.height), slice(left, left + self.width)

    def scaled(self, ratios: np.ndarray) -> "Rectangle":
        """Among pixels that are smaller by these `ratios`, for y and x."""
        sides = np.multiply([[self.y, self.x], [self.height, self.width]], ratios)
        (y, x), (height, width) = np.floor(sides + 0.5).astype(int).tolist()
        return Rectangle(x, y, width, height)


@dataclass(frozen=True)
class Part:
    """One of the images in a file. Most files have one; some renderers write one for each pass."""

    channels: tuple[str, ...]
    window: Rectangle
    display: Rectangle
    attributes: Iterable[Any] = ()
    name: str = ""


def read(path: Path) -> Picture:
    """The channels of all parts in turn, over the window round them all; a part is zero outside its own."""
    with reading(path, parts=True) as file:
        specs = [file.spec() for _ in takewhile(lambda index: file.seek_subimage(index, 0), count())]
        parts = tuple(map(_part, specs))
        whole, names = Rectangle.round([part.window for part in parts]), _distinct_names(parts)
        require_readable_size((whole.height, whole.width, len(names)))
        arrays = [
            _padded(_decoded(file, spec, index), parts[index].window, whole)
            for index, spec in enumerate(specs)
        ]
    native = {
        "channel_types": tuple(dtype for spec in specs for dtype in _types(spec)),
        "parts": parts,
        "cryptomatte": tuple(
            attribute.value
            for part in parts
            for attribute in part.attributes
            if attribute.name.startswith("cryptomatte/") and attribute.name.endswith("/name")
        ),
        "phrases": {"parts": "the EXR's windows and attributes"} if any(map(_says_more, parts)) else {},
    }
    in_one_layer = len(names) in (2, 4) and len({name.rpartition(".")[0] for name in names}) == 1
    alpha = len(names) > 1 and (
        names[-1] == "A" or (in_one_layer and bool(ALPHA.fullmatch(names[-1].split(".")[-1])))
    )
    metadata = Metadata(alpha=alpha, premultiplied=alpha or None, channel_names=names, native=native)
    if specs[0].get("openexr:luminancechroma"):
        metadata = metadata.dropping("the luminance-chroma encoding (read as RGB)")
    array = np.concatenate(arrays, axis=2) if len(arrays) > 1 else arrays[0]
    return Picture(array, "yxc", metadata) if array.shape[2] > 1 else Picture(array[..., 0], "yx", metadata)


def _part(spec: Any) -> Part:
    require_flat(spec)
    return Part(
        tuple(spec.channelnames),
        Rectangle(spec.x, spec.y, spec.width, spec.height),
        Rectangle(spec.full_x, spec.full_y, spec.full_width, spec.full_height),
        Attributes(
            each for each in spec.extra_attribs if each.name == ID_MANIFEST or not each.name.startswith(STALE)
        ),
        spec.get("name", ""),
    )


def _says_more(part: Part) -> bool:
    is_placed = part.window != part.display or part.window.x or part.window.y
    return bool(is_placed) or not all(each.name.startswith(ORDINARY) for each in part.attributes)


def _types(spec: Any) -> list[np.dtype]:
    return [np.dtype(TYPES[str(spec.channelformat(channel))]) for channel in range(spec.nchannels)]


def _decoded(file: Any, spec: Any, part: int) -> np.ndarray:
    """A part's channels. Each read inflates them all, and one as floats scales integers to 0..1: so two."""
    types = _types(spec)
    if len(set(types)) == 1:
        return decode(file, range(len(types)), type_of(types[0]), part)
    values = decode(file, range(len(types)), oiio.FLOAT, part).astype(np.result_type(*types), copy=False)
    if whole := [channel for channel, dtype in enumerate(types) if dtype.kind == "u"]:
        integers = decode(file, range(whole[0], whole[-1] + 1), oiio.UINT32, part)
        values[..., whole] = integers[..., np.subtract(whole, whole[0])]
    return values


def _distinct_names(parts: Sequence[Part]) -> tuple[str, ...]:
    """Where a part's channels do not say which pass they are, its name does: R of diffuse is diffuse.R."""
    uses = Counter(channel for part in parts for channel in part.channels)
    return tuple(
        f"{part.name}.{channel}" if len(parts) > 1 and ("." not in channel or uses[channel] > 1) else channel
        for part in parts
        for channel in part.channels
    )


def _padded(values: np.ndarray, window: Rectangle, whole: Rectangle) -> np.ndarray:
    if window == whole:
        return values
    padded = np.zeros((whole.height, whole.width, values.shape[2]), values.dtype)
    padded[window.within(whole)] = values
    return padded


def rescaled(metadata: Metadata, ratios: np.ndarray, sides: np.ndarray) -> Metadata:
    """For an EXR that now has these `sides`, y and x. Every part gets the window of the whole."""

    def scaled(parts: Sequence[Part]) -> tuple[Part, ...]:
        whole = Rectangle.round([part.window for part in parts]).scaled(ratios)
        window = replace(whole, height=int(sides[0]), width=int(sides[1]))
        return tuple(replace(part, window=window, display=part.display.scaled(ratios)) for part in parts)

    by_file = tuple(map(scaled, metadata.native.get("parts_by_file", ())))
    own = {"parts": scaled(metadata.native["parts"]), "parts_by_file": by_file}
    return replace(metadata, native={**metadata.native, **own})


def kept(path: Path, picture: Picture) -> set[str]:
    return {"channel_names", "parts"}


def write(path: Path, picture: Picture) -> None:
    array = picture.still()
    types = picture.metadata.native.get("channel_types", ())
    if len(types) != array.shape[2] or array.dtype != np.result_type(*types):
        types = (array.dtype,) * array.shape[2]
    if np.float64 in types:
        raise InputError("EXR cannot hold float64 values; use .tif or .npy")
    parts = _fitting_parts(picture)
    whole = Rectangle.round([part.window for part in parts])
    edges = np.cumsum([len(part.channels) for part in parts])
    spans = [slice(stop - len(part.channels), stop) for part, stop in zip(parts, edges, strict=True)]
    pieces = [
        (part, types[span], array[*part.window.within(whole), span])
        for part, span in zip(parts, spans, strict=True)
    ]
    encode_parts(
        path,
        [_spec(part, own) for part, own, _ in pieces],
        (_stored(values, own) for _, own, values in pieces),
    )
    _declare_integers(path, [_disguised(part, own) for part, own, _ in pieces])


def _fitting_parts(picture: Picture) -> Sequence[Part]:
    """The parts that `picture` was read from, as far as they are still true of it."""
    height, width, _ = picture.still().shape
    names, own = _names(picture), Rectangle(0, 0, width, height)
    parts: Sequence[Part] = picture.metadata.native.get("parts") or [Part(names, own, own)]
    whole = Rectangle.round([part.window for part in parts])
    if (whole.width, whole.height) != (width, height):
        parts = [replace(part, window=own, display=own) for part in parts]
    elif names != _distinct_names(parts):
        parts = [replace(parts[0], window=whole)]
    return parts if names == _distinct_names(parts) else [replace(parts[0], channels=names)]


def _names(picture: Picture) -> tuple[str, ...]:
    """A band that is known not to be opacity is not named A."""
    metadata, names = picture.metadata, default_names(picture.channels)
    if metadata.denies_alpha and names[-1] == "A":
        names = ("R", "G", "B", "C3") if len(names) == 4 else ("C0", "C1")
    return metadata.channel_names or names


def _spec(part: Part, types: Sequence[np.dtype]) -> Any:
    mixed = len(set(types)) > 1
    spec = oiio.ImageSpec(
        part.window.width, part.window.height, len(types), type_of(np.dtype("float32") if mixed else types[0])
    )
    spec.channelnames = part.channels
    if mixed:
        spec.channelformats = tuple(oiio.TypeDesc("half" if own == np.float16 else "float") for own in types)
    spec.x, spec.y, spec.full_x, spec.full_y = part.window.x, part.window.y, part.display.x, part.display.y
    spec.full_width, spec.full_height = part.display.width, part.display.height
    for attribute in part.attributes:
        spec.extra_attribs.append(attribute)
    if spec.get("compression") not in LOSSLESS:
        spec["compression"] = "zip"
    return spec


def _stored(values: np.ndarray, types: Sequence[np.dtype]) -> np.ndarray:
    """`values` in their one type; or as float32, in which integers among other types keep their bits."""
    if len(set(types)) == 1:
        return cast_keeping_infinity(values, types[0])
    stored = np.empty(values.shape, np.float32)
    for channel, dtype in enumerate(types):
        plane = cast_keeping_infinity(values[..., channel], dtype)
        stored[..., channel] = plane.view(np.float32) if dtype.kind == "u" else plane
    return stored


def _disguised(part: Part, types: Sequence[np.dtype]) -> list[str]:
    """The integer channels that `_stored` passes off as floats."""
    named = zip(part.channels, types, strict=True)
    return [name for name, dtype in named if dtype.kind == "u" and len(set(types)) > 1]


def _declare_integers(path: Path, by_part: Sequence[Sequence[str]]) -> None:
    """Correct the type of disguised channels in each part's header.

    OpenImageIO takes mixed types only through float32, which would round a large ID. The lossless
    compressions store both 32-bit types alike, so only the channel list differs.
    """
    if not any(by_part):
        return
    with path.open("r+b") as file, mmap.mmap(file.fileno(), 0) as content:
        position = 0
        for names in by_part:
            position = content.find(CHANNEL_LIST, position) + len(CHANNEL_LIST) + 4
            # An entry is a name that ends in a zero, a type, and 12 bytes about sampling.
            while (end := content.find(b"\0", position)) > position:
                if content[position:end].decode() in names:
                    content[end + 1 : end + 5] = UINT
                position = end + 17
