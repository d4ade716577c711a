"""Rebuilding an image from a fraction of its pixels."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from fewlux.core.arrays import on_host
from fewlux.core.job import Progress
from fewlux.tasks.inputs import Guides
from fewlux.tasks.labelled import labelled
from fewlux.tasks.noise_option import Noise
from fewlux.tasks.restoration import prepare_restoration
from fewlux.tasks.result import Result


@labelled
def inpaint(
    image: ArrayLike,
    known: ArrayLike | None = None,
    *,
    missing: ArrayLike | None = None,
    method: Any = "auto",
    effort: str = "balanced",
    noise: Noise = None,
    counts: ArrayLike | None = None,
    guides: Guides = None,
    domain: str = "linear",
    axes: str | None = None,
    dtype: DTypeLike | None = None,
    prior: Any = None,
    threads: int | None = None,
    device: str | None = None,
    seed: int = 0,
    progress: Progress | None = None,
    full_output: bool = False,
) -> np.ndarray | Result:
    """Fill the missing pixels of an image, video, volume or light field.

    Parameters
    ----------
    image : (..., y, x[, c]) array_like
        Real numbers in any units. NaN, infinity and masked values are missing. If any array is Dask's, so is
        the result, and nothing is computed yet.
    known, missing : (..., y, x[, c]) array_like, optional
        A mask of two levels. It has the image's axes, or those less c, or just y and x.
    method : {"auto", "patches", "kriging", "subspace", "delaunay"} or fewlux.methods.Method
    effort : {"fast", "balanced", "best"}
    noise : float, array_like, NoiseModel, "poisson" or "auto", optional
        The samples' standard deviation, a map of them, or their model. Without it, samples are exact and come
        back bit for bit. ``"poisson"`` is for counts of photons, and returns floats.
    counts : (..., y, x[, c]) array_like, optional
        How many samples each value is the mean of. Zero is missing. `noise` is that at a count of 1, and by
        default is found from place to place.
    guides : (..., y, x[, any]) array_like or a list of them, optional
        Complete auxiliary features, such as albedo and normals, whose edges and texture the result follows.
    domain : {"linear", "radiance"}
        ``"radiance"`` is linear light of high dynamic range, as in EXR files.
    axes : str, optional
        Such as ``"cyx"``, ``"tyxc"``, ``"zyx"`` or ``"uvyxc"``. By default a still, with up to four channels.
    dtype : dtype, optional
        The type of the result, by default the image's. Values are never rescaled.
    prior : prior, path or callable, optional
        A prior from `fewlux.train`, or a function ``denoise(image, sigma)`` in the data's units.
    threads : int, optional
        By default, one for each core. The result is the same for any number.
    device : {"cpu", "cuda"}, optional
        By default, where `image` is. A CuPy array gives one back.
    seed : int
        Chooses the samples that are held back.
    progress : callable, optional
        Called with the fraction done.
    full_output : bool
        Whether to return a `Result`, with each value's uncertainty and an estimate of the error.

    Returns
    -------
    ndarray or Result
        The image, with the same shape and units.

    Examples
    --------
    >>> import numpy as np, fewlux
    >>> ramp = np.add.outer(np.arange(40.0), np.arange(40.0))
    >>> known = np.random.default_rng(0).random(ramp.shape) < 0.3
    >>> filled = fewlux.inpaint(np.where(known, ramp, np.nan))
    >>> bool(np.abs(filled - ramp).mean() < 0.1)
    True
    """
    prepared = prepare_restoration(
        "inpaint", image, known=known, missing=missing, method=method, effort=effort, noise=noise,
        counts=counts, guides=guides, domain=domain, axes=axes, dtype=dtype, prior=prior, threads=threads,
        device=device, seed=seed, with_uncertainty=full_output,
    )  # fmt: skip
    return prepared.outcome(progress, full_output, from_gpu=not on_host(image))
