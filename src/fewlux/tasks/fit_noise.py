"""The noise in an image, as the tasks find it."""

from __future__ import annotations

from numpy.typing import ArrayLike

from fewlux.core.job import start_job
from fewlux.core.noise_model import NoiseModel
from fewlux.tasks.inputs import checked_lazily, gather
from fewlux.tasks.labelled import labelled
from fewlux.tasks.restoration import findings
from fewlux.tasks.result import Result
from fewlux.tasks.statistics import FirstPass
from fewlux.tasks.tile import Tile


def _find(image: ArrayLike, known: ArrayLike | None, missing: ArrayLike | None, axes: str | None) -> Result:
    planes, axes = checked_lazily(image, axes)
    inputs, first_pass = gather(image, axes, known=known, missing=missing), FirstPass(planes.shape, None)
    with start_job(threads=1) as job:
        statistics, crops = first_pass.settle(
            [first_pass.look(inputs, block) for block in first_pass.blocks()]
        )
        return findings(statistics, [Tile.of_crop(crop, statistics) for crop in crops], job)


@labelled
def fit_noise(
    image: ArrayLike,
    known: ArrayLike | None = None,
    *,
    missing: ArrayLike | None = None,
    axes: str | None = None,
) -> NoiseModel:
    """Find the model that ``noise="auto"`` would use, to look at it or to use it again.

    Parameters
    ----------
    image : (..., y, x[, c]) array_like
        A Dask array is computed a block at a time.
    known, missing, axes
        As for `inpaint`.

    Returns
    -------
    NoiseModel
        Each channel's gain, offset, read noise and clipping, and the noise's correlation.

    Examples
    --------
    >>> import numpy as np, fewlux
    >>> photons = np.random.default_rng(0).poisson(np.linspace(5, 100, 128), (128, 128))
    >>> round(fewlux.fit_noise(4 * photons + 100).gain[0])
    4
    """
    model = _find(image, known, missing, axes).noise_model
    assert model is not None
    return model


@labelled
def estimate_noise(
    image: ArrayLike,
    known: ArrayLike | None = None,
    *,
    missing: ArrayLike | None = None,
    axes: str | None = None,
) -> float:
    """The strength of the noise that `fit_noise` finds, as one number.

    Parameters
    ----------
    image, known, missing, axes
        As for `fit_noise`.

    Returns
    -------
    float
        The standard deviation, in the data's units. Where it varies, this is its root mean square.

    Examples
    --------
    >>> import numpy as np, fewlux
    >>> round(fewlux.estimate_noise(np.random.default_rng(0).normal(100, 5, (128, 128))))
    5
    """
    return _find(image, known, missing, axes).noise
