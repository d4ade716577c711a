"""BM3D: Dabov, Foi, Katkovnik and Egiazarian, "Image Denoising by Sparse 3-D Transform-Domain Collaborative
Filtering", 2007."""

from functools import cache

import numpy as np
import pywt
from scipy.fft import dct

from fewlux.core.job import Job
from fewlux.kernels.averaging import Band, average_patches
from fewlux.kernels.canvas import Box, from_canvas, to_canvas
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


@cache
def _wavelet_bases() -> np.ndarray:
    """The biorthogonal 1.5 spline wavelet, with rows of unit length so that noise has one level in all."""
    levels, approximation = [], np.eye(SIDE)
    while len(approximation) > 1:
        approximation, detail = pywt.dwt(approximation, "bior1.5", "periodization", axis=0)
        levels.insert(0, detail)
    analysis = np.vstack([approximation, *levels])
    return separable_bases(analysis / np.linalg.norm(analysis, axis=1, keepdims=True))


@cache
def _cosine_bases() -> np.ndarray:
    return separable_bases(dct(np.eye(SIDE), axis=0, norm="ortho"))


def _stage(noisy: np.ndarray, pilot: np.ndarray | None, sigma: float, stride: int, job: Job) -> np.ndarray:
    if pilot is None:
        guide, search, farthest, limit, bases = noisy, FIRST_SEARCH, FIRST_LIMIT, THRESHOLD, _wavelet_bases()
    else:
        guide, search, farthest, limit, bases = pilot, SECOND_SEARCH, SECOND_LIMIT, WIENER, _cosine_bases()

    if noisy.shape[2] > 1:
        search = FIRST_SEARCH_IN_TIME if pilot is None else SECOND_SEARCH_IN_TIME

    def work(band: Band) -> None:
        members, distances = search.match(guide, BOX, band.grid)
        counts = np.count_nonzero(distances <= farthest * sigma**2 + 1e-12, axis=1)
        add_filtered_groups(noisy, pilot, limit * sigma, members, counts, bases, band)

    return average_patches(work, noisy, BOX, stride, pilot is not None, search, job)


def bm3d(planes: np.ndarray, sigma: float, stride: int, job: Job) -> np.ndarray:
    """Both stages on ``(c, ..., y, x)`` planes, with patches matched in the first channel, across frames."""
    noisy = to_canvas(planes, SECOND_SEARCH.least_side(BOX))
    basic = _stage(noisy, None, sigma, stride, job.part(0, 0.4))
    return from_canvas(_stage(noisy, basic, sigma, stride, job.part(0.4, 1)), planes.shape)
