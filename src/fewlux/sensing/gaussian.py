"""Random Gaussian patterns with orthonormal rows."""

from collections.abc import Mapping, Sequence
from math import prod
from typing import Any, Self

import numpy as np
import scipy
from numpy.typing import ArrayLike

from fewlux.core.errors import InputError, require_whole, shape_text
from fewlux.kernels.wavelets import analyse, filter_pair, synthesise
from fewlux.sensing.base import Sensing, equal_gains
from fewlux.sensing.blocks import Blocks, Group, by_size, grid_corners
from fewlux.sensing.checks import checked_block, checked_matrix, checked_shape, count_at, require_room


class Gaussian(Blocks):
    """One matrix for block after block, and smaller ones for the blocks that the image's edge cuts.

    Parameters
    ----------
    shape
        The image's ``(y, x)``.
    block
        The side or the ``(y, x)`` of a block.
    matrices
        A matrix for each size of block, ordered by height and then width. Readings follow in that order,
        block by block.

    Examples
    --------
    >>> from fewlux.sensing import Gaussian
    >>> Gaussian.random((48, 40), rate=0.25, block=16)
    <Gaussian: 480 readings of 48x40>
    """

    block: tuple[int, ...]

    def __init__(self, shape: ArrayLike, block: ArrayLike, matrices: Sequence[ArrayLike]) -> None:
        shape, block = checked_shape(shape), checked_block(block)
        layouts, checked = _layouts(shape, block), [checked_matrix(each, "a matrix") for each in matrices]
        widths = [pixels.shape[1] for pixels in layouts]
        if [matrix.shape[1] for matrix in checked] != widths:
            raise InputError(f"these blocks need matrices with {', '.join(map(str, widths))} columns")
        groups: list[Group] = []
        for matrix, pixels in zip(checked, layouts, strict=True):
            readings = np.arange(len(pixels) * len(matrix)).reshape(len(pixels), -1)
            groups.append(Group(matrix, pixels, readings + sum(group.readings.size for group in groups)))
        super().__init__(shape, groups)
        self._set(block=block)

    @classmethod
    def random(cls, shape: ArrayLike, rate: float, *, block: ArrayLike | None = 32, seed: int = 0) -> Self:
        """Random matrices that take the fraction `rate` of each block; None makes the image one block."""
        shape = checked_shape(shape)
        block = shape if block is None else checked_block(block)
        random = np.random.default_rng(seed)
        widths = [pixels.shape[1] for pixels in _layouts(shape, block)]
        require_room(count_at(rate, max(widths)), max(widths))
        return cls(shape, block, [_orthonormal(count_at(rate, width), width, random) for width in widths])

    def to_arrays(self) -> dict[str, Any]:
        matrices = {f"matrix_{index}": group.matrix for index, group in enumerate(self.groups)}
        return {"shape": self.shape, "block": self.block, **matrices}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray]) -> Self:
        count = sum(name.startswith("matrix_") for name in arrays)
        return cls(arrays["shape"], arrays["block"], [arrays[f"matrix_{index}"] for index in range(count)])


class WaveletGaussian(Sensing):
    """Reads the coarsest wavelet band as it is, then random projections of all the other coefficients.

    Parameters
    ----------
    shape
        The image's ``(y, x)``, which must divide by ``2**levels``.
    matrix
        Orthonormal rows, with a column for each coefficient outside the coarsest band.
    wavelet, levels
        The transform.

    Examples
    --------
    >>> from fewlux.sensing import WaveletGaussian
    >>> WaveletGaussian.random((32, 32), rate=0.25)
    <WaveletGaussian: 256 readings of 32x32>
    """

    matrix: np.ndarray
    wavelet: str
    levels: int
    _taps: np.ndarray
    _coarse: np.ndarray
    _details: Blocks

    def __init__(self, shape: ArrayLike, matrix: ArrayLike, wavelet: str = "haar", levels: int = 4) -> None:
        shape, matrix = checked_shape(shape), checked_matrix(matrix, "the matrix")
        coarse = _coarse_band(shape, levels)
        places = np.flatnonzero(~coarse)[np.newaxis]
        if matrix.shape[1] != places.size:
            raise InputError(f"the matrix needs {places.size} columns, not {matrix.shape[1]}")
        details = Blocks(shape, [Group(matrix, places, np.arange(len(matrix))[np.newaxis])])
        count = int(coarse.sum()) + len(matrix)
        self._set(shape=shape, matrix=matrix, wavelet=wavelet, levels=int(levels), count=count)
        self._set(_taps=filter_pair(wavelet), _coarse=np.flatnonzero(coarse), _details=details)
        self._set(row_gains=equal_gains(count) if details.orthonormal else None)

    @classmethod
    def random(
        cls, shape: ArrayLike, rate: float, *, wavelet: str = "haar", levels: int = 4, seed: int = 0
    ) -> Self:
        """A random operator at `rate`, which counts the coarsest band's readings too."""
        shape = checked_shape(shape)
        coarse = int(_coarse_band(shape, levels).sum())
        rows, columns = max(count_at(rate, prod(shape)) - coarse, 1), prod(shape) - coarse
        require_room(rows, columns)
        return cls(shape, _orthonormal(rows, columns, np.random.default_rng(seed)), wavelet, levels)

    def _forward(self, images: np.ndarray) -> np.ndarray:
        coefficients = analyse(images.reshape(-1, *self.shape), self._taps, self.levels).reshape(images.shape)
        return np.hstack([coefficients[:, self._coarse], self._details._forward(coefficients)])

    def _adjoint(self, readings: np.ndarray) -> np.ndarray:
        coefficients = self._details._adjoint(readings[:, len(self._coarse) :])
        coefficients[:, self._coarse] = readings[:, : len(self._coarse)]
        return synthesise(coefficients.reshape(-1, *self.shape), self._taps, self.levels).reshape(
            -1, self.size
        )

    def to_arrays(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in ("shape", "matrix", "wavelet", "levels")}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray]) -> Self:
        levels: Any = arrays["levels"][()]
        return cls(arrays["shape"], arrays["matrix"], str(arrays["wavelet"]), levels)


def _layouts(shape: tuple[int, ...], block: tuple[int, ...]) -> list[np.ndarray]:
    return [pixels for _, _, pixels in by_size(shape, block, grid_corners(shape, block))]


def _coarse_band(shape: tuple[int, ...], levels: int) -> np.ndarray:
    require_whole("levels", levels, 1, 14)
    if any(side % 2**levels for side in shape):
        raise InputError(
            f"{levels} wavelet levels need sides that divide by {2**levels}, not {shape_text(shape)}"
        )
    coarse = np.zeros(shape, bool)
    coarse[: shape[0] >> levels, : shape[1] >> levels] = True
    return coarse


def _orthonormal(rows: int, columns: int, random: np.random.Generator) -> np.ndarray:
    draws = random.standard_normal((rows, columns), np.float32)
    return scipy.linalg.qr(draws.T, overwrite_a=True, mode="economic", check_finite=False)[0].T
