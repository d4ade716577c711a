"""Rebuilding an image from samples that lie between its pixels."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from fewlux.core.arrays import on_host, to_host
from fewlux.core.job import Job, Progress, start_job
from fewlux.core.numbers import cast
from fewlux.methods.table import choose_method
from fewlux.tasks.compare import default_data_range
from fewlux.tasks.devices import delivered, wants_gpu
from fewlux.tasks.inpaint import inpaint
from fewlux.tasks.inputs import Guides, is_radiance
from fewlux.tasks.load import open_prior
from fewlux.tasks.noise_option import Noise, is_poisson, output_type
from fewlux.tasks.positions import Bins, ImageGrid
from fewlux.tasks.result import Result

# The rebuilds that find what each sample says of its pixel's centre, before the one that was asked for.
DRAFTS: dict[str, tuple[dict[str, Any], ...]] = {
    "fast": ({"method": "delaunay", "prior": None},),
    "balanced": ({"effort": "fast"},),
    "best": ({"effort": "fast"}, {"effort": "fast"}),
}
# Beside a light a spline rings, so radiance changes by no more than this factor.
WIDEST_CHANGE = 1.5
# The error that is left in a pixel with a sample, as a share of its correction.
LEFT_UNCORRECTED = 0.8


def inpaint_points(
    positions: ArrayLike,
    values: ArrayLike,
    shape: Sequence[int],
    *,
    extent: Sequence[float] | None = None,
    method: Any = "auto",
    effort: str = "balanced",
    noise: Noise = None,
    guides: Guides = None,
    domain: str = "linear",
    dtype: DTypeLike | None = None,
    prior: Any = None,
    threads: int | None = None,
    device: str | None = None,
    seed: int = 0,
    progress: Progress | None = None,
    full_output: bool = False,
) -> np.ndarray | Result:
    """Rebuild an image from samples at any positions. On pixel centres, it gives what `inpaint` gives.

    Parameters
    ----------
    positions : (n, 2) array_like
        Each sample's row and column, with pixel centres at whole numbers. Repeats are averaged.
    values : (n,) or (n, c) array_like
        NaN and infinity were not measured.
    shape : (int, int)
        The result's height and width.
    extent : (float, float, float, float), optional
        The result's left, right, top and bottom edges, if `positions` are y and x in other units.
    noise
        As for `inpaint`, and of one sample: a pixel with several has less.
    method, effort, guides, domain, dtype, prior, threads, device, seed, progress, full_output
        As for `inpaint`. The type is that of `values` by default.

    Returns
    -------
    (y, x[, c]) ndarray or Result

    Examples
    --------
    >>> import numpy as np, fewlux
    >>> positions = np.random.default_rng(0).uniform(0, 39, (500, 2))
    >>> ramp = fewlux.inpaint_points(positions, positions.sum(axis=1), (40, 40))
    >>> round(float(ramp[10, 20]), 1)
    30.0
    """
    from_gpu, values = not on_host(values), to_host(values)
    bins, radiance = Bins.of(ImageGrid(shape, extent), positions, values), is_radiance(domain)
    wanted = output_type(dtype, np.asarray(values).dtype, noise)
    options: dict[str, Any] = {"effort": effort, "guides": guides, "domain": domain, "seed": seed}
    options |= {"prior": open_prior(prior), "axes": "yxc"[: bins.values.ndim + 1], "threads": threads}
    gpu = wants_gpu(device, from_gpu)
    options["method"] = choose_method("inpaint", method, options["prior"], gpu)[1]
    options["device"] = "cuda" if gpu else "cpu"
    if (bins.positions == np.rint(bins.positions)).all():
        result = _rebuild(bins.image(), bins, noise, full_output, dtype=wanted, progress=progress, **options)
    else:
        with start_job(effort=effort, seed=seed, threads=threads, progress=progress) as job:
            result, corrections = _between_centres(bins, noise, radiance, full_output, options, job)
        result = replace(result, image=cast(result.image, wanted))
        result = _with_doubt(result, corrections) if full_output else result
    return delivered(result if full_output else result.image, from_gpu)


def _between_centres(
    bins: Bins, noise: Noise, radiance: bool, assess: bool, options: dict[str, Any], job: Job
) -> tuple[Result, np.ndarray]:
    """The image in double precision, and what each pixel's mean was changed by to stand for its centre."""
    from fewlux.methods.between_pixels import Agreement

    binned, columns = bins.image(), bins.values.reshape(len(bins.values), -1)
    agreement = Agreement(bins.shape, bins.positions, bins.pixels, columns, job, keep_noise=noise is not None)

    def corrected(image: np.ndarray, part: Job, jagged: bool = False) -> np.ndarray:
        changed = agreement.corrected(np.atleast_3d(image), part, jagged=jagged and not radiance)
        if not radiance:
            return changed.reshape(image.shape)
        low, high = np.sort([image / WIDEST_CHANGE, image * WIDEST_CHANGE], axis=0)
        return np.where(np.isnan(binned), image, np.clip(changed.reshape(image.shape), low, high))

    centred, drafts = binned, DRAFTS[job.effort]
    for draft, part in zip(drafts, job.part(0, 0.3).steps(len(drafts)), strict=True):
        image = _rebuild(
            centred, bins, None, False, dtype=float, progress=part.report, **options | draft
        ).image
        centred = np.where(np.isnan(binned), np.nan, corrected(image, part.part(1, 1), centred is binned))
    if is_poisson(noise) and np.nanmin(binned) >= 0:
        centred = np.maximum(centred, 0)
    result = _rebuild(centred, bins, noise, assess, dtype=float, progress=job.part(0.3, 1).report, **options)
    if noise is None:
        result = replace(result, image=corrected(result.image, job.part(1, 1)))
    return result, centred - binned


def _rebuild(image: np.ndarray, bins: Bins, noise: Noise, assess: bool, **options: Any) -> Result:
    """`inpaint`, for an image of the means of `bins` that may have no gap."""
    counts = None if noise is None else bins.counts()
    if noise is None and not np.isnan(image).any():
        return Result(
            cast(image, np.dtype(options["dtype"])), 0.0, np.zeros(image.shape, np.float32), np.inf, 0.0
        )
    if counts is not None and (counts.max() > 1 or counts.all()):
        options["counts"] = counts
    outcome = inpaint(image, noise=noise, full_output=assess, **options)
    return outcome if isinstance(outcome, Result) else Result(outcome, 0.0)


def _with_doubt(result: Any, corrections: np.ndarray) -> Result:
    """`result`, whose samples were taken as exact on their pixels' centres, with the error of moving them."""
    added = LEFT_UNCORRECTED * np.nan_to_num(corrections)
    error = float(np.hypot(result.estimated_error, np.sqrt(np.mean(np.square(added)))))
    psnr = float(20 * np.log10(default_data_range(result.image) / error)) if error else np.inf
    uncertainty = np.hypot(result.uncertainty, added).astype(np.float32)
    return replace(result, uncertainty=uncertainty, estimated_psnr=psnr, estimated_error=error)
