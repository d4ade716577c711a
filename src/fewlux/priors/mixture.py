"""A mixture of Gaussians over the shapes of patches, whatever their brightness and contrast."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import ClassVar

import numpy as np

from fewlux.core.archive import Archive, save_archive
from fewlux.core.arrays import kept_beside, namespace
from fewlux.core.errors import InputError
from fewlux.core.files import FilePath
from fewlux.kernels.canvas import Box
from fewlux.kernels.gaussians import whitened_energies
from fewlux.kernels.lanes import LANES
from fewlux.kernels.teams import Scratch

SIDE = 16
RIDGE = 1e-3
# Keeps a component that is flat, in whole or in part, invertible.
FAINT_NOISE = 1e-5


def unit_variance(covariances: np.ndarray) -> np.ndarray:
    """`covariances`, each scaled so that its diagonal averages 1."""
    return covariances / np.einsum("...ii->...", covariances)[..., None, None] * covariances.shape[-1]


@dataclass(frozen=True, eq=False)
class Mixture:
    """The prior of ``method="auto"``.

    Attributes
    ----------
    covariances
        ``(count, side * side, side * side)``, of patches less their mean and scaled to unit variance.
    weights
        How often each component occurs.
    objective
        The mean negative log-likelihood of a value, up to a constant, after each round of training.
    """

    kind: ClassVar[str] = "mixture"

    covariances: np.ndarray
    weights: np.ndarray
    objective: np.ndarray
    _crops: dict[int, "Mixture"] = field(default_factory=dict, init=False, repr=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "covariances", np.asarray(self.covariances, np.float32, order="C"))
        object.__setattr__(self, "weights", np.array(self.weights, np.float64))
        if self.covariances.ndim != 3 or self.covariances.shape != (self.count, self.box.size, self.box.size):
            raise InputError("a mixture needs one square covariance of square patches for each weight")
        if not (self.count and (self.weights > 0).all() and np.isfinite(self.covariances).all()):
            raise InputError("a mixture's weights must be positive and its covariances finite")

    @property
    def count(self) -> int:
        return len(self.weights)

    @property
    def box(self) -> Box:
        return Box(round(self.covariances.shape[1] ** 0.5))

    @cached_property
    def _whitening(self) -> tuple[np.ndarray, np.ndarray]:
        from scipy.linalg.lapack import dtrtri

        size = self.box.size
        factors = np.linalg.cholesky(self.covariances + RIDGE * np.eye(size))
        volumes = 2 * np.log(np.einsum("kii->ki", factors)).sum(axis=1) - 2 * np.log(self.weights)
        whiteners = np.array([dtrtri(factor, lower=True)[0] for factor in factors], np.float32, order="C")
        return whiteners, np.exp(volumes / size).astype(np.float32)

    def costs(self, batches: np.ndarray) -> np.ndarray:
        """``(batches, count, LANES)``: lowest for the component that, at its best scale, explains a patch."""
        whiteners, volumes = (kept_beside(batches, table) for table in self._whitening)
        energies = namespace(batches).empty((len(batches), self.count, LANES), np.float32)
        whitened_energies(batches, whiteners, Scratch(3 * self.box.size * LANES), energies)
        return (energies + np.float32(1e-20)) * volumes[:, None]

    def cropped(self, side: int) -> "Mixture":
        """The same components for the central part of their patches."""
        if side not in self._crops:
            margin = (self.box.side - side) // 2
            centre = self.covariances.reshape(-1, *[self.box.side] * 4)[
                :, *[slice(margin, margin + side)] * 4
            ]
            covariances = centre.copy().reshape(-1, side * side, side * side)
            for axis in (1, 2):
                covariances -= covariances.mean(axis=axis, keepdims=True)
            covariances = unit_variance(covariances + FAINT_NOISE * np.eye(side * side, dtype=np.float32))
            self._crops[side] = Mixture(covariances, self.weights, self.objective)
        return self._crops[side]

    def extended(self, new: "Mixture") -> "Mixture":
        weights = np.concatenate([self.weights, new.weights]) / 2
        return Mixture(np.concatenate([self.covariances, new.covariances]), weights, new.objective)

    def save(self, path: FilePath) -> None:
        # A Cholesky factor is a quarter of the size in half precision, and no rounding makes it indefinite.
        # Single precision can leave a component of few distinct patches a little indefinite itself.
        deficits = -np.linalg.eigvalsh(self.covariances.astype(float))[:, :1, None].clip(max=0)
        factors = np.linalg.cholesky(self.covariances + (FAINT_NOISE + deficits) * np.eye(self.box.size))
        triangles = factors[:, *np.tril_indices(self.box.size)].astype(np.float16)
        save_archive(
            path, self.kind, {"factors": triangles, "weights": self.weights, "objective": self.objective}
        )

    @classmethod
    def from_archive(cls, archive: Archive) -> "Mixture":
        count, length = archive["factors"].shape
        if length != SIDE**2 * (SIDE**2 + 1) // 2:
            raise InputError(f"a mixture's patches must be {SIDE}x{SIDE}")
        covariances = np.empty((count, SIDE**2, SIDE**2), np.float32)
        factor, lower = np.zeros((SIDE**2, SIDE**2), np.float32), np.tri(SIDE**2, dtype=bool)
        for covariance, triangle in zip(covariances, archive["factors"], strict=True):
            factor[lower] = triangle
            np.matmul(factor, factor.T, out=covariance)
        return cls(covariances, archive["weights"], archive["objective"])
