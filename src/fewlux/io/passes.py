"""What the channels of a render hold, going by the names that renderers give them."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum

import numpy as np

from fewlux.core.errors import InputError
from fewlux.io.metadata import Metadata
from fewlux.io.picture import Picture
from fewlux.io.source import Source, outline_of

LINEAR_FORMATS = ("EXR", "HDR")

# These match the words of a name, in lower case with a space between them.
LABELS = re.compile(
    r"crypto|multi ?matte|puzzle|wire ?colou?r|\b(index(ob|ma)?|element|(obj|object|mat|material|mtl|prim"
    r"|primitive|render|instance|node|shape)?ids?|labels?|segmentation)\b"
)
MEASURES = re.compile(
    r"depth|normal(?!i[sz])|position|motion(?! ?blur)|vector|velocity|tangent|variance|disparity"
    r"|sampler ?info|sample ?(count|rate)|cpu ?time|ray ?count|inv density|noise ?level"
    r"|\b(mist|uvw?|st|pos|pref|mv|flow|counts?|spp|samples|distance)\b|^(n|ng|nn|ns|p|pw|pz|z)\b"
)
# These match the last part of a channel's name.
COLOUR = re.compile(r"[rgb]|red|green|blue|c\d+|[\d,]+ ?nm", re.IGNORECASE)
ALPHA = re.compile(r"a[rgb]?|alpha", re.IGNORECASE)
VIEWS = ("left", "right")
BEAUTY = ("", "combined", "beauty", "rgba", "rgb", "c", "ci", "color", "colour", "image")


class Kind(Enum):
    COLOUR = "colour"
    ALPHA = "alpha"
    MEASURE = "a quantity such as depth, a normal or motion"
    LABEL = "an ID, which means nothing once it is changed"


@dataclass(frozen=True)
class AOV:
    """The channels of one render pass, or arbitrary output variable."""

    name: str
    kind: Kind
    channels: tuple[int, ...]


def default_names(channels: int) -> tuple[str, ...]:
    if channels <= 4:
        return tuple(("Y", "YA", "RGB", "RGBA")[channels - 1])
    # An EXR keeps its channels in alphabetical order, so the numbers need equal widths.
    return tuple(f"C{index:0{len(str(channels - 1))}}" for index in range(channels))


def names_of(picture: Picture) -> tuple[str, ...]:
    names = picture.metadata.channel_names
    return names if len(names) == picture.channels else default_names(picture.channels)


def types_of(picture: Picture) -> tuple[np.dtype, ...]:
    """The type in which the file holds each channel."""
    return picture.metadata.native.get("channel_types") or (picture.array.dtype,) * picture.channels


def passes_of(picture: Picture) -> list[AOV]:
    """Every channel, in passes. The finished picture comes first. Only an EXR has AOVs of data."""
    names = names_of(picture)
    found: dict[tuple[str, Kind], list[int]] = {}
    for channel, (name, dtype) in enumerate(zip(names, types_of(picture), strict=True)):
        if picture.metadata.format != "EXR":
            key = "", Kind.ALPHA if picture.metadata.alpha and channel == len(names) - 1 else Kind.COLOUR
        else:
            layer = name.rpartition(".")[0]
            matte = re.sub(r"\d\d$", "", layer) in picture.metadata.native.get("cryptomatte", ())
            key = layer, Kind.LABEL if matte or dtype.kind == "u" else _kind(name, names)
        found.setdefault(key, []).append(channel)
    passes = [AOV(title(names, channels), kind, tuple(channels)) for (_, kind), channels in found.items()]
    return sorted(
        passes,
        key=lambda each: (each.kind != Kind.COLOUR, _pass_words(names[each.channels[0]]) not in BEAUTY),
    )


def finished_layer(picture: Picture) -> str | None:
    """The name of a render's finished picture, if it lies among IDs, depth or the like."""
    passes, names = passes_of(picture), names_of(picture)
    if picture.metadata.format != "EXR" or passes[0].kind != Kind.COLOUR:
        return None
    has_ids = any(each.kind == Kind.LABEL for each in passes)
    has_measures = any(MEASURES.search(_pass_words(name) or _words(name)) for name in names)
    return passes[0].name if has_ids or has_measures else None


def _kind(name: str, names: Sequence[str]) -> Kind:
    layer, _, ending = name.rpartition(".")
    endings = {other.rpartition(".")[2].lower() for other in names if other.rpartition(".")[0] == layer}
    words = _pass_words(name)
    if LABELS.search(words) or LABELS.search(_words(ending)) or ending == "I":
        return Kind.LABEL
    if MEASURES.search(words):
        return Kind.MEASURE
    luminance = "y" in endings and "x" not in endings
    if COLOUR.fullmatch(ending) or (luminance and ending.lower() == "y"):
        return Kind.COLOUR
    beside_colour = luminance or any(map(COLOUR.fullmatch, endings)) or all(map(ALPHA.fullmatch, endings))
    return Kind.ALPHA if ALPHA.fullmatch(ending) and beside_colour else Kind.MEASURE


def _pass_words(name: str) -> str:
    """The words that name a channel's pass: ``denoising normal`` for ViewLayer.DenoisingNormal.left.X."""
    parts = [part for part in name.split(".")[:-1] if part.lower() not in VIEWS]
    return _words(parts[-1]) if parts else ""


def _words(text: str) -> str:
    return " ".join(re.findall(r"[A-Z]{2,}s?(?![a-z])|[A-Z]?[a-z]+|[A-Z]", text)).lower()


def title(names: Sequence[str], channels: Sequence[int]) -> str:
    """A short name for some channels of one layer: ``RGB``, ``diffuse``, ``ViewLayer.Combined.A``."""
    layer = names[channels[0]].rpartition(".")[0]
    if len(channels) == 1 or layer:
        return layer if len(channels) > 1 else names[channels[0]]
    own = [names[channel] for channel in channels]
    if len(own) > 4:
        return f"{own[0]} to {own[-1]}"
    return ("" if set("".join(own)) <= set("RGBA") else ", ").join(own)


def matching(picture: Picture, wanted: str) -> list[int]:
    """The channels that `wanted` names, if any: a channel or a layer, in full or by its last parts."""
    names = names_of(picture)
    for fold in (str, str.casefold):
        for fits in (str.__eq__, str.endswith):
            for cut in (str, lambda name: name.rpartition(".")[0]):
                if found := [
                    i for i, name in enumerate(names) if fits(fold(f".{cut(name)}"), fold(f".{wanted}"))
                ]:
                    return found
    return [channel for each in passes_of(picture) if each.name == wanted for channel in each.channels]


def channels_named(picture: Picture, wanted: str) -> list[int]:
    """As `matching`, but a name that fits nothing is an error that lists the channels."""
    if not (found := matching(picture, wanted)):
        raise InputError(
            f"there is no channel or layer {wanted!r}; the channels are {', '.join(names_of(picture))}"
        )
    return found


def with_channels(source: Source, channels: Sequence[int]) -> Source:
    """Only those channels of `source`, and no channel axis if that is one."""
    own = source.outline
    if own.channels == 1:
        return source
    axes, names = own.named_axes, tuple(names_of(own)[channel] for channel in channels)
    axis, metadata = axes.index("c"), Metadata(own.metadata.format, channel_names=names)
    picked, kept = (channels, axes) if len(channels) > 1 else (channels[0], axes.replace("c", ""))
    if source.in_memory or not axis:
        return Source.of(Picture(source.read().array.take(picked, axis), kept, metadata))
    shape = (*own.array.shape[:axis], *np.shape(picked), *own.array.shape[axis + 1 :])
    outline = outline_of(shape, own.array.dtype, kept, metadata)
    return Source(outline, lambda: (frame.take(picked, axis - 1) for frame in source.frames()))


def without_data_passes(source: Source) -> Source:
    """`source`, or only its `finished_layer`."""
    layer = finished_layer(source.outline)
    return source if layer is None else with_channels(source, matching(source.outline, layer))
