"""Hadamard patterns, applied by the fast transform and never stored as a matrix."""

from collections.abc import Mapping
from math import prod
from typing import Any, Self

import numpy as np
import scipy.fft
from numpy.typing import ArrayLike

from fewlux.core.arrays import beside, kept_beside, namespace, to_host
from fewlux.core.errors import InputError, require_whole, shape_text
from fewlux.kernels.hadamard import butterflies, shuffle
from fewlux.sensing.base import Sensing, equal_gains, scattered
from fewlux.sensing.checks import checked_indices, checked_shape, count_at, frozen, has_repeats
from fewlux.sensing.orders import natural_rows


class ScrambledHadamard(Sensing):
    """Shuffle the pixels, flip their signs at random, transform them in blocks and keep some rows.

    After Do, Gan, Nguyen and Tran, "Fast and efficient compressive sensing using structurally random
    matrices". The signs spread the image's mean over all readings. The rows are orthonormal.

    Pixels left over join the last block. A block whose length is no power of two has no fast Hadamard
    matrix, and takes the type-IV cosine transform, which mixes as evenly.

    Parameters
    ----------
    shape
        The image's ``(y, x)``.
    permutation, signs
        Place ``i`` takes pixel ``permutation[i]``, counted row by row, times ``signs[i]``. The ``k`` blocks
        of full length are interleaved: place ``i`` is entry ``i // k`` of block ``i % k``.
    rows
        The places that are read after the transform.
    block
        The number of pixels in a block.

    Examples
    --------
    >>> from fewlux.sensing import ScrambledHadamard
    >>> ScrambledHadamard.random((100, 150), rate=0.2, block=256)
    <ScrambledHadamard: 3000 readings of 100x150>
    """

    portable = True

    permutation: np.ndarray
    signs: np.ndarray
    rows: np.ndarray
    block: int
    _lanes: int
    _inverse: np.ndarray
    _weights: np.ndarray
    _inverse_weights: np.ndarray

    def __init__(
        self, shape: ArrayLike, permutation: ArrayLike, signs: ArrayLike, rows: ArrayLike, block: int = 1024
    ) -> None:
        self._set(shape=checked_shape(shape))
        require_whole("block", block, 1)
        permutation = checked_indices(permutation, "permutation", self.size)
        if not permutation.shape == np.shape(signs) == (self.size,) or not np.isin(signs, (-1, 1)).all():
            raise InputError(f"permutation and signs (1 or -1) must each have {self.size} entries")
        rows = checked_indices(rows, "rows", self.size)
        block = min(int(block), self.size)
        lanes = _full_blocks(self.size, block)
        weights = np.array(signs, np.float32)
        if block.bit_count() == 1:
            weights[: lanes * block] *= block**-0.5
        inverse = np.empty_like(permutation)
        inverse[permutation] = np.arange(self.size)
        self._set(permutation=permutation, signs=frozen(signs, np.int8), rows=rows, block=block)
        self._set(count=len(rows), row_gains=equal_gains(len(rows)), _lanes=lanes, _weights=weights)
        self._set(_inverse=frozen(inverse, np.uint32), _inverse_weights=weights[inverse])

    @classmethod
    def random(cls, shape: ArrayLike, rate: float, *, block: int = 1024, seed: int = 0) -> Self:
        """A random operator that reads the fraction `rate` of each block's rows."""
        size = prod(checked_shape(shape))
        count = count_at(rate, size)
        require_whole("block", block, 1)
        block = min(block, size)
        lanes = _full_blocks(size, block)
        random = np.random.default_rng(seed)
        # Rows take turns, evenly spaced within each block, so that no block goes short.
        full = random.permuted(np.tile(np.arange(block, dtype=np.int32), (lanes, 1)), axis=1).T
        rest = random.permutation(size - full.size)
        turns = np.r_[((full + random.random(lanes)) / block).ravel(), (rest + 0.5) / max(len(rest), 1)]
        rows = np.sort(np.argpartition(turns, count - 1)[:count])
        return cls(
            shape, random.permutation(size), random.choice(np.array([-1, 1], np.int8), size), rows, block
        )

    def _mix(self, values: np.ndarray) -> None:
        """The block transform, in place. It is symmetric."""
        full, rest = values[: self._lanes * self.block], values[self._lanes * self.block :]
        if self._lanes and self.block.bit_count() == 1:
            butterflies(full, self._lanes)
        elif self._lanes:
            full[:] = _cosine_mix(full.reshape(self.block, -1)).ravel()
        if rest.size:
            rest[:] = _cosine_mix(rest)

    def _forward(self, images: np.ndarray) -> np.ndarray:
        mixed = np.empty_like(images)
        for image, values in zip(images, mixed, strict=True):
            shuffle(image, kept_beside(image, self.permutation), kept_beside(image, self._weights), values)
            self._mix(values)
        return mixed.take(kept_beside(images, self.rows), axis=1)

    def _adjoint(self, readings: np.ndarray) -> np.ndarray:
        images = namespace(readings).empty((len(readings), self.size), np.float32)
        for image, values in zip(images, scattered(readings, self.rows, self.size), strict=True):
            self._mix(values)
            shuffle(
                values, kept_beside(image, self._inverse), kept_beside(image, self._inverse_weights), image
            )
        return images

    def to_arrays(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in ("shape", "permutation", "signs", "rows", "block")}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray]) -> Self:
        block: Any = arrays["block"][()]
        return cls(arrays["shape"], arrays["permutation"], arrays["signs"], arrays["rows"], block)


def _cosine_mix(values: np.ndarray) -> np.ndarray:
    # CuPy has no transform of type IV.
    return beside(values, scipy.fft.dct(to_host(values), 4, axis=0, norm="ortho"))


def _full_blocks(size: int, block: int) -> int:
    return size // block - bool(size % block)


class HadamardRows(Sensing):
    """Rows of one Hadamard matrix over the whole image, as a single-pixel camera shows them.

    Parameters
    ----------
    shape
        The image's ``(y, x)``: both powers of two.
    rows
        The row shown for each reading, from 0, in any order. Rows may repeat.
    order
        ``"natural"`` numbers the rows as ``scipy.linalg.hadamard`` and MATLAB's ``hadamard`` do;
        in ``"sequency"``, row ``k`` changes sign ``k`` times. ``"walsh-2d"``, ``"cake-cutting"`` and
        ``"russian-doll"`` go from smooth patterns to fine ones in two dimensions.
    column_major
        Whether a row fills the image column by column, as MATLAB's ``reshape`` does.
    binary
        Whether the patterns were shown as 0 and 1, and not as -1 and 1.

    Examples
    --------
    >>> from fewlux.sensing import HadamardRows
    >>> HadamardRows((2, 2), [0, 1], order="sequency").forward([[1, 2], [3, 4]])
    array([10., -4.], dtype=float32)
    """

    portable = True

    rows: np.ndarray
    binary: bool

    def __init__(
        self,
        shape: ArrayLike,
        rows: ArrayLike,
        *,
        order: str = "natural",
        column_major: bool = False,
        binary: bool = False,
    ) -> None:
        self._set(shape=_power_of_two_shape(shape))
        places = checked_indices(rows, "rows", self.size, distinct=False)
        natural = natural_rows(places, self.shape[::-1] if column_major else self.shape, order)
        if column_major:
            natural = natural % self.shape[0] * self.shape[1] + natural // self.shape[0]
        gains = None if binary or has_repeats(natural) else equal_gains(len(natural), self.size)
        self._set(rows=frozen(natural, np.uint32), binary=bool(binary), count=len(natural), row_gains=gains)

    @classmethod
    def lowest(cls, shape: ArrayLike, rate: float, *, order: str = "walsh-2d", binary: bool = False) -> Self:
        """The fraction `rate` of the patterns that come first in `order`."""
        count = count_at(rate, prod(_power_of_two_shape(shape)))
        return cls(shape, np.arange(count), order=order, binary=binary)

    def _forward(self, images: np.ndarray) -> np.ndarray:
        spectra = self._transform(images)
        readings = spectra.take(kept_beside(images, self.rows), axis=1)
        return (readings + spectra[:, :1]) / 2 if self.binary else readings

    def _adjoint(self, readings: np.ndarray) -> np.ndarray:
        rows = kept_beside(readings, self.rows)
        spectra = np.stack([np.bincount(rows, row, self.size) for row in readings], dtype=np.float32)
        if self.binary:
            spectra[:, 0] += readings.sum(axis=1)
            spectra /= 2
        return self._transform(spectra)

    def _transform(self, images: np.ndarray) -> np.ndarray:
        # Down, then across: each pass has a whole line of lanes to vectorise over.
        planes = images.reshape(-1, *self.shape)
        for _ in range(2):
            planes = planes.transpose(0, 2, 1).copy()
            for plane in planes:
                butterflies(plane.ravel(), plane.shape[1])
        return planes.reshape(images.shape)

    def keep(self, kept: np.ndarray) -> Sensing:
        return HadamardRows(self.shape, self.rows[kept], binary=self.binary)

    def orthogonalised(self, values: np.ndarray) -> tuple[Sensing, np.ndarray]:
        if self.binary or self.row_gains is not None:
            return self, values
        rows, places, repeats = np.unique(self.rows, return_inverse=True, return_counts=True)
        sums = np.apply_along_axis(lambda readings: np.bincount(places, readings), -1, values)
        return HadamardRows(self.shape, rows).scaled(np.sqrt(repeats)), sums / np.sqrt(repeats)

    def paired(self, pairs: int) -> Sensing:
        listed_twice = self.count == 2 * pairs and np.array_equal(self.rows[::2], self.rows[1::2])
        return HadamardRows(self.shape, self.rows[::2] if listed_twice else self.rows)

    def to_arrays(self) -> dict[str, Any]:
        return {"shape": self.shape, "rows": self.rows, "binary": self.binary}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray]) -> Self:
        return cls(arrays["shape"], arrays["rows"], binary=bool(arrays["binary"]))


def _power_of_two_shape(shape: ArrayLike) -> tuple[int, ...]:
    lengths = checked_shape(shape)
    if prod(lengths).bit_count() != 1:
        raise InputError(f"Hadamard rows need sides that are powers of two, not {shape_text(lengths)}")
    return lengths
