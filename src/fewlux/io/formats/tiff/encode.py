"""Choosing the dialect and the layout of a TIFF, and writing it."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from enum import Enum
from math import prod
from pathlib import Path
from typing import Any

import numpy as np
import tifffile
from tifffile import EXTRASAMPLE, RESUNIT

from fewlux.core.errors import InputError
from fewlux.core.files import extension_of
from fewlux.core.lazy import LazyArray
from fewlux.io.failures import StrictFile
from fewlux.io.formats.table import is_chunked
from fewlux.io.formats.tiff import geo, imagej, ome
from fewlux.io.formats.tiff.decode import axes_of
from fewlux.io.formats.tiff.segments import tile_side, tiles_in_order
from fewlux.io.metadata import Metadata, to_notes
from fewlux.io.passes import default_names
from fewlux.io.picture import Picture
from fewlux.io.rescaling import Resampling
from fewlux.io.source import Put, pieces_in_order

MOST_CLASSIC_BYTES = 2**32 - 2**25
ABOUT_CHANNELS = {"channel_names", "channel_details", "spectrum"}
# Tags hold these in every dialect.
IN_TAGS = {"icc_profile", "pixel_size", "frame_rate", "georeference", "gdal", "alpha", "premultiplied"}
# A plain TIFF has these in tifffile's description, and an OME-TIFF in its XML.
IN_TEXT = {*ABOUT_CHANNELS, "origin", "z_axis", "frame_times"}


class Dialect(Enum):
    PLAIN = "plain"
    IMAGEJ = "ImageJ"
    OME = "OME"


@dataclass(frozen=True)
class Layout:
    """How a picture is stored.

    `letters` are tifffile's for the stored axes, with S for channels that share a page, and `order` has the
    picture's axis for each. `is_own` says that the picture came from a TIFF of this layout.
    """

    dialect: Dialect
    letters: str
    order: tuple[int, ...]
    rgb: bool
    is_own: bool

    def sizes(self, picture: Picture) -> dict[str, int]:
        return {
            letter: picture.array.shape[axis] for letter, axis in zip(self.letters, self.order, strict=False)
        }


def prepare(path: Path, picture: Picture) -> Picture:
    """Refuse a name that asks for OME-TIFF if that cannot hold `picture`."""
    if _is_named_ome(path) and (obstacle := _obstacle_to_ome(picture)):
        raise InputError(f"OME-TIFF cannot hold {obstacle}; end the name in plain .tif")
    return picture


def kept(path: Path, picture: Picture) -> set[str]:
    layout, metadata = _layout(path, picture), picture.metadata
    names = IN_TAGS | IN_TEXT
    if layout.dialect is Dialect.IMAGEJ:
        names = names - {"frame_times"} | {"imagej"}
    if layout.dialect is Dialect.OME and ome.fits(metadata, layout.sizes(picture)):
        names |= {"ome"}
    if geo.as_stored(metadata.no_data, picture.array.dtype) is not None:
        names |= {"no_data"}
    return names | {"display"} if _display(picture, layout) else names


def rescaled(metadata: Metadata, change: Resampling) -> Metadata:
    """`metadata` with what only a TIFF holds moved to match, or dropped."""
    metadata = replace(metadata, georeference=geo.rescaled(metadata.georeference, change))
    return ome.rescaled(metadata) if "ome" in metadata.native else imagej.rescaled(metadata)


def _is_named_ome(path: Path) -> bool:
    return extension_of(path).lower().startswith(".ome.")


def _obstacle_to_ome(picture: Picture) -> str | None:
    if picture.array.dtype.name not in ome.TYPES:
        return f"{picture.array.dtype.name} values"
    if picture.axes is None:
        return "axes that have no names"
    return None if set(picture.axes) <= set("tzcyx") else f"the axes {picture.axes}"


def _layout(path: Path, picture: Picture) -> Layout:
    """The dialect that the name asks for, or else the picture's own, or else the simplest that holds it."""
    plain, native = _plain_layout(picture), picture.metadata.native
    if _is_named_ome(path):
        return _ome_layout(picture, plain)
    dtype = picture.array.dtype.name
    suits_imagej = dtype in (("uint8",) if plain.rgb else imagej.TYPES)
    if suits_imagej and (("imagej" in native and plain.is_own) or _is_a_simple_stack(picture, plain)):
        return replace(plain, dialect=Dialect.IMAGEJ)
    # OME's readers drop an axis of length 1, and only a name may ask for the axes to be reordered.
    if _obstacle_to_ome(picture) or dtype == "float16" or 1 in picture.array.shape:
        return plain
    as_ome = _ome_layout(picture, plain)
    needs_ome = "ome" in native or _said(picture) & {*ABOUT_CHANNELS, "z_axis"}
    return as_ome if needs_ome and as_ome.order == plain.order else plain


def _said(picture: Picture) -> set[str]:
    """The attributes of the metadata that say something. R, G and B go without saying."""
    is_usual = picture.metadata.channel_names == default_names(picture.channels)
    return picture.metadata.held() - ({"channel_names"} if is_usual else set())


def _plain_layout(picture: Picture) -> Layout:
    """As the picture was stored, if it came from a TIFF. Otherwise channels that come last share a page."""
    order, native = tuple(range(picture.array.ndim)), picture.metadata.native
    if _has_its_own_layout(picture):
        return Layout(Dialect.PLAIN, native["axes"], order, native["rgb"], is_own=True)
    letters = (picture.axes or "").upper()
    # tifffile loses the bits of booleans that share a page.
    if not letters.endswith("YXC") or picture.channels == 1 or picture.array.dtype == bool:
        return Layout(Dialect.PLAIN, letters, order, rgb=False, is_own=False)
    rgb = picture.channels in (3, 4) and not picture.metadata.spectrum
    return Layout(Dialect.PLAIN, letters.replace("C", "S"), order, rgb, is_own=False)


def _has_its_own_layout(picture: Picture) -> bool:
    """Whether `picture` came from a TIFF and has changed, if at all, only in height and width."""
    native, shape = picture.metadata.native, picture.array.shape
    if "axes" not in native or axes_of(native["axes"]) != picture.axes or len(native["shape"]) != len(shape):
        return False
    if picture.array.dtype == bool and native["axes"].endswith("S"):
        return False
    sides = zip(native["axes"], native["shape"], shape, strict=True)
    return all(letter in "YX" or old == new for letter, old, new in sides)


def _is_a_simple_stack(picture: Picture, plain: Layout) -> bool:
    """Whether it is a video or a volume that ImageJ's dialect holds whole, and that came in no dialect."""
    is_stack = plain.letters in ("TYX", "ZYX") or (
        plain.letters in ("TYXS", "ZYXS") and picture.channels == 3
    )
    # ImageJ's dialect drops an axis of length 1.
    is_whole = 1 not in picture.array.shape and not _said(picture) & {*ABOUT_CHANNELS, "icc_profile"}
    is_whole = is_whole and _fits_a_ratio(picture.metadata.resolution() or ())
    return is_stack and is_whole and not plain.is_own and "ome" not in picture.metadata.native


def _ome_layout(picture: Picture, plain: Layout) -> Layout:
    """Each channel has its own page, which can have a name, unless they are the colours of one picture."""
    axes, said = picture.named_axes, _said(picture)
    is_colour = plain.rgb and (picture.channels == 3 or "alpha" in said) and not said & ABOUT_CHANNELS
    came_so = plain.is_own and "ome" in picture.metadata.native
    if "S" in plain.letters and (is_colour or came_so) and plain.letters.endswith(("YXS", "SYX")):
        return replace(plain, dialect=Dialect.OME)
    stored = axes.replace("y", "").replace("x", "") + "yx"
    return Layout(Dialect.OME, stored.upper(), tuple(map(axes.index, stored)), rgb=False, is_own=came_so)


def _display(picture: Picture, layout: Layout) -> dict[str, Any]:
    """The options that restore a lookup table, if its values would be read back as they are."""
    options, dtype = picture.metadata.native.get("display", {}), picture.array.dtype
    if "colormap" in options:
        return options if layout.dialect is Dialect.IMAGEJ and dtype == np.uint8 else {}
    return options if not layout.rgb and (layout.dialect is Dialect.IMAGEJ or dtype.kind in "if") else {}


def _options(picture: Picture, layout: Layout, dtype: np.dtype) -> dict[str, Any]:
    """What ``tifffile.imwrite`` needs to know of `picture`, besides its values."""
    metadata, sizes = picture.metadata, layout.sizes(picture)
    options: dict[str, Any] = {
        "photometric": "rgb"
        if layout.rgb
        else "miniswhite"
        if _is_inverted(picture, layout)
        else "minisblack",
        "iccprofile": metadata.icc_profile,
        "extratags": geo.extra_tags(metadata, dtype),
        "bigtiff": picture.array.size * dtype.itemsize > MOST_CLASSIC_BYTES,
        "ome": False,
        **_resolution(metadata),
    }
    if display := _display(picture, layout):
        options |= {"photometric": "palette"} | display
    if sizes.get("S", 1) > 1:
        options["planarconfig"] = "contig" if layout.letters.endswith("S") else "separate"
        options["extrasamples"] = _extra_samples(metadata, sizes["S"] - (3 if layout.rgb else 1)) or None
    if layout.dialect is Dialect.OME:
        return options | {"description": ome.describe(metadata, sizes, dtype), "metadata": None}
    if layout.dialect is Dialect.IMAGEJ:
        entries = {"axes": layout.letters} | imagej.entries_of(metadata)
        options |= {"resolution": metadata.resolution(), "resolutionunit": RESUNIT.NONE}
        return options | {"imagej": True, "metadata": entries, "bigtiff": False}
    return options | {"metadata": _description(picture, layout)}


def _is_inverted(picture: Picture, layout: Layout) -> bool:
    """Whether the values came with white as zero, and so go back that way."""
    dtype, metadata = picture.array.dtype, picture.metadata
    came_so = layout.is_own and dtype.name == metadata.native.get("inverted")
    return came_so and dtype.kind == "u" and metadata.no_data is None


def _extra_samples(metadata: Metadata, count: int) -> list[int]:
    """What each sample after the colours is. Only a channel that is known to be opacity is marked so."""
    own = metadata.native.get("extrasamples", ())
    kinds = list(own) if len(own) == count else [EXTRASAMPLE.UNSPECIFIED] * count
    alpha = EXTRASAMPLE.ASSOCALPHA if metadata.premultiplied else EXTRASAMPLE.UNASSALPHA
    return [*kinds[:-1], alpha if metadata.alpha else EXTRASAMPLE.UNSPECIFIED] if count else []


def _resolution(metadata: Metadata) -> dict[str, Any]:
    """The standard tags, which know inches and centimetres alone."""
    unit, code = ("inch", RESUNIT.INCH) if metadata.unit == "inch" else ("cm", RESUNIT.CENTIMETER)
    resolution = metadata.resolution(unit)
    if resolution is None:
        resolution, code = metadata.resolution(), RESUNIT.NONE
    if resolution is None or not _fits_a_ratio(resolution):
        return {"resolutionunit": RESUNIT.NONE}
    return {"resolution": resolution, "resolutionunit": code}


def _fits_a_ratio(resolution: tuple[float, ...]) -> bool:
    """The tags hold ratios of 32-bit numbers."""
    return all(2**-31 < count < 2**31 for count in resolution)


def _description(picture: Picture, layout: Layout) -> dict[str, Any]:
    """The entries of tifffile's own description: the axes, and notes of what no tag holds."""
    metadata, names = picture.metadata, set(IN_TEXT)
    if metadata.unit not in ("", "cm", "inch") or "resolution" not in _resolution(metadata):
        names |= {"pixel_size", "unit"}
    if "S" not in layout.letters:
        names |= {"alpha", "premultiplied"}
    entries = {
        "axes": layout.letters,
        "finterval": metadata.frame_rate and float(1 / metadata.frame_rate),
        "fewlux": to_notes(metadata, names & _said(picture)),
    }
    return {name: value for name, value in entries.items() if value}


@dataclass(frozen=True)
class Plan:
    """The shape and type of the stored array, tifffile's options for it, and how to make its values."""

    layout: Layout
    shape: tuple[int, ...]
    dtype: np.dtype
    options: dict[str, Any]
    is_inverted: bool

    @classmethod
    def of(cls, path: Path, picture: Picture) -> "Plan":
        layout, dtype = _layout(path, picture), picture.array.dtype
        if layout.dialect is Dialect.OME and dtype == np.float16:
            dtype = np.dtype(np.float32)
        shape = tuple(picture.array.shape[axis] for axis in layout.order)
        return cls(layout, shape, dtype, _options(picture, layout, dtype), _is_inverted(picture, layout))

    def stored(self, values: np.ndarray) -> np.ndarray:
        return ~values if self.is_inverted else values.astype(self.dtype, copy=False)


@contextmanager
def writing(path: Path, picture: Picture) -> Iterator[Put]:
    plan = Plan.of(path, picture)
    with _in_strips(path, plan) as put:
        yield lambda frames: put(frames.transpose(plan.layout.order))


@contextmanager
def _in_strips(path: Path, plan: Plan) -> Iterator[Put]:
    """Gives a function that takes the next values, in the order that they are stored."""
    with StrictFile(path) as file:
        if plan.dtype.kind == "b":
            # Bits are packed row by row, which only tifffile knows how to do.
            parts: list[np.ndarray] = []
            yield lambda values: parts.append(values.ravel())
            tifffile.imwrite(file, np.concatenate(parts).reshape(plan.shape), **plan.options)
            return
        # The structure is written first, round a hole that the values then fill.
        place: Any = tifffile.imwrite(
            file, shape=plan.shape, dtype=plan.dtype, returnoffset=True, **plan.options
        )
        file.seek(place[0])
        yield lambda values: file.write_values(plan.stored(values))


def write_windows(path: Path, picture: Picture, array: LazyArray) -> None:
    """In tiles; but ImageJ cannot open those, so a stack in its dialect stays in strips if it came so."""
    plan = Plan.of(path, picture)
    array, dialect = array.transpose(plan.layout.order), plan.layout.dialect
    # A spectrum's pages are many and small, and each would be a read of its own.
    has_small_pages = dialect is Dialect.OME and picture.metadata.spectrum
    if has_small_pages or (dialect is Dialect.IMAGEJ and not is_chunked(picture.metadata)):
        with _in_strips(path, plan) as put:
            for piece in pieces_in_order(array):
                put(piece)
        return
    array, samples = array.map(plan.stored, plan.dtype), plan.options.get("planarconfig") == "contig"
    while array.ndim > 2 and array.shape[-1] == 1 and dialect is not Dialect.OME:
        # tifffile does not count these as sides of a page.
        array = array[..., 0]
    sides = array.shape[array.ndim - samples - 2 :][:2]
    tile = tuple(map(tile_side, sides))
    # Tiles at the edges are stored whole.
    padded = array.nbytes * prod((side + more) / side for side, more in zip(sides, tile, strict=True))
    options: dict[str, Any] = plan.options | {"bigtiff": padded > MOST_CLASSIC_BYTES}
    with StrictFile(path) as file:
        tiles = tiles_in_order(array, tile, samples)
        tifffile.imwrite(file, tiles, shape=plan.shape, dtype=plan.dtype, tile=tile, **options)
