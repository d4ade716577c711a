"""The denoisers that the default for `recover` plugs into its iterations, one for each turn."""

from collections.abc import Callable

import numpy as np

from fewlux.core.arrays import beside, scipy_for
from fewlux.core.job import Job
from fewlux.tiling.plan import Window, run_tiles
from fewlux.kernels.matching import Search
from fewlux.priors.wnnm import LowRank
from fewlux.methods.problem import MEAN
from fewlux.priors import bls_gsm
from fewlux.priors.nonlocal_groups import Grouping, shrink_groups
from fewlux.priors.wavelet_wiener import wavelet_wiener

# Groups are matched on the last estimate, with this share of the noisy image to bring in new detail.
FRESH_SHARE = 0.3
PYRAMID_HALO = 72

# From planes, their noise variance, the guide for matching, the turn and the job, to clean planes.
Stage = Callable[[np.ndarray, np.ndarray, np.ndarray, int, Job], np.ndarray]


def wavelets(planes: np.ndarray, variance: np.ndarray, guide: np.ndarray, turn: int, job: Job) -> np.ndarray:
    job.report(0)
    return wavelet_wiener(planes, variance)


def wavelets_in_time(
    planes: np.ndarray, variance: np.ndarray, guide: np.ndarray, turn: int, job: Job
) -> np.ndarray:
    fft = scipy_for(planes, "fft")

    def clean(index: int) -> np.ndarray:
        spectra = fft.dct(planes[index], axis=0, norm="ortho")
        return fft.idct(wavelet_wiener(spectra, variance[index].mean(axis=0)), axis=0, norm="ortho")

    return np.stack(list(job.map(clean, range(len(planes)))))


def pyramid(planes: np.ndarray, variance: np.ndarray, guide: np.ndarray, turn: int, job: Job) -> np.ndarray:
    def clean(window: Window, part: Job) -> np.ndarray:
        def one(index: int) -> np.ndarray:
            return bls_gsm.denoise(
                planes[index][window], float(variance[index][window].mean()) ** 0.5 + 1e-9, 4
            )

        return np.stack(list(part.map(one, range(len(planes)))))

    # A pyramid takes many times its image's memory, so a large image goes through in tiles.
    result = np.empty_like(planes)
    run_tiles(clean, result, PYRAMID_HALO, job)
    return result


def full_denoiser(
    planes: np.ndarray, variance: np.ndarray, guide: np.ndarray, turn: int, job: Job
) -> np.ndarray:
    """The default of `denoise`, for a last turn, since one pass of groups leaves some noise in."""
    return LowRank().denoise(planes, np.sqrt(variance.mean(axis=0, keepdims=True) + 1e-12), job)


def groups(
    side: int,
    stride: int,
    count: int,
    window: int = 32,
    depth: int = 1,
    frames: int = 1,
    steepness: float = 6.0,
) -> Stage:
    """Low-rank groups of `count` patches, `depth` frames deep, from a `window` in each of `frames`."""
    grouping = Grouping(side, stride, Search(count, window, window, 0.7, frames), depth)
    return lambda planes, variance, guide, turn, job: shrink_groups(
        planes, variance, guide, grouping, steepness, turn, job
    )


def across_bands(stage: Stage) -> Stage:
    """`stage` on the cosine components of a spectrum, which all share the groups of the first."""

    def clean(planes: np.ndarray, variance: np.ndarray, guide: np.ndarray, turn: int, job: Job) -> np.ndarray:
        flat, fft = (-1, *planes.shape[2:]), scipy_for(planes, "fft")
        components, guide = (fft.dct(each, axis=1, norm="ortho").reshape(flat) for each in (planes, guide))
        shrunk = stage(components, variance.reshape(flat), guide, turn, job)
        return fft.idct(shrunk.reshape(planes.shape), axis=1, norm="ortho")

    return clean


def mean_of(*stages: Stage) -> Stage:
    return lambda *arguments: np.stack([stage(*arguments) for stage in stages]).mean(axis=0)


def users(
    channels: int, planes: np.ndarray, variance: np.ndarray, guide: np.ndarray, turn: int, job: Job
) -> np.ndarray:
    sigma = float(variance.mean()) ** 0.5
    return np.concatenate(
        [job.prior(copy + MEAN, sigma) - MEAN for copy in np.split(planes, len(planes) // channels)]
    )


def run_stage(
    stages: list[Stage], job: Job, noisy: np.ndarray, variance: np.ndarray, last: np.ndarray, turn: int
) -> np.ndarray:
    planes = noisy.reshape(-1, *noisy.shape[2:])
    guide = last[:1] + FRESH_SHARE * (planes[:1] - last[:1])
    variances = np.broadcast_to(beside(noisy, variance), noisy.shape).reshape(planes.shape)
    part = job.part(turn / len(stages), (turn + 1) / len(stages))
    return stages[turn](planes, variances, guide, turn, part).reshape(noisy.shape)
