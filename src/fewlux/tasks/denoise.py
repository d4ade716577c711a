"""Removing noise from a complete image."""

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
def denoise(
    noisy: ArrayLike,
    *,
    method: Any = "auto",
    effort: str = "balanced",
    noise: Noise = "auto",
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
    """Remove noise from an image, video, volume or light field.

    Parameters
    ----------
    noisy : (..., y, x[, c]) array_like
        Real numbers in any units. NaN, infinity and stuck pixels are treated as missing, and filled.
    method : {"auto", "patches", "bm3d", "bls-gsm"} or fewlux.methods.Method
    noise : "auto", float, array_like, NoiseModel or "poisson"
        By default a `NoiseModel` is fitted to the data. With `counts` or in radiance, the level follows the
        noise from place to place. The other forms are as for `inpaint`.
    effort, counts, guides, domain, axes, dtype, prior, threads, device, seed, progress
        As for `inpaint`.
    full_output : bool
        Whether to return a `Result`, with the noise that was found and each value's uncertainty. It about
        doubles the time.

    Returns
    -------
    ndarray or Result
        The image, with the same shape and units.

    Examples
    --------
    >>> import numpy as np, fewlux
    >>> noisy = np.random.default_rng(0).normal(100, 10, (64, 64))
    >>> bool(fewlux.denoise(noisy).std() < 2)
    True
    """
    prepared = prepare_restoration(
        "denoise", noisy, method=method, effort=effort, noise=noise, counts=counts, guides=guides,
        domain=domain, axes=axes, dtype=dtype, prior=prior, threads=threads, device=device, seed=seed,
        with_uncertainty=full_output,
    )  # fmt: skip
    return prepared.outcome(progress, full_output, from_gpu=not on_host(noisy))
