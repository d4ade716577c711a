"""The contract that every sensing operator keeps."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from functools import cached_property
from math import prod
from typing import Any, NoReturn, Self

import numpy as np
from numpy.typing import ArrayLike

from fewlux.core.arrays import beside, contiguous, kept_beside, namespace, on_host, to_host
from fewlux.core.errors import InputError, shape_text
from fewlux.sensing.least_squares import least_squares


class Sensing(ABC):
    """A linear map ``A`` from an image to real readings. It cannot be changed once built.

    Operators compose as ``A @ B``.

    A subclass sets the attributes with `_set`, and gives `_forward` and `_adjoint` on float32 rows.

    Attributes
    ----------
    shape
        The image's ``(y, x)``, or a sequence's ``(frames, y, x)``.
    count
        The number of readings.
    row_gains
        Where the rows are known to be orthogonal, the squared length of each; otherwise None.
    portable
        Whether `_forward` and `_adjoint` take CuPy arrays too. If not, those are copied to the host and back.
    """

    shape: tuple[int, ...]
    count: int
    row_gains: np.ndarray | None = None
    portable: bool = False

    @abstractmethod
    def _forward(self, images: np.ndarray) -> np.ndarray:
        """``(n, size)`` to a new ``(n, count)``."""

    @abstractmethod
    def _adjoint(self, readings: np.ndarray) -> np.ndarray:
        """``(n, count)`` to a new ``(n, size)``."""

    @property
    def size(self) -> int:
        """The number of unknowns."""
        return prod(self.shape)

    @cached_property
    def rate(self) -> float:
        """Readings for each pixel, leaving aside the blocks that were never measured."""
        return self.count / int(np.count_nonzero(self.pooled(np.ones(self.shape, np.float32))))

    @property
    def gains(self) -> np.ndarray | None:
        """The eigenvalues of ``A Aᵀ`` where they are cheap to find; otherwise None."""
        return self.row_gains

    @cached_property
    def orthonormal(self) -> bool:
        """Whether ``A Aᵀ`` is the identity."""
        return self.row_gains is not None and bool(np.abs(self.row_gains - 1).max() < 1e-4)

    def forward(self, planes: ArrayLike) -> np.ndarray:
        """The readings ``(..., count)`` of images ``(..., y, x)``, in float32."""
        images, batch = _rows(planes, self.shape)
        return self._apply(self._forward, images).reshape(*batch, self.count)

    def adjoint(self, readings: ArrayLike) -> np.ndarray:
        """``Aᵀ readings``: from ``(..., count)`` to ``(..., y, x)``, in float32."""
        rows, batch = _rows(readings, (self.count,))
        return self._apply(self._adjoint, rows).reshape(*batch, *self.shape)

    def correct(self, residual: ArrayLike, damping: float = 0.0) -> np.ndarray:
        """The data step ``Aᵀ (A Aᵀ + damping I)⁻¹ residual``.

        With no damping it is the smallest change to an image that removes what can be removed of `residual`.
        """
        rows, batch = _rows(residual, (self.count,))
        # Without gains, the step is found by factorising or iterating, on the host.
        own = to_host(rows) if self.row_gains is None else rows
        step = self._apply(lambda residual: self._correct(residual, float(damping)), own)
        return beside(rows, step).reshape(*batch, *self.shape)

    def _apply(self, operation: Callable[[np.ndarray], np.ndarray], rows: np.ndarray) -> np.ndarray:
        return operation(rows) if self.portable else beside(rows, operation(to_host(rows)))

    def _correct(self, residual: np.ndarray, damping: float) -> np.ndarray:
        if self.row_gains is None:
            return least_squares(self._forward, self._adjoint, residual, damping=damping)
        return self._adjoint(residual / (kept_beside(residual, self.row_gains) + np.float32(damping)))

    def pooled(self, planes: np.ndarray) -> np.ndarray:
        """`planes` averaged over each region that is measured on its own: a block, or else the whole image.

        Errors spread evenly over such a region, and do not leave it.
        """
        means = planes.mean(axis=tuple(range(-len(self.shape), 0)), keepdims=True)
        return np.broadcast_to(means, planes.shape)

    def keep(self, kept: np.ndarray) -> "Sensing":
        """The operator that takes only the readings marked in the boolean array `kept`."""
        return self if kept.all() else SomeRows(self, kept)

    def scaled(self, factors: np.ndarray | float) -> "Sensing":
        """The operator whose readings are these times `factors`."""
        return ScaledRows(self, factors)

    def orthogonalised(self, values: np.ndarray) -> "tuple[Sensing, np.ndarray]":
        """An operator with orthogonal rows, where one is cheap to find, and `values` as it would read them.

        The readings are only rotated, so white noise stays white. Redundant ones are merged.
        """
        return self, values

    def paired(self, pairs: int) -> "Sensing":
        """The operator of positive less negative readings, for a camera that took `pairs` of them."""
        return self

    def to_arrays(self) -> dict[str, Any]:
        """What a file must hold to build this operator again."""
        raise InputError(f"{type(self).__name__} sensing cannot be saved; give its matrix to Patterns")

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray]) -> Self:
        """The inverse of `to_arrays`."""
        raise InputError(f"{cls.__name__} sensing cannot be read from a file")

    def __matmul__(self, inner: Any) -> "Sensing":
        """``A @ B`` applies ``B``, and then ``A`` to its readings. ``B`` may also be a basis."""
        from fewlux.sensing.composed import compose

        return compose(self, inner)

    def _set(self, **attributes: Any) -> None:
        vars(self).update(attributes)

    def __setattr__(self, name: str, value: object) -> NoReturn:
        raise AttributeError(f"a sensing operator cannot be changed, so {name!r} cannot be set")

    def __repr__(self) -> str:
        return f"<{type(self).__name__}: {self.count} readings of {shape_text(self.shape)}>"


class SomeRows(Sensing):
    """Some of another operator's readings."""

    whole: Sensing
    rows: np.ndarray

    def __init__(self, whole: Sensing, kept: np.ndarray) -> None:
        rows = np.flatnonzero(kept)
        gains = None if whole.row_gains is None else whole.row_gains[rows]
        self._set(whole=whole, rows=rows, shape=whole.shape, count=len(rows), row_gains=gains)
        self._set(portable=whole.portable)

    def _forward(self, images: np.ndarray) -> np.ndarray:
        return self.whole._forward(images).take(kept_beside(images, self.rows), axis=1)

    def _adjoint(self, readings: np.ndarray) -> np.ndarray:
        return self.whole._adjoint(scattered(readings, self.rows, self.whole.count))

    def pooled(self, planes: np.ndarray) -> np.ndarray:
        return self.whole.pooled(planes)


class ScaledRows(Sensing):
    """Another operator with a factor on each reading."""

    plain: Sensing
    factors: np.ndarray

    def __init__(self, plain: Sensing, factors: np.ndarray | float) -> None:
        if isinstance(plain, ScaledRows):
            factors = plain.factors * factors
            plain = plain.plain
        factors = np.asarray(factors, np.float32)
        gains = None if plain.row_gains is None else plain.row_gains * factors**2
        self._set(plain=plain, factors=factors, shape=plain.shape, count=plain.count, row_gains=gains)
        self._set(portable=plain.portable)

    def _forward(self, images: np.ndarray) -> np.ndarray:
        return self.plain._forward(images) * kept_beside(images, self.factors)

    def _adjoint(self, readings: np.ndarray) -> np.ndarray:
        return self.plain._adjoint(readings * kept_beside(readings, self.factors))

    def pooled(self, planes: np.ndarray) -> np.ndarray:
        return self.plain.pooled(planes)


def scattered(readings: np.ndarray, places: np.ndarray, length: int) -> np.ndarray:
    """Rows of `length` zeros, with `readings` at the distinct `places`."""
    result = namespace(readings).zeros((len(readings), length), readings.dtype)
    places = kept_beside(readings, places)
    for row, reading in zip(result, readings, strict=True):
        row[places] = reading
    return result


def equal_gains(count: int, gain: float = 1.0) -> np.ndarray:
    return np.broadcast_to(np.float32(gain), count)


def _rows(data: Any, shape: tuple[int, ...]) -> tuple[np.ndarray, tuple[int, ...]]:
    array = np.require(data, np.float32, ["C", "W", "E"]) if on_host(data) else contiguous(data, np.float32)
    if array.shape[-len(shape) :] != shape:
        raise InputError(f"the operator takes arrays of {shape_text(shape)}, not {shape_text(array.shape)}")
    return array.reshape(-1, prod(shape)), array.shape[: -len(shape)]


def adjoint_error(sensing: Sensing, seed: int = 0) -> float:
    """The adjoint test: how far ``<A x, y>`` is from ``<x, Aᵀ y>`` for random x and y, as a fraction.

    Parameters
    ----------
    sensing
        The operator to test.
    seed
        Chooses x and y.

    Returns
    -------
    float
        Below 1e-4 for a true adjoint in float32, and near 1 for a wrong one.

    Examples
    --------
    >>> from fewlux.sensing import ScrambledHadamard, adjoint_error
    >>> adjoint_error(ScrambledHadamard.random((30, 50), 0.25)) < 1e-4
    True
    """
    random = np.random.default_rng(seed)
    images = random.standard_normal((2, sensing.size), np.float32)
    readings = random.standard_normal((2, sensing.count), np.float32)
    there = sensing._forward(images).astype(float) @ readings.T
    back = images @ sensing._adjoint(readings).astype(float).T
    size = np.linalg.norm(there) + np.linalg.norm(back)
    return float(np.linalg.norm(there - back) / size) if size else 0.0
