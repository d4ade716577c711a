"""Rebuilding an image from compressive measurements."""

from dataclasses import replace
from math import prod
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

import fewlux
from fewlux.core.arrays import to_host
from fewlux.core.axes import LETTERS, from_planes
from fewlux.core.errors import InputError
from fewlux.core.job import Job, Progress, start_job
from fewlux.core.numbers import cast, result_type
from fewlux.kernels.devices import open_gpu, to_gpu
from fewlux.methods.problem import MEAN, Problem
from fewlux.methods.table import choose_method, find_entry
from fewlux.priors.function import FunctionPrior
from fewlux.sensing import Measurement, Pixels, Sensing, Series, Snapshot
from fewlux.solvers.common import DivergenceError
from fewlux.tasks.devices import delivered, wants_gpu
from fewlux.tasks.load import open_prior
from fewlux.tasks.readings import pose
from fewlux.tasks.result import Result
from fewlux.tasks.windows import Window, windows

# Channels are rebuilt together from the readings that all of them have, if that keeps this share.
LEAST_SHARED_READINGS = 0.95


def recover(
    taken: Measurement,
    *,
    method: Any = "auto",
    effort: str = "balanced",
    noise: float | str = "auto",
    axes: str | None = None,
    dtype: DTypeLike | None = None,
    prior: Any = None,
    threads: int | None = None,
    device: str | None = None,
    seed: int = 0,
    progress: Progress | None = None,
    full_output: bool = False,
) -> Any:
    """Rebuild an image or a sequence from its projections, or from coded snapshots.

    Parameters
    ----------
    taken
        From `measure`, `load`, or ``Measurement(values, sensing)`` for a real camera.
    method
        ``"auto"``, ``"gsm-rl1"``, ``"gsm-irls"``, ``"gsm-iht"``, ``"l1"``, ``"rl1"``, ``"irls"``, ``"iht"``,
        ``"omp"``, ``"tv"``, ``"subspace"``, or a method's dataclass with parameters of your own. All but
        the first take a video frame by frame; ``"self-similar-rl1"`` and ``"video-residual"`` join its
        frames. Snapshots take ``"auto"`` or ``"tv"``.
    effort
        ``"fast"``, ``"balanced"`` or ``"best"``.
    noise
        The standard deviation of the noise in a reading, or ``"auto"`` to estimate it.
    axes
        The result's axes: unless named, those of `Measurement.axes`, such as ``"yx"`` or ``"tyxc"``.
    dtype
        The result's type, float32 unless named.
    prior
        For ``"auto"``, a function ``denoise(image, sigma)``, which sees ``yx`` or ``yxc`` images in the
        result's units, or runs of frames as ``tyx`` or ``tyxc``. For ``"subspace"``, an ensemble or its file.
    threads, device, seed, progress
        As for every task.
    full_output
        Return a `Result`, which also holds the noise that was assumed.

    Returns
    -------
    numpy.ndarray or Result
        The image, in the units in which the patterns reproduce the readings. If no pattern sees the image's
        mean, that is zero.

    Examples
    --------
    >>> import fewlux, numpy as np
    >>> image = np.zeros((32, 32))
    >>> image[8:20, 10:25] = 100
    >>> rebuilt = fewlux.recover(fewlux.measure(image, rate=0.3), method="tv", noise=0)
    >>> bool(np.abs(rebuilt - image).max() < 2)
    True
    """
    if not isinstance(taken, Measurement):
        raise InputError(f"recover takes a Measurement(values, sensing), not {type(taken).__name__}")
    level = _noise_level(noise)
    kind = result_type(dtype, np.float32)
    values, letters, prior = np.atleast_2d(taken.values.T), taken.axes(axes), open_prior(prior)
    shared: dict[str, Any] = {"effort": effort, "threads": threads}
    shared |= {"seed": seed, "progress": progress}
    parts = taken.sensing.parts if isinstance(taken.sensing, Series) else (taken.sensing,)

    fills_pixels = (
        find_entry("inpaint", method) and getattr(method, "solver", "sl0") == "sl0" and not callable(prior)
    )
    known = [part.known for part in parts if isinstance(part, Pixels)]
    if len(known) == len(parts) and fills_pixels:
        planes = np.full((len(values), *taken.sensing.shape), np.nan)
        planes[:, np.reshape(known, taken.sensing.shape)] = values
        if not np.isfinite(planes).all():
            shared |= {"noise": noise if level != 0 else None, "dtype": kind, "full_output": full_output}
            image = delivered(_arranged(planes, taken, letters), taken.from_gpu)
            return fewlux.inpaint(image, method=method, axes=letters, device=device, prior=prior, **shared)
        method = "auto"

    shared["gpu"] = wants_gpu(device, taken.from_gpu)
    name, recipe = choose_method("recover", method, prior, shared["gpu"])
    if shared["gpu"]:
        open_gpu()
    if (
        isinstance(parts[0], Snapshot)
        and name not in ("auto", "patches", "tv", "zero-filled")
        and find_entry("recover", method)
    ):
        raise InputError(f"coded snapshots take the method auto or tv, not {name}")
    planes = np.empty((len(values), prod(taken.sensing.shape[:-2]), *taken.sensing.shape[-2:]), kind)
    pieces = [
        (window, channels)
        for window in windows(taken.sensing, len(values), getattr(recipe, "joins_frames", False))
        for channels in _channel_groups(np.isfinite(values[:, window.readings]))
    ]

    def rebuild(window: Window, channels: np.ndarray, job: Job) -> float:
        rebuilt, assumed = _rebuild(
            recipe, window.sensing, values[channels, window.readings], level, prior, job
        )
        rebuilt = rebuilt.reshape(len(channels), -1, *planes.shape[2:])[:, window.kept]
        planes[channels, window.frames] = cast(rebuilt, kind)
        return assumed**2 * (rebuilt.size / planes.size)

    with start_job(**shared) as job:
        if len(pieces) >= job.threads > 1 and len(pieces[0][0].sensing.shape) == 2 and len(parts) > 1:
            variance = sum(job.map(lambda piece: rebuild(*piece, job), pieces))
        else:
            variance = sum(rebuild(*p, part) for p, part in zip(pieces, job.steps(len(pieces)), strict=True))
    image = np.ascontiguousarray(_arranged(planes, taken, letters))
    return delivered(Result(image, variance**0.5) if full_output else image, taken.from_gpu)


def _arranged(planes: np.ndarray, taken: Measurement, letters: str) -> np.ndarray:
    """``(c, frames, y, x)`` with the result's axes. The frames may be a grid of views, or the channels."""
    lengths = [taken.sizes.get(letter, 1) for letter in LETTERS if letter in "c" + letters]
    return from_planes(planes.reshape(lengths), letters)


def _noise_level(noise: object) -> float | None:
    if isinstance(noise, str) and noise.lower() == "auto":
        return None
    if isinstance(noise, Real) and 0 <= float(noise) < np.inf:
        return float(noise)
    shown = "a map" if np.ndim(np.asarray(noise)) else repr(noise)
    raise InputError(
        f"noise must be 'auto' or one standard deviation, 0 or more, for all readings, not {shown}"
    )


def _channel_groups(finite: np.ndarray) -> list[np.ndarray]:
    if finite.all(axis=0).sum() >= LEAST_SHARED_READINGS * finite.sum(axis=1).max():
        return [np.arange(len(finite))]
    group_of = np.unique(finite, axis=0, return_inverse=True)[1]
    return [np.flatnonzero(group_of == group) for group in range(group_of.max() + 1)]


def _rebuild(
    recipe: Any, sensing: Sensing, values: np.ndarray, noise: float | None, prior: Any, job: Job
) -> tuple[np.ndarray, float]:
    kept = np.isfinite(values).all(axis=0)
    problem, units = pose(sensing if kept.all() else sensing.keep(kept), values[:, kept], noise)
    if not units.scale:
        return units.restore(np.zeros((len(values), *sensing.shape))), noise or 0.0
    problem = replace(problem, prior=FunctionPrior(prior, units) if callable(prior) else prior)
    if job.gpu:
        problem = replace(problem, values=to_gpu(problem.values))
    planes, assumed = recipe.recover(problem, job)
    _require_convergence(problem, planes)
    return units.restore(to_host(planes)), float(assumed) * units.reading_scale if noise is None else noise


def _require_convergence(problem: Problem, planes: np.ndarray) -> None:
    """Refuse a result that is far out of range, or fits the readings much worse than a flat image does."""
    in_range = np.abs(planes - MEAN).max() < 100 * problem.sensing.size**0.5
    if in_range:
        misfit = problem.sensing.correct(problem.values - problem.sensing.forward(planes), 1.0)
        if np.linalg.norm(misfit) <= 2 * np.linalg.norm(problem.sensing.correct(problem.centred_values, 1.0)):
            return
    raise DivergenceError("the method")
