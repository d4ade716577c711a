"""PyAV's frames to arrays and back. An array is grey, RGB or RGBA, over the whole range of 8 or 16 bits."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import av
import numpy as np

from fewlux.io.formats.video.yuv import Yuv
from fewlux.io.picture import Picture, upright

# FFmpeg's pixel formats by channels, in 8 bits and in 16: as an array lies, as FFV1 stores it, and as YUV.
PACKED = {1: ("gray", "gray16le"), 3: ("rgb24", "rgb48le"), 4: ("rgba", "rgba64le")}
STORED = {1: ("gray", "gray16le"), 3: ("bgr0", "gbrp16le"), 4: ("bgra", "gbrap16le")}
YUV = {3: ("yuv444p", "yuv444p16le"), 4: ("yuva444p", "yuva444p16le")}
PLANAR_YUV = re.compile(r"yuv[aj]?4\d\dp(\d+le)?")
TAGS = ("color_range", "colorspace", "color_primaries", "color_trc")
FULL_RANGE, RGB_MATRIX, UNSPECIFIED = 2, 0, 2


def _is_yuv(frame: Any) -> bool:
    return len(frame.format.components) >= 3 and not frame.format.is_rgb


def _bits(frame: Any) -> int:
    return max(8, frame.format.components[0].bits)


def _colour_channels(frame: Any) -> int:
    return 4 if len(frame.format.components) in (2, 4) else 3


def colour_tags(frame: Any) -> dict[str, Any]:
    """How a frame encodes its colours."""
    tags = {name: int(getattr(frame, name)) for name in TAGS} | {"yuv": _is_yuv(frame)}
    return tags | {"color_range": FULL_RANGE} if frame.format.name.startswith("yuvj") else tags


def _planes(frame: Any) -> list[np.ndarray]:
    """Views of each plane's values, without the padding at the ends of rows."""
    dtype = "<u2" if _bits(frame) > 8 else "u1"
    return [np.frombuffer(each, dtype).reshape(each.height, -1)[:, : each.width] for each in frame.planes]


def is_colourless(frame: Any) -> bool:
    """Whether a frame is grey, or has chroma that is all neutral, which is how H.264 returns grey."""
    if PLANAR_YUV.fullmatch(frame.format.name) and len(frame.planes) == 3:
        return all((plane == 2 ** (_bits(frame) - 1)).all() for plane in _planes(frame)[1:])
    return len(frame.format.components) == 1 and not frame.format.has_palette


def to_array(frame: Any, colourless: bool) -> np.ndarray:
    """A frame as a player shows it."""
    deep, channels = _bits(frame) > 8, _colour_channels(frame)
    if _is_yuv(frame):
        planar = (
            frame
            if PLANAR_YUV.fullmatch(frame.format.name)
            else frame.reformat(format=YUV[channels][deep], threads=1)
        )
        array = _yuv(colour_tags(frame), _bits(planar)).to_rgb(_planes(planar))
        array = array[..., 1] if colourless else array
    else:
        array = frame.to_ndarray(format=PACKED[1 if colourless else channels][deep], threads=1)
    return upright(Picture(array), orientation_of(frame)).array.copy()


def orientation_of(frame: Any) -> int:
    """The EXIF orientation, 1 to 8, that turns and mirrors a frame as its display matrix does."""
    matrix = frame.side_data.get("DISPLAYMATRIX")
    if matrix is None:
        return 1
    # A point (x, y) is shown at (a x + c y, b x + d y).
    a, b, _, c, d = np.frombuffer(matrix, np.int32)[:5].tolist()
    is_turned = abs(b) > abs(a)
    mirrored = (c < 0, b < 0) if is_turned else (a < 0, d < 0)
    return 1 + 4 * is_turned + [(False, False), (True, False), (True, True), (False, True)].index(mirrored)


def _yuv(tags: Mapping[str, int], bits: int) -> Yuv:
    return Yuv(tags["colorspace"], tags["color_range"] == FULL_RANGE, bits)


@dataclass(frozen=True)
class Encoding:
    """The pixel format and colour tags in which frames are written."""

    pixels: str
    tags: dict[str, int]

    @classmethod
    def of(cls, outline: Picture, *, y4m: bool) -> "Encoding":
        """Video that came as YUV stays so, with its range and matrix; anything else keeps its values."""
        source, channels, deep = outline.metadata.video, outline.channels, outline.array.itemsize > 1
        tags = {name: source[name] for name in TAGS if name in source}
        came_as_yuv = source.get("yuv", False)
        # Over the full range, luma is the grey level itself.
        if channels == 1 and not (came_as_yuv and tags["color_range"] != FULL_RANGE):
            tags |= {"color_range": tags.get("color_range") or FULL_RANGE, "colorspace": UNSPECIFIED}
            return cls(STORED[1][deep], tags)
        if not came_as_yuv:
            tags |= {"color_range": FULL_RANGE, "colorspace": RGB_MATRIX}
        if y4m:
            # It has no RGB and cannot name a matrix, so its readers assume BT.601.
            tags["colorspace"] = UNSPECIFIED
        return cls((YUV if y4m or came_as_yuv else STORED)[max(3, channels)][deep], tags)

    @property
    def is_yuv(self) -> bool:
        return self.pixels.startswith("yuv")

    def frame(self, array: np.ndarray) -> Any:
        array = np.atleast_3d(array)
        if self.is_yuv:
            colours = array.repeat(3, axis=2) if array.shape[2] == 1 else array
            values = _yuv(self.tags, 8 * array.itemsize).from_rgb(colours)
            frame = av.VideoFrame(array.shape[1], array.shape[0], self.pixels)
            for channel, plane in enumerate(_planes(frame)):
                plane[:] = values[..., channel]
        else:
            packed = PACKED[array.shape[2]][array.itemsize > 1]
            frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(array), packed)
            frame = frame.reformat(format=self.pixels, threads=1)
        for name, value in self.tags.items():
            setattr(frame, name, value)
        return frame
