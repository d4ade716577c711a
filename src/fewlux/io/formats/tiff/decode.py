"""Finding the image in a TIFF, and reading its values and tags."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import tifffile
from tifffile import COMPRESSION, EXTRASAMPLE, PHOTOMETRIC, RESUNIT

from fewlux.core.axes import LETTERS
from fewlux.core.errors import InputError
from fewlux.core.lazy import LazyArray, Window
from fewlux.io.failures import decoding
from fewlux.io.formats.tiff import geo, imagej, ome, vendors
from fewlux.io.formats.tiff.segments import stored_series
from fewlux.io.metadata import Metadata, rate_from_interval, size_from_resolution, with_notes
from fewlux.io.names import choose
from fewlux.io.picture import Picture, oriented, oriented_metadata, require_readable_size
from fewlux.io.source import VALUES_AT_ONCE, Source, pieces_in_order
from fewlux.io.threads import file_threads

DAMAGED = "it is truncated, damaged or not a TIFF file"
GREY_OR_RGB = ("MINISBLACK", "MINISWHITE", "RGB", "PALETTE", "MASK", "CFA", "LINEAR_RAW")
UNITS = {RESUNIT.INCH: "inch", RESUNIT.CENTIMETER: "cm", RESUNIT.MILLIMETER: "mm", RESUNIT.MICROMETER: "um"}
ALPHAS = (EXTRASAMPLE.ASSOCALPHA, EXTRASAMPLE.UNASSALPHA)
MOST_LOOKUP_STEP = 8
THUMBNAILS = ("thumbnail", "preview", "label", "macro", "overview")
# Tags that say something of the image, and that no output gets. So do all from 32768, but for these few.
DESCRIPTIVE_TAGS = (269, 271, 272, 285, 286, 287, 315, 700)
CARRIED_PRIVATE_TAGS = (*geo.TAGS, geo.NO_DATA, geo.GDAL_METADATA, 32997, 32998, 34675, 50838, 50839)


def open_source(path: Path, name: str | None = None) -> Source:
    with decoding(DAMAGED, "tifffile"), tifffile.TiffFile(path) as file:
        series, passed_over = _chosen_series(path, file, name)
        _require_readable(file, series)
        page, metadata = series.keyframe, _metadata(file, series).dropping(*passed_over)
        if metadata.no_data is not None:
            # An absent tile holds this value.
            page.nodata = metadata.no_data
        array, is_lazy = _values(series)
        array, letters, metadata = _as_displayed(array, series, metadata)
        # Map programs ignore the orientation, and their transform is that of the stored rows.
        orientation = 1 if metadata.georeference else page.tags.valueof("Orientation", 1)
        array = oriented(array, letters.index("Y") if "Y" in letters else 0, orientation)
        known = _mask(file, series, orientation)
    native = {**metadata.native, "axes": letters, "shape": array.shape}
    metadata = oriented_metadata(replace(metadata, native=native), orientation)
    if is_lazy:
        return replace(Source.stored_as(array, axes_of(letters), metadata), known=known)
    return replace(Source.of(Picture(np.asarray(array), axes_of(letters), metadata)), known=known)


def axes_of(letters: str) -> str | None:
    """Our letters for tifffile's, which has S for colour samples and E for wavelength."""
    axes = letters.lower().replace("s", "c").replace("e", "c")
    return axes if set("yx") <= set(axes) <= set(LETTERS) and len(set(axes)) == len(axes) else None


def _chosen_series(path: Path, file: tifffile.TiffFile, name: str | None) -> tuple[Any, list[str]]:
    """The one image or stack of a file, or the one with this `name`, and phrases for what else it has."""
    every: list[Any] = list(file.series)
    unmasked = [series for series in every if not series.keyframe.is_mask] or every
    largest = max(unmasked, key=lambda series: series.keyframe.imagewidth, default=None)
    images = [series for series in unmasked if series is largest or not _is_thumbnail(series, largest)]
    chosen = images[choose(path, [series.name for series in images], name)]
    others = {
        "the mask page": len(unmasked) < len(every),
        "the thumbnail": len(images) < len(unmasked),
        "the pyramid": len(chosen.levels) > 1,
    }
    return chosen, [phrase for phrase, is_there in others.items() if is_there]


def _is_thumbnail(series: Any, image: Any) -> bool:
    small, large = series.keyframe, image.keyframe
    shrink = large.imagewidth / small.imagewidth
    if small.is_reduced or (shrink > 1 and any(word in series.name.lower() for word in THUMBNAILS)):
        return True
    # OME has no flag for one, but it is a single small plane of the same proportions.
    is_alike = abs(large.imagelength / shrink - small.imagelength) <= 1
    return series.kind == "ome" and series.size == small.size and shrink >= 2 and is_alike


def _require_readable(file: tifffile.TiffFile, series: Any) -> None:
    first = series.keyframe
    colours = PHOTOMETRIC(first.photometric).name
    if colours not in GREY_OR_RGB and (colours, first.compression) != ("YCBCR", COMPRESSION.JPEG):
        raise InputError(f"its colours are {colours.replace('SEPARATED', 'CMYK')}; convert it to RGB first")
    planes = (file.imagej_metadata or {}).get("images", 1)
    if series.size < planes * first.imagelength * first.imagewidth or not all(map(_is_whole, series.pages)):
        raise InputError("it is truncated")


def _is_whole(page: Any) -> bool:
    if page is None:
        return False
    ends = map(sum, zip(page.dataoffsets, page.databytecounts, strict=True))
    return max(ends) <= page.parent.filehandle.size


def _values(series: Any) -> tuple[LazyArray, bool]:
    """The values as they are stored, and whether they were left in the file."""
    in_parts = series.size > VALUES_AT_ONCE or len(series.shape) > len(series.keyframe.shape)
    if in_parts and (stored := stored_series(series)) is not None:
        return LazyArray(stored.shape, stored.dtype, decoding(DAMAGED, "tifffile")(stored.read)), True
    require_readable_size(series.shape)
    return LazyArray.of(series.asarray(maxworkers=file_threads.get() or None)), False


def _mask(file: tifffile.TiffFile, image: Any, orientation: int) -> LazyArray | None:
    """The mask page of `image`, in which zero marks a pixel without data."""
    sizes = dict(zip(image.axes, image.shape, strict=True))
    plane = sizes.get("Y"), sizes.get("X")
    stack = tuple(side for letter, side in sizes.items() if letter not in "CS")
    every: list[Any] = list(file.series)
    for series in every:
        if series is not image and series.keyframe.is_mask and series.shape in (plane, stack):
            known = _values(series)[0].map(lambda values: values != 0, bool)
            return oriented(known, known.ndim - 2, orientation)
    return None


def _as_displayed(array: LazyArray, series: Any, metadata: Metadata) -> tuple[LazyArray, str, Metadata]:
    """Grey levels or colours over the range of their type, with tifffile's letters for their axes."""
    page, letters = series.keyframe, series.axes
    if page.photometric == PHOTOMETRIC.PALETTE:
        return _through_palette(array, series, metadata)
    if page.photometric == PHOTOMETRIC.MINISWHITE:
        array, metadata = _white_as_highest(array, series, metadata)
    bits, room = page.bitspersample, 8 * array.dtype.itemsize
    if array.dtype.kind == "u" and isinstance(bits, int) and bits < room:
        factor, dtype = (2**room - 1) / (2**bits - 1), array.dtype
        array = array.map(lambda values: np.rint(values * factor).astype(dtype), dtype)
        no_data = metadata.no_data and float(round(metadata.no_data * factor))
        phrase = f"the {bits}-bit range (stretched to {room} bits)"
        metadata = replace(metadata, no_data=no_data).dropping(phrase)
    return array, letters, metadata


def _white_as_highest(array: LazyArray, series: Any, metadata: Metadata) -> tuple[LazyArray, Metadata]:
    page = series.keyframe
    # tifffile labels every boolean array so, and its author means True as stored.
    if array.dtype == bool and page.software.startswith("tifffile"):
        return array, metadata
    # ImageJ means only how to show the values, and signed ones have no white.
    if series.parent.is_imagej or array.dtype.kind not in "bu":
        return array, _with_display(metadata, {"photometric": "miniswhite"})
    white = np.array(2**page.bitspersample - 1, array.dtype)
    if "S" not in series.axes:
        native = {**metadata.native, "inverted": array.dtype.name}
        no_data = None if metadata.no_data is None else float(white) - metadata.no_data
        metadata = replace(metadata, native=native, no_data=no_data)
        return array.map(lambda values: values ^ white, array.dtype), metadata

    def read(window: Window) -> np.ndarray:
        values, samples = array.read(window).copy(), series.axes.index("S")
        # Only the first sample is grey.
        if window[samples].start == 0:
            np.moveaxis(values, samples, 0)[0] ^= white
        return values

    return LazyArray(array.shape, array.dtype, read), metadata


def _through_palette(indices: LazyArray, series: Any, metadata: Metadata) -> tuple[LazyArray, str, Metadata]:
    """True colours, or grey levels if no colour is used; but the indices, if they are the signal."""
    colormap, file = series.keyframe.colormap, series.parent
    colours = _palette(colormap)
    if indices.dtype == bool:
        indices = indices.map(lambda values: values.astype(np.uint8), np.uint8)
    if file.is_sem:
        # Zeiss's ramp of greys gives up a few entries to its annotations.
        return indices, series.axes, metadata.dropping("the colours of any annotations")
    # ImageJ's lookup tables are smooth, unlike the palette of a photograph.
    if file.is_imagej and np.abs(np.diff(colormap / 257)).mean() < MOST_LOOKUP_STEP:
        return indices, series.axes, _with_display(metadata, {"colormap": colormap})
    is_grey = (colours == colours[:, :1]).all(axis=1)
    if metadata.no_data is not None:
        # It is an index, whose colour may be that of other pixels too.
        metadata = replace(metadata, no_data=None).dropping("the no-data value")
    if is_grey.all() or all(is_grey[piece].all() for piece in pieces_in_order(indices)):
        return indices.map(lambda values: colours[:, 0][values], colours.dtype), series.axes, metadata

    def read(window: Window) -> np.ndarray:
        return colours[:, window[-1]][indices.read(window[:-1])]

    metadata = replace(metadata, native={**metadata.native, "rgb": True})
    return LazyArray((*indices.shape, 3), colours.dtype, read), series.axes + "S", metadata


def _palette(colormap: np.ndarray) -> np.ndarray:
    """The colours of a palette, in 8 bits if that is all that they hold."""
    high, low = np.divmod(colormap.T, 256)
    if not high.any():
        return low.astype(np.uint8)
    return high.astype(np.uint8) if not low.any() or (low == high).all() else colormap.T


def _with_display(metadata: Metadata, options: dict[str, Any]) -> Metadata:
    """`metadata` with the `options` of tifffile that show its values as they were shown."""
    phrases = {**metadata.native["phrases"], "display": "the lookup table"}
    return replace(metadata, native={**metadata.native, "display": options, "phrases": phrases})


def _metadata(file: tifffile.TiffFile, series: Any) -> Metadata:
    page = series.keyframe
    fractions = [page.tags.valueof(name, (0, 1)) for name in ("XResolution", "YResolution")]
    size = size_from_resolution(*(top / bottom if bottom else 0 for top, bottom in fractions))
    unit = UNITS.get(page.resolutionunit, "") if size else ""
    rgb = page.photometric in (PHOTOMETRIC.RGB, PHOTOMETRIC.YCBCR)
    extras = _extra_samples(page, rgb)
    is_alpha = bool(extras) and extras[-1] in ALPHAS
    metadata = Metadata(
        alpha=is_alpha,
        premultiplied=extras[-1] == EXTRASAMPLE.ASSOCALPHA if is_alpha else None,
        icc_profile=page.iccprofile,
        pixel_size=None if size == (1, 1) and not unit else size,
        unit=unit,
        native={"rgb": rgb, "extrasamples": extras, "tiled": page.is_tiled, "phrases": {}},
    )
    if series.kind == "imagej":
        metadata = imagej.read(metadata, file.imagej_metadata or {}, series)
    elif series.kind == "ome":
        metadata = ome.read(metadata, file.ome_metadata or "", list(file.series).index(series))
    elif series.kind == "shaped":
        entries = (file.shaped_metadata or [{}])[0]
        metadata = replace(metadata, frame_rate=rate_from_interval(entries.get("finterval")))
        metadata = with_notes(metadata, entries.get("fewlux", {}))
    if series.kind not in ("imagej", "ome"):
        metadata = vendors.read(metadata, file, page)
    return geo.read(metadata, page).dropping(*_unread_tags(page, series.kind))


def _extra_samples(page: Any, rgb: bool) -> tuple[int, ...]:
    """What each sample after the colours is. The tag may be absent, too long, or of no known value."""
    count = max(0, page.samplesperpixel - (3 if rgb else 1))
    declared = [int(kind) if kind in ALPHAS else 0 for kind in np.ravel(page.extrasamples)]
    return tuple(declared + [0] * count)[:count]


def _unread_tags(page: Any, kind: str) -> list[str]:
    private = [tag for tag in page.tags if tag.code >= 32768 and tag.code not in CARRIED_PRIVATE_TAGS]
    names = [tag.name for tag in page.tags if tag.code in DESCRIPTIVE_TAGS]
    names += ["ImageDescription"] if page.description and kind not in ("imagej", "ome", "shaped") else []
    return ["the maker's own tags"] * bool(private) + [f"the tag {name}" for name in names]
