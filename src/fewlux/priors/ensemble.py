"""An ensemble of orthogonal 2D dictionary pairs.

Miandji, Kronander and Unger, "Compressive Image Reconstruction in Reduced Union of Subspaces", 2015.
"""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from fewlux.core.archive import Archive, save_archive
from fewlux.core.errors import InputError
from fewlux.core.files import FilePath
from fewlux.kernels.canvas import Box
from fewlux.kernels.dictionaries import sparse_errors
from fewlux.kernels.lanes import LANES, aligned


@dataclass(frozen=True, eq=False)
class Ensemble:
    """The prior of ``method="subspace"``: a patch ``P`` is sparse in one pair, as ``left.T @ P @ right``.

    Attributes
    ----------
    lefts, rights
        Orthogonal matrices, ``(count, side, side)`` and ``(count, channels * side, channels * side)``. The
        channels of a patch stand side by side.
    sparsity
        The number of coefficients that training kept in each patch.
    objective
        The mean squared error of a patch after each round of the latest training.
    """

    kind: ClassVar[str] = "ensemble"

    lefts: np.ndarray
    rights: np.ndarray
    sparsity: int
    objective: np.ndarray

    def __post_init__(self) -> None:
        for name in ("lefts", "rights"):
            bases = np.array(getattr(self, name), np.float32, order="C")
            square = bases.ndim == 3 and bases.size and bases.shape[1] == bases.shape[2]
            if not square or not np.allclose(bases.mT @ bases, np.eye(bases.shape[1]), atol=1e-3):
                raise InputError("an ensemble's dictionaries must be square orthogonal matrices")
            object.__setattr__(self, name, bases)
        if len(self.lefts) != len(self.rights) or self.rights.shape[1] % self.lefts.shape[1]:
            raise InputError("an ensemble's left and right dictionaries do not pair up")
        if not 1 <= self.sparsity <= self.box.size:
            raise InputError(f"an ensemble's sparsity must be from 1 to {self.box.size}")

    @property
    def count(self) -> int:
        return len(self.lefts)

    @property
    def box(self) -> Box:
        return Box(self.lefts.shape[1], self.rights.shape[1] // self.lefts.shape[1])

    def errors(self, batches: np.ndarray, tolerance: float) -> tuple[np.ndarray, np.ndarray]:
        """For each patch of `batches` and each pair, the terms that reach `tolerance` and the least error."""
        terms, errors = np.empty((2, len(batches), self.count, LANES), np.float32)
        scratch, largest = aligned(2, self.box.size, LANES), aligned(self.sparsity, LANES)
        sparse_errors(batches, self.lefts, self.rights, tolerance, scratch, largest, terms, errors)
        return terms.mT.reshape(-1, self.count), errors.mT.reshape(-1, self.count)

    def memberships(self, batches: np.ndarray, tolerance: float) -> np.ndarray:
        """Algorithm 1: the pair that reaches `tolerance` in the fewest terms, or else comes nearest."""
        terms, errors = self.errors(batches, tolerance)
        return np.where(terms <= self.sparsity, terms - self.sparsity - 1, errors).argmin(axis=1)

    def extended(self, new: "Ensemble") -> "Ensemble":
        lefts, rights = np.concatenate([self.lefts, new.lefts]), np.concatenate([self.rights, new.rights])
        return Ensemble(lefts, rights, self.sparsity, new.objective)

    def save(self, path: FilePath) -> None:
        save_archive(path, self.kind, vars(self))

    @classmethod
    def from_archive(cls, archive: Archive) -> "Ensemble":
        return cls(archive["lefts"], archive["rights"], int(archive["sparsity"]), archive["objective"])
