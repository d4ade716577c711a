"""The level of the noise in an image, as the tasks estimate it."""

from numpy.typing import ArrayLike

from fewlux.tasks.arguments.inputs import gather
from fewlux.tasks.arguments.planes import checked_lazily
from fewlux.tasks.tiled.overview import Surveyor


def estimate_noise(
    image: ArrayLike,
    known: ArrayLike | None = None,
    *,
    missing: ArrayLike | None = None,
    axes: str | None = None,
) -> float:
    """The standard deviation of white noise in an image's known values: what ``noise="auto"`` uses.

    A Dask array is computed a block at a time.

    Examples
    --------
    >>> import numpy as np, fewlux
    >>> round(fewlux.estimate_noise(np.random.default_rng(0).normal(100, 5, (128, 128))))
    5
    """
    planes, axes = checked_lazily(image, axes)
    return Surveyor(planes.shape, "auto").overview(gather(image, axes, known=known, missing=missing)).level
