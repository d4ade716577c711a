"""Masks, noise maps, counts and guides: files with values for each pixel of the data, or of a frame."""

import os
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import numpy as np

from fewlux.core.axes import align, to_planes
from fewlux.core.errors import InputError, naming, shape_text
from fewlux.core.lazy import LazyArray
from fewlux.core.noise_model import NoiseModel
from fewlux.io import Picture, Source, open_source
from fewlux.io.names import split_source
from fewlux.io.passes import channels_named, with_channels
from fewlux.io.source import pieces_in_order
from fewlux.pipeline.planes import Planes, held_like, tiles_of
from fewlux.tasks.inputs import read, require_two_levels


def open_map(name: str, data: Picture) -> Planes:
    """The planes of a map over `data`. They are lazy if its array is."""
    own, axes = _open_layer(name, data), data.named_axes
    if _only_alpha_varies(own):
        raise InputError(f"{name} is drawn in its alpha alone; to use that, give {name}:A")
    array, letters = own.array, own.axes
    if letters and (channels := _channels_in_use(own, data.channels)) is not None:
        array = array[(slice(None),) * letters.index("c") + (channels,)]
        letters = letters.replace("c", "") if isinstance(channels, int) else letters
    if letters and letters[0] == "t" and len(array) == 1:
        array, letters = array[0], letters[1:]
    return align(Picture(array, letters).in_order_of(axes), name, data.array.shape, axes)


def open_mask(name: str, data: Picture, marks: str) -> Planes:
    """Boolean planes of what is known, from a mask that `marks` what is "known" or "missing"."""
    mask, levels = open_map(name, data), set()
    with naming(name):
        for tile in () if mask.dtype == bool else tiles_of(mask.shape, data.named_axes):
            require_two_levels(piece := read(mask, tile), marks)
            levels |= {piece.min(), piece.max()}
        require_two_levels(np.array([0, *levels]), marks)
    lazy = mask if isinstance(mask, LazyArray) else LazyArray.of(mask)
    return held_like(mask, lazy.map(lambda values: (values != 0) == (marks == "known"), bool))


def open_guide(name: str, data: Picture) -> Planes:
    """As `open_map`, but with any number of channels, and always with every frame."""
    own, axes = _open_layer(name, data), data.named_axes
    wanted = axes if "c" in axes else f"{axes}c"
    letters = own.axes or (wanted if own.array.ndim == len(wanted) else wanted.replace("c", ""))
    sides = {letter: side for letter, side in zip(letters, own.array.shape, strict=False) if letter != "c"}
    needed = {letter: side for letter, side in zip(axes, data.array.shape, strict=True) if letter != "c"}
    if sides != needed or len(letters) != own.array.ndim:
        found = shape_text(own.array.shape)
        raise InputError(f"the guide {name} is {found}, but the image is {shape_text(data.array.shape)}")
    return to_planes(own.array, letters)


def open_noise(noise: Any, data: Picture) -> Any:
    """The `noise` option as the tasks take it, with a map as planes."""
    if not isinstance(noise, str | os.PathLike):
        return (
            align(np.asarray(noise), "the noise map", data.array.shape, data.named_axes)
            if np.ndim(noise)
            else noise
        )
    text = os.fspath(noise)
    if text.lower() in ("auto", "poisson"):
        return text.lower()
    with suppress(ValueError):
        return float(text)
    if not split_source(text)[0].exists():
        raise InputError(f"--noise takes a number, auto, poisson or a file, and {text} is none of them")
    if not text.lower().endswith(".npz"):
        return open_map(text, data)
    from fewlux.tasks.load import load

    if not isinstance(model := load(text), NoiseModel):
        raise InputError(f"{text} holds no noise model; `fewlux denoise --save-noise` writes one")
    return model


def _open_layer(name: str, data: Picture) -> Picture:
    """A file; or for ``FILE:NAME``, that one of its images, or else those of its channels."""
    (path, part), across = split_source(name), data.outer_axes or "c"
    source = None if part is None else _image_named(name, across)
    if source is None:
        source = open_source(path, across=across)
        if part is not None:
            with naming(path):
                source = with_channels(source, channels_named(source.outline, part))
    array: Any = source.lazily() if isinstance(data.array, LazyArray) else source.read().array
    return Picture(array, source.outline.axes, source.outline.metadata)


def _image_named(name: str, across: str) -> Source | None:
    with suppress(InputError):
        return open_source(name, across=across)
    return None


def _only_alpha_varies(own: Picture) -> bool:
    """Strokes on a transparent layer look like a mask, but would mark only the data's own alpha."""
    if not (own.metadata.alpha and own.axes and "c" in own.axes):
        return False
    colours, alphas = set(), set()
    for planes in _pixels(own.array, own.axes.index("c")):
        colours |= {
            (index, end(plane)) for index, plane in enumerate(planes[:-1]) for end in (np.min, np.max)
        }
        alphas |= {planes[-1].min(), planes[-1].max()}
        if len(colours) >= own.channels:
            return False
    return len(alphas) > 1


def _channels_in_use(own: Picture, wanted: int) -> int | slice | None:
    """Paint programs and video encoders save grey as RGB and add an opaque alpha; this undoes both."""
    if not own.axes or "c" not in own.axes:
        return None
    top = np.iinfo(own.array.dtype).max if own.array.dtype.kind in "iu" else 1
    opaque, grey = own.metadata.alpha, True
    for planes in _pixels(own.array, own.axes.index("c")):
        opaque = opaque and bool((planes[-1] == top).all())
        grey = grey and bool((planes[: own.channels - own.metadata.alpha] == planes[0]).all())
        grey = grey and (opaque or not own.metadata.alpha or bool((planes[-1] == planes[0]).all()))
        if not (grey or opaque):
            break
    if grey:
        return 0
    return slice(-1) if opaque and own.channels != wanted else None


def _pixels(array: Any, axis: int) -> Iterator[np.ndarray]:
    """All of `array` in parts, each with every channel. Those lie on `axis`, and come first."""
    last = array.transpose([*(other for other in range(array.ndim) if other != axis), axis])
    return (np.moveaxis(piece, -1, 0) for piece in pieces_in_order(last))
