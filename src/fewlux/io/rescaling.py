"""The metadata of an image that has been resampled to another size."""

from dataclasses import dataclass, replace

import numpy as np

from fewlux.core.errors import InputError
from fewlux.io.metadata import Metadata
from fewlux.io.picture import Picture


@dataclass(frozen=True)
class Resampling:
    """Where the new pixels lie among the old. Each attribute is a pair, for y and x.

    `step` is the side of a new pixel, and `shift` is how far the first one's centre has moved, in old pixels.
    """

    step: np.ndarray
    shift: np.ndarray

    def old_place(self, new: np.ndarray, centre: float) -> np.ndarray:
        """A place in old pixels, by a convention that puts the first pixel's centre at `centre`."""
        return (new - centre) * self.step + self.shift + centre

    def new_place(self, old: np.ndarray, centre: float) -> np.ndarray:
        """The inverse of `old_place`."""
        return (old - centre - self.shift) / self.step + centre


def rescaled(outline: Picture, shape: tuple[int, ...], scale: float, align: str = "centre") -> Metadata:
    """Work out the metadata of an upscaled image, so that everything in it stays where it was.

    Parameters
    ----------
    outline
        The small image. Its values are not used.
    shape
        That of the large image, with the same axes.
    scale, align
        As given to `fewlux.upscale`. With ``"centre"`` both images cover the same field, so pixels shrink
        by the ratio of the sides. With ``"corner"`` their first pixels share a centre, and pixels shrink by
        `scale`.

    Returns
    -------
    Metadata
        With the new pixel size, origin, georeferencing and EXR windows.

    Examples
    --------
    >>> import fewlux
    >>> scale = fewlux.io.Metadata(pixel_size=(2, 2), origin=(10, 20), unit="um")
    >>> large = fewlux.io.rescaled(fewlux.io.outline_of((8, 8), "uint8", "yx", scale), (16, 16), 2)
    >>> large.pixel_size, large.origin
    ((1.0, 1.0), (9.5, 19.5))
    """
    if align not in ("centre", "corner"):
        raise InputError(f"align must be centre or corner, not {align!r}")
    axes = [outline.named_axes.index(letter) for letter in "yx"]
    old, new = np.take(outline.array.shape, axes), np.take(shape, axes)
    metadata = outline.metadata
    if scale == 1 and (old == new).all():
        return metadata
    ratio = new / old if align == "centre" else np.full(2, float(scale))
    change = Resampling(1 / ratio, (1 / ratio - 1) / 2 if align == "centre" else np.zeros(2))

    if metadata.pixel_size or metadata.origin:
        size = np.array(metadata.pixel_size or (1, 1))
        origin = metadata.origin and _pair(metadata.origin + change.shift * size)
        metadata = replace(metadata, pixel_size=_pair(size / ratio), origin=origin)
    if "field_order" in metadata.video:
        # Each new row blends both fields.
        video = {name: value for name, value in metadata.video.items() if name != "field_order"}
        metadata = replace(metadata, video=video).dropping("the interlacing")
    if metadata.georeference or metadata.format == "TIFF":
        from fewlux.io.formats import tiff

        metadata = tiff.rescaled(metadata, change)
    if "parts" in metadata.native:
        from fewlux.io.formats import exr

        metadata = exr.rescaled(metadata, ratio, new)
    return metadata


def _pair(values: np.ndarray) -> tuple[float, float]:
    return float(values[0]), float(values[1])
