"""What ``A @ B`` makes: one operator after another, or an operator seen from the coefficients of a basis."""

from functools import cached_property
from typing import Protocol, runtime_checkable

import numpy as np

from fewlux.core.errors import InputError, shape_text
from fewlux.sensing.base import Sensing
from fewlux.sensing.factorised import Factorised


@runtime_checkable
class Basis(Protocol):
    """`analyse` is the adjoint of `synthesise`, and `synthesise` undoes it. Coefficients have `shape`."""

    @property
    def shape(self) -> tuple[int, ...]: ...

    def analyse(self, planes: np.ndarray) -> np.ndarray: ...

    def synthesise(self, coefficients: np.ndarray) -> np.ndarray: ...


def compose(outer: Sensing, inner: object) -> Sensing:
    if isinstance(inner, Sensing):
        return Composed(outer, inner)
    if isinstance(inner, Basis):
        return InBasis(outer, inner)
    raise InputError(
        f"@ joins two operators, not an operator and {type(inner).__name__}: "
        "call forward on an image, or wrap a matrix in fewlux.sensing.Linear"
    )


class Composed(Factorised):
    """`outer` reads what `inner` has read, taken row by row as an image."""

    outer: Sensing
    inner: Sensing

    def __init__(self, outer: Sensing, inner: Sensing) -> None:
        if outer.size != inner.count:
            raise InputError(
                f"the left operator takes {shape_text(outer.shape)} values, "
                f"but the right one gives {inner.count}"
            )
        self._set(outer=outer, inner=inner, shape=inner.shape, count=outer.count)
        self._set(portable=outer.portable and inner.portable)
        if outer.row_gains is not None and inner.row_gains is not None and not np.ptp(inner.row_gains):
            self._set(row_gains=outer.row_gains * inner.row_gains[0])

    def _forward(self, images: np.ndarray) -> np.ndarray:
        return self.outer._forward(self.inner._forward(images))

    def _adjoint(self, readings: np.ndarray) -> np.ndarray:
        return self.inner._adjoint(self.outer._adjoint(readings))


class InBasis(Sensing):
    """Takes coefficients, and reads the image that they make. Its gains are those of `sensing`."""

    sensing: Sensing
    basis: Basis

    def __init__(self, sensing: Sensing, basis: Basis) -> None:
        self._set(sensing=sensing, basis=basis, shape=basis.shape, count=sensing.count)
        self._set(row_gains=sensing.row_gains)

    @cached_property
    def rate(self) -> float:
        return self.sensing.rate

    def _forward(self, images: np.ndarray) -> np.ndarray:
        return self.sensing.forward(self.basis.synthesise(images.reshape(-1, *self.shape)))

    def _adjoint(self, readings: np.ndarray) -> np.ndarray:
        return self.basis.analyse(self.sensing.adjoint(readings)).reshape(len(readings), -1)
