"""Rebuilding a sharp, large image from a blurred, decimated and noisy one."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from fewlux.core.arrays import on_host
from fewlux.core.job import Progress
from fewlux.tasks.labelled import labelled
from fewlux.tasks.noise_option import Noise
from fewlux.tasks.result import Result
from fewlux.tasks.super_resolution import enlarged_shape as enlarged_shape
from fewlux.tasks.super_resolution import prepare_super_resolution


@labelled
def upscale(
    small: ArrayLike,
    scale: float,
    *,
    blur: float | None = None,
    kernel: ArrayLike | None = None,
    align: str = "centre",
    method: Any = "auto",
    effort: str = "balanced",
    noise: Noise = "auto",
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
    """Enlarge or deblur an image or video, so that blurring and decimating the result gives it back.

    Parameters
    ----------
    small : (..., y, x[, c]) array_like
        Real numbers in any units. NaN and infinity are treated as missing. Only y and x are enlarged.
    scale : float
        From 1, which deblurs, to 16. It need not be whole.
    blur, kernel : float or (h, w) array_like, optional
        What blurred the image: the standard deviation of a Gaussian, or a point spread function about its
        middle, both in the result's pixels. With neither, it was a resize, with or without antialiasing.
    align : {"centre", "corner"}
        ``"centre"``: both images cover one area, as after a resize. ``"corner"``: their first pixels have
        one centre, as after ``large[::scale, ::scale]``.
    method : {"auto", "patches", "asds", "asds-sharp", "bicubic"} or an object like those in `fewlux.methods`
    noise
        As for `denoise`. Integers also have the noise of their rounding, 0.29.
    effort, domain, axes, dtype, prior, threads, device, seed, progress
        As for `inpaint`, but it computes only on the CPU.
    full_output : bool
        Whether to return a `Result`, with the noise that was assumed.

    Returns
    -------
    ndarray or Result
        The image in the same units, with `scale` times as many pixels along y and x.

    Examples
    --------
    >>> import numpy as np, fewlux
    >>> ramp = np.add.outer(np.arange(20.0), np.arange(30.0))
    >>> large = fewlux.upscale(ramp, 2, align="corner")
    >>> large.shape, round(float(large[15, 30]), 1)
    ((40, 60), 22.5)
    """
    prepared = prepare_super_resolution(
        small, scale, blur=blur, kernel=kernel, align=align, method=method, effort=effort, noise=noise,
        domain=domain, axes=axes, dtype=dtype, prior=prior, threads=threads, device=device, seed=seed,
    )  # fmt: skip
    return prepared.outcome(progress, full_output, from_gpu=not on_host(small))
