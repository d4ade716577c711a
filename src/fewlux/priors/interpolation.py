"""First estimates of missing pixels, by linear interpolation over the Delaunay triangles of the samples."""

from typing import Any

import numpy as np
from scipy import ndimage

from fewlux.core.arrays import beside, contiguous, scipy_for, to_host
from fewlux.core.job import Job
from fewlux.core.neighbourhoods import cell_sums
from fewlux.core.observation import Observation

# Further than this from a sample, an estimate begins to be blurred.
FADING_DISTANCE = 8


def interpolate(values: np.ndarray, known: np.ndarray, job: Job) -> np.ndarray:
    """``(c, ..., y, x)`` values with their gaps filled. An empty frame or view blends those round it."""
    if known.all():
        return values.copy()
    # Imported here, so that a complete image does not wait for Numba to load.
    from fewlux.kernels.triangles import fill_linear

    planes, outer = values.copy(), values.shape[1:-2]
    groups = planes.reshape(len(known), -1, *planes.shape[1:])
    sampled: Any = to_host(known.any(axis=(-2, -1)))

    def fill(index: tuple[Any, ...]) -> None:
        frame = contiguous(groups[index[0], :, *index[1:]])
        fill_linear(frame, known[index])
        groups[index[0], :, *index[1:]] = frame

    job.run(fill, list(map(tuple, np.argwhere(sampled))))
    for group, present in zip(groups, sampled, strict=True):
        if not present.all():
            grid = present.reshape(-1, outer[-1])
            # Interpolating one indicator for each sampled frame gives that frame's share of every other.
            shares = np.eye(grid.size, dtype=np.float32)[grid.ravel()].reshape(-1, *grid.shape)
            fill_linear(shares, grid)
            shares = beside(group, shares[:, ~grid])
            group[:, ~present] = np.einsum("se,csyx->ceyx", shares, group[:, present], optimize=True)
    return planes


def interpolated(observation: Observation, job: Job) -> np.ndarray:
    return interpolate(observation.values, observation.known, job)


def share_brightness(planes: np.ndarray, known: np.ndarray, job: Job) -> np.ndarray:
    """A better start for colours that were interpolated apart: all take the detail that any one saw."""
    gaussian_filter = scipy_for(planes, "ndimage").gaussian_filter
    values = planes
    seen = known.sum(axis=0, keepdims=True, dtype=np.float32)
    for _ in range(2):
        brightness = planes.mean(axis=0)
        planes = brightness + gaussian_filter(planes - brightness, 1.5, axes=(-2, -1))
        missed = np.where(known, values - planes, 0).sum(axis=0) / np.maximum(seen, 1)
        planes = np.where(known, values, planes + interpolate(missed, seen > 0, job))
    return planes


def faded(estimate: np.ndarray, known: np.ndarray) -> np.ndarray:
    """`estimate`, blurred the more widely the further it is from any sample. Streaks fade; ramps stay."""
    sampled = known.reshape(-1, *known.shape[-2:]).max(axis=0)
    if cell_sums(sampled.astype(np.float32), FADING_DISTANCE * 2).all():
        return estimate
    distances = ndimage.distance_transform_edt(~sampled).astype(np.float32)
    width = FADING_DISTANCE
    while width < distances.max():
        share = np.clip(distances / width - 1, 0, 1)
        margins = [(0, 0)] * (estimate.ndim - 2) + [(width, width)] * 2
        blurred = np.pad(estimate, margins, "reflect", reflect_type="odd")
        blurred = ndimage.uniform_filter(blurred, width + 1, axes=(-2, -1))[..., width:-width, width:-width]
        estimate, width = estimate + share * (blurred - estimate), 2 * width
    return estimate
