"""Dense matrices applied to blocks of the image. The whole image may be the one block."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from fewlux.core.arrays import kept_beside, namespace
from fewlux.core.errors import InputError
from fewlux.sensing.base import Sensing

# Directions with less than this share of the top gain are lost in float32 rounding.
WEAKEST_GAIN = 1e-10
# Those with more than this share of the mean gain can be worked out in float32, in half the time.
STRONG_GAIN = 1e-3
COLUMNS_AT_ONCE = 4096


@dataclass(frozen=True)
class Group:
    """Blocks that share `matrix`: block ``i`` turns ``pixels[i]`` into ``readings[i]``, both indices."""

    matrix: np.ndarray
    pixels: np.ndarray
    readings: np.ndarray

    def beside(self, array: np.ndarray) -> "Group":
        return Group(*(kept_beside(array, table) for table in (self.matrix, self.pixels, self.readings)))


class Blocks(Sensing):
    """Groups of blocks that do not overlap. Each matrix is factorised once, when first needed."""

    portable = True

    groups: tuple[Group, ...]

    def __init__(self, shape: tuple[int, ...], groups: Sequence[Group], gains: np.ndarray | None = None):
        count = sum(group.readings.size for group in groups)
        self._set(shape=shape, groups=tuple(groups), count=count)
        self._set(row_gains=self._gains_if_orthogonal() if gains is None else gains)

    def _forward(self, images: np.ndarray) -> np.ndarray:
        readings = namespace(images).empty((len(images), self.count), np.float32)
        for group in (group.beside(images) for group in self.groups):
            readings[:, group.readings] = _times(images.take(group.pixels, axis=1), group.matrix.T)
        return readings

    def _adjoint(self, readings: np.ndarray) -> np.ndarray:
        images = namespace(readings).zeros((len(readings), self.size), np.float32)
        for group in (group.beside(images) for group in self.groups):
            products = _times(readings.take(group.readings, axis=1), group.matrix)
            for image, blocks in zip(images, products, strict=True):
                image[group.pixels] = blocks
        return images

    def _correct(self, residual: np.ndarray, damping: float) -> np.ndarray:
        if self.row_gains is not None:
            return super()._correct(residual, damping)
        sensing, rotated = self.orthogonalised(residual)
        return sensing._correct(rotated.astype(np.float32), damping)

    @property
    def gains(self) -> np.ndarray:
        if self.row_gains is not None:
            return self.row_gains
        strong = self._factors[0].gains
        return np.pad(strong, (0, self.count - len(strong)))

    def pooled(self, planes: np.ndarray) -> np.ndarray:
        images = planes.reshape(-1, self.size)
        means = np.zeros_like(images)
        for group in (group.beside(images) for group in self.groups):
            means[:, group.pixels] = images.take(group.pixels, axis=1).mean(axis=2, keepdims=True)
        return means.reshape(planes.shape)

    def keep(self, kept: np.ndarray) -> Sensing:
        if self.row_gains is not None or kept.all():
            return super().keep(kept)
        renumbered = np.cumsum(kept) - 1
        groups = []
        for group in self.groups:
            choices, choice_of = np.unique(kept[group.readings], axis=0, return_inverse=True)
            for index, rows in enumerate(choices):
                if rows.any():
                    blocks = choice_of == index
                    readings = renumbered[group.readings[blocks][:, rows]]
                    groups.append(Group(group.matrix[rows], group.pixels[blocks], readings))
        return Blocks(self.shape, groups)

    def scaled(self, factors: np.ndarray | float) -> Sensing:
        if self.row_gains is not None or not np.ndim(factors):
            return super().scaled(factors)
        # Weights change which combinations of rows are orthogonal, so each block needs its own factors.
        weights = np.asarray(factors, np.float32)[:, np.newaxis]
        groups = [
            Group(weights[readings] * group.matrix, pixels[np.newaxis], readings[np.newaxis])
            for group in self.groups
            for pixels, readings in zip(group.pixels, group.readings, strict=True)
        ]
        return Blocks(self.shape, groups)

    def orthogonalised(self, values: np.ndarray) -> tuple[Sensing, np.ndarray]:
        if self.row_gains is not None:
            return self, values
        sensing, rotations = self._factors
        rotated = np.empty((*values.shape[:-1], sensing.count))
        for old, new, rotation in zip(self.groups, sensing.groups, rotations, strict=True):
            rotated[..., new.readings] = values[..., old.readings] @ rotation
        return sensing, rotated

    @cached_property
    def _factors(self) -> "tuple[Blocks, list[np.ndarray]]":
        groups, rotations, gains = [], [], []
        count = 0
        for group in self.groups:
            rotation, rows, row_gains = _orthogonal_rows(group.matrix)
            readings = np.arange(len(group.pixels) * len(rows)).reshape(len(group.pixels), len(rows))
            groups.append(replace(group, matrix=rows, readings=count + readings))
            rotations.append(rotation)
            gains.append(np.tile(row_gains, len(group.pixels)))
            count += readings.size
        if not count:
            raise InputError("the patterns that have readings are all zeros, so they measure nothing")
        return Blocks(self.shape, groups, np.concatenate(gains).astype(np.float32)), rotations

    def _gains_if_orthogonal(self) -> np.ndarray | None:
        gains = np.empty(self.count, np.float32)
        for group in self.groups:
            squares = np.vecdot(group.matrix, group.matrix)
            if not squares.all():
                return None
            lengths = np.sqrt(squares)
            probe = np.random.default_rng(0).standard_normal(len(lengths), np.float32)
            if np.abs(group.matrix @ (probe / lengths @ group.matrix) / lengths - probe).max() > 1e-4:
                return None
            gains[group.readings] = squares
        return gains


def _times(blocks: np.ndarray, matrix: np.ndarray) -> np.ndarray:
    """``blocks @ matrix`` as one product, so that the matrix is read once."""
    return (blocks.reshape(len(blocks) * blocks.shape[1], -1) @ matrix).reshape(*blocks.shape[:2], -1)


def _orthogonal_rows(matrix: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """``U``, ``Uᵀ matrix`` and the squared singular values, less the directions that are not measured."""
    if len(matrix) > matrix.shape[1]:
        right, left, gains = _orthogonal_rows(matrix.T)
        return left.T / np.sqrt(gains), (right * np.sqrt(gains)).T.astype(np.float32, order="C"), gains
    parts = np.hsplit(matrix, range(COLUMNS_AT_ONCE, matrix.shape[1], COLUMNS_AT_ONCE))
    gram = np.zeros((len(matrix), len(matrix)))
    for part in parts:
        gram += _exact_products(part)
    # SciPy's holds the GIL, and so would keep Ctrl-C from being heard.
    gains, rotation = np.linalg.eigh(gram)
    lost = np.count_nonzero(gains <= WEAKEST_GAIN * gains[-1])
    gains, rotation = gains[lost:], rotation[:, lost:]
    weak = np.count_nonzero(gains < STRONG_GAIN * np.trace(gram) / len(gram))
    rows = np.empty((len(gains), matrix.shape[1]), np.float32)
    np.matmul(rotation[:, weak:].T.astype(np.float32), matrix, out=rows[weak:])
    if weak:
        rows[:weak] = np.hstack([(rotation[:, :weak].T @ part).astype(np.float32) for part in parts])
    return rotation, rows, gains


def _exact_products(rows: np.ndarray) -> np.ndarray:
    """``rows @ rows.T``. Small whole numbers, as most patterns are, need no more than float32."""
    is_exact = np.vecdot(rows, rows).max() < 2**24 and (rows == np.rint(rows)).all()
    rows = rows if is_exact else rows.astype(float)
    return rows @ rows.T


def grid_corners(shape: tuple[int, ...], block: tuple[int, ...]) -> np.ndarray:
    """The top left pixel of each block that covers the image, row by row."""
    return np.mgrid[: shape[0] : block[0], : shape[1] : block[1]].reshape(2, -1).T


def by_size(
    shape: tuple[int, ...], block: tuple[int, ...], corners: np.ndarray
) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray]]:
    """Each size that the image's edge cuts blocks to, smallest first, with its blocks and their pixels."""
    sizes, size_of = np.unique(np.minimum(block, shape - corners), axis=0, return_inverse=True)
    for index, size in enumerate(sizes):
        blocks = np.flatnonzero(size_of == index)
        inside = np.add.outer(np.arange(size[0]) * shape[1], np.arange(size[1])).ravel()
        yield size, blocks, np.add.outer(corners[blocks] @ (shape[1], 1), inside)
