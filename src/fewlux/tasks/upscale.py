"""Rebuilding a sharp, large image from a blurred, decimated and noisy one."""

from math import prod
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from fewlux.core.axes import from_planes, to_planes
from fewlux.core.errors import InputError, shape_text
from fewlux.core.job import Progress, start_job
from fewlux.core.numbers import result_type
from fewlux.methods.table import resolve_method
from fewlux.sensing.footprints import Degradation
from fewlux.tasks.load import open_prior
from fewlux.tasks.masks import known_planes, require_samples
from fewlux.tasks.noise_model import Noise
from fewlux.tasks.planes import MOST_SIDE, checked_planes
from fewlux.tasks.result import Result
from fewlux.tasks.small_image import SmallImage

MOST_BYTES = 2**33


def enlarged_shape(shape: tuple[int, ...], axes: str, scale: float) -> tuple[int, ...]:
    """The shape of what `upscale` returns."""
    scale = Degradation(scale).scale
    return tuple(
        int(side * scale + 0.5) if axis in "yx" else side for side, axis in zip(shape, axes, strict=True)
    )


def _allocated(shape: tuple[int, ...], axes: str, dtype: np.dtype) -> np.ndarray:
    size = prod(shape) * dtype.itemsize
    cause = f"the output of {shape_text(shape)} {dtype} would need {size / 2**30:,.1f} GiB of memory"
    if size > MOST_BYTES or max(shape[axes.index("y")], shape[axes.index("x")]) > MOST_SIDE:
        raise InputError(f"{cause}; the limit is {MOST_BYTES >> 30} GiB, and {MOST_SIDE:,} pixels a side")
    try:
        return np.empty(shape, dtype)
    except MemoryError as error:
        raise InputError(f"{cause}, which is more than there is") from error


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
    axes: str | None = None,
    dtype: DTypeLike | None = None,
    prior: Any = None,
    threads: int | None = None,
    device: str = "cpu",
    seed: int = 0,
    progress: Progress | None = None,
    full_output: bool = False,
) -> Any:
    """Enlarge or deblur an image or video, so that blurring and decimating the result gives it back.

    Parameters
    ----------
    small
        Real numbers in any units. NaN and infinity are treated as missing. Only y and x are enlarged.
    scale
        From 1, which deblurs, to 16. It need not be whole.
    blur, kernel
        What blurred the image: the standard deviation of a Gaussian, or a point spread function about its
        middle, both in the result's pixels. With neither, it was an ordinary antialiased resize.
    align
        ``"centre"``: both images cover one area, as after a resize. ``"corner"``: their first pixels have
        one centre, as after ``large[::scale, ::scale]``.
    method
        ``"auto"``, ``"asds"``, ``"asds-sharp"``, ``"bicubic"``, or a dataclass from `fewlux.methods`.
    noise
        As for `denoise`. Integers also have the noise of their rounding, 0.29.
    effort, axes, dtype, prior, threads, device, seed, progress
        As for `inpaint`.
    full_output
        Return a `fewlux.Result`, with the noise level that was used.

    Examples
    --------
    >>> import numpy as np, fewlux
    >>> ramp = np.add.outer(np.arange(20.0), np.arange(30.0))
    >>> large = fewlux.upscale(ramp, 2, align="corner")
    >>> large.shape, round(float(large[15, 30]), 1)
    ((40, 60), 22.5)
    """
    recipe, degradation = resolve_method("upscale", method), Degradation(scale, blur, kernel, align)
    planes, axes = checked_planes(small, axes)
    shape = enlarged_shape(from_planes(planes, axes).shape, axes, scale)
    out = _allocated(shape, axes, result_type(dtype, planes.dtype))
    degradation.require_fit(to_planes(out, axes).shape[-2:])
    known = known_planes(small, None, None, axes)
    require_samples(known)
    options: dict[str, Any] = {"effort": effort, "seed": seed, "threads": threads, "device": device}
    with start_job(prior=open_prior(prior), progress=progress, **options) as job:
        image = SmallImage(planes, known, degradation, "auto" if noise is None else noise, axes)
        image.enlarge(recipe, to_planes(out, axes), job)
    return Result(out, image.noise_level) if full_output else out
