"""Simulating a compressive camera."""

from __future__ import annotations

from collections.abc import Callable
from math import prod
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from fewlux.core.errors import InputError, require_whole, shape_text
from fewlux.core.job import start_job
from fewlux.sensing import (
    Fourier,
    Gaussian,
    HadamardRows,
    Linear,
    Measurement,
    Pixels,
    ScrambledHadamard,
    Sensing,
    Series,
    Snapshot,
    WaveletGaussian,
)
from fewlux.sensing.measurement import has_bayer
from fewlux.tasks.inputs import checked_planes

DEFAULT_RATE = 0.25
DEFAULT_FRAMES = 8
CAMERAS: dict[str, Callable[..., Sensing]] = {
    "hadamard": ScrambledHadamard.random,
    "gaussian": Gaussian.random,
    "pixels": Pixels.random,
    "fourier": Fourier.random,
    "sequency": lambda shape, rate, seed, **options: HadamardRows.lowest(shape, rate, **options),
    "wavelet-gaussian": WaveletGaussian.random,
}


def measure(
    image: ArrayLike,
    sensing: Any = "hadamard",
    *,
    rate: float | None = None,
    block: int | None = None,
    order: str | None = None,
    frames: int | None = None,
    shift: int = 0,
    bayer: str | None = None,
    snr_db: float | None = None,
    axes: str | None = None,
    seed: int = 0,
) -> Measurement:
    """Simulate a camera that records projections of an image, or of each frame of a sequence.

    Parameters
    ----------
    image : ([T,] M, N[, C]) array_like
        Grey, or with any number of channels, which all see the same patterns. Each frame, slice or view
        has patterns of its own.
    sensing : str or operator
        ``"hadamard"`` (scrambled), ``"gaussian"``, ``"pixels"``, ``"fourier"``, ``"sequency"`` (the
        smoothest Hadamard patterns), ``"wavelet-gaussian"``, ``"snapshot"``, an operator from
        `fewlux.sensing`, or a ``LinearOperator``.
    rate : float, optional
        Readings for each pixel, above 0 and at most 1. The default is 0.25.
    block : int, optional
        The side of a block, 32 by default: ``"hadamard"`` mixes its square of scattered pixels at a time, and
        ``"gaussian"`` measures square blocks.
    order : str, optional
        Take the first rows of one Hadamard matrix, unscrambled, in this order: ``"cake-cutting"``,
        ``"russian-doll"``, ``"walsh-2d"``, ``"sequency"`` or ``"natural"``. Sides must be powers of two.
    frames : int, optional
        How many frames a ``"snapshot"`` sums through masks: by default 8 of a video, and all the views of a
        light field or the channels of a still. The last snapshot takes what is left.
    shift : int
        For a ``"snapshot"`` through a prism: the pixels by which each band lies right of the one before.
    bayer : {"rggb", "bggr", "grbg", "gbrg"}, optional
        For a ``"snapshot"`` of an RGB sequence: the sensor sees one colour at each pixel, in this pattern.
    snr_db : float, optional
        Adds white Gaussian noise this many decibels below the readings' mean square.
    axes : str, optional
        The image's axes, such as ``"cyx"`` or ``"tyx"``.
    seed : int
        Chooses the patterns and the noise.

    Returns
    -------
    Measurement
        For `recover`, or to save. Its `values` are ``(count,)``, or ``(count, C)`` with channels.

    Examples
    --------
    >>> import fewlux, numpy as np
    >>> fewlux.measure(np.ones((40, 60, 3)), "hadamard", rate=0.1).values.shape
    (240, 3)
    """
    planes, letters = checked_planes(image, axes)
    if np.ma.is_masked(image) or not np.isfinite(planes).all():
        raise InputError("the image holds NaN, infinite or masked values, which would spoil every reading")
    if snr_db is not None and not (isinstance(snr_db, Real) and snr_db > -200):
        raise InputError(f"snr_db must be a number of decibels, such as 30, not {snr_db!r}")
    outer = dict(zip((letter for letter in "tuvz" if letter in letters), planes.shape[1:-2], strict=True))
    snapshots = isinstance(sensing, str) and sensing.lower() == "snapshot"
    if not outer and "c" in letters and (snapshots or isinstance(sensing, Snapshot | Series)):
        outer, planes, letters = {"c": len(planes)}, planes[np.newaxis], letters.replace("c", "")
    if outer:
        planes = planes.reshape(len(planes), -1, *planes.shape[-2:])
    if order is not None and not (isinstance(sensing, str) and sensing.lower() in ("hadamard", "sequency")):
        raise InputError("order goes with the sensing name hadamard or sequency")
    with start_job(seed=seed, threads=1):
        if snapshots and (rate is not None or block is not None):
            raise InputError("a snapshot takes frames, which set its rate, and neither rate nor block")
        if not snapshots and (frames is not None or shift or bayer):
            raise InputError("frames, shift and bayer go with the sensing name snapshot")
        if snapshots:
            operator: Sensing = _snapshots(planes.shape[1:], outer, frames, shift, bayer, seed)
        else:
            operator = _operator(sensing, planes.shape[1:], rate, block, order, seed)
        if has_bayer(operator):
            if len(planes) != 3:
                raise InputError("a Bayer sensor takes a sequence with three channels: red, green and blue")
            planes, letters = planes.swapaxes(0, 1).reshape(1, *operator.shape), letters.replace("c", "")
        values = _exact_readings(operator, planes)
    if snr_db is not None:
        noise = np.random.default_rng([seed, 1]).standard_normal(values.shape)
        values += noise * np.sqrt(np.mean(values**2)) * 10 ** (-snr_db / 20)
    readings = values.T if "c" in letters else values[0]
    return Measurement(readings, operator, image_type=planes.dtype.name, outer=outer)


def _snapshots(
    shape: tuple[int, ...],
    outer: dict[str, int],
    frames: int | None,
    shift: int,
    bayer: str | None,
    seed: int,
) -> Series:
    """Every snapshot has the same masks, as in a real camera."""
    if not outer:
        raise InputError("a snapshot sums several frames, views or bands, but this is one grey image")
    if frames is None:
        frames = min(DEFAULT_FRAMES, shape[0]) if outer.keys() & "tz" else shape[0]
    require_whole("frames", frames, 1, shape[0])
    full, (count, rest) = (
        Snapshot.random((frames, *shape[1:]), shift=shift, bayer=bayer, seed=seed),
        divmod(shape[0], frames),
    )
    return Series([full] * count + ([Snapshot(full.masks[:rest], shift=shift, bayer=bayer)] if rest else []))


def _operator(
    sensing: Any, shape: tuple[int, ...], rate: float | None, block: int | None, order: str | None, seed: int
) -> Sensing:
    if not isinstance(sensing, str):
        if rate is not None or block is not None:
            raise InputError("rate and block go with a sensing name; an operator has its own")
        operator = sensing if isinstance(sensing, Sensing) else Linear(sensing, shape[-2:])
        if has_bayer(operator):
            shape = (3 * prod(shape[:-2]), *shape[-2:])
        if len(shape) == 3 and not isinstance(operator, Series):
            operator = Series([operator] * max(shape[0] // prod(operator.shape[:-2]), 1))
        if operator.shape != shape:
            raise InputError(
                f"the image is {shape_text(shape)}, but the operator takes {shape_text(operator.shape)}"
            )
        return operator
    if len(shape) == 3:
        seeds = np.random.SeedSequence(seed).generate_state(shape[0]).tolist()
        return Series([_operator(sensing, shape[1:], rate, block, order, own) for own in seeds])
    name = sensing.lower() if order is None else "sequency"
    if name not in CAMERAS:
        raise InputError(f"there is no sensing {sensing!r}; choose from {', '.join(CAMERAS)}, snapshot")
    options: dict[str, Any] = {"seed": seed} if order is None else {"seed": seed, "order": order}
    if block is not None:
        if name not in ("hadamard", "gaussian"):
            raise InputError(f"block goes with hadamard or gaussian sensing, not with {name}")
        require_whole("block", block, 1)
        options["block"] = block**2 if name == "hadamard" else block
    return CAMERAS[name](shape, DEFAULT_RATE if rate is None else rate, **options)


def _exact_readings(sensing: Sensing, planes: np.ndarray) -> np.ndarray:
    """Operators work in float32, so a large offset or an extreme scale is carried around them."""
    if isinstance(sensing, Series):
        pieces = zip(sensing.parts, sensing.frames, strict=True)
        return np.hstack([_exact_readings(p, planes[:, own].reshape(-1, *p.shape)) for p, own in pieces])
    planes = planes.astype(float)
    if isinstance(sensing, Pixels):
        return planes[:, sensing.known]
    means = planes.mean(axis=tuple(range(1, planes.ndim)), keepdims=True)
    scale = np.abs(planes - means).max() or 1.0
    detail = sensing.forward((planes - means) / scale).astype(float)
    return scale * detail + means.reshape(-1, 1) * sensing.forward(np.ones(sensing.shape))
