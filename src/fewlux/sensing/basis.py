"""An operator seen from the coefficients of a basis."""

from functools import cached_property
from typing import Protocol

import numpy as np

from fewlux.sensing.base import Sensing


class Basis(Protocol):
    """`analyse` is the adjoint of `synthesise`, and `synthesise` undoes it. Coefficients have `shape`."""

    @property
    def shape(self) -> tuple[int, ...]: ...

    def analyse(self, planes: np.ndarray) -> np.ndarray: ...

    def synthesise(self, coefficients: np.ndarray) -> np.ndarray: ...


class InBasis(Sensing):
    """Takes coefficients, and reads the image that they make. Its gains are those of `sensing`."""

    sensing: Sensing
    basis: Basis

    def __init__(self, sensing: Sensing, basis: Basis) -> None:
        self._set(
            sensing=sensing, basis=basis, shape=basis.shape, count=sensing.count, row_gains=sensing.row_gains
        )

    @cached_property
    def rate(self) -> float:
        return self.sensing.rate

    def _forward(self, images: np.ndarray) -> np.ndarray:
        return self.sensing.forward(self.basis.synthesise(images.reshape(-1, *self.shape)))

    def _adjoint(self, readings: np.ndarray) -> np.ndarray:
        return self.basis.analyse(self.sensing.adjoint(readings)).reshape(len(readings), -1)
