"""The trained part of adaptive sparse domain selection: for each kind of patch, a basis and a predictor.

Dong, Zhang, Shi and Wu, "Image Deblurring and Super-Resolution by Adaptive Sparse Domain Selection and
Adaptive Regularization", 2011.
"""

from dataclasses import dataclass, fields
from typing import ClassVar

import numpy as np

from fewlux.core.archive import Archive, save_archive
from fewlux.core.errors import InputError
from fewlux.core.files import FilePath
from fewlux.kernels.canvas import Box

SIDE = 7
NEIGHBOURS = np.array([(y, x) for y in (-1, 0, 1) for x in (-1, 0, 1) if y or x])
PATCHES_AT_ONCE = 8192


def nearest_centroids(details: np.ndarray, centroids: np.ndarray) -> np.ndarray:
    """For each row of `details`, the index of the nearest row of `centroids`."""
    halves = np.vecdot(centroids, centroids) / 2
    parts = np.array_split(details, -(-len(details) // PATCHES_AT_ONCE))
    return np.concatenate([(part @ centroids.T - halves).argmax(axis=1) for part in parts])


@dataclass(frozen=True, eq=False)
class Subdictionaries:
    """The prior of ``method="asds"`` and ``"asds-sharp"``.

    Attributes
    ----------
    centroids
        ``(count, 49)``: the mean of each cluster of 7x7 patches, less their own means, on a scale of 0 to 1.
    bases
        ``(count, 49, 49)``: each cluster's principal components, as orthonormal rows.
    predictors
        ``(count, 8)``: each cluster's autoregressive weights, which give a pixel from its neighbours.
    objective
        The mean squared distance of a value from its centroid, after each round of the latest training.
    """

    kind: ClassVar[str] = "subdictionaries"
    box: ClassVar[Box] = Box(SIDE)

    centroids: np.ndarray
    bases: np.ndarray
    predictors: np.ndarray
    objective: np.ndarray

    def __post_init__(self) -> None:
        size = self.box.size
        for name, shape in (
            ("centroids", (size,)),
            ("bases", (size, size)),
            ("predictors", (len(NEIGHBOURS),)),
        ):
            array = np.array(getattr(self, name), np.float32, order="C")
            if array.shape != (self.count, *shape) or not array.size or not np.isfinite(array).all():
                raise InputError(
                    f"sub-dictionaries need finite {name} of {SIDE}x{SIDE} patches for each cluster"
                )
            object.__setattr__(self, name, array)

    @property
    def count(self) -> int:
        return len(self.centroids)

    def extended(self, new: "Subdictionaries") -> "Subdictionaries":
        pairs = (self.centroids, new.centroids), (self.bases, new.bases), (self.predictors, new.predictors)
        centroids, bases, predictors = map(np.concatenate, pairs)
        return Subdictionaries(centroids, bases, predictors, new.objective)

    def save(self, path: FilePath) -> None:
        save_archive(path, self.kind, vars(self))

    @classmethod
    def from_archive(cls, archive: Archive) -> "Subdictionaries":
        return cls(*(archive[field.name] for field in fields(cls)))
