"""Rebuilding an image from compressive measurements."""

from __future__ import annotations

import warnings
from collections import defaultdict
from dataclasses import replace
from math import prod
from numbers import Real
from typing import Any, Literal, overload

import numpy as np
from numpy.typing import DTypeLike

from fewlux.core.axes import LETTERS, from_planes
from fewlux.core.errors import InputError
from fewlux.core.job import Job, Progress, start_job
from fewlux.core.noise_model import NoiseModel
from fewlux.core.numbers import cast, result_type
from fewlux.methods.table import choose_method, find_entry
from fewlux.sensing import Measurement, Pixels, Sensing, Series, Snapshot
from fewlux.sensing.measurement import has_bayer
from fewlux.tasks.compare import default_data_range
from fewlux.tasks.devices import delivered, wants_gpu
from fewlux.tasks.load import open_prior
from fewlux.tasks.noise_option import Noise
from fewlux.tasks.reading_noise import reading_levels
from fewlux.tasks.rebuilding import Rebuilder, Rebuilt
from fewlux.tasks.result import Result
from fewlux.tasks.windows import Window, windows

SNAPSHOT_METHODS = ("auto", "patches", "tv", "zero-filled")
MISFIT = (
    "the readings do not fit the patterns: no method predicts those that were held back. Check the order or "
    "the seed of the patterns, and the options binary, pairs, column-major and one-based. Otherwise, the "
    "readings are too few or too noisy"
)
OFFSET = (
    "the readings fit the patterns only with an offset larger than the signal, which was taken out. If the "
    "patterns were shown as 0 and 1, say binary; if as -1 and 1, do not"
)


@overload
def recover(taken: Measurement, *, full_output: Literal[True], **options: Any) -> Result: ...
@overload
def recover(taken: Measurement, *, full_output: Literal[False] = False, **options: Any) -> np.ndarray: ...
@overload
def recover(taken: Measurement, *, full_output: bool, **options: Any) -> np.ndarray | Result: ...
def recover(  # type: ignore[misc]
    taken: Measurement,
    *,
    method: Any = "auto",
    effort: str = "balanced",
    noise: Noise = "auto",
    bounds: tuple[float | None, float | None] | None = None,
    axes: str | None = None,
    dtype: DTypeLike | None = None,
    prior: Any = None,
    threads: int | None = None,
    device: str | None = None,
    seed: int = 0,
    progress: Progress | None = None,
    full_output: bool = False,
) -> np.ndarray | Result:
    """Reconstruct an image or a sequence from its projections, or from coded snapshots.

    A detector's offset and a lamp's slow drift are found and taken out. The default method holds a few
    readings back to choose its prior, and warns if nothing predicts them.

    Parameters
    ----------
    taken : Measurement
        From `measure`, `load`, or ``Measurement(values, sensing)`` for a real camera.
    method : str or object
        ``"auto"``, ``"patches"`` (no network), ``"tv"``, ``"l1"``, ``"zero-filled"``, another name that
        ``fewlux methods`` lists, or an object with the method ``recover(problem, job)``.
    effort : {"fast", "balanced", "best"}
    noise : "auto", "poisson", float, (count[, C]) array_like or NoiseModel
        The standard deviation of the noise, for all readings or for each. ``"poisson"`` is for photon counts.
        With 0 the readings are exact, and no offset or drift is sought.
    bounds : (low, high), optional
        The range of the image's values, such as ``(0, None)``.
    axes : str, optional
        The result's axes: unless named, those of `Measurement.axes`, such as ``"yx"`` or ``"tyxc"``.
    dtype : dtype, optional
        The result's type, float32 unless named.
    prior : callable, Network, Ensemble or path, optional
        A function ``denoise(image, sigma)`` sees ``yx`` or ``yxc`` images in the result's units, or runs of
        frames as ``tyx`` or ``tyxc``. An ensemble is for ``"subspace"``.
    threads, device, seed, progress
        As for `inpaint`.
    full_output : bool
        Return a `Result`, with the noise, the uncertainty and the methods that were used.

    Returns
    -------
    ([T,] M, N[, C]) ndarray or Result
        The image, in the units in which the patterns reproduce the readings. If no pattern sees the image's
        mean, that is zero.

    Examples
    --------
    >>> import fewlux, numpy as np
    >>> stars = np.zeros((32, 32))
    >>> stars[[3, 20, 27], [8, 30, 11]] = 100
    >>> result = fewlux.recover(fewlux.measure(stars, rate=0.1), full_output=True)
    >>> bool(np.abs(result.image - stars).max() < 1), list(result.methods)
    (True, ['points'])
    """
    result = recovered(
        taken, method=method, effort=effort, noise=noise, bounds=bounds, axes=axes, dtype=dtype, prior=prior,
        threads=threads, device=device, seed=seed, progress=progress, with_uncertainty=full_output,
    )  # fmt: skip
    return result if full_output else result.image


def recovered(
    taken: Measurement,
    *,
    method: Any = "auto",
    noise: Noise = "auto",
    bounds: tuple[float | None, float | None] | None = None,
    axes: str | None = None,
    dtype: DTypeLike | None = None,
    prior: Any = None,
    device: str | None = None,
    progress: Progress | None = None,
    with_uncertainty: bool = False,
    **shared: Any,
) -> Result:
    """The work of `recover`. The uncertainty may take a second run, and the other figures come free."""
    if not isinstance(taken, Measurement):
        raise InputError(f"recover takes a Measurement(values, sensing), not {type(taken).__name__}")
    levels, model = reading_levels(noise, taken)
    limits, kind, letters = _checked_bounds(bounds), result_type(dtype, np.float32), taken.axes(axes)
    prior = open_prior(prior)

    if _fills_pixels(taken, method, prior):
        if not taken.missing and taken.sensing.count == taken.sensing.size:
            method = "auto"
        else:
            from fewlux.tasks.restoration import prepare_restoration

            own_noise = (
                _as_image(levels, taken, letters, 0) if levels is not None and model is None else noise
            )
            image = delivered(_as_image(taken.values.T, taken, letters, np.nan), taken.from_gpu)
            shared |= {"noise": own_noise, "dtype": kind, "prior": prior, "device": device, "axes": letters}
            task = prepare_restoration(
                "inpaint", image, method=method, with_uncertainty=with_uncertainty, **shared
            )
            return _within(task.outcome(progress, True, taken.from_gpu), limits)

    gpu = wants_gpu(device, taken.from_gpu)
    name, recipe = choose_method("recover", method, prior, gpu)
    if (
        isinstance(_parts(taken)[0], Snapshot)
        and find_entry("recover", method)
        and name not in SNAPSHOT_METHODS
    ):
        raise InputError(f"coded snapshots take the method auto or tv, not {name}")
    with start_job(gpu=gpu, progress=progress, **shared) as job:
        whole = _rebuild(taken, levels, Rebuilder(recipe, prior, limits, with_uncertainty), kind, job)
    if whole.is_offset or not whole.fits:
        warnings.warn(OFFSET if whole.fits else MISFIT, stacklevel=3)
    image = _arranged(whole.planes, taken, letters)
    model = NoiseModel(whole.noise) if levels is None else model
    result = Result(image, whole.noise, noise_model=model, methods=whole.methods)
    if whole.variance is not None:
        error = float(np.sqrt(np.mean(whole.variance)))
        result = replace(
            result,
            uncertainty=_arranged(np.sqrt(whole.variance).astype(np.float32), taken, letters),
            estimated_psnr=float(20 * np.log10(_peak(image, taken) / error)) if error else np.inf,
            estimated_error=error,
        )
    return delivered(result, taken.from_gpu)


def _rebuild(
    taken: Measurement, levels: np.ndarray | None, rebuilder: Rebuilder, kind: np.dtype, job: Job
) -> Rebuilt:
    """Every window of the measurement, joined as ``(c, frames, y, x)``."""
    values, shape = np.atleast_2d(taken.values.T), taken.sensing.shape
    planes = np.empty((len(values), prod(shape[:-2]), *shape[-2:]), kind)
    variance = np.empty(planes.shape) if rebuilder.with_variance else None
    pieces = list(windows(taken.sensing, values, getattr(rebuilder.recipe, "joins_frames", False)))

    def rebuild(window: Window, part: Job) -> Rebuilt:
        readings, place = (window.channels, window.readings), (window.channels, window.frames)
        piece = rebuilder.rebuild(
            window.sensing, values[readings], None if levels is None else levels[readings], part
        )
        frames = (len(window.channels), -1, *shape[-2:])
        planes[place] = cast(piece.planes.reshape(frames)[:, window.kept], kind)
        if variance is not None and piece.variance is not None:
            variance[place] = piece.variance.reshape(frames)[:, window.kept]
        return replace(piece, planes=planes, variance=variance)

    if len(pieces) >= job.threads > 1 and len(pieces[0].sensing.shape) == 2 and len(_parts(taken)) > 1:
        outcomes = list(job.map(lambda window: rebuild(window, job), pieces))
    else:
        outcomes = [rebuild(*pair) for pair in zip(pieces, job.steps(len(pieces)), strict=True)]
    sizes = np.array([len(each.channels) * len(range(planes.shape[1])[each.frames]) for each in pieces])
    shares = (sizes / sizes.sum()).tolist()
    methods: dict[str, float] = defaultdict(float)
    for outcome, share in zip(outcomes, shares, strict=True):
        for name, own in outcome.methods.items():
            methods[name] += share * own
    noise = float(np.dot(shares, [each.noise**2 for each in outcomes])) ** 0.5
    fits, is_offset = all(each.fits for each in outcomes), any(each.is_offset for each in outcomes)
    return Rebuilt(planes, noise, variance, dict(methods), fits, is_offset)


def _checked_bounds(bounds: Any) -> tuple[float, float] | None:
    if bounds is None:
        return None
    if np.shape(np.array(bounds, object)) == (2,) and all(
        each is None or isinstance(each, Real) for each in bounds
    ):
        low = -np.inf if bounds[0] is None else float(bounds[0])
        high = np.inf if bounds[1] is None else float(bounds[1])
        if low < high:
            return low, high
    raise InputError(f"bounds must be (low, high), with low under high and None for no limit, not {bounds!r}")


def _parts(taken: Measurement) -> tuple[Sensing, ...]:
    return taken.sensing.parts if isinstance(taken.sensing, Series) else (taken.sensing,)


def _fills_pixels(taken: Measurement, method: Any, prior: Any) -> bool:
    """Whether the readings are pixels, and `inpaint` has the method."""
    has_it = (
        find_entry("inpaint", method) and getattr(method, "solver", "sl0") == "sl0" and not callable(prior)
    )
    return bool(has_it) and all(isinstance(part, Pixels) for part in _parts(taken))


def _as_image(readings: Any, taken: Measurement, letters: str, fill: float) -> np.ndarray:
    """One number for each reading of pixels, at its place in the image."""
    known = np.reshape(
        [part.known for part in _parts(taken) if isinstance(part, Pixels)], taken.sensing.shape
    )
    readings = np.atleast_2d(readings)
    planes = np.full((len(readings), *known.shape), fill, float)
    planes[:, known] = readings
    return _arranged(planes, taken, letters)


def _within(result: Result, limits: tuple[float, float] | None) -> Result:
    if limits is None:
        return result
    return replace(result, image=result.image.clip(*limits).astype(result.image.dtype))


def _arranged(planes: np.ndarray, taken: Measurement, letters: str) -> np.ndarray:
    """``(c, frames, y, x)`` with the result's axes. The frames may be a grid of views, or the channels."""
    if has_bayer(taken.sensing):
        planes = planes.reshape(-1, 3, *planes.shape[-2:]).swapaxes(0, 1)
    lengths = [taken.sizes.get(letter, 1) for letter in LETTERS if letter in "c" + letters]
    return np.ascontiguousarray(from_planes(planes.reshape(lengths), letters))


def _peak(image: np.ndarray, taken: Measurement) -> float:
    """The peak that `compare` would take from the true image, whose type a simulated camera knows."""
    true_type = np.dtype(taken.image_type or image.dtype)
    is_short = true_type.kind in "iu" and true_type.itemsize <= 2
    return default_data_range(np.zeros(1, true_type) if is_short else image)
