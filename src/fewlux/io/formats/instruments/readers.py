"""One function for each library that reads instruments' files. Each imports its library as it is called."""

import logging
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import cache, partial
from importlib import import_module
from itertools import product
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import fromstring

import numpy as np

from fewlux.core.lazy import LazyArray, Window, shape_of, stacked
from fewlux.io.failures import decoding
from fewlux.io.formats.instruments.recording import Dimension, Recording, lazy
from fewlux.io.metadata import Channel, Metadata

CHANNELS = Dimension("channel")
LEICA_UNITS = {"x": "m", "y": "m", "z": "m", "t": "s", "\N{GREEK SMALL LETTER LAMDA}": "m"}
ZEISS_TYPES = {"Gray8": "u1", "Gray16": "u2", "Gray32Float": "f4"}
ZEISS_TYPES |= {"Bgr24": "u1", "Bgr48": "u2", "Bgr96Float": "f4"}
ZEISS_DIMENSIONS = ".//Information/Image/Dimensions"


def _as_channels(recordings: Sequence[Recording]) -> list[Recording]:
    """Signals that were recorded over one scan are the channels of one image."""
    scans: dict[object, list[Recording]] = {}
    for each in recordings:
        scan = each.array.shape, tuple(each.dimensions), each.array.dtype.kind == "c"
        scans.setdefault(scan, []).append(each)
    return [_stacked(signals) if len(signals) > 1 else signals[0] for signals in scans.values()]


def _stacked(signals: Sequence[Recording]) -> Recording:
    names = tuple(each.name for each in signals)
    dtype = np.result_type(*(each.array.dtype for each in signals))
    array = stacked([each.array.map(partial(np.asarray, dtype=dtype), dtype) for each in signals], 0)
    return Recording(
        "+".join(names), array, [CHANNELS, *signals[0].dimensions], Metadata(channel_names=names)
    )


def _by_position(recording: Recording, name: str) -> list[Recording]:
    """A recording for each place that the stage visited along the dimension with this `name`."""
    names = [each.name for each in recording.dimensions]
    if name not in names:
        return [recording]
    axis = names.index(name)
    return [
        replace(recording.at(axis, index), name=f"{recording.name}/position{index + 1}".lstrip("/"))
        for index in range(recording.array.shape[axis])
    ]


def _signals(module: str, path: Path, **options: Any) -> list[dict[str, Any]]:
    """What one of RosettaSciIO's readers finds. It would print its warnings on standard output."""
    reader, logger = import_module(f"rsciio.{module}").file_reader, logging.getLogger("rsciio")
    level = logger.level
    logger.setLevel(logging.CRITICAL)
    try:
        return reader(str(path), **{"lazy": True} | options)
    finally:
        logger.setLevel(level)


def _from_signal(signal: Mapping[str, Any]) -> Recording:
    array, axes = signal["data"], signal["axes"]
    if all("index_in_array" in axis for axis in axes):
        axes = sorted(axes, key=lambda axis: axis["index_in_array"])
    dimensions = [_from_axis(axis, side) for axis, side in zip(axes, array.shape, strict=True)]
    # HyperSpy's signal axes are those of a spectrum or an image, and the others lead from one to the next.
    inner = [
        index for index, axis in enumerate(axes) if axis.get("navigate") is not None and not axis["navigate"]
    ]
    if len(inner) == 1 or (len(inner) == 2 and len(axes) == 3):
        for index, letter in zip(inner, "c" if len(inner) == 1 else "yx", strict=True):
            dimensions[index] = replace(dimensions[index], letter=letter)
    metadata = Metadata()
    if colours := array.dtype.names:
        array, dimensions = np.stack([array[name] for name in colours], axis=-1), [*dimensions, CHANNELS]
        metadata = Metadata(alpha=len(colours) == 4)
    title = signal["metadata"].get("General", {}).get("title", "")
    return Recording(str(title), lazy(array), dimensions, metadata)


def _from_axis(axis: Mapping[str, Any], count: int) -> Dimension:
    name, unit = (text if isinstance(text := axis.get(key), str) else "" for key in ("name", "units"))
    if "axis" in axis:
        return Dimension(name, unit, tuple(np.asarray(axis["axis"], float).tolist()))
    if "scale" not in axis:
        return Dimension(name, unit)
    return Dimension.even(name, unit, count, float(axis["scale"]), float(axis.get("offset", 0)))


def digital_micrograph(path: Path) -> list[Recording]:
    return list(map(_from_signal, _signals("digitalmicrograph", path)))


def hyperspy(path: Path) -> list[Recording]:
    return list(map(_from_signal, _signals("hspy", path)))


def emd(path: Path) -> list[Recording]:
    """Velox saves each detector's image by itself."""
    recordings = list(map(_from_signal, _signals("emd", path)))
    images = [each for each in recordings if each.array.ndim == 2]
    return _as_channels(images) + [each for each in recordings if each.array.ndim != 2]


def mrc(path: Path) -> list[Recording]:
    (signal,) = _signals("mrc", path, metadata_file=None)
    headers, first = signal["original_metadata"], signal["axes"][0]
    # Bytes are signed by the standard and unsigned in older files. The header's least value tells which.
    if signal["data"].dtype == np.uint8 and headers["std_header"]["AMIN"] < 0:
        signal["data"] = signal["data"].view(np.int8)
    if len(signal["axes"]) == 3 and "fei_header" not in headers and headers["std_header"]["Zlen"]:
        first["units"] = "nm"
    return [_from_signal(signal)]


def renishaw(path: Path) -> list[Recording]:
    """The spectra come first, and then any photograph of the sample."""
    spectra, *photographs = _signals("renishaw", path, lazy=False)
    # The reader numbers a photograph's axes the wrong way round.
    for axis in (axis for photograph in photographs for axis in photograph["axes"]):
        del axis["index_in_array"]
    others = [replace(_from_signal(each), name="photograph", is_main=False) for each in photographs]
    return [_from_signal(spectra), *others]


def hierarchical(path: Path) -> list[Recording]:
    from fewlux.io.formats.instruments import hdf5

    return hyperspy(path) if hdf5.is_hyperspy(path) else hdf5.recordings(path)


def nikon(path: Path) -> list[Recording]:
    import nd2

    with nd2.ND2File(path) as file:
        # The oldest files have no such metadata.
        channels = getattr(file.metadata, "channels", None) or ()
        is_calibrated = channels[0].volume.axesCalibrated if channels else False
        steps = dict(zip("XYZ", np.multiply(file.voxel_size(), is_calibrated).tolist(), strict=True))
        dimensions = {name: Dimension.even(name, "um", n, steps.get(name)) for name, n in file.sizes.items()}
        if "T" in dimensions and channels:
            dimensions["T"] = Dimension("T", "ms", _nikon_times(file))
        array = lazy(file.to_dask())
    if "S" in dimensions:
        dimensions["S"], channels = CHANNELS, ()
    names = tuple(each.channel.name for each in channels)
    details = tuple(_nikon_channel(each.channel) for each in channels)
    metadata = Metadata(channel_names=names, channel_details=details)
    return _by_position(Recording("", array, list(dimensions.values()), metadata), "P")


def _nikon_times(file: Any) -> tuple[float, ...]:
    """When the first plane of each time point was taken."""
    firsts: dict[int, int] = {}
    for index, place in enumerate(file.loop_indices):
        firsts.setdefault(place["T"], index)
    return tuple(file.frame_metadata(index).channels[0].time.relativeTimeMs for index in firsts.values())


def _nikon_channel(channel: Any) -> Channel:
    colour = bytes(channel.color[:3]).hex().upper()
    return Channel(colour, channel.excitationLambdaNm or None, channel.emissionLambdaNm or None)


def leica(path: Path) -> list[Recording]:
    import liffile

    @cache
    def mapped(index: int) -> np.ndarray:
        with liffile.LifFile(path) as file:
            return file.images[index].asarray(out="memmap")

    def read(index: int, window: Window) -> np.ndarray:
        return np.array(mapped(index)[window])

    recordings = []
    with liffile.LifFile(path) as file:
        for index, image in enumerate(file.images):
            array = LazyArray(image.shape, image.dtype, partial(read, index))
            dimensions = [_leica_dimension(name, image.coords) for name in image.dims]
            metadata = Metadata(channel_names=tuple(map(str, image.coords.get("C", ()))))
            recordings += _by_position(Recording(image.path, array, dimensions, metadata), "M")
    return recordings


def _leica_dimension(name: str, places: Mapping[str, np.ndarray]) -> Dimension:
    unit = LEICA_UNITS.get(name.lower())
    if unit and name in places:
        return Dimension(name, unit, tuple(places[name].tolist()))
    return CHANNELS if name == "S" else Dimension(name)


def zeiss(path: Path) -> list[Recording]:
    """A recording for each scene, with its tiles put together."""
    from pylibCZIrw import czi

    with czi.open_czi(str(path)) as file:
        root, ranges = fromstring(file.raw_metadata), file.total_bounding_box_no_pyramid
        whole = file.total_bounding_rectangle_no_pyramid
        scenes: dict[Any, Any] = file.scenes_bounding_rectangle_no_pyramid or {None: whole}
        pixel_types = list(file.pixel_types.values())
    outer = {name: stop for name, (_, stop) in ranges.items() if name not in "XY"}
    dtype = np.result_type(*(ZEISS_TYPES[name] for name in pixel_types))
    samples = 3 if pixel_types[0].startswith("Bgr") else 1

    def read(scene: int | None, window: Window) -> np.ndarray:
        *planes, rows, columns, colours = window
        region = scenes[scene].x + columns.start, scenes[scene].y + rows.start, *shape_of((columns, rows))
        with czi.open_czi(str(path)) as file:
            places = product(*(range(part.start, part.stop) for part in planes))
            parts = [file.read(region, dict(zip(outer, place, strict=True)), scene) for place in places]
        # Colour is stored with blue first.
        return np.array(parts, dtype)[..., ::-1][..., colours].reshape(shape_of(window))

    channels = root.findall(f"{ZEISS_DIMENSIONS}/Channels/Channel") if samples == 1 else []
    names = tuple(each.get("Name", "") for each in channels)
    metadata = Metadata(channel_names=names, channel_details=tuple(map(_zeiss_channel, channels)))
    recordings = []
    for scene, box in scenes.items():
        spans = {name: (0, count) for name, count in outer.items()} | {
            "Y": (box.y, box.h),
            "X": (box.x, box.w),
        }
        dimensions = [_zeiss_dimension(root, name, *span) for name, span in spans.items()]
        array = LazyArray((*outer.values(), box.h, box.w, samples), dtype, partial(read, scene))
        recordings.append(Recording(f"scene{(scene or 0) + 1}", array, [*dimensions, CHANNELS], metadata))
    return recordings


def _zeiss_dimension(root: Any, name: str, first: int, count: int) -> Dimension:
    if name == "T":
        unit, text = "s", root.findtext(f"{ZEISS_DIMENSIONS}/T/Positions/Interval/Increment")
    else:
        unit, text = "m", root.findtext(f".//Scaling/Items/Distance[@Id='{name}']/Value")
    step = float(text or 0)
    return Dimension.even(name, unit, count, step, first * step)


def _zeiss_channel(element: Any) -> Channel:
    excitation = float(element.findtext("ExcitationWavelength") or 0)
    emission = float(element.findtext("EmissionWavelength") or 0)
    return Channel((element.findtext("Color") or "")[-6:].upper(), excitation or None, emission or None)


def gwyddion(path: Path) -> list[Recording]:
    import gwyfile

    container, recordings = gwyfile.load(str(path)), []
    for key in filter(re.compile(r"/\d+/data").fullmatch, container):
        field = container[key]
        unit = field.si_unit_xy.unitstr if field.si_unit_xy else ""
        sides = zip("yx", field.data.shape, (field.yreal, field.xreal), (field.yoff, field.xoff), strict=True)
        # The offset is that of the image's edge.
        dimensions = [
            Dimension.even(name, unit, n, real / n, edge + real / n / 2) for name, n, real, edge in sides
        ]
        recordings.append(Recording(container.get(f"{key}/title", ""), lazy(field.data), dimensions))
    return _as_channels(recordings)


def igor(path: Path) -> list[Recording]:
    """A wave's axes are x, y and layers, which Asylum's microscopes label."""
    from igor2 import binarywave

    with decoding("it is truncated, damaged or not an Igor wave", binarywave.__name__):
        wave = binarywave.load(str(path))["wave"]
    header, values = wave["wave_header"], wave["wData"]
    if values.ndim < 2:
        return []
    units = [b"".join(letters).decode("latin-1") for letters in header["dimUnits"]]
    sides = zip(("x", "y", "", ""), units, values.shape, header["sfA"], header["sfB"], strict=False)
    dimensions = [Dimension.even(*side) for side in sides]
    # The reader leaves the end of an earlier, longer label after a shorter one.
    labels = [
        re.sub(r"(?i)(trace(Mod\d+)?).*", r"\1", label.decode("latin-1")) for label in wave["labels"][2][1:]
    ]
    is_labelled = values.ndim == 3 and len(labels) == values.shape[2]
    if is_labelled:
        dimensions[2] = CHANNELS
    metadata = Metadata(channel_names=tuple(labels) if is_labelled else ())
    return [Recording("", lazy(values.T), dimensions[::-1], metadata)]


READERS: dict[str, Callable[[Path], list[Recording]]] = {
    ".dm3": digital_micrograph,
    ".dm4": digital_micrograph,
    ".emd": emd,
    ".mrc": mrc,
    ".mrcs": mrc,
    ".hspy": hyperspy,
    ".h5": hierarchical,
    ".hdf5": hierarchical,
    ".nxs": hierarchical,
    ".czi": zeiss,
    ".nd2": nikon,
    ".lif": leica,
    ".wdf": renishaw,
    ".gwy": gwyddion,
    ".ibw": igor,
}
