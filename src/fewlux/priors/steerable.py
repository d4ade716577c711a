"""The filters of a steerable pyramid, on the half spectrum that ``rfft2`` gives.

Simoncelli and Freeman, "The steerable pyramid: a flexible architecture for multi-scale derivative
computation", 1995. As in Portilla's denoiser, the highest octave is split by orientation too.
"""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np


@dataclass(frozen=True)
class Filters:
    """The filters for one grid. A band is one of the `octaves` times one of the `wedges`.

    Attributes
    ----------
    octaves
        The high-pass residual, the octave below it, and the one below that. A grid of half the size holds
        the third without aliasing, and there it is the second.
    wedges
        One for each orientation. Their squared magnitudes sum to 1.
    """

    octaves: np.ndarray
    wedges: np.ndarray


@lru_cache(maxsize=8)
def filters(shape: tuple[int, ...], orientations: int) -> Filters:
    down = np.fft.fftfreq(shape[0]).astype(np.float32)[:, np.newaxis]
    across = np.fft.rfftfreq(shape[1]).astype(np.float32)
    radius = np.maximum(np.hypot(down, across), np.float32(1e-9))
    # A quarter turn over each octave, so that the squares of neighbouring filters sum to 1.
    depth = -np.log2(2 * radius).clip(max=0)
    octaves = np.cos(
        np.pi / 2 * (depth - np.arange(3, dtype=np.float32)[:, np.newaxis, np.newaxis]).clip(-1, 1)
    )
    angles = np.linspace(0, np.pi, orientations, endpoint=False, dtype=np.float32)[:, np.newaxis, np.newaxis]
    cosines = (np.cos(angles) * across + np.sin(angles) * down) / radius
    wedges = np.abs(cosines) ** (orientations - 1)
    wedges /= np.sqrt(np.sum(wedges[:, 0, 1] ** 2))
    return Filters(octaves, wedges)


def low_frequencies(shape: tuple[int, ...], coarse: tuple[int, ...]) -> tuple[np.ndarray, slice]:
    """The index of the part of a grid's half spectrum that a `coarse` grid holds."""
    rows = np.r_[: (coarse[0] + 1) // 2, shape[0] - coarse[0] // 2 : shape[0]]
    return rows, slice(coarse[1] // 2 + 1)
