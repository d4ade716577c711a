"""YUV to RGB and back. FFmpeg's own conversion is off by a level at 8 bits, and by hundreds at 16."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from fewlux.core.numbers import cast

# The shares of red and blue in luma, by the matrix's number in ITU-T H.273. Any other is taken for BT.601.
LUMA_SHARES = {1: (0.2126, 0.0722), 4: (0.30, 0.11), 7: (0.212, 0.087), 9: (0.2627, 0.0593)}
BT601 = (0.299, 0.114)


@dataclass(frozen=True)
class Yuv:
    """One way to encode colours. Its RGB side spans all of uint8, or of uint16 if `bits` is above 8."""

    matrix: int
    full_range: bool
    bits: int

    @property
    def dtype(self) -> np.dtype:
        return np.dtype(np.uint16 if self.bits > 8 else np.uint8)

    def _affine(self) -> tuple[np.ndarray, np.ndarray]:
        """The matrix and offset that take RGB to stored values."""
        red, blue = LUMA_SHARES.get(self.matrix, BT601)
        luma, step = np.array([red, 1 - red - blue, blue]), 2 ** (self.bits - 8)
        rows = np.stack([luma, ([0, 0, 1] - luma) / (2 - 2 * blue), ([1, 0, 0] - luma) / (2 - 2 * red)])
        spans = np.full(3, 2**self.bits - 1) if self.full_range else np.array([219, 224, 224]) * step
        offset = np.array([0 if self.full_range else 16, 128, 128]) * step
        return rows * spans[:, None] / np.iinfo(self.dtype).max, offset

    def to_rgb(self, planes: Sequence[np.ndarray]) -> np.ndarray:
        """A ``yxc`` array from planes of Y, U, V and any alpha."""
        height, width = planes[0].shape
        # Chroma is repeated, not blended, so that a missing pixel does not leak into known ones.
        for axis, length in enumerate((height, width)):
            planes = [plane.repeat(_coarseness(plane.shape[axis], length), axis) for plane in planes]
        values = np.stack([plane[:height, :width] for plane in planes], axis=-1, dtype=np.float32)
        matrix, offset = self._affine()
        values[..., :3] = (values[..., :3] - offset.astype("f4")) @ np.linalg.inv(matrix).T.astype("f4")
        values[..., 3:] *= np.iinfo(self.dtype).max / (2**self.bits - 1)
        return cast(values, self.dtype)

    def from_rgb(self, array: np.ndarray) -> np.ndarray:
        """Y, U, V and any alpha, all at full size, from a ``yxc`` array."""
        matrix, offset = self._affine()
        values = array.astype(np.float32)
        values[..., :3] = values[..., :3] @ matrix.T.astype("f4") + offset.astype("f4")
        return cast(values, self.dtype)


def _coarseness(samples: int, pixels: int) -> int:
    return next(factor for factor in (1, 2, 4) if samples * factor >= pixels)
