"""The canvas that patch kernels read and write, and the boxes that are cut from it.

A canvas is float32 ``(y, channel, frame, x)``; a still has one frame, and the frames of a light field are its
views. With y outermost, any band of rows is one piece of memory with the whole canvas's strides, so a thread
can sum into a band of its own at the same offsets.
"""

from dataclasses import dataclass, replace

import numpy as np

from fewlux.core.arrays import beside
from fewlux.kernels.lanes import aligned

# A layout is an array of integers that tells a kernel the shape of a patch. These are its entries: the
# channels, the runs in each, the length of a run, the values in all, and from `RUNS` on, each run's offset.
CHANNELS, LINES, SIDE, SIZE, RUNS = range(5)


def to_canvas(planes: np.ndarray, least: int, fill: float | None = None) -> np.ndarray:
    """``(c, ..., y, x)`` planes as a canvas, grown to `least` pixels a side with `fill`, or by mirroring."""
    planes = planes.reshape(len(planes), -1, *planes.shape[-2:])
    if min(planes.shape[2:]) < least:
        growth = ((0, 0), (0, 0), *((0, max(least - side, 0)) for side in planes.shape[2:]))
        planes = (
            np.pad(planes, growth, "symmetric")
            if fill is None
            else np.pad(planes, growth, constant_values=fill)
        )
    canvas = aligned(planes.shape[2], *planes.shape[:2], planes.shape[3], like=planes)
    canvas[:] = planes.transpose(2, 0, 1, 3)
    return canvas


def from_canvas(canvas: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """The planes of `shape` that `canvas` grew from."""
    return canvas.transpose(1, 2, 0, 3)[..., : shape[-2], : shape[-1]].reshape(shape)


def channel_step(canvas: np.ndarray) -> int:
    """How far apart the channels of a pixel lie."""
    return canvas[0, 0].size


def _starts(length: int, side: int, stride: int, phase: int) -> np.ndarray:
    """Where patches begin along one axis: every `stride`, and flush with both ends."""
    stride = min(stride, side)
    return np.unique(np.r_[0, phase % stride : length - side : stride, length - side])


@dataclass(frozen=True)
class Box:
    """The shape of a patch: square, through one or more channels and frames."""

    side: int
    channels: int = 1
    frames: int = 1

    @property
    def shape(self) -> tuple[int, int, int, int]:
        return self.channels, self.frames, self.side, self.side

    @property
    def size(self) -> int:
        return self.channels * self.frames * self.side**2

    def _offsets(self, canvas: np.ndarray) -> np.ndarray:
        channel, frame, y, x = np.indices(self.shape)
        return np.ravel_multi_index((y, channel, frame, x), canvas.shape)

    def offsets(self, canvas: np.ndarray) -> np.ndarray:
        """How far each value, in ``(channel, frame, y, x)`` order, lies from the patch's origin."""
        return beside(canvas, self._offsets(canvas))

    def layout(self, canvas: np.ndarray) -> np.ndarray:
        sizes = [self.channels, self.frames * self.side, self.side, self.size]
        return beside(canvas, np.r_[sizes, self._offsets(canvas)[..., 0].ravel()])

    def window(self, spread: float) -> np.ndarray:
        """Gaussian weights over the patch, with a standard deviation of `spread` sides."""
        profile = np.exp(-0.5 * ((np.arange(self.side) - (self.side - 1) / 2) / (spread * self.side)) ** 2)
        return np.broadcast_to(np.outer(profile, profile).astype(np.float32), self.shape)


@dataclass(frozen=True)
class Grid:
    """The origins of patches: each of `rows` by each of `frames` by each of `columns`."""

    rows: np.ndarray
    frames: np.ndarray
    columns: np.ndarray

    @classmethod
    def over(
        cls, canvas: np.ndarray, box: Box, stride: int, phase: int = 0, frame_stride: int | None = None
    ) -> "Grid":
        """Patches that cover `canvas`. `phase` shifts them, so that repeated passes differ."""
        height, _, frames, width = canvas.shape
        return cls(
            _starts(height, box.side, stride, phase),
            _starts(frames, box.frames, frame_stride or (box.frames + 1) // 2, phase),
            _starts(width, box.side, stride, 5 * phase // 2),
        )

    def thinned(self, every: int, phase: int) -> "Grid":
        """One in `every` of the frames. Passes that take turns in twos each come to all of them."""
        first = (3 * phase + 1) // 2 % min(every, len(self.frames))
        return replace(self, frames=self.frames[first::every])

    @property
    def size(self) -> int:
        return len(self.rows) * len(self.frames) * len(self.columns)

    def bands(self, count: int) -> list["Grid"]:
        return [replace(self, rows=rows) for rows in np.array_split(self.rows, min(count, len(self.rows)))]

    def origins(self, canvas: np.ndarray) -> np.ndarray:
        """The flat index of each patch in the first channel."""
        rows, frames, columns = (
            beside(canvas, axis) for axis in np.ix_(self.rows, self.frames, self.columns)
        )
        return (rows * canvas[0].size + frames * canvas.shape[3] + columns).ravel()
