"""Saying what an output does not keep of its input."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from fewlux.core.files import FilePath
from fewlux.io.formats.table import FOLDER, Format
from fewlux.io.passes import default_names
from fewlux.io.picture import Picture
from fewlux.io.writer import as_stored

PHRASES = {
    "channel_names": "the channels' names",
    "channel_details": "the channels' colours and wavelengths",
    "spectrum": "the spectrum's axis",
    "icc_profile": "the ICC profile",
    "pixel_size": "the pixel size",
    "origin": "the origin",
    "z_axis": "the spacing of the slices",
    "frame_rate": "the frame rate",
    "frame_times": "the frames' own times",
    "no_data": "the no-data value",
    "georeference": "the georeferencing",
    "premultiplied": "the mark of premultiplied alpha",
}
# The numbers, in ITU-T H.273, of the primaries and transfer curves that a viewer takes for sRGB.
USUAL_PRIMARIES, USUAL_CURVES = (0, 1, 2, 5, 6), (0, 1, 2, 6, 13)


def losses(path: FilePath, outline: Picture) -> list[str]:
    """Say what an output does not keep of the file that its data came from.

    Parameters
    ----------
    path
        The output. It need not exist, but its format must be able to hold the data.
    outline
        The shape, type, axes and metadata that are written. Its values are not used.

    Returns
    -------
    list of str
        Short phrases to follow a description of the output, such as ``"as lossy JPEG"`` or ``"without the
        sound"``. For video, the first is its frame rate. The list is empty if nothing is lost.

    Examples
    --------
    >>> import fewlux
    >>> scale = fewlux.io.Metadata(pixel_size=(0.2, 0.2), unit="um")
    >>> fewlux.io.losses("out.npy", fewlux.io.outline_of((64, 64), "float32", "yx", scale))
    ['without the pixel size']
    """
    format, stored = as_stored(path, outline)
    if format is FOLDER:
        return _in_a_folder(Path(path), outline, stored)
    metadata, kept = outline.metadata, format.family().kept(Path(path), stored)
    # What the writer found to be untrue of the data is not kept either.
    kept -= metadata.held() - stored.metadata.held()
    if format.premultiplied is not None:
        kept.add("premultiplied")
    lost = [phrase for name, phrase in PHRASES.items() if name in _worth_keeping(outline) - kept]
    # An entry that only one format has comes with its own phrase.
    native_losses = metadata.native.keys() - (stored.metadata.native.keys() & kept)
    lost += [phrase for name, phrase in metadata.native.get("phrases", {}).items() if name in native_losses]
    lost += _video_losses(outline, kept) + list(metadata.dropped)
    return _changes(Path(path), format, outline, stored) + [f"without {phrase}" for phrase in lost]


def _in_a_folder(path: Path, outline: Picture, stored: Picture) -> list[str]:
    """What each file loses, and what only the whole had."""
    name, image = FOLDER.family().first_file(stored)
    whole = [name for name in ("z_axis", "frame_rate", "frame_times") if name in _worth_keeping(outline)]
    image = replace(image, metadata=replace(outline.metadata, z_axis=None, frame_rate=None, frame_times=()))
    return [f"without {PHRASES[name]}" for name in whole] + losses(path / name, image)


def _worth_keeping(outline: Picture) -> set[str]:
    """The attributes that say something which would not be assumed without them."""
    metadata, axes = outline.metadata, outline.axes or ""
    pixels_from_zero = np.abs(metadata.origin or 0) / np.array(metadata.pixel_size or 1)
    assumed = {
        "channel_names": metadata.channel_names == default_names(outline.channels),
        "origin": (pixels_from_zero < 1).all(),
        "z_axis": "z" not in axes,
        "frame_rate": "t" not in axes,
    }
    return {name for name in metadata.held() if not assumed.get(name)}


def _changes(path: Path, format: Format, outline: Picture, stored: Picture) -> list[str]:
    """What becomes of the values themselves."""
    changes = [f"as lossy {format.name}"] if format.lossy else []
    if format.module == "video":
        changes += format.family().describe(path, stored)
    if stored.metadata.alpha and stored.metadata.premultiplied != outline.metadata.premultiplied:
        changes.append(f"with colours {'multiplied' if format.premultiplied else 'divided'} by alpha")
    if format.premultiplied is False and outline.channels in (2, 4) and outline.metadata.denies_alpha:
        changes.append("with the last channel as alpha")
    return changes


def _video_losses(outline: Picture, kept: set[str]) -> list[str]:
    tags = outline.metadata.video
    held = {
        "the pixels' aspect": tags.get("aspect", 1) != 1 and "video" not in kept,
        "the interlacing": "field_order" in tags and "video" not in kept,
        "the colour tags": "colour_tags" not in kept
        and (
            tags.get("color_primaries", 0) not in USUAL_PRIMARIES
            or tags.get("color_trc", 0) not in USUAL_CURVES
        ),
        "the sound": tags.get("sound"),
    }
    return [phrase for phrase, is_lost in held.items() if is_lost]
