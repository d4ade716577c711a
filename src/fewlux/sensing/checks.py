"""Checks on what operators are built from, which may come from a user or from a file."""

from math import prod
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from fewlux.core.errors import InputError, shape_text
from fewlux.core.numbers import real_array

MOST_PIXELS = 2**28
MOST_MATRIX_ENTRIES = 2**29


def frozen(array: ArrayLike, dtype: DTypeLike) -> np.ndarray:
    """A read-only copy in C order."""
    copy = np.array(array, dtype, order="C")
    copy.flags.writeable = False
    return copy


def checked_shape(shape: ArrayLike, name: str = "shape", axes: int | None = 2) -> tuple[int, ...]:
    """`shape` as a tuple of `axes` lengths, or of any number of them for None."""
    lengths = np.asarray(shape)
    if lengths.dtype.kind not in "iu" or lengths.shape != (axes or lengths.size,) or (lengths < 1).any():
        wanted = {2: "(height, width)", 3: "(frames, height, width)"}.get(axes or 2)
        raise InputError(f"{name} must be {wanted} in whole numbers above 0, not {lengths.tolist()}")
    result = tuple(lengths.tolist())
    if prod(result) > MOST_PIXELS:
        raise InputError(f"{name} {shape_text(result)} is past the limit of {MOST_PIXELS:,} pixels")
    return result


def checked_block(block: ArrayLike) -> tuple[int, ...]:
    """A block's ``(height, width)``; one number is the side of a square."""
    return checked_shape(np.repeat(block, 2) if np.ndim(block) == 0 else block, "block")


def checked_indices(indices: ArrayLike, name: str, limit: int, *, distinct: bool = True) -> np.ndarray:
    """A list of whole numbers below `limit`."""
    array = np.atleast_1d(real_array(indices, name).squeeze())
    if array.ndim != 1 or array.dtype.kind == "b":
        raise InputError(f"{name} must be a list of indices, not {shape_text(array.shape)} of {array.dtype}")
    wrong = ~((array >= 0) & (array < limit) & (array.dtype.kind != "f" or array == np.floor(array)))
    if wrong.any():
        raise InputError(f"{name} must be whole numbers from 0 to {limit - 1}, not {array[wrong][0]:.10g}")
    result = frozen(array, np.uint32)
    if distinct and has_repeats(result):
        raise InputError(f"{name} must not hold the same index twice")
    return result


def has_repeats(indices: np.ndarray) -> bool:
    marks = np.zeros(int(indices.max()) + 1, bool)
    marks[indices] = True
    return int(np.count_nonzero(marks)) < len(indices)


def checked_matrix(matrix: ArrayLike, name: str) -> np.ndarray:
    """A finite matrix of real numbers, as a read-only float32 copy."""
    array = real_array(matrix, name)
    if array.ndim != 2:
        raise InputError(f"{name} must be a matrix with one pattern a row, not {shape_text(array.shape)}")
    require_room(*array.shape)
    result = frozen(array, np.float32)
    if not np.isfinite([result.min(), result.max()]).all():
        raise InputError(f"{name} holds NaN or infinity")
    if not result.any():
        raise InputError(f"{name} is all zeros, so it measures nothing")
    return result


def require_room(rows: int, columns: int) -> None:
    """Refuse a dense matrix that is too large, before it is built."""
    if rows * columns > MOST_MATRIX_ENTRIES:
        raise InputError(
            f"a dense matrix of {rows}x{columns} needs {rows * columns / 2**28:.1f} GiB of memory, and the "
            f"limit is {MOST_MATRIX_ENTRIES >> 28} GiB: measure block by block, or with Hadamard patterns"
        )


def count_at(rate: Any, size: int) -> int:
    """How many readings `rate` asks for of `size` pixels: at least one."""
    if not isinstance(rate, Real) or not 0 < float(rate) <= 1:
        raise InputError(f"rate must be above 0 and at most 1 (0.25 is 25 %), not {rate!r}")
    return max(1, round(float(rate) * size))
