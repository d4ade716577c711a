"""Blocks of 8x8 pixels, and the bands of their cosine transform, in which noise is measured."""

import numpy as np

BLOCK = 8
_PHASES = np.pi * np.outer(np.arange(BLOCK), np.arange(BLOCK) + 0.5) / BLOCK
_COSINES = np.cos(_PHASES) / np.linalg.norm(np.cos(_PHASES), axis=1, keepdims=True)
# From a block's 64 pixels to its 64 terms, both row by row.
TRANSFORM = np.kron(_COSINES, _COSINES).T.astype(np.float32)


def pooling(groups: list[int]) -> np.ndarray:
    """From 64 terms to their mean in each band, given the group of each frequency along one axis.

    The first band, a block's mean, is left out: it is all signal.
    """
    along = (groups == np.arange(max(groups) + 1)[:, None]) / np.bincount(groups)[:, None]
    return np.kron(along, along)[1:].T.astype(np.float32)


# The 15 bands of a noise spectrum: along each axis, 0, 1, 2 to 3, and 4 to 7 half cycles in a block.
OCTAVES = pooling([0, 1, 2, 2, 3, 3, 3, 3])


def to_blocks(planes: np.ndarray) -> np.ndarray:
    """The whole blocks of ``(c, ..., y, x)`` planes, as ``(c, blocks, 64)``."""
    rows, columns = planes.shape[-2] // BLOCK, planes.shape[-1] // BLOCK
    whole = planes[..., : rows * BLOCK, : columns * BLOCK]
    blocks = whole.reshape(*planes.shape[:-2], rows, BLOCK, columns, BLOCK).swapaxes(-3, -2)
    return blocks.reshape(len(planes), -1, BLOCK**2)


def band_powers(noise: np.ndarray) -> np.ndarray:
    """The power ``(c, 15)`` of ``(c, y, x)`` noise in each band. White noise has its variance in all."""
    return np.square(to_blocks(noise) @ TRANSFORM).mean(axis=1) @ OCTAVES
