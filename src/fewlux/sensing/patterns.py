"""The user's own patterns."""

from collections.abc import Mapping
from math import prod
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from fewlux.core.errors import InputError, shape_text
from fewlux.core.numbers import real_array
from fewlux.sensing.base import Sensing
from fewlux.sensing.blocks import Blocks, Group, by_size, grid_corners
from fewlux.sensing.checks import checked_block, checked_indices, checked_matrix, checked_shape, has_repeats


class Patterns(Blocks):
    """Each reading is the sum of the image times one pattern: 0 and 1, -1 and 1, or any real numbers.

    Patterns may repeat or depend on each other.

    Parameters
    ----------
    matrix
        One pattern a row, or a stack ``(patterns, y, x)``.
    shape
        The image's ``(y, x)``.
    block
        The side or the ``(y, x)`` of a block, if the same patterns are shown on block after block. Readings
        come block by block, in rows of blocks. What overhangs the image counts as zero.
    positions
        The ``(row, column)`` of each block in the grid of blocks, from 0, if they come in another order.
    column_major
        Whether a row of `matrix` fills a pattern column by column, as MATLAB's ``reshape`` does.

    Examples
    --------
    >>> from fewlux.sensing import Patterns
    >>> Patterns([[1, 1, 0, 0], [0, 1, 0, 1]], (2, 2)).forward([[1, 2], [3, 4]])
    array([3., 6.], dtype=float32)
    """

    matrix: np.ndarray
    block: tuple[int, ...]
    positions: np.ndarray

    def __init__(
        self,
        matrix: ArrayLike,
        shape: ArrayLike,
        *,
        block: ArrayLike | None = None,
        positions: ArrayLike | None = None,
        column_major: bool = False,
    ) -> None:
        shape = checked_shape(shape)
        block = shape if block is None else checked_block(block)
        matrix = checked_matrix(_row_major(real_array(matrix, "patterns"), block, column_major), "patterns")
        corners = grid_corners(shape, block) if positions is None else _corners(positions, shape, block)
        groups = []
        for size, blocks, pixels in by_size(shape, block, corners):
            inside = matrix.reshape(-1, *block)[:, : size[0], : size[1]].reshape(len(matrix), -1)
            readings = np.add.outer(blocks * len(matrix), np.arange(len(matrix)))
            groups.append(Group(inside, pixels, readings))
        super().__init__(shape, groups)
        self._set(matrix=matrix, block=block, positions=corners // block)

    def paired(self, pairs: int) -> Sensing:
        if self.count == 2 * pairs and len(self.matrix) % 2 == 0:
            matrix = self.matrix[::2] - self.matrix[1::2]
        elif self.matrix.min() < 0:
            return self
        else:
            matrix = 2 * self.matrix - self.matrix.max()
        return Patterns(matrix, self.shape, block=self.block, positions=self.positions)

    def to_arrays(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in ("matrix", "shape", "block", "positions")}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray]) -> Self:
        return cls(arrays["matrix"], arrays["shape"], block=arrays["block"], positions=arrays["positions"])


def _row_major(patterns: np.ndarray, block: tuple[int, ...], column_major: bool) -> np.ndarray:
    if patterns.shape[1:] == (prod(block),):
        stack = patterns.reshape(-1, *block[::-1]).transpose(0, 2, 1) if column_major else patterns
    elif patterns.shape[1:] == block:
        stack = patterns
    else:
        raise InputError(
            f"the patterns are {shape_text(patterns.shape)}, but {shape_text(block)} pixels need one pattern "
            f"a row: Nx{prod(block)} or Nx{shape_text(block)}"
        )
    return stack.reshape(len(stack), -1)


def _corners(positions: ArrayLike, shape: tuple[int, ...], block: tuple[int, ...]) -> np.ndarray:
    table = real_array(positions, "positions")
    if table.shape[1:] != (2,):
        raise InputError(f"positions must be a (row, column) for each block, not {shape_text(table.shape)}")
    rows, columns = (
        checked_indices(table[:, axis], f"block {name}", -(-shape[axis] // block[axis]), distinct=False)
        for axis, name in enumerate(("rows", "columns"))
    )
    corners = np.column_stack([rows, columns]) * np.array(block)
    if has_repeats(corners @ (shape[1], 1)):
        raise InputError("positions must not hold the same block twice")
    return corners
