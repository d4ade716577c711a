"""Choosing the pixels to measure next."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from numpy.typing import ArrayLike

from fewlux.core.axes import from_planes
from fewlux.core.errors import InputError, require_whole
from fewlux.core.job import Job, Progress, start_job
from fewlux.core.lazy import Window, whole, within
from fewlux.tiling.task import Inputs, Piece
from fewlux.methods.adaptive_sampling import choose, worth_of
from fewlux.methods.stages.guides import without_guided_part
from fewlux.methods.samples import Survey
from fewlux.tasks.arguments.inputs import gather, read_all
from fewlux.tasks.arguments.masks import known_in, mask_levels
from fewlux.tasks.arguments.noise_model import Noise, noise_option
from fewlux.tasks.arguments.planes import checked_lazily
from fewlux.tasks.arguments.render_options import Guides, is_radiance, require_counts
from fewlux.tasks.tiled.excerpt import Excerpt
from fewlux.tasks.tiled.overview import Overview
from fewlux.tasks.tiled.rebuilding import STAGE_HALO, LocalTask
from fewlux.tasks.tiled.tones import to_tones


@dataclass(frozen=True)
class _Appraising(LocalTask):
    """Its result is one plane: what a sample is worth at each pixel."""

    def cut(self, inputs: Inputs, settled: Overview, tile: Window) -> Piece:
        return partial(_worth, self.excerpt(inputs, settled, tile), settled.survey, "counts" in inputs, tile)


def _worth(excerpt: Excerpt, survey: Survey, counted: bool, tile: Window, job: Job) -> np.ndarray:
    samples = excerpt.samples()
    if excerpt.radiance:
        samples = replace(samples, values=to_tones(samples.values))
    if excerpt.radiance or counted:
        samples = replace(samples, variance=np.where(samples.known, np.float32(0), np.inf))
    if excerpt.guides is not None:
        samples = without_guided_part(samples, job.part(0, 0))[0]
    return worth_of(samples, survey, counted, job)[:, *within(tile, excerpt.seen)]


def _weights(part: Inputs, known: np.ndarray) -> np.ndarray:
    """How much each pixel has been measured, where the least count, or all of its channels, is 1."""
    weights = known.mean(axis=0, dtype=np.float32)
    if "counts" not in part:
        return weights
    require_counts(part["counts"])
    counts = part["counts"].mean(axis=0)
    return (weights * counts / counts.min(where=counts > 0, initial=np.inf)).astype(np.float32)


def suggest(
    image: ArrayLike,
    known: ArrayLike | None = None,
    *,
    count: int,
    missing: ArrayLike | None = None,
    effort: str = "balanced",
    noise: Noise = None,
    counts: ArrayLike | None = None,
    guides: Guides = None,
    domain: str = "linear",
    axes: str | None = None,
    threads: int | None = None,
    seed: int = 0,
    progress: Progress | None = None,
) -> np.ndarray:
    """The pixels to measure next: those whose error is likely to be largest, spread apart.

    With nothing known yet, they are spread evenly, as blue noise.

    Parameters
    ----------
    image, known, missing
        What has been measured, as for `inpaint`.
    count
        How many pixels to choose.
    effort
        ``"best"`` also rebuilds the image to see where it is in doubt; the others judge from the samples.
    counts
        How many samples each pixel holds. With it, a pixel may be chosen again, to lower its noise.
    noise, guides, domain, axes, threads, progress
        As for the `inpaint` that will follow.
    seed
        Breaks ties.

    Returns
    -------
    A boolean array with the image's axes less c, True at `count` pixels.

    Examples
    --------
    >>> import numpy as np, fewlux
    >>> scene, known = np.tri(64), np.zeros((64, 64), bool)
    >>> for _ in range(5):
    ...     known |= fewlux.suggest(scene * known, known, count=120)
    >>> bool(known.diagonal().mean() > 3 * known.mean())
    True
    """
    require_whole("count", count, 0)
    (planes, axes), radiance = checked_lazily(image, axes), is_radiance(domain)
    level, noise_map = noise_option(noise, counted=counts is not None)
    inputs = gather(image, axes, guides, known=known, missing=missing, noise=noise_map, counts=counts)
    part = read_all(inputs, whole(planes.shape[1:]))
    mask_levels(part)
    weights = _weights(part, known_in(part)).reshape(-1, *planes.shape[-2:])
    free = weights.size if counts is not None else np.count_nonzero(weights < 1)
    if count > free:
        kind = "missing " * (counts is None)
        raise InputError(f"count is {count:,}, but the image has {free:,} {kind}pixels")
    worth = np.ones((1, *planes.shape[1:]), np.float32)
    with start_job(effort=effort, seed=seed, threads=threads, progress=progress) as job:
        if weights.any():
            task = _Appraising(worth.shape, worth.dtype, planes.shape, level, STAGE_HALO, radiance=radiance)
            inputs = {**inputs, **part}
            task.fill(inputs, task.survey(inputs, job.part(0, 0)), worth, job.part(0, 0.7))
        picked = choose(worth.reshape(weights.shape), weights, counts is not None, count, job.part(0.7, 1))
    return np.ascontiguousarray(from_planes(picked.reshape(worth.shape), axes.replace("c", "")))
