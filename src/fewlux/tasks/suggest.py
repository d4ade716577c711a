"""Choosing the pixels to measure next."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from numpy.typing import ArrayLike

from fewlux.core.axes import from_planes
from fewlux.core.errors import InputError, require_whole
from fewlux.core.job import Job, Progress, start_job
from fewlux.core.lazy import Window, whole, within
from fewlux.core.tones import WHITE, compress
from fewlux.methods.adaptive_sampling import choose, hop_lines, worth_of
from fewlux.methods.stages.guides import without_guided_part
from fewlux.tasks.inputs import (
    Guides,
    checked_lazily,
    gather,
    is_radiance,
    known_in,
    mask_levels,
    read_all,
    require_counts,
)
from fewlux.tasks.labelled import labelled
from fewlux.tasks.noise_option import Noise, is_poisson, noise_option
from fewlux.tasks.restoration import STAGE_HALO, LocalTask
from fewlux.tasks.statistics import BlockStatistics, FirstPass, ImageStatistics
from fewlux.tasks.tile import Tile
from fewlux.tiling.plan import TilePlan
from fewlux.tiling.task import Inputs, Piece, TileResult

PATHS = ("free", "line-hop")


@dataclass(frozen=True)
class _Appraising(LocalTask):
    """Its result is one plane: what a sample is worth at each pixel."""

    def settle(self, summaries: Sequence[BlockStatistics], job: Job) -> ImageStatistics:
        return self.first_pass.settle(summaries)[0]

    def cut(self, inputs: Inputs, settled: ImageStatistics, tile: Window) -> Piece:
        return partial(_worth, self.tile(inputs, settled, tile), "counts" in inputs, tile)


def _worth(tile: Tile, counted: bool, window: Window, job: Job) -> TileResult:
    samples = tile.observation
    if samples.radiance:
        samples = replace(samples, values=compress(samples.values) / np.float32(WHITE))
    if samples.radiance or counted:
        samples = replace(samples, variance=np.where(samples.known, np.float32(0), np.inf))
    if samples.guides is not None:
        samples = without_guided_part(samples, job.quiet)[0]
    return TileResult(worth_of(samples, counted, job)[:, *within(window, tile.seen)])


def _weights(part: Inputs, known: np.ndarray) -> np.ndarray:
    """How much each pixel has been measured, where the least count, or all of its channels, is 1."""
    weights = known.mean(axis=0, dtype=np.float32)
    if "counts" not in part:
        return weights
    require_counts(part["counts"])
    counts = part["counts"].mean(axis=0)
    return (weights * counts / counts.min(where=counts > 0, initial=np.inf)).astype(np.float32)


@labelled
def suggest(
    image: ArrayLike,
    known: ArrayLike | None = None,
    *,
    count: int,
    missing: ArrayLike | None = None,
    path: str = "free",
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
    count : int
        How many pixels to choose.
    path : {"free", "line-hop"}
        A line hop is a path that scan coils can follow: each line has one pixel in every column, and moves at
        most one row from one to the next. `count` is rounded up to whole lines, which may cross samples.
    effort : {"fast", "balanced", "best"}
        ``"best"`` also rebuilds the image to see where it is in doubt; the others judge from the samples.
    counts : (..., y, x[, c]) array_like, optional
        How many samples each pixel holds. With it, a pixel may be chosen again, to lower its noise.
    noise, guides, domain, axes, threads, progress
        As for the `inpaint` that will follow.
    seed : int
        Breaks ties.

    Returns
    -------
    (..., y, x) ndarray of bool
        True at the chosen pixels. It has the image's axes less c.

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
    if str(path).lower() not in PATHS:
        raise InputError(f"path must be free or line-hop, not {path!r}")
    (planes, axes), radiance = checked_lazily(image, axes), is_radiance(domain)
    model, noise_map = noise_option(noise, counted=counts is not None)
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
            plan = TilePlan(planes.shape)
            first_pass = FirstPass(
                planes.shape, model, photons=is_poisson(noise), radiance=radiance, finds_holes=plan.count > 1
            )
            task, inputs = _Appraising(plan, worth.dtype, False, first_pass, STAGE_HALO), {**inputs, **part}
            task.fill(inputs, task.survey(inputs, job.quiet), TileResult(worth), job.part(0, 0.7))
        pick = choose if path.lower() == "free" else hop_lines
        picked = pick(worth.reshape(weights.shape), weights, counts is not None, count, job.part(0.7, 1))
    return np.ascontiguousarray(from_planes(picked.reshape(worth.shape), axes.replace("c", "")))
