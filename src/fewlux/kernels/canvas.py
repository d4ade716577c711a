"""The canvas that patch kernels read and write, and the boxes that are cut from it.

A canvas is float32 ``(y, channel, x)``. With y outermost, any band of rows is one piece of memory with the
whole canvas's strides, so a thread can sum into a band of its own at the same offsets.
"""

from dataclasses import dataclass

import numpy as np

from fewlux.kernels.lanes import aligned


def to_canvas(planes: np.ndarray, least: int, fill: float | None = None) -> np.ndarray:
    """``(c, y, x)`` planes as a canvas, grown to `least` pixels a side with `fill`, or else by mirroring."""
    growth = ((0, 0), *((0, max(least - side, 0)) for side in planes.shape[1:]))
    if min(planes.shape[1:]) < least:
        planes = np.pad(planes, growth, "symmetric") if fill is None else np.pad(planes, growth, constant_values=fill)
    canvas = aligned(planes.shape[1], planes.shape[0], planes.shape[2])
    canvas[:] = planes.transpose(1, 0, 2)
    return canvas


def from_canvas(canvas: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """A view of the planes of `shape` that `canvas` grew from."""
    return canvas.transpose(1, 0, 2)[:, : shape[-2], : shape[-1]]


def starts(length: int, side: int, stride: int, phase: int = 0) -> np.ndarray:
    """Where patches begin along one axis: every `stride`, and flush with both ends."""
    return np.unique(np.r_[0, phase % stride : length - side : stride, length - side])


@dataclass(frozen=True)
class Box:
    """The shape of a patch: square, through one or more channels."""

    side: int
    channels: int = 1

    @property
    def size(self) -> int:
        return self.channels * self.side**2

    def offsets(self, canvas: np.ndarray) -> np.ndarray:
        """How far each value, in ``(channel, y, x)`` order, lies from the patch's origin."""
        _, planes, width = canvas.shape
        channel, y, x = np.ogrid[: self.channels, : self.side, : self.side]
        return (y * planes + channel) * width + x

    def runs(self, canvas: np.ndarray) -> np.ndarray:
        """The offset at which each row of the patch begins."""
        return self.offsets(canvas)[..., 0].flatten()

    def window(self, spread: float) -> np.ndarray:
        """Gaussian weights over the patch, with a standard deviation of `spread` sides."""
        profile = np.exp(-0.5 * ((np.arange(self.side) - (self.side - 1) / 2) / (spread * self.side)) ** 2)
        return np.tile(np.outer(profile, profile), (self.channels, 1, 1)).astype(np.float32)


def origins(canvas: np.ndarray, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """The flat index, in the first channel, of each of `rows` by each of `columns`."""
    return np.add.outer(rows * canvas[0].size, columns).ravel()
