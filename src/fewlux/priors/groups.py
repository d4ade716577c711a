"""Low-rank groups of similar patches as a prior, one pass at a time, and ways to combine priors."""

from dataclasses import dataclass, replace

import numpy as np

from fewlux.core.arrays import beside, scipy_for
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
    """`prior` on ``(c, frames * bands, y, x)``, with the bands as channels, so that they share their groups.

    With `cosines`, it sees their cosine components.
    """

    prior: Prior
    bands: int
    cosines: bool = True

    def denoise(self, noisy: Noisy, job: Job) -> np.ndarray:
        shape = noisy.planes.shape
        basis = beside(noisy.planes, np.eye(self.bands, dtype=np.float32))
        turn = scipy_for(basis, "fft").dct(basis, axis=0, norm="ortho") if self.cosines else basis

        def as_channels(planes: np.ndarray, matrix: np.ndarray) -> np.ndarray:
            turned = matrix @ planes.reshape(len(planes), -1, self.bands, shape[2] * shape[3])
            return turned.swapaxes(1, 2).reshape(len(planes) * self.bands, -1, *shape[2:])

        variance = as_channels(np.broadcast_to(beside(noisy.planes, noisy.variance), shape), turn**2)
        guide = None if noisy.guide is None else as_channels(noisy.guide, turn)
        turned = replace(noisy, planes=as_channels(noisy.planes, turn), variance=variance, guide=guide)
        clean = self.prior.denoise(turned, job).reshape(shape[0], self.bands, -1, shape[2] * shape[3])
        return (turn.T @ clean.swapaxes(1, 2)).reshape(shape)


@dataclass(frozen=True)
class Average:
    """The mean answer of `priors` that err in different ways."""

    priors: tuple[Prior, ...]

    def denoise(self, noisy: Noisy, job: Job) -> np.ndarray:
        parts = job.steps(len(self.priors))
        answers = [prior.denoise(noisy, part) for prior, part in zip(self.priors, parts, strict=True)]
        return np.stack(answers).mean(axis=0)
