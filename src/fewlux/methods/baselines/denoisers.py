"""BM3D and BLS-GSM as methods of `denoise`. Both take white noise of one level."""

from dataclasses import dataclass
from functools import partial
from typing import ClassVar

import numpy as np

from fewlux.core.errors import InputError, require_whole
from fewlux.core.job import Job
from fewlux.core.observation import Apply
from fewlux.kernels.collaborative import SIDE
from fewlux.methods.base import Summary
from fewlux.methods.components import denoise_components
from fewlux.methods.stages.photons import with_even_noise
from fewlux.priors import bls_gsm
from fewlux.priors.base import Noisy, Prior
from fewlux.priors.collaborative import bm3d

STRIDES = {"fast": 6, "balanced": 3, "best": 2}
ORIENTATIONS = {"fast": 4, "balanced": 8, "best": 8}


def _fitted(prior: Prior, summary: Summary) -> Apply:
    if summary.noise_is_mapped:
        raise InputError("this method takes one noise level for each channel; 'auto' takes a map that varies")
    return partial(with_even_noise, partial(denoise_components, prior))


def _level(noisy: Noisy) -> float:
    variance = np.asarray(noisy.variance)
    return float(variance.mean(where=variance > 0, dtype=float)) ** 0.5


@dataclass(frozen=True)
class BM3D:
    """Hard thresholding and then Wiener filtering of stacks of similar patches.

    Attributes
    ----------
    stride : int, optional
        The distance between reference patches. By default 6, 3 or 2, by effort.
    """

    halo: ClassVar[int] = 24

    stride: int | None = None

    def __post_init__(self) -> None:
        if self.stride is not None:
            require_whole("stride", self.stride, 1, SIDE)

    def fit(self, summary: Summary, job: Job) -> Apply:
        return _fitted(self, summary)

    def denoise(self, noisy: Noisy, job: Job) -> np.ndarray:
        return bm3d(noisy.planes, _level(noisy), self.stride or STRIDES[job.effort], job)


@dataclass(frozen=True)
class BlsGsm:
    """Bayes least squares under Gaussian scale mixtures, in a steerable pyramid.

    Attributes
    ----------
    orientations : int, optional
        Bands in each octave. By default 4 at the effort ``"fast"``, otherwise 8.
    """

    halo: ClassVar[int] = 32

    orientations: int | None = None

    def __post_init__(self) -> None:
        if self.orientations is not None:
            require_whole("orientations", self.orientations, 2, 16)

    def fit(self, summary: Summary, job: Job) -> Apply:
        return _fitted(self, summary)

    def denoise(self, noisy: Noisy, job: Job) -> np.ndarray:
        orientations, sigma = self.orientations or ORIENTATIONS[job.effort], _level(noisy)
        frames = list(noisy.planes.reshape(-1, *noisy.planes.shape[-2:]))
        clean = job.map(lambda frame: bls_gsm.denoise(frame, sigma, orientations, job=job), frames)
        return np.stack(list(clean)).reshape(noisy.planes.shape)
