"""An input with all that its file and the options say of it: what was measured, and what its channels are."""

import os
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from fewlux.core.axes import to_planes
from fewlux.core.errors import InputError
from fewlux.core.files import FilePath
from fewlux.core.lazy import Window
from fewlux.core.noise_model import NoiseModel
from fewlux.core.tones import knee_of
from fewlux.io import Picture, Source
from fewlux.io.names import split_source
from fewlux.io.passes import channels_named, matching, names_of
from fewlux.pipeline.census import Census, take_census
from fewlux.pipeline.layers import Layer, Layers, choose_layers, is_far
from fewlux.pipeline.maps import open_guide, open_map, open_mask, open_noise
from fewlux.pipeline.options import Names, listed
from fewlux.pipeline.outcomes import percent
from fewlux.pipeline.planes import Planes, channels_of, computed, held_like, letters_of, tiles_of
from fewlux.tasks.inputs import is_radiance, read, require_counts


@dataclass(frozen=True)
class Marks:
    """The options that say what an input's pixels and channels are."""

    known: FilePath | None = None
    missing: FilePath | None = None
    missing_value: float | None = None
    counts: FilePath | None = None
    guides: Names = None
    domain: str | None = None
    blend: Names = None
    nearest: Names = None
    keep: Names = None
    noise: Any = None

    def __post_init__(self) -> None:
        if sum(marker is not None for marker in (self.known, self.missing, self.missing_value)) > 1:
            raise InputError("give only one of --known, --missing and --missing-value")
        is_radiance(self.domain or "linear")


@dataclass(frozen=True)
class Scan:
    """The planes of an input, and those that go with it. They are all lazy, or all in memory.

    Attributes
    ----------
    measured
        The values that nothing marks as missing.
    usable
        Those, less the colours that are hidden under transparent pixels.
    void
        Where the file itself declares that it holds no data, if it does.
    """

    outline: Picture
    marks: Marks
    layers: Layers
    census: Census
    planes: Planes
    measured: Planes
    usable: Planes
    void: Planes | None
    counts: Planes | None
    guides: list[Planes]
    noise: Any

    @property
    def letters(self) -> str:
        return letters_of(self.outline.named_axes)

    @property
    def share(self) -> float:
        """How much was measured of the channels that are worked on."""
        return float(self.census.shares[self.layers.worked].mean())

    @property
    def hides_colour(self) -> bool:
        return self.usable is not self.measured

    def is_complete(self, layer: Layer) -> bool:
        hidden = self.hides_colour and not layer.bounded
        return not (hidden or layer.data) and bool((self.census.shares[list(layer.channels)] == 1).all())

    def require_samples(self) -> None:
        empty = [channel for channel in self.layers.worked if not self.census.shares[channel]]
        if empty:
            raise InputError("no pixel is known" + f" in channel {min(empty)}" * (self.share > 0))

    def require_gaps(self) -> None:
        """Refuse data that is all known, unless counts say that it is noisy."""
        if self.share == 1 and self.counts is None:
            cause = "mark what is with --known, --missing, --missing-value, --counts or NaN"
            if (value := self.marks.missing_value) is not None:
                cause = f"no pixel has the --missing-value {value:g} in all its channels"
            raise InputError(f"nothing is missing: {cause}")

    def values(self, layer: Layer) -> Planes:
        """The planes of `layer`, with NaN for any sky in a depth."""
        values = channels_of(self.planes, layer.channels)
        if not (layer.data and values.dtype.kind == "f"):
            return values
        return self._derived(
            values, values.dtype, lambda at: np.where(is_far(own := read(values, at)), np.nan, own)
        )

    def values_or_nan(self, layer: Layer) -> Planes:
        """The `values`, for a task that takes no mask."""
        values, known = self.values(layer), channels_of(self.usable, layer.channels)
        if self.is_complete(layer):
            return values
        dtype = np.result_type(values.dtype, np.float32)
        return self._derived(
            values, dtype, lambda at: np.where(read(known, at), read(values, at), dtype.type("nan"))
        )

    def maps(self, layer: Layer, *, mask: bool = True) -> dict[str, Any]:
        """The options of a task on `layer` that are planes, or that differ between layers."""
        noise = self.noise
        if isinstance(noise, NoiseModel) and len(noise.gain) == self.layers.count > len(layer.channels):
            noise = noise.channels(np.array(layer.channels))
        elif layer.bounded and isinstance(noise, str | NoiseModel):
            # Alpha is no count of photons, even where the colour is.
            noise = "auto"
        maps = {
            "known": self.usable if mask and not self.is_complete(layer) else None,
            "counts": self.counts,
            "noise": noise,
        }
        own = {name: self._part(each, layer) for name, each in maps.items() if each is not None}
        return own | {"domain": layer.domain} | ({"guides": self.guides} if self.guides else {})

    def facts(self) -> dict[str, str]:
        """What was made of the input, for the closing line."""
        guides = listed(self.marks.guides)
        return {
            "samples": f"{percent(self.share)} known" * (self.share < 1),
            "layers": self.layers.describe(self.outline),
            "transparency": "colour under transparent pixels left out" * self.hides_colour,
            "guides": f"guided by {', '.join(guides)}" * bool(guides),
        }

    def _part(self, given: Any, layer: Layer) -> Any:
        """What a map has for `layer`. One that serves every frame is given as a single plane."""
        if not np.ndim(given):
            return given
        if given.shape[1:] != self.planes.shape[1:]:
            return given[(0,) * (given.ndim - 2)]
        return given if len(given) == 1 else channels_of(given, layer.channels)

    def _derived(self, like: Planes, dtype: np.dtype, make: Callable[[Window], np.ndarray]) -> Planes:
        return held_like(self.planes, computed(like.shape, dtype, make))


def open_scan(source: Source, marks: Marks, *, lazy: bool = False) -> Scan:
    """Open the files that `marks` name, and go through all the data once, so that bad input is found now."""
    outline, axes = source.outline, source.outline.named_axes
    tiles = tiles_of(to_planes(outline.array, axes).shape, axes)
    array: Any = source.lazily() if lazy else source.read().array
    data, planes = replace(outline, array=array), to_planes(array, axes)

    used: list[int] = []
    counts = None if marks.counts is None else _counts(os.fspath(marks.counts), data, used)
    guides = [_channels_or_file(name, data, open_guide, used) for name in listed(marks.guides)]
    noise = open_noise(marks.noise, data)
    # Counts of photons are linear, whatever their format.
    domain = marks.domain or ("linear" if isinstance(noise, str) and noise == "poisson" else None)
    asked = {role: listed(getattr(marks, role)) for role in ("blend", "nearest", "keep")}
    layers = choose_layers(outline, domain, asked, used)

    void = _void(source, planes)
    marker = _Marker(layers, _mask(marks, data), marks.missing_value, counts, void)
    metadata = outline.metadata
    straight = metadata.alpha and not metadata.premultiplied and outline.channels > 1
    census = take_census(planes, marker.measured, layers, tiles, straight)
    measured = computed(planes.shape, bool, lambda window: marker.measured(read(planes, window), window))
    usable = measured = held_like(planes, measured)
    if 0 < census.transparent < census.shares[-1]:
        layers = choose_layers(outline, domain, asked, used, alpha_apart=True)
        usable = held_like(planes, _visible(planes, measured))
    layers = replace(layers, blended=tuple(_linear_if_signed(layer, census) for layer in layers.blended))
    return Scan(outline, marks, layers, census, planes, measured, usable, void, counts, guides, noise)


@dataclass(frozen=True)
class _Marker:
    """All that marks values as missing, besides NaN and infinity."""

    layers: Layers
    known: Planes | None
    value: float | None
    counts: Planes | None
    void: Planes | None

    def measured(self, values: np.ndarray, window: Window) -> np.ndarray:
        """Boolean planes of which `values`, those of `window`, were measured."""
        layers, measured = self.layers, np.isfinite(values)
        measured[layers.copied] = ~np.isnan(values[layers.copied])
        if self.known is not None:
            measured &= read(self.known, window)
        if self.void is not None:
            measured &= ~read(self.void, window)
        if self.counts is not None:
            require_counts(counts := read(self.counts, window))
            measured &= counts > 0
        if self.value is not None and not np.isnan(self.value):
            measured &= ~_equal(values[layers.worked], self.value).all(axis=0)
        elif self.known is None and self.counts is None and not layers.whole:
            # An ID cannot be NaN, so a render's finished picture marks the pixel in every layer.
            first = layers.blended[0].channels if layers.blended else layers.nearest
            measured &= ~np.isnan(values[list(first)]).all(axis=0)
        return measured


def _equal(values: np.ndarray, value: float) -> np.ndarray:
    with np.errstate(over="ignore"):
        return np.isnan(values) if np.isnan(value) else values == value


def _mask(marks: Marks, data: Picture) -> Planes | None:
    for kind, path in (("known", marks.known), ("missing", marks.missing)):
        if path is not None:
            return open_mask(os.fspath(path), data, kind)
    return None


def _void(source: Source, planes: Planes) -> Planes | None:
    """Where a file has its no-data value, or its own mask is clear."""
    mask: Planes = source.known
    no_data = source.outline.metadata.no_data
    if no_data is None and mask is None:
        return None
    axes = source.outline.named_axes
    if mask is not None:
        own = "yx" if mask.ndim == 2 else axes.replace("c", "")
        mask = to_planes(mask[tuple(slice(None) if letter in own else None for letter in axes)], axes)

    def void(window: Window) -> np.ndarray:
        values = read(planes, window)
        declared = np.zeros(values.shape, bool) if no_data is None else _equal(values, no_data)
        return declared if mask is None else declared | (read(mask, window) == 0)

    return held_like(planes, computed(planes.shape, bool, void))


def _visible(planes: Planes, measured: Planes) -> Planes:
    def visible(window: Window) -> np.ndarray:
        known = read(measured, window).copy()
        known[:-1] &= ~known[-1] | (read(planes[-1:], window) != 0)
        return known

    return computed(planes.shape, bool, visible)


def _counts(name: str, data: Picture, used: list[int]) -> Planes:
    counts = _channels_or_file(name, data, open_map, used)
    if len(used) > 1:
        names = ", ".join(names_of(data)[channel] for channel in used)
        raise InputError(f"--counts takes one channel, and {name} has several: {names}")
    return counts


def _channels_or_file(
    name: str, data: Picture, open_file: Callable[[str, Picture], Planes], used: list[int]
) -> Planes:
    """The planes that `name` stands for. Any that are the data's own are added to `used`."""
    if not matching(data, name) and split_source(name)[0].exists():
        return open_file(name, data)
    try:
        channels = channels_named(data, name)
    except InputError as error:
        raise InputError(f"{name} is not a file, and {error}") from error
    used += channels
    return channels_of(to_planes(data.array, data.named_axes), channels)


def _linear_if_signed(layer: Layer, census: Census) -> Layer:
    """`layer`, with the domain that the tasks take if its samples cannot be light."""
    if layer.domain == "linear" or not (values := census.values_of(layer.channels)).size:
        return layer
    return replace(layer, domain="linear") if knee_of(values) is None else layer
