"""Operators from SciPy and PyLops."""

from collections.abc import Callable
from math import prod
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from fewlux.core.errors import InputError, shape_text
from fewlux.sensing.base import Sensing, adjoint_error, equal_gains
from fewlux.sensing.checks import checked_shape
from fewlux.sensing.factorised import Factorised


class Linear(Factorised):
    """Any real SciPy or PyLops ``LinearOperator``, or a dense or sparse matrix, on the image read row by row.

    Parameters
    ----------
    operator
        It must have an adjoint, and pass the adjoint test.
    shape
        The image's ``(y, x)``. A PyLops operator's ``dims`` serve if it is left out.

    Examples
    --------
    >>> import scipy.sparse
    >>> from fewlux.sensing import Linear
    >>> Linear(scipy.sparse.eye(2, 4), (2, 2)).forward([[1, 2], [3, 4]])
    array([1., 2.], dtype=float32)
    """

    operator: Any

    def __init__(self, operator: Any, shape: ArrayLike | None = None) -> None:
        from scipy.sparse.linalg import aslinearoperator

        try:
            linear = aslinearoperator(operator)
        except (TypeError, ValueError) as error:
            raise InputError(f"sensing must be a linear operator, not {type(operator).__name__}") from error
        count, size = map(int, linear.shape)
        lengths = checked_shape(getattr(operator, "dims", [size]) if shape is None else shape, axes=None)
        if prod(lengths) != size:
            raise InputError(f"the operator takes {size} values, but the image is {shape_text(lengths)}")
        self._set(operator=linear, shape=lengths, count=count)
        try:
            mismatch = adjoint_error(self)
        except NotImplementedError as error:
            raise InputError("the operator has no adjoint: give it an rmatvec") from error
        if not mismatch < 1e-2:
            raise InputError(f"the operator fails the adjoint test: its rmatvec is off by {mismatch:.0%}")
        probe = np.random.default_rng(0).standard_normal(count, np.float32)
        echo = self.forward(self.adjoint(probe))
        gain = float(echo @ probe / (probe @ probe))
        if not gain > 0:
            raise InputError("the operator gives only zeros, so it measures nothing")
        if np.abs(echo / gain - probe).max() < 1e-4:
            self._set(row_gains=equal_gains(count, gain))

    def _forward(self, images: np.ndarray) -> np.ndarray:
        return _each(self.operator.matvec, images)

    def _adjoint(self, readings: np.ndarray) -> np.ndarray:
        return _each(self.operator.rmatvec, readings)

    def _matrix(self) -> np.ndarray:
        return np.asarray(self.operator.rmatmat(np.eye(self.count)).T, np.float32, order="C")


def _each(product: Callable[[np.ndarray], np.ndarray], rows: np.ndarray) -> np.ndarray:
    results = np.array([product(row.astype(float)) for row in rows])
    if np.iscomplexobj(results):
        raise InputError("the operator gives complex values: stack their real and imaginary parts as rows")
    return results.astype(np.float32)


def as_sensing(operator: Any) -> Sensing:
    return operator if isinstance(operator, Sensing) else Linear(operator)
