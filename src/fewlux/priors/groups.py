"""Low-rank groups of similar patches as a prior, one pass at a time, and ways to combine priors."""

from dataclasses import dataclass, replace

import numpy as np

from fewlux.core.arrays import scipy_for
from fewlux.core.job import Job
from fewlux.kernels.matching import Search
from fewlux.priors.base import Noisy, Prior
from fewlux.priors.nonlocal_groups import Grouping, shrink_groups


@dataclass(frozen=True)
class Groups:
    """Groups of `count` patches, `depth` frames deep, from a `window` in each of `frames`."""

    side: int
    stride: int
    count: int
    window: int = 32
    depth: int = 1
    frames: int = 1
    steepness: float = 6.0
    every: int = 1

    def denoise(self, noisy: Noisy, job: Job) -> np.ndarray:
        search = Search(self.count, self.window, self.window, 0.7, self.frames)
        grouping = Grouping(self.side, self.stride, search, self.depth, self.every)
        guide = noisy.planes if noisy.guide is None else noisy.guide
        return shrink_groups(noisy.planes, noisy.variance, guide, grouping, self.steepness, noisy.turn, job)


@dataclass(frozen=True)
class AcrossBands:
    """`prior` on the cosine components of ``(c, bands, y, x)``, which all share the groups of the first."""

    prior: Prior

    def denoise(self, noisy: Noisy, job: Job) -> np.ndarray:
        shape, fft = noisy.planes.shape, scipy_for(noisy.planes, "fft")
        flat = (-1, *shape[2:])

        def components(planes: np.ndarray) -> np.ndarray:
            return fft.dct(planes, axis=1, norm="ortho").reshape(flat)

        variance = np.broadcast_to(noisy.variance, shape).reshape(flat)
        guide = None if noisy.guide is None else components(noisy.guide)
        transformed = replace(noisy, planes=components(noisy.planes), variance=variance, guide=guide)
        return fft.idct(self.prior.denoise(transformed, job).reshape(shape), axis=1, norm="ortho")


@dataclass(frozen=True)
class Average:
    """The mean answer of `priors` that err in different ways."""

    priors: tuple[Prior, ...]

    def denoise(self, noisy: Noisy, job: Job) -> np.ndarray:
        parts = job.steps(len(self.priors))
        answers = [prior.denoise(noisy, part) for prior, part in zip(self.priors, parts, strict=True)]
        return np.stack(answers).mean(axis=0)
