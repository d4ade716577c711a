"""TIFF, with the axes and pixel sizes of its ImageJ and OME dialects."""

import logging
import math
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from fractions import Fraction
from pathlib import Path
from typing import Any

import numpy as np
import tifffile
from tifffile import COMPRESSION, EXTRASAMPLE, PHOTOMETRIC, RESUNIT

from fewlux.core.axes import LETTERS
from fewlux.core.errors import InputError
from fewlux.io.picture import Metadata, Picture, require_readable_size, size_from_resolution, upright
from fewlux.io.source import Put, Source, outline_of
from fewlux.io.strict import StrictFile

UNITS = {RESUNIT.INCH: "inch", RESUNIT.CENTIMETER: "cm", RESUNIT.MILLIMETER: "mm", RESUNIT.MICROMETER: "um"}
GREY_OR_RGB = ("MINISBLACK", "MINISWHITE", "RGB", "PALETTE", "MASK", "CFA", "LINEAR_RAW")
IMAGEJ_TYPES = ("uint8", "uint16", "int16", "float32")
# ImageJ's entries that the writer derives from the array.
IMAGEJ_LAYOUT = ("ImageJ", "images", "channels", "slices", "frames", "hyperstack")
SECONDS = {
    "s": 1,
    "sec": 1,
    "ms": 1e-3,
    "msec": 1e-3,
    "\N{MICRO SIGN}s": 1e-6,
    "us": 1e-6,
    "min": 60,
    "h": 3600,
}
MOST_CLASSIC_BYTES = 2**32 - 2**25
OME_SIZES = ("PhysicalSizeY", "PhysicalSizeX")


def open_source(path: Path) -> Source:
    with _damage_as_input_error(), tifffile.TiffFile(path) as file:
        series = _only_series(file)
        page, metadata = series.keyframe, _metadata(file, series)
        orientation = page.tags.valueof("Orientation", 1)
        as_stored = page.photometric in (PHOTOMETRIC.MINISBLACK, PHOTOMETRIC.RGB) and orientation == 1
        if as_stored and len(series.shape) > len(page.shape):
            outline = outline_of(series.shape, series.dtype, _axes(series.axes), metadata)
            return Source(outline, lambda: _frames(path))
        require_readable_size(series.shape)
        array = series.asarray()
        picture = Picture(array, _axes(series.axes), metadata)
        if page.photometric == PHOTOMETRIC.PALETTE:
            colours = _palette(page.colormap)[array.view(np.uint8) if array.dtype == bool else array]
            picture = Picture(colours, _axes(series.axes + "S"), replace(picture.metadata, native={}))
        elif white := picture.metadata.native["white_is_zero"]:
            array ^= white
        return Source.of(upright(picture, orientation))


def _frames(path: Path) -> Iterator[np.ndarray]:
    with tifffile.TiffFile(path) as file:
        with _damage_as_input_error():
            series = _only_series(file)
        count, *shape = series.shape
        dtype, pages = np.dtype(file.byteorder + series.dtype.char), len(series.pages) // count
        for index in range(count):
            with _damage_as_input_error():
                if series.dataoffset is None:
                    frame = series.asarray(key=slice(index * pages, (index + 1) * pages))
                else:
                    # ImageJ lists only the first page of a large stack.
                    file.filehandle.seek(series.dataoffset + index * math.prod(shape) * dtype.itemsize)
                    frame = file.filehandle.read_array(dtype, math.prod(shape))
            yield frame.reshape(shape)


@contextmanager
def _damage_as_input_error() -> Iterator[None]:
    """tifffile logs what it had to skip and returns the rest, and its codecs raise errors of every kind."""
    thread, errors = threading.get_ident(), []

    def hold_back(record: logging.LogRecord) -> bool:
        if record.thread == thread and record.levelno >= logging.ERROR:
            errors.append(record.getMessage())
        return record.thread != thread

    tifffile.logger().addFilter(hold_back)
    try:
        yield
    except (InputError, MemoryError):
        raise
    except Exception as error:
        errors.append(str(error))
    finally:
        tifffile.logger().removeFilter(hold_back)
    if errors:
        raise InputError(f"it is truncated, damaged or not a TIFF file ({errors[0]})")


def _only_series(file: tifffile.TiffFile) -> Any:
    """The one image or stack of a file, once it is known to be whole and of a kind that can be read."""
    found: list[Any] = [series for series in file.series if not series.keyframe.is_reduced] or file.series
    if len(found) != 1:
        raise InputError(f"it holds {len(found)} separate images, and one is needed")
    series, first = found[0], found[0].keyframe
    require_readable_size(first.shape)
    colours = PHOTOMETRIC(first.photometric).name
    if colours not in GREY_OR_RGB and (colours, first.compression) != ("YCBCR", COMPRESSION.JPEG):
        raise InputError(f"its colours are {colours.replace('SEPARATED', 'CMYK')}; convert it to RGB first")
    planes = (file.imagej_metadata or {}).get("images", 1)
    if series.size < planes * first.imagelength * first.imagewidth or not all(map(_is_whole, series.pages)):
        raise InputError("it is truncated")
    return series


def _is_whole(page: Any) -> bool:
    if page is None:
        return False
    ends = map(sum, zip(page.dataoffsets, page.databytecounts, strict=True))
    return max(ends) <= page.parent.filehandle.size


def _axes(letters: str) -> str | None:
    """Our letters for tifffile's, which has S for colour samples and E for wavelength."""
    axes = letters.lower().replace("s", "c").replace("e", "c")
    return axes if set("yx") <= set(axes) <= set(LETTERS) and len(set(axes)) == len(axes) else None


def _palette(colormap: np.ndarray) -> np.ndarray:
    """The colours of a palette, in 8 bits if that is all that they hold."""
    high, low = np.divmod(colormap.T, 256)
    if not high.any():
        return low.astype(np.uint8)
    return high.astype(np.uint8) if not low.any() or (low == high).all() else colormap.T


def _inversion(page: Any) -> np.generic | None:
    """The bits to flip in a page that stores white as zero."""
    if page.photometric != PHOTOMETRIC.MINISWHITE or page.dtype.kind not in "bu" or page.samplesperpixel > 1:
        return None
    # tifffile labels every boolean array so, and its author means True as stored.
    if page.dtype == bool and page.software.startswith("tifffile"):
        return None
    return page.dtype.type(2**page.bitspersample - 1)


def _metadata(file: tifffile.TiffFile, series: Any) -> Metadata:
    page = series.keyframe
    fractions = [page.tags.valueof(name, (0, 1)) for name in ("XResolution", "YResolution")]
    size = size_from_resolution(*(top / bottom if bottom else 0 for top, bottom in fractions))
    unit = UNITS.get(page.resolutionunit, "")
    native = {
        "axes": series.axes,
        "shape": series.shape,
        "rgb": page.photometric in (PHOTOMETRIC.RGB, PHOTOMETRIC.YCBCR),
        "extrasamples": page.extrasamples,
        "white_is_zero": _inversion(page),
    }
    interval = (file.shaped_metadata or [{}])[0].get("finterval")
    if series.kind == "imagej":
        entries = file.imagej_metadata or {}
        native["imagej"] = {name: value for name, value in entries.items() if name not in IMAGEJ_LAYOUT}
        unit = entries.get("unit", unit)
        interval = entries.get("finterval", 0) * SECONDS.get(entries.get("tunit", "s"), 0)
        interval = interval or (entries.get("fps") and 1 / entries["fps"])
    elif series.kind == "ome":
        pixels = tifffile.xml2dict(file.ome_metadata or "")["OME"]["Image"]["Pixels"]
        native["ome"] = {name: value for name, value in pixels.items() if name.startswith(("Phys", "Time"))}
        interval = pixels.get("TimeIncrement", 0) * SECONDS.get(pixels.get("TimeIncrementUnit", "s"), 0)
        if all(name in pixels for name in OME_SIZES):
            size = (pixels["PhysicalSizeY"], pixels["PhysicalSizeX"])
            unit = pixels.get("PhysicalSizeXUnit", "\N{MICRO SIGN}m")
    return Metadata(
        alpha=page.extrasamples[-1:] in ((EXTRASAMPLE.ASSOCALPHA,), (EXTRASAMPLE.UNASSALPHA,)),
        icc_profile=page.iccprofile,
        pixel_size=None if size == (1, 1) and not unit else size,
        unit=unit,
        frame_rate=Fraction(1 / interval).limit_denominator(10**6) if interval and interval > 0 else None,
        native=native,
    )


@contextmanager
def writing(path: Path, picture: Picture) -> Iterator[Put]:
    metadata = picture.metadata
    layout = metadata.native if _has_its_own_layout(picture) else _layout(picture)
    options: dict[str, Any] = {
        "photometric": "rgb" if layout["rgb"] else "minisblack",
        "extrasamples": layout["extrasamples"] or None,
        "iccprofile": picture.metadata.icc_profile,
        "metadata": {"axes": layout["axes"]} if layout["axes"] else {},
        "ome": False,
    }
    if layout["rgb"] or layout["extrasamples"]:
        options["planarconfig"] = "contig" if layout["axes"].endswith("S") else "separate"
    options |= _resolution(picture.metadata)
    if "imagej" in layout and picture.array.dtype.name in (("uint8",) if layout["rgb"] else IMAGEJ_TYPES):
        options["metadata"] |= layout["imagej"]
        options["imagej"] = True
        if "unit" in layout["imagej"]:
            options |= {"resolution": picture.metadata.resolution(), "resolutionunit": RESUNIT.NONE}
    elif "ome" in layout and picture.array.dtype.name not in ("float16", "int64", "uint64"):
        options["metadata"] |= layout["ome"]
        if metadata.pixel_size and all(name in layout["ome"] for name in OME_SIZES):
            options["metadata"] |= zip(OME_SIZES, metadata.pixel_size, strict=True)
        options["ome"] = True
    elif metadata.frame_rate:
        options["metadata"]["finterval"] = float(1 / metadata.frame_rate)
    shape, dtype, white = picture.array.shape, picture.array.dtype, layout.get("white_is_zero")
    if inverted := white and dtype == white.dtype and dtype.kind == "u":
        options["photometric"] = "miniswhite"
    options["bigtiff"] = picture.array.nbytes > MOST_CLASSIC_BYTES and not options.get("imagej")
    with StrictFile(path) as file:
        if dtype.kind == "b":
            # Bits are packed row by row, which only tifffile knows how to do.
            parts: list[np.ndarray] = []
            yield parts.append
            tifffile.imwrite(file, np.concatenate(parts), **options)
        else:
            # The structure is written first, round a hole that the values then fill.
            place: Any = tifffile.imwrite(file, shape=shape, dtype=dtype, returnoffset=True, **options)
            file.seek(place[0])
            yield lambda frames: file.write_values(~frames if inverted else frames)


def _has_its_own_layout(picture: Picture) -> bool:
    """Whether `picture` came from a TIFF and has changed, if at all, only in height and width."""
    native, shape = picture.metadata.native, picture.array.shape
    if not native or _axes(native["axes"]) != picture.axes or len(native["shape"]) != len(shape):
        return False
    sides = zip(native["axes"], native["shape"], shape, strict=True)
    return all(letter in "YX" or old == new for letter, old, new in sides)


def _layout(picture: Picture) -> dict[str, Any]:
    """How to store an array that did not come from a TIFF: channels that come last share their pixel."""
    axes, channels = picture.axes or "", picture.channels
    if not axes.endswith("yxc") or channels == 1:
        return {"axes": axes.upper(), "rgb": False, "extrasamples": ()} | _hyperstack(picture)
    rgb = channels in (3, 4)
    alpha = channels == 4 or (channels == 2 and picture.metadata.alpha)
    extra = EXTRASAMPLE.UNASSALPHA if alpha else EXTRASAMPLE.UNSPECIFIED
    extrasamples = (extra,) * (channels - (3 if rgb else 1))
    return {"axes": axes.upper().replace("C", "S"), "rgb": rgb, "extrasamples": extrasamples} | (
        _hyperstack(picture) if channels == 3 else {}
    )


def _hyperstack(picture: Picture) -> dict[str, Any]:
    """The entries with which ImageJ opens a video or a volume as one, where it can."""
    axes, metadata = picture.axes or "", picture.metadata
    # ImageJ's dialect drops an axis of length 1.
    if axes not in ("tyx", "tyxc", "zyx", "zyxc") or 1 in picture.array.shape or metadata.icc_profile:
        return {}
    entries: dict[str, Any] = {"finterval": float(1 / metadata.frame_rate)} if metadata.frame_rate else {}
    unit = metadata.unit.replace("\N{MICRO SIGN}", "u")
    if metadata.pixel_size and unit and unit.isascii():
        entries["unit"] = unit
    return {"imagej": entries}


def _resolution(metadata: Metadata) -> dict[str, Any]:
    """The standard tags, which know inches and centimetres alone."""
    unit, code = ("inch", RESUNIT.INCH) if metadata.unit == "inch" else ("cm", RESUNIT.CENTIMETER)
    if resolution := metadata.resolution(unit):
        return {"resolution": resolution, "resolutionunit": code}
    return {"resolution": metadata.resolution(), "resolutionunit": RESUNIT.NONE}
