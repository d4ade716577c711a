"""Masks, noise maps, counts and guides: files with values for each pixel of the data, or of a frame."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from fewlux.cli.running.streaming import is_clip
from fewlux.core.axes import align
from fewlux.core.errors import InputError, naming, shape_text
from fewlux.core.lazy import LazyArray
from fewlux.io import Picture, Source, open_source, outline_of
from fewlux.io.source import pieces_in_order
from fewlux.io.names import split_source
from fewlux.io.passes import channels_named, with_channels


def open_map(path: str, data: Picture) -> Any:
    """A map with its axes in the order of `data`, and lazy if that is.

    Otherwise it is a `Source` if it follows a clip frame by frame, and else an array.
    """
    axes = data.named_axes
    source = _open_layer(path, data)
    follows = is_clip(data) and (source.outline.axes or "t")[0] != "y" and source.outline.array.ndim > 2
    follows = follows and len(source.outline.array) == len(data.array) and source.outline.axes != "cyx"
    lazy = isinstance(data.array, LazyArray)
    if not follows and not lazy:
        source = Source.of(source.read())
    if _only_alpha_varies(source):
        raise InputError(f"{path} is drawn in its alpha alone; to use that, give {path}:A")
    own, channels = source.outline, _channels_in_use(source, data.channels)

    def plain(array: Any) -> Any:
        picture = replace(own, array=array)
        if own.axes and channels is not None:
            letters = own.axes.replace("c", "") if np.isscalar(channels) else own.axes
            picture = Picture(array[(slice(None),) * own.axes.index("c") + (channels,)], letters)
        return picture.in_order_of(axes)

    whole = plain(source.lazily() if lazy else own.array)
    if not follows and own.axes and own.axes[0] == "t" and len(whole) == 1:
        whole = whole[0]
    align(whole, path, data.array.shape, axes)
    if lazy or not follows:
        return whole
    outline = outline_of(whole.shape, whole.dtype, None)
    return Source(outline, lambda: (plain(frame[np.newaxis])[0] for frame in source.frames()))


def open_guide(path: str, data: Picture) -> Any:
    """As `open_map`, but with any number of channels, and always with every frame."""
    source, axes = _open_layer(path, data), data.named_axes
    own, wanted = source.outline, axes if "c" in axes else f"{axes}c"
    letters = own.axes or (wanted if own.array.ndim == len(wanted) else wanted.replace("c", ""))
    sizes = dict(zip(letters, own.array.shape, strict=False))
    if any(
        sizes.get(letter) != side
        for letter, side in zip(axes, data.array.shape, strict=True)
        if letter != "c"
    ):
        found, needed = shape_text(own.array.shape), shape_text(data.array.shape)
        raise InputError(f"the guide {path} is {found}, but the image is {needed}")

    def ordered(array: Any) -> Any:
        return Picture(array, letters).in_order_of(wanted)

    if isinstance(data.array, LazyArray):
        return ordered(source.lazily())
    if source.in_memory or not is_clip(data) or letters[0] != "t":
        whole = ordered(source.read().array)
        return Source.of(Picture(whole)) if is_clip(data) else whole
    outline = Picture(ordered(own.array))
    return Source(outline, lambda: (ordered(frame[np.newaxis])[0] for frame in source.frames()))


def _open_layer(name: str, data: Picture) -> Source:
    """A file; or for ``FILE:LAYER``, those of its channels."""
    path, layer = split_source(name)
    source = open_source(name if layer is None else path, across=data.outer_axes or "c")
    if layer is None:
        return source
    with naming(str(path)):
        return with_channels(source, channels_named(source.outline, layer))


def _only_alpha_varies(source: Source) -> bool:
    """Strokes on a transparent layer look like a mask, but would mark only the data's own alpha."""
    own = source.outline
    if not (own.metadata.alpha and own.axes and "c" in own.axes):
        return False
    colours, alphas = set(), set()
    for planes in _pixels(source, own.axes.index("c")):
        colours |= {
            (index, end(plane)) for index, plane in enumerate(planes[:-1]) for end in (np.min, np.max)
        }
        alphas |= {planes[-1].min(), planes[-1].max()}
        if len(colours) >= own.channels:
            return False
    return len(alphas) > 1


def _channels_in_use(source: Source, wanted: int) -> int | slice | None:
    """Paint programs and video encoders save grey as RGB and add an opaque alpha; this undoes both."""
    own = source.outline
    if not own.axes or "c" not in own.axes:
        return None
    top = np.iinfo(own.array.dtype).max if own.array.dtype.kind in "iu" else 1
    opaque, grey = own.metadata.alpha, True
    for planes in _pixels(source, own.axes.index("c")):
        opaque = opaque and bool((planes[-1] == top).all())
        grey = grey and bool((planes[: own.channels - own.metadata.alpha] == planes[0]).all())
        grey = grey and (opaque or not own.metadata.alpha or bool((planes[-1] == planes[0]).all()))
        if not (grey or opaque):
            break
    if grey:
        return 0
    return slice(-1) if opaque and own.channels != wanted else None


def _pixels(source: Source, axis: int) -> Iterator[np.ndarray]:
    """All of `source` in parts, each with every channel. Those lie on `axis`, and come first."""
    if source.stored is None and not source.in_memory and axis:
        return (np.moveaxis(frame, axis - 1, 0) for frame in source.frames())
    array = source.lazily()
    last = array.transpose([*(other for other in range(array.ndim) if other != axis), axis])
    return (np.moveaxis(piece, -1, 0) for piece in pieces_in_order(last))
