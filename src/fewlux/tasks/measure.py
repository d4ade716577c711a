"""Simulating a compressive camera."""

from collections.abc import Callable
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from fewlux.core.axes import resolve_axes, to_planes
from fewlux.core.errors import InputError, require_whole, shape_text
from fewlux.core.job import start_job
from fewlux.core.numbers import real_array
from fewlux.sensing import (
    Fourier,
    Gaussian,
    HadamardRows,
    Linear,
    Measurement,
    Pixels,
    ScrambledHadamard,
    Sensing,
    WaveletGaussian,
)

DEFAULT_RATE = 0.25
CAMERAS: dict[str, Callable[..., Sensing]] = {
    "hadamard": ScrambledHadamard.random,
    "gaussian": Gaussian.random,
    "pixels": Pixels.random,
    "fourier": Fourier.random,
    "sequency": lambda shape, rate, seed: HadamardRows.lowest(shape, rate),
    "wavelet-gaussian": WaveletGaussian.random,
}


def measure(
    image: ArrayLike,
    sensing: Any = "hadamard",
    *,
    rate: float | None = None,
    block: int | None = None,
    snr_db: float | None = None,
    axes: str | None = None,
    seed: int = 0,
) -> Measurement:
    """Simulate a camera that records projections of an image.

    Parameters
    ----------
    image
        Grey, or with any number of channels, which all see the same patterns.
    sensing
        ``"hadamard"`` (scrambled), ``"gaussian"``, ``"pixels"``, ``"fourier"``, ``"sequency"`` (the
        smoothest Hadamard patterns), ``"wavelet-gaussian"``, an operator from `fewlux.sensing`, or a
        ``LinearOperator``.
    rate
        Readings for each pixel, above 0 and at most 1. The default is 0.25.
    block
        The side of a block, 32 by default: ``"hadamard"`` mixes its square of scattered pixels at a time, and
        ``"gaussian"`` measures square blocks.
    snr_db
        Adds white Gaussian noise this many decibels below the readings' mean square.
    axes
        The image's axes, such as ``"cyx"``.
    seed
        Chooses the patterns and the noise.

    Returns
    -------
    Measurement
        For `recover`, or to save.

    Examples
    --------
    >>> import fewlux, numpy as np
    >>> fewlux.measure(np.ones((40, 60, 3)), "hadamard", rate=0.1).values.shape
    (240, 3)
    """
    array = real_array(image, "the image")
    letters = resolve_axes(array.shape, axes)
    if set(letters) - set("yxc"):
        raise InputError(f"measure takes still images, with axes y, x and c, not {letters!r}")
    planes = to_planes(array, letters).astype(float)
    if np.ma.is_masked(image) or not np.isfinite(planes).all():
        raise InputError("the image holds NaN, infinite or masked values, which would spoil every reading")
    if snr_db is not None and not (isinstance(snr_db, Real) and snr_db > -200):
        raise InputError(f"snr_db must be a number of decibels, such as 30, not {snr_db!r}")
    with start_job(seed=seed, threads=1):
        operator = _operator(sensing, planes.shape[1:], rate, block, seed)
        values = _exact_readings(operator, planes)
    if snr_db is not None:
        noise = np.random.default_rng([seed, 1]).standard_normal(values.shape)
        values += noise * np.sqrt(np.mean(values**2)) * 10 ** (-snr_db / 20)
    return Measurement(values.T if "c" in letters else values[0], operator, image_type=array.dtype.name)


def _operator(
    sensing: Any, shape: tuple[int, ...], rate: float | None, block: int | None, seed: int
) -> Sensing:
    if not isinstance(sensing, str):
        if rate is not None or block is not None:
            raise InputError("rate and block go with a sensing name; an operator has its own")
        operator = sensing if isinstance(sensing, Sensing) else Linear(sensing, shape)
        if operator.shape != shape:
            raise InputError(
                f"the image is {shape_text(shape)}, but the operator takes {shape_text(operator.shape)}"
            )
        return operator
    name = sensing.lower()
    if name not in CAMERAS:
        raise InputError(f"there is no sensing {sensing!r}; choose from {', '.join(CAMERAS)}")
    options = {"seed": seed}
    if block is not None:
        if name not in ("hadamard", "gaussian"):
            raise InputError(f"block goes with hadamard or gaussian sensing, not with {name}")
        require_whole("block", block, 1)
        options["block"] = block**2 if name == "hadamard" else block
    return CAMERAS[name](shape, DEFAULT_RATE if rate is None else rate, **options)


def _exact_readings(sensing: Sensing, planes: np.ndarray) -> np.ndarray:
    """Operators work in float32, so a large offset or an extreme scale is carried around them."""
    if isinstance(sensing, Pixels):
        return planes[:, sensing.known]
    means = planes.mean(axis=(1, 2), keepdims=True)
    scale = np.abs(planes - means).max() or 1.0
    detail = sensing.forward((planes - means) / scale).astype(float)
    return scale * detail + means[:, 0] * sensing.forward(np.ones(sensing.shape))
