"""BM3D: Dabov, Foi, Katkovnik and Egiazarian, "Image Denoising by Sparse 3-D Transform-Domain Collaborative
Filtering", 2007."""

from functools import cache
from typing import Any

import numpy as np
import pywt
from numpy.lib.stride_tricks import sliding_window_view
from scipy.fft import dct, dctn, idctn
from scipy.ndimage import uniform_filter

from fewlux.core.job import Job
from fewlux.kernels.averaging import Band, average_patches
from fewlux.kernels.canvas import Box, Grid, from_canvas, to_canvas
from fewlux.kernels.collaborative import SIDE, add_filtered_groups, separable_bases
from fewlux.kernels.matching import Search

BOX = Box(SIDE)
FIRST_SEARCH = Search(16, 32, 32, mean_discount=0.25)
SECOND_SEARCH = Search(32, 40, 48, mean_discount=0.5)
# In a sequence, V-BM3D (Dabov, Foi and Egiazarian, 2007) trades a smaller window for more frames.
FIRST_SEARCH_IN_TIME = Search(16, 16, 16, mean_discount=0.25, frames=9)
SECOND_SEARCH_IN_TIME = Search(16, 16, 16, mean_discount=0.5, frames=9)
THRESHOLD = 2.75
WIENER = 0.85
# The largest mean squared difference within a group, in noise variances.
FIRST_LIMIT = 6.0
SECOND_LIMIT = 2.0
# With little noise, groups are still as loose as they would be with this much, on an image of about 0 to 1.
LEAST_MATCHED_SIGMA = 0.05
# The weight of the noise in deblurring's second inverse. BM3D removes what so light a one lets through.
INVERSE_WEIGHT = 0.02


@cache
def _wavelet_bases() -> np.ndarray:
    """The biorthogonal 1.5 spline wavelet, with rows of unit length so that noise has one level in all."""
    levels: list[np.ndarray] = []
    approximation = np.eye(SIDE)
    while len(approximation) > 1:
        approximation, detail = pywt.dwt(approximation, "bior1.5", "periodization", axis=0)
        levels.insert(0, detail)
    analysis = np.vstack([approximation, *levels])
    return separable_bases(analysis / np.linalg.norm(analysis, axis=1, keepdims=True))


@cache
def _cosine_bases() -> np.ndarray:
    return separable_bases(dct(np.eye(SIDE), axis=0, norm="ortho"))


def _stage(
    noisy: np.ndarray,
    pilot: np.ndarray | None,
    noise: float | np.ndarray,
    stride: int,
    job: Job,
    rooting: float = 1.0,
    looseness: float = 0.0,
) -> np.ndarray:
    """`noise` is the standard deviation of white noise, or a plane of noise of any colour.

    Groups are as loose as they would be in noise of `looseness`, if that is the greater.
    """
    if pilot is None:
        guide, search, farthest, limit, bases = noisy, FIRST_SEARCH, FIRST_LIMIT, THRESHOLD, _wavelet_bases()
    else:
        guide, search, farthest, limit, bases = pilot, SECOND_SEARCH, SECOND_LIMIT, WIENER, _cosine_bases()

    if noisy.shape[2] > 1:
        search = FIRST_SEARCH_IN_TIME if pilot is None else SECOND_SEARCH_IN_TIME

    sigma: Any = noise
    levels = noise
    if isinstance(noise, np.ndarray) and noise.ndim == 2:
        patches = sliding_window_view(to_canvas(noise[np.newaxis], SIDE)[:, 0, 0], (SIDE, SIDE))[::5, ::5]
        levels = np.sqrt(np.mean((patches.reshape(-1, SIDE**2) @ bases[0]) ** 2, axis=0))
        sigma = float(noise.std())

    def work(band: Band) -> None:
        members, distances = search.match(guide, BOX, band.grid)
        counts = np.count_nonzero(distances <= farthest * max(sigma, looseness) ** 2 + 1e-12, axis=1)
        add_filtered_groups(noisy, pilot, limit * levels, members, counts, bases, band, rooting)

    return average_patches(work, noisy, BOX, Grid.over(noisy, BOX, stride, pilot is not None), search, job)


def bm3d(planes: np.ndarray, sigma: float, stride: int, job: Job) -> np.ndarray:
    """Both stages on ``(c, ..., y, x)`` planes, with patches matched in the first channel, across frames."""
    noisy = to_canvas(planes, SECOND_SEARCH.least_side(BOX))
    basic = _stage(noisy, None, sigma, stride, job.part(0, 0.4))
    return from_canvas(_stage(noisy, basic, sigma, stride, job.part(0.4, 1)), planes.shape)


def sharpened(planes: np.ndarray, sigma: float, rooting: float, stride: int, job: Job) -> np.ndarray:
    """The first stage with alpha-rooting, for planes of about 0 to 1.

    Dabov, Foi, Katkovnik and Egiazarian, "Joint Image Sharpening and Denoising by 3D Transform-Domain
    Collaborative Filtering", 2007.
    """
    noisy = to_canvas(planes, FIRST_SEARCH.least_side(BOX))
    return from_canvas(_stage(noisy, None, sigma, stride, job, rooting, LEAST_MATCHED_SIGMA), planes.shape)


def deblurred(inverse: np.ndarray, noise: np.ndarray, stride: int, job: Job) -> np.ndarray:
    """``(c, y, x)`` planes from a lightly regularised `inverse` of a blur, and a plane of its `noise`.

    Dabov, Foi, Katkovnik and Egiazarian, "Image Restoration by Sparse 3D Transform-Domain Collaborative
    Filtering", 2008: threshold the inverse, use that as the pilot of a Wiener inverse, and filter that.
    """
    least, axes = SECOND_SEARCH.least_side(BOX), (-2, -1)
    pilot = _stage(to_canvas(inverse, least), None, noise, stride, job.part(0, 0.4), 1, LEAST_MATCHED_SIGMA)
    power = dctn(from_canvas(pilot, inverse.shape), axes=axes, norm="ortho") ** 2
    unwanted = np.abs(uniform_filter(dctn(noise, norm="ortho") ** 2, 9))
    gain = (power + 1e-20) / (power + 1e-20 + INVERSE_WEIGHT * unwanted)
    inverse, noise = (idctn(gain * dctn(planes, axes=axes), axes=axes) for planes in (inverse, noise))
    second = _stage(
        to_canvas(inverse, least), pilot, noise[0], stride, job.part(0.4, 1), 1, LEAST_MATCHED_SIGMA
    )
    return from_canvas(second, inverse.shape)
