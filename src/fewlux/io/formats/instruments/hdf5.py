"""HDF5, whose axes are its dimension scales, or the fields that a NeXus group names."""

import re
from dataclasses import replace
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from fewlux.core.lazy import LazyArray, Window
from fewlux.io.formats.instruments.recording import Dimension, Recording
from fewlux.io.metadata import Metadata

# The letters of the last axes, from the end, for each of NeXus's interpretations.
INTERPRETATIONS = {"spectrum": "c", "image": "xy"}


def is_hyperspy(path: Path) -> bool:
    """HyperSpy once gave its own files the extension .hdf5."""
    with h5py.File(path) as file:
        return _attribute(file, "file_format").lower() == "hyperspy"


def recordings(path: Path) -> list[Recording]:
    """Every dataset of numbers. If there are NeXus signals, only the default one is main."""
    with h5py.File(path) as file:
        names: list[str] = []
        file.visit(names.append)
        found = []
        for name in names:
            if _attribute(file[name], "NX_class") == "NXdata" and (signal := _signal(file[name])):
                recording = _recording(path, file, f"{name}/{signal}", _nexus_axes(file[name], signal))
                found.append(replace(recording, is_main=_is_default(file, name)))
        signals = [file[each.name] for each in found]
        for name in names:
            if _is_numeric(file[name]) and file[name].ndim > 1 and file[name] not in signals:
                recording = _recording(path, file, name, list(map(_dimension_scale, file[name].dims)))
                found.append(replace(recording, is_main=not signals))
    return found


def _is_numeric(node: Any) -> bool:
    return isinstance(node, h5py.Dataset) and node.dtype.kind in "buif"


def _texts(attribute: Any) -> list[str]:
    """An attribute may be text or bytes, alone or in an array."""
    values = np.ravel(attribute)
    return [each.decode(errors="replace") if isinstance(each, bytes) else str(each) for each in values]


def _attribute(node: Any, name: str) -> str:
    return ",".join(_texts(node.attrs.get(name, "")))


def _recording(path: Path, file: Any, name: str, dimensions: list[Dimension]) -> Recording:
    def read(window: Window) -> np.ndarray:
        with h5py.File(path) as again:
            return again[name][window]

    dataset = file[name]
    fills = np.ravel(dataset.attrs.get("_FillValue", ())).astype(dataset.dtype)
    metadata = Metadata(no_data=float(fills[0]) if fills.size else None)
    return Recording(name, LazyArray(dataset.shape, dataset.dtype, read), dimensions, metadata)


def _dimension_scale(dimension: Any) -> Dimension:
    """HDF5's own way to give an axis, which netCDF and xarray use too."""
    if not len(dimension):
        return Dimension(dimension.label)
    scale = dimension[0]
    return _from_field(dimension.label or scale.name.rpartition("/")[2], scale, scale.size)


def _from_field(name: str, field: Any, count: int) -> Dimension:
    """An axis whose places, or the edges of whose bins, are in a dataset."""
    if not _is_numeric(field) or field.shape not in ((count,), (count + 1,)):
        return Dimension(name)
    places = field[()].astype(float)
    if len(places) > count:
        places = (places[:-1] + places[1:]) / 2
    return Dimension(name, _attribute(field, "units"), tuple(places.tolist()))


def _is_default(file: Any, name: str) -> bool:
    """Whether no group on the way to `name` has another default."""
    group = file
    for part in name.split("/"):
        if _attribute(group, "default") not in ("", part):
            return False
        group = group[part]
    return True


def _signal(group: Any) -> str | None:
    """The name of the data in an NXdata group. Older files mark the dataset, not the group."""
    datasets = [name for name in group if _is_numeric(group.get(name))]
    marked = [name for name in datasets if _attribute(group[name], "signal") == "1"]
    return next((name for name in (_attribute(group, "signal"), *marked, "data") if name in datasets), None)


def _nexus_axes(group: Any, signal: str) -> list[Dimension]:
    dataset = group[signal]
    dimensions = [Dimension()] * dataset.ndim
    names = re.split(r"\s*[:,]\s*", _attribute(group, "axes") or _attribute(dataset, "axes"))
    for place, name in enumerate(names[: dataset.ndim]):
        if name not in ("", "."):
            index = int(np.ravel(group.attrs.get(f"{name}_indices", place))[0])
            dimensions[index] = _from_field(name, group.get(name), dataset.shape[index])
    kind = _attribute(dataset, "interpretation") or _attribute(group, "interpretation")
    for index, letter in zip(reversed(range(dataset.ndim)), INTERPRETATIONS.get(kind, ""), strict=False):
        dimensions[index] = replace(dimensions[index], letter=letter)
    return dimensions
