"""Small 8-bit pictures of data of any type, range, size and channel count, for people to look at."""

import io
import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import islice
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from fewlux.io.metadata import Metadata
from fewlux.io.passes import LINEAR_FORMATS, passes_of
from fewlux.io.picture import Picture, axes_if_certain
from fewlux.io.source import Source

if TYPE_CHECKING:
    from PIL import Image

LONGEST_SIDE = 1600
SHORTEST_PANEL = 256
STRIP_LENGTH = 5
POSITIONS = {"t": "frame", "z": "slice", "u": "row", "v": "column"}
TRUE_OF_A_VIEW = (
    "pixel_size",
    "unit",
    "origin",
    "z_axis",
    "georeference",
    "frame_rate",
    "frame_times",
    "dropped",
)
GAP, FONT_SIZE, LINE_HEIGHT = 8, 18, 24


@dataclass(frozen=True)
class Display:
    """Which channels are shown, and which values are black and white. Pictures to be compared share one."""

    channels: tuple[int, ...]
    black: float
    white: float
    gamma: float = 1.0

    @classmethod
    def of(cls, picture: Picture) -> "Display":
        """8-bit data as it is; anything else stretched over all but its most extreme values."""
        channels, array = _shown_channels(picture), _with_channels_last(picture)
        if array.dtype == np.uint8:
            return cls(channels, 0, 255)
        step = math.ceil(math.sqrt(array[..., 0].size) / LONGEST_SIDE)
        values = array[..., ::step, ::step, channels].astype(float)
        values = values[np.isfinite(values) & (values != picture.metadata.no_data)]
        if not values.size:
            return cls(channels, 0, 1)
        linear = picture.metadata.format in LINEAR_FORMATS
        black, white = np.quantile(values, (0, 0.99) if linear else (0.001, 0.999))
        if black == white:
            black, white = values.min(), values.max()
        return cls(channels, float(black), float(white), 2.2 if linear else 1.0)

    def levels(self, values: np.ndarray, known: np.ndarray | bool = True) -> np.ndarray:
        """`values` as uint8, black wherever they are not `known` or not finite."""
        levels = np.subtract(values, self.black, dtype=float)
        levels[~(known & np.isfinite(levels))] = 0
        levels /= self.white - self.black or 1
        levels.clip(0, 1, out=levels)
        levels **= 1 / self.gamma
        levels *= 255
        return levels.round(out=levels).astype(np.uint8)

    def render(self, still: np.ndarray, known: np.ndarray | bool = True) -> "Image.Image":
        """The `levels` of a ``yxc`` array, as a picture of bounded size."""
        from PIL import Image

        known = np.broadcast_to(known, still.shape)
        bands = [
            Image.fromarray(self.levels(still[..., index], known[..., index])) for index in self.channels
        ]
        bands = [band.reduce(shrink_factor(still.shape)) for band in bands]
        return Image.merge("RGB" if len(bands) == 3 else "L", bands)


def for_viewing(image: ArrayLike | Picture, *, axes: str | None = None) -> Picture:
    """Scale an image of any type and range to 8 bits, to look at or to save as PNG.

    All but the darkest and the brightest thousandth of the values are stretched over 0 to 255, by one range
    for all frames. Radiance from an EXR or HDR file gets a gamma of 2.2, and its top hundredth is white.

    Parameters
    ----------
    image : (y, x) or (y, x, c) array_like, an array with any `axes`, or Picture
        NaN, infinity and the file's no-data value become black. Values of type uint8 are not stretched.
    axes
        The axis letters, if the shape leaves them in doubt.

    Returns
    -------
    Picture
        Of uint8, with the same frames and sides. Any channels come last: grey or RGB, and then any alpha.
        Of many bands, three that are far apart are shown. It keeps its scale and frame rate.

    Examples
    --------
    >>> import fewlux
    >>> fewlux.io.for_viewing([[0.0, 1e-9], [1e-9, 0.0]]).array.tolist()
    [[0, 255], [255, 0]]
    """
    picture = image if isinstance(image, Picture) else Picture(np.asarray(image))
    picture = replace(picture, axes=axes_if_certain(picture.array.shape, axes or picture.axes))
    display, array, own = Display.of(picture), _with_channels_last(picture), picture.metadata
    colours, alpha = array[..., display.channels], array[..., -1:]
    has_alpha = own.alpha and picture.channels in (2, 4)
    opaque = np.iinfo(array.dtype).max if array.dtype.kind in "iu" else max(1, float(np.nanmax(alpha)))
    known = colours != (np.nan if own.no_data is None else own.no_data)
    if has_alpha and own.premultiplied:
        colours = colours / np.where(alpha > 0, alpha / opaque, 1)
    levels = display.levels(colours, known)
    if has_alpha:
        levels = np.concatenate([levels, Display((0,), 0, opaque).levels(alpha)], axis=-1)
    levels = levels if levels.shape[-1] > 1 else levels[..., 0]
    metadata = Metadata(
        alpha=has_alpha,
        premultiplied=False if has_alpha else None,
        **{name: getattr(own, name) for name in TRUE_OF_A_VIEW},
    )
    return Picture(levels, (picture.outer_axes + "yxc")[: levels.ndim], metadata)


def thumbnail(picture: Picture) -> bytes:
    """A PNG file that shows `picture`, or a strip of its frames, slices or views."""
    from PIL import Image

    shown = stills(picture, STRIP_LENGTH)
    display = Display.of(shown[len(shown) // 2][1])
    panels = [(caption, display.render(still.still())) for caption, still in shown]
    image = Image.fromarray(side_by_side(panels)) if picture.outer_axes else panels[0][1]
    image.thumbnail((LONGEST_SIDE, LONGEST_SIDE))
    encoded = io.BytesIO()
    image.save(encoded, "PNG", compress_level=3)
    return encoded.getvalue()


def _with_channels_last(picture: Picture) -> np.ndarray:
    """A view with a channel axis after any outer axes, y and x."""
    array = replace(picture, axes=picture.named_axes).in_order_of("tzuvyxc")
    return array if "c" in picture.named_axes else array[..., np.newaxis]


def stills(picture: Picture, count: int, first: int = 0) -> list[tuple[str, Picture]]:
    """Up to `count` evenly spread frames or slices, or views along a diagonal, each with its caption.

    One is the middle one. Frames are numbered from `first`. A single image is its own only still.
    """
    axes, outer = picture.named_axes, picture.outer_axes
    array = picture.in_order_of("tzuvyxc")
    inner = "yxc"[: array.ndim - len(outer)]
    found = {}
    for share in _shares(count):
        place = tuple(round(share * (length - 1)) for length in array.shape[: len(outer)])
        numbers = (index + first * (letter == axes[0]) for letter, index in zip(outer, place, strict=True))
        caption = ", ".join(f"{POSITIONS[letter]} {n}" for letter, n in zip(outer, numbers, strict=True))
        found[caption] = Picture(array[place], inner, picture.metadata)
    return list(found.items())


def stills_from(source: Source, count: int) -> list[tuple[str, Picture]]:
    """As `stills`, holding no other frame of a clip."""
    outline = source.outline
    if outline.named_axes[0] != "t":
        return stills(source.read(), count)
    wanted = {round(share * (len(outline.array) - 1)) for share in _shares(count)}
    frames = enumerate(islice(source.frames(), max(wanted) + 1))
    return [
        stills(replace(outline, array=frame[np.newaxis]), 1, index)[0]
        for index, frame in frames
        if index in wanted
    ]


def _shares(count: int) -> list[float]:
    return np.linspace(0, 1, count).tolist() if count > 1 else [0.5]


def shrink_factor(shape: Sequence[int]) -> int:
    """The side of the block of pixels that one pixel of a preview stands for."""
    return math.ceil(max(shape[:2]) / LONGEST_SIDE)


def side_by_side(panels: Sequence[tuple[str, "Image.Image"]], columns: int | None = None) -> np.ndarray:
    """An RGB picture of `panels` of one size in a row, or in rows of `columns`, each over its caption."""
    from PIL import Image, ImageDraw, ImageFont

    zoom = math.ceil(SHORTEST_PANEL / max(panels[0][1].size))
    width, height = (side * zoom for side in panels[0][1].size)
    font = ImageFont.load_default(FONT_SIZE)
    captions = [caption.splitlines() for caption, _ in panels]
    column = GAP + max(width, *(math.ceil(font.getlength(line)) for lines in captions for line in lines))
    row, columns = height + 2 * GAP + LINE_HEIGHT * max(map(len, captions)), columns or len(panels)
    sheet = Image.new("RGB", (GAP + column * columns, row * math.ceil(len(panels) / columns)), "white")
    for index, (lines, (_, panel)) in enumerate(zip(captions, panels, strict=True)):
        left, top = GAP + index % columns * column, GAP + index // columns * row
        sheet.paste(panel.resize((width, height), Image.Resampling.NEAREST), (left, top))
        for number, line in enumerate(lines):
            ImageDraw.Draw(sheet).text((left, top + height + GAP + number * LINE_HEIGHT), line, "black", font)
    return np.asarray(sheet)


class Sheet:
    """Pictures to be compared: stills side by side, and anything else as one strip above another."""

    def __init__(self, reference: Source) -> None:
        self.display = Display.of(stills_from(reference, 1)[0][1])
        self.strips: list[list[tuple[str, Image.Image]]] = []

    def add(self, caption: str, source: Source) -> None:
        strip: list[tuple[str, Image.Image]] = []
        for place, still in stills_from(source, STRIP_LENGTH):
            text = "\n".join(filter(None, (place, "" if strip else caption)))
            strip.append((text, self.display.render(still.still())))
        self.strips.append(strip)

    def draw(self) -> np.ndarray:
        panels = [panel for strip in self.strips for panel in strip]
        return side_by_side(panels, len(self.strips[0]) if len(self.strips[0]) > 1 else None)


def _shown_channels(picture: Picture) -> tuple[int, ...]:
    """Red, green and blue where they exist; of many bands, three that are far apart."""
    first = passes_of(picture)[0].channels
    if len(first) > 4:
        return tuple(first[len(first) * sixths // 6] for sixths in (5, 3, 1))
    return first[:3] if len(first) >= 3 else first[:1]
