"""Rebuilding an image from samples that lie between its pixels."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from fewlux.core.arrays import on_host, to_host
from fewlux.core.job import Job, Progress, start_job
from fewlux.core.numbers import cast, result_type
from fewlux.methods.table import resolve_method
from fewlux.tasks.arguments.devices import delivered, uses_gpu
from fewlux.tasks.positions import Bins, Grid
from fewlux.tasks.arguments.noise_model import Noise
from fewlux.tasks.arguments.render_options import Guides, is_radiance
from fewlux.tasks.compare import default_data_range
from fewlux.tasks.inpaint import inpaint
from fewlux.tasks.load import open_prior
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
) -> Any:
    """Rebuild an image from samples at any positions. On pixel centres, it gives what `inpaint` gives.

    Parameters
    ----------
    positions
        ``(n, 2)``: each sample's row and column, with pixel centres at whole numbers. Repeats are averaged.
    values
        ``(n,)`` for a ``yx`` result, or ``(n, c)`` for ``yxc``. NaN and infinity were not measured.
    shape
        The result's height and width.
    extent
        The result's left, right, top and bottom edges, if `positions` are y and x in other units.
    noise
        As for `inpaint`, and of one sample: a pixel with several has less.
    method, effort, guides, domain, dtype, prior, threads, device, seed, progress, full_output
        As for `inpaint`. The type is that of `values` by default.

    Examples
    --------
    >>> import numpy as np, fewlux
    >>> positions = np.random.default_rng(0).uniform(0, 39, (500, 2))
    >>> ramp = fewlux.inpaint_points(positions, positions.sum(axis=1), (40, 40))
    >>> round(float(ramp[10, 20]), 1)
    30.0
    """
    resolve_method("inpaint", method)
    from_gpu, values = not on_host(values), to_host(values)
    bins, radiance = Bins.of(Grid(shape, extent), positions, values), is_radiance(domain)
    wanted = result_type(dtype, np.asarray(values).dtype)
    options = {"method": method, "effort": effort, "guides": guides, "domain": domain, "seed": seed}
    options |= {"prior": open_prior(prior), "axes": "yxc"[: bins.values.ndim + 1], "threads": threads}
    options["device"] = "cuda" if uses_gpu(device, "inpaint", method, from_gpu) else "cpu"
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
    if _is_poisson(noise) and np.nanmin(binned) >= 0:
        centred = np.maximum(centred, 0)
    result = _rebuild(centred, bins, noise, assess, dtype=float, progress=job.part(0.3, 1).report, **options)
    if noise is None:
        result = replace(result, image=corrected(result.image, job.part(1, 1)))
    return result, centred - binned


def _is_poisson(noise: Noise) -> bool:
    return isinstance(noise, str) and noise.lower() == "poisson"


def _rebuild(image: np.ndarray, bins: Bins, noise: Noise, assess: bool, **options: Any) -> Result:
    """`inpaint`, for an image of the means of `bins` that may have no gap."""
    counts = None if noise is None else bins.counts()
    if noise is None and not np.isnan(image).any():
        return Result(cast(image, np.dtype(options["dtype"])), 0.0, np.zeros(image.shape, np.float32), np.inf)
    if counts is not None and (counts.max() > 1 or counts.all()):
        options["counts"] = counts
        if _is_poisson(noise):
            # The mean of several counts of photons is not one itself.
            noise = np.sqrt(np.nan_to_num(image).clip(0) + 0.5)
    outcome = inpaint(image, noise=noise, full_output=assess, **options)
    return outcome if assess else Result(outcome, 0.0)


def _with_doubt(result: Any, corrections: np.ndarray) -> Result:
    """`result`, whose samples were taken as exact on their pixels' centres, with the error of moving them."""
    added = LEFT_UNCORRECTED * np.nan_to_num(corrections)
    peak = default_data_range(result.image)
    error = 10 ** (-result.estimated_psnr / 10) + np.mean(np.square(added / peak))
    psnr = float(-10 * np.log10(error)) if error else np.inf
    return replace(
        result, uncertainty=np.hypot(result.uncertainty, added).astype(np.float32), estimated_psnr=psnr
    )
