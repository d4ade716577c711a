"""Operators that are known only by what they do, and are written out and factorised if they are small."""

from functools import cached_property

import numpy as np

from fewlux.sensing.base import Sensing
from fewlux.sensing.blocks import Blocks, Group

# Up to here, writing the matrix out and factorising it costs less than conjugate gradients at every step.
MOST_FACTORISED_ROWS = 4096
MOST_FACTORISED_ENTRIES = 2**26


class Factorised(Sensing):
    """The factors last as long as the operator does, so a second call with it starts at once."""

    def orthogonalised(self, values: np.ndarray) -> tuple[Sensing, np.ndarray]:
        return self._dense.orthogonalised(values) if self._needs_factors else (self, values)

    def keep(self, kept: np.ndarray) -> Sensing:
        return self._dense.keep(kept) if self._needs_factors else super().keep(kept)

    def scaled(self, factors: np.ndarray | float) -> Sensing:
        return self._dense.scaled(factors) if self._needs_factors else super().scaled(factors)

    @property
    def _needs_factors(self) -> bool:
        small = self.count <= MOST_FACTORISED_ROWS and self.count * self.size <= MOST_FACTORISED_ENTRIES
        return small and self.row_gains is None

    def _matrix(self) -> np.ndarray:
        return self._adjoint(np.eye(self.count, dtype=np.float32))

    @cached_property
    def _dense(self) -> Blocks:
        group = Group(self._matrix(), np.arange(self.size)[np.newaxis], np.arange(self.count)[np.newaxis])
        return Blocks(self.shape, [group])
