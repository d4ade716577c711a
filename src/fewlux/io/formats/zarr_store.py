"""Zarr stores on disk, of format 2 or 3: plain arrays and OME-Zarr images."""

import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from math import prod
from pathlib import Path
from typing import Any

import numpy as np

from fewlux.core.axes import LETTERS
from fewlux.core.errors import InputError, missing_extra, shape_text
from fewlux.core.files import is_protected
from fewlux.core.lazy import LazyArray, Window, block_at, cached_mosaic, even_edges, windows_of
from fewlux.core.numbers import cast
from fewlux.io.failures import decoding
from fewlux.io.formats import ome_zarr
from fewlux.io.formats.table import holds_zarr
from fewlux.io.metadata import Metadata, to_notes, with_notes
from fewlux.io.picture import Picture, require_readable_size
from fewlux.io.source import Put, Source

try:
    import zarr
except ImportError as error:
    raise missing_extra("Zarr needs the dask extra", "dask") from error

MOST_VALUES = 2**42
SETTLING_SECONDS = 0.3
CHUNK_SIDE = 1024
MOST_CHUNK_CHANNELS = 4
LEAST_SPECTRUM = 32
# Each call into Zarr has a fixed cost, so small chunks are read together, up to about this many values.
LEAST_BLOCK = 2**18
NAMES = {"time": "t", "frame": "t", "channel": "c", "channels": "c", "band": "c", "rgb": "c"}
DAMAGED = "it is damaged, or not Zarr that can be read"
# An attribute of our own holds these in any store, and the rest too in one that is not OME-Zarr.
NOT_IN_OME = {"alpha", "premultiplied", "channel_details", "spectrum", "frame_times", "no_data"}
IN_OME = {"pixel_size", "origin", "unit", "z_axis", "frame_rate", "channel_names"}
READ_ATTRIBUTES = {"fewlux", "ome", "multiscales", "omero", "_ARRAY_DIMENSIONS", "_creator"}


def open_source(path: Path) -> Source:
    if not holds_zarr(path):
        raise InputError("it is not a Zarr store: it has no zarr.json, .zarray or .zgroup")
    with decoding(DAMAGED):
        array, image, holder = _only_array(path)
        if image and len(image.axes) != array.ndim:
            raise InputError(f"its metadata names {len(image.axes)} axes, but its array has {array.ndim}")
        letters = image.letters if image else _plain_letters(array)
        metadata = _metadata(holder, image, dict(zip(letters, array.shape, strict=False)).get("c", 1))
    require_readable_size(array.chunks or (1,))
    if prod(array.shape) > MOST_VALUES:
        raise InputError(f"it is {shape_text(array.shape)}, and a store may hold {MOST_VALUES:,} values")
    stored, native = _stored(array), {"zarr_format": array.metadata.zarr_format, "ome": image}
    if image and image.display:
        native["phrases"] = {"ome": "the channels' display ranges"}
    named = set("yx") <= set(letters) <= set(LETTERS) and len(set(letters)) == len(letters) == array.ndim
    if image and named:
        # Microscopes save a single image with all five axes.
        kept = [letter for letter, n in zip(letters, array.shape, strict=True) if n > 1 or letter in "yx"]
        stored = stored[tuple(slice(None) if letter in kept else 0 for letter in letters)]
        letters = "".join(kept)
    metadata = replace(metadata, native=native if named else native | {"ome": None})
    return Source.stored_as(stored, letters if named else None, metadata)


def _only_array(path: Path) -> tuple[Any, ome_zarr.Image | None, Any]:
    """The array that `path` stands for, what OME's metadata says of it, and the node with its attributes."""
    node: Any = zarr.open(path, mode="r")
    if isinstance(node, zarr.Array):
        path = path.resolve()
        parent: Any = zarr.open(path.parent, mode="r") if holds_zarr(path.parent) else node
        image = next((each for each in ome_zarr.images_of(parent.attrs) if each.path == path.name), None)
        return node, image, parent if image else node
    if images := ome_zarr.images_of(node.attrs):
        return node[images[0].path], images[0], node
    # Bio-Formats keeps its own notes in a group beside the images.
    names = sorted(inner.name for inner in path.iterdir() if holds_zarr(inner) and inner.name != "OME")
    if len(names) != 1:
        example = f"; name one, as in {path / names[0]}" if names else ""
        raise InputError(f"it is a group of {len(names)} arrays or images{example}")
    return _only_array(path / names[0])


def _plain_letters(array: Any) -> str:
    names = getattr(array.metadata, "dimension_names", None) or array.attrs.get("_ARRAY_DIMENSIONS", ())
    return "".join(NAMES.get(str(name).lower(), str(name).lower()) for name in names)


def _metadata(holder: Any, image: ome_zarr.Image | None, channels: int) -> Metadata:
    metadata = with_notes(image.metadata(channels) if image else Metadata(), holder.attrs.get("fewlux", {}))
    if metadata.spectrum and metadata.channel_names == metadata.spectrum.labels:
        metadata = replace(metadata, channel_names=())
    if image and "labels" in holder:
        metadata = metadata.dropping("the labels")
    others = sorted(holder.attrs.keys() - READ_ATTRIBUTES)
    return metadata.dropping(f"the store's attributes ({' '.join(others)})") if others else metadata


def _stored(array: Any) -> LazyArray:
    block = list(array.chunks)
    while np.prod(block) < LEAST_BLOCK and (short := np.flatnonzero(np.less(block, array.shape))).size:
        block[max(short, key=lambda axis: array.shape[axis] / block[axis])] *= 2
    edges = even_edges(array.shape, block)
    return cached_mosaic(edges, array.dtype, decoding(DAMAGED)(lambda index: array[block_at(index, edges)]))


def _is_ome(path: Path, picture: Picture) -> bool:
    came_as_ome = picture.metadata.format == "Zarr" and picture.metadata.native.get("ome") is not None
    fits = set(picture.axes or "?") <= set(ome_zarr.ORDER)
    return path.name.lower().endswith(".ome.zarr") or (came_as_ome and fits)


def prepare(path: Path, picture: Picture) -> Picture:
    """Refuse a place or a name that cannot take `picture`. In a group, it gets the group's Zarr format."""
    # A store is replaced with all that it holds, so nothing else may be taken for one.
    if path.is_dir() and not holds_zarr(path) and any(path.iterdir()) and not is_protected(path):
        raise InputError("it is a folder that holds other things than Zarr")
    if _is_ome(path, picture) and not set(picture.named_axes) <= set(ome_zarr.ORDER):
        raise InputError(f"OME-Zarr cannot hold the axes {picture.axes}; end the name in plain .zarr")
    parent = path.resolve().parent
    if not holds_zarr(parent):
        return picture
    with decoding(f"{parent} is damaged"):
        group: Any = zarr.open(parent, mode="r")
    if not isinstance(group, zarr.Group) or group.metadata.consolidated_metadata:
        kind = "a group with consolidated metadata" if isinstance(group, zarr.Group) else "an array"
        raise InputError(f"{parent.name} is {kind}, which cannot gain a member; choose a place outside it")
    native = {**picture.metadata.native, "zarr_format": group.metadata.zarr_format}
    return replace(picture, metadata=replace(picture.metadata, native=native))


def kept(path: Path, picture: Picture) -> set[str]:
    return NOT_IN_OME | IN_OME | ({"ome"} if _is_ome(path, picture) else set())


def _notes(metadata: Metadata, names: set[str]) -> dict[str, Any]:
    notes = to_notes(metadata, names & metadata.held())
    return {"fewlux": notes} if notes else {}


def _chunks(shape: tuple[int, ...], letters: str | None) -> tuple[int, ...]:
    """A square of one frame. A few channels that come last share it, as do those of a small spectral map."""
    letters = letters or ("t" * len(shape) + "yx")[-len(shape) :]
    sizes = dict(zip(letters, shape, strict=True))
    channels = MOST_CHUNK_CHANNELS if letters[-1] == "c" else 1
    if sizes.get("c", 1) > LEAST_SPECTRUM:
        channels = max(channels, LEAST_BLOCK // (sizes["y"] * sizes["x"]))
    sides = {"y": CHUNK_SIDE, "x": CHUNK_SIDE, "c": channels}
    return tuple(min(length, sides.get(letter, 1)) for letter, length in zip(letters, shape, strict=True))


def _create(path: Path, shape: tuple[int, ...], letters: str | None, like: Picture, **attributes: Any) -> Any:
    version = like.metadata.native.get("zarr_format", 3)
    options: dict[str, Any] = {"dimension_names": letters and tuple(letters)}
    if version == 2:
        options = {"chunk_key_encoding": {"name": "v2", "separator": "/"}}
        attributes |= {"_ARRAY_DIMENSIONS": list(letters)} if letters else {}
    return zarr.create_array(
        path,
        shape=shape,
        dtype=like.array.dtype,
        chunks=_chunks(shape, letters),
        zarr_format=version,
        attributes=attributes,
        **options,
    )


@contextmanager
def _settled_after_failure(path: Path) -> Iterator[None]:
    """When one chunk fails, Zarr's threads go on with the others, and would bring a removed store back."""
    try:
        yield
    except OSError:
        before = None
        while before != (entries := [sorted(folders + files) for _, folders, files in os.walk(path)]):
            before = entries
            time.sleep(SETTLING_SECONDS)
        raise


@contextmanager
def _created(path: Path, picture: Picture) -> Iterator[Any]:
    """A new store. It gives a function that puts values in a window of the picture."""
    shape, metadata = picture.array.shape, picture.metadata
    if not _is_ome(path, picture):
        yield _create(path, shape, picture.axes, picture, **_notes(metadata, NOT_IN_OME | IN_OME)).__setitem__
        return
    own, version = picture.named_axes, metadata.native.get("zarr_format", 3)
    image = ome_zarr.image_for(own, metadata, picture.channels)
    sizes = dict.fromkeys(image.letters, 1) | dict(zip(own, shape, strict=True))
    levels = 1 + max(0, (max(sizes["y"], sizes["x"]) - 1) // CHUNK_SIDE).bit_length()
    array = _create(path / "0", tuple(sizes.values()), image.letters, picture)
    extremes: list[float] = []

    def put(window: Window, values: np.ndarray) -> None:
        place = dict.fromkeys(image.letters, 0) | dict(zip(own, window, strict=True))
        array[tuple(place.values())] = Picture(values, own).in_order_of(image.letters)
        if image.display and (finite := values[np.isfinite(values)]).size:
            extremes.extend((float(finite.min()), float(finite.max())))

    yield put
    shown = ome_zarr.with_windows(image, min(extremes, default=0.0), max(extremes, default=1.0))
    attributes = ome_zarr.attributes_of(shown, levels, version)
    zarr.create_group(path, zarr_format=version, attributes=attributes | _notes(metadata, NOT_IN_OME))
    for level in range(1, levels):
        small = _halved(array)
        array = _create(path / str(level), small.shape, image.letters, picture)
        for window in windows_of(even_edges(array.shape, array.chunks)):
            array[window] = small.read(window)


def _halved(array: Any) -> LazyArray:
    """The mean of each square of four pixels. An odd side repeats its last line."""

    def read(window: Window) -> np.ndarray:
        values = array[(*window[:-2], *(slice(2 * part.start, 2 * part.stop) for part in window[-2:]))]
        values = np.pad(values, [(0, 0)] * (array.ndim - 2) + [(0, n % 2) for n in values.shape[-2:]], "edge")
        quarters = (values[..., y::2, x::2] / np.float32(4) for y in (0, 1) for x in (0, 1))
        return cast(np.asarray(sum(quarters)), array.dtype)

    return LazyArray((*array.shape[:-2], *(-(-side // 2) for side in array.shape[-2:])), array.dtype, read)


@contextmanager
def writing(path: Path, picture: Picture) -> Iterator[Put]:
    done = 0

    def put_frames(frames: np.ndarray) -> None:
        nonlocal done
        put((slice(done, done + len(frames)), *[slice(None)] * (frames.ndim - 1)), frames)
        done += len(frames)

    with _settled_after_failure(path), _created(path, picture) as put:
        yield put_frames


def write_windows(path: Path, picture: Picture, array: LazyArray) -> None:
    with _settled_after_failure(path), _created(path, picture) as put:
        for window in windows_of(even_edges(array.shape, _chunks(array.shape, picture.axes))):
            put(window, array.read(window))
