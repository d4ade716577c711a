"""Rounding a result to whole numbers without rounding faint light away."""

import numpy as np

from fewlux.core.numbers import cast

# It divides the alignment of tiles, so that they all round alike.
CELL = 12
# Steps that spread points evenly over a plane (Roberts's sequence).
_STEPS = 0.7548776662, 0.5698402910


def _spread(rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    return (rows[:, None] * _STEPS[0] + columns * _STEPS[1]) % 1


# Equal fractions would otherwise be rounded up in a clump.
_TIE_BREAKS = (1e-3 * _spread(np.arange(CELL), np.arange(CELL))).astype(np.float32).ravel()


def round_keeping_sums(planes: np.ndarray, dtype: np.dtype, corner: tuple[int, int]) -> np.ndarray:
    """``(..., y, x)`` values as `dtype`. In an integer type, each cell keeps its sum to within one.

    The values with the largest fractions go up, so nearly all go to their nearest whole number. `corner` is
    the row and column of the first pixel in the whole image.
    """
    if dtype.kind not in "iu":
        return cast(planes, dtype)
    limits = np.iinfo(dtype)
    planes = planes.clip(limits.min, limits.max)
    whole = np.floor(planes)
    *outer, height, width = planes.shape
    rows, columns = -(-height // CELL), -(-width // CELL)
    fractions = np.zeros((*outer, rows * CELL, columns * CELL), np.float32)
    fractions[..., :height, :width] = planes - whole
    cells = (
        fractions.reshape(*outer, rows, CELL, columns, CELL)
        .swapaxes(-3, -2)
        .reshape(*outer, rows, columns, -1)
    )

    # Each cell rounds its sum at a threshold of its own, or an even glow would vanish from all of them.
    dither = _spread(corner[0] // CELL + np.arange(rows), corner[1] // CELL + np.arange(columns))
    raised = (cells.sum(axis=-1) + 0.1 + 0.8 * dither).astype(np.intp)[..., None]
    claims = cells + _TIE_BREAKS * (cells > 0)
    least = np.take_along_axis(np.sort(claims), np.minimum(CELL**2 - raised, CELL**2 - 1), axis=-1)
    up = (claims >= least) & (raised > 0)
    up = up.reshape(*outer, rows, columns, CELL, CELL).swapaxes(-3, -2).reshape(fractions.shape)
    whole += up[..., :height, :width]
    # Only the ends of a 64-bit range need care.
    return whole.astype(dtype) if dtype.itemsize < 8 else cast(whole, dtype)
