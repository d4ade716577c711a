"""Priors for noise stronger than the image, where patches are too small to tell the two apart."""

from dataclasses import dataclass

import numpy as np

from fewlux.core.arrays import scipy_for
from fewlux.core.job import Job
from fewlux.core.lazy import Window
from fewlux.priors import bls_gsm
from fewlux.priors.base import Noisy
from fewlux.priors.wavelet_wiener import wavelet_wiener
from fewlux.tiling.plan import TilePlan

PYRAMID_HALO = 72


@dataclass(frozen=True)
class WaveletShrinkage:
    """A local Wiener filter on wavelet coefficients. A sequence first takes a cosine transform in time."""

    def denoise(self, noisy: Noisy, job: Job) -> np.ndarray:
        job.report(0)
        planes, variance = noisy.planes, np.broadcast_to(noisy.variance, noisy.planes.shape)
        if planes.ndim == 3:
            return wavelet_wiener(planes, variance)
        fft = scipy_for(planes, "fft")

        def clean(index: int) -> np.ndarray:
            spectra = fft.dct(planes[index], axis=0, norm="ortho")
            return fft.idct(wavelet_wiener(spectra, variance[index].mean(axis=0)), axis=0, norm="ortho")

        return np.stack(list(job.map(clean, range(len(planes)))))


@dataclass(frozen=True)
class Pyramid:
    """BLS-GSM in a steerable pyramid, for stills."""

    def denoise(self, noisy: Noisy, job: Job) -> np.ndarray:
        planes, variance = noisy.planes, np.broadcast_to(noisy.variance, noisy.planes.shape)

        def clean(window: Window, part: Job) -> np.ndarray:
            def one(index: int) -> np.ndarray:
                sigma = float(variance[index][window].mean()) ** 0.5 + 1e-9
                return bls_gsm.denoise(planes[index][window], sigma, 4)

            return np.stack(list(part.map(one, range(len(planes)))))

        # A pyramid takes many times its image's memory, so a large image goes through in tiles.
        result = np.empty_like(planes)
        TilePlan(planes.shape).fill(result, clean, PYRAMID_HALO, job)
        return result
