"""The orders in which a single-pixel camera shows Hadamard patterns, the most telling first.

A pattern is a Walsh function down the image times one across it. Each order is a key of the number of times
that the two change sign.
"""

from collections.abc import Callable

import numpy as np

from fewlux.core.errors import InputError

# From the sign changes down and across, as grids, to keys for sorting, the last of which counts most.
Keys = Callable[[np.ndarray, np.ndarray], tuple[np.ndarray, ...]]


def _walsh(down: np.ndarray, across: np.ndarray) -> tuple[np.ndarray, ...]:
    """By the sum of the two frequencies: diagonal after diagonal of the 2-D Walsh spectrum."""
    return (down / down.shape[0] + across / across.shape[1],)


def _cake_cutting(down: np.ndarray, across: np.ndarray) -> tuple[np.ndarray, ...]:
    """By the number of pieces of one sign.

    Yu, "Super Sub-Nyquist Single-Pixel Imaging by Means of Cake-Cutting Hadamard Basis Sort", 2019.
    """
    return ((down + 1) * (across + 1),)


def _russian_doll(down: np.ndarray, across: np.ndarray) -> tuple[np.ndarray, ...]:
    """The first 4ⁿ patterns are a whole basis at 2ⁿ pixels a side.

    The next quarter doubles the resolution down, and the third is its transpose. Within a quarter, those with
    fewer pieces come first. Sun, Meng, Edgar, Padgett and Radwell, "A Russian Dolls ordering of the Hadamard
    basis for compressive single-pixel imaging", 2017.
    """
    octave_down, octave_across = np.frexp(down)[1], np.frexp(across)[1]
    doll = np.maximum(octave_down, octave_across)
    quarter = (octave_down == doll) + 2 * (octave_across == doll)
    return *_cake_cutting(down, across), quarter, doll


PLANAR_ORDERS: dict[str, Keys] = {
    "walsh-2d": _walsh,
    "cake-cutting": _cake_cutting,
    "russian-doll": _russian_doll,
}
ORDERS = ("natural", "sequency", *PLANAR_ORDERS)


def natural_rows(places: np.ndarray, shape: tuple[int, ...], order: str) -> np.ndarray:
    """The rows of ``scipy.linalg.hadamard`` that come at these `places` in `order`."""
    name = str(order).lower()
    if name not in ORDERS:
        raise InputError(f"order must be one of {', '.join(ORDERS)}, not {order!r}")
    height, width = shape
    if name == "natural":
        return places
    if name == "sequency":
        return _natural_index(places, height * width)
    keys = PLANAR_ORDERS[name](*np.indices(shape))
    down, across = np.divmod(np.lexsort([key.ravel() for key in keys])[places], width)
    return _natural_index(down, height) * width + _natural_index(across, width)


def _natural_index(sequency: np.ndarray, length: int) -> np.ndarray:
    """The Gray code of each index, with its bits reversed."""
    gray = sequency ^ (sequency >> 1)
    natural = np.zeros_like(gray)
    for bit in range(length.bit_length() - 1):
        natural = natural << 1 | gray >> bit & 1
    return natural
