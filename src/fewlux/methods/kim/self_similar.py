"""Chapter 4 of Kim's dissertation: video whose frames are measured apart, and modelled together by V-BM3D."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from fewlux import solvers
from fewlux.core.job import Job
from fewlux.methods.baselines.sparse import RL1
from fewlux.methods.channel_by_channel import Channels
from fewlux.priors.collaborative import bm3d
from fewlux.priors.wavelets import Wavelets
from fewlux.sensing.base import Sensing
from fewlux.solvers.common import Guide, require_positive

STRIDE = 6
# Table 4.3, fitted again: by iteration, the slope and intercept from the estimate to V-BM3D's sigma.
SIGMA_FITS = ((1.261, 0.0), (1.208, 0.0), (1.062, 0.0003), (0.993, 0.0004), (0.9, 0.0007))
# What the model misses is hardly sparse, so a smooth l1 norm and an early stop recover it best.
RESIDUAL_ITERATIONS, RESIDUAL_SMOOTHING = 3, 1.0
MOMENTUM = 0.8
# The median magnitude of a standard normal variable.
NORMAL_MEDIAN = 0.6745


class _FrameByFrame(Wavelets):
    """The wavelet basis of each frame of ``(c, frames, y, x)``, or of a still."""

    def __init__(self, shape: tuple[int, ...], wavelet: str, levels: int) -> None:
        self.frame = Wavelets(shape[-2:], wavelet, levels)
        self.clip_shape, self.shape = shape, (*shape[:-2], *self.frame.shape)

    def analyse(self, planes: np.ndarray, beyond: str = "constant") -> np.ndarray:
        return self.frame.analyse(planes.reshape(-1, *planes.shape[-2:]), beyond).reshape(-1, *self.shape)

    def synthesise(self, coefficients: np.ndarray) -> np.ndarray:
        return self.frame.synthesise(coefficients.reshape(-1, *self.frame.shape)).reshape(
            -1, *self.clip_shape
        )


def estimated_sigma(clip: np.ndarray, rate: float) -> float:
    """The white error in the finest diagonal band, by its median, scaled to the unmeasured part."""
    wavelets = Wavelets(clip.shape[-2:], "db2", 1)
    diagonal = wavelets.details(wavelets.analyse(clip.reshape(-1, *clip.shape[-2:]), "symmetric"))[2]
    return float(np.median(np.abs(diagonal))) / NORMAL_MEDIAN * max(1 / rate - 1, 0) ** 0.5


def _fitted_sigma(clip: np.ndarray, channels: Channels, iteration: int) -> float:
    fit, rate = SIGMA_FITS[min(iteration, len(SIGMA_FITS) - 1)], min(channels.sensing.rate, 1)
    return max(float(np.polyval(fit, estimated_sigma(clip, rate))), channels.noise * rate**0.5)


def _self_similar(clip: np.ndarray, sigma: float, job: Job) -> np.ndarray:
    return bm3d(clip[np.newaxis], sigma, STRIDE, job)[0]


@dataclass(frozen=True, kw_only=True)
class SelfSimilarRL1(RL1):
    """Table 4.4: reweighted l1, with weights from V-BM3D, whose sigma falls by `decay` each round."""

    wavelet: str = "sym4"
    floor: float = 0.02
    decay: float = 0.97

    joins_frames: ClassVar[bool] = True

    def basis(self, channels: Channels) -> Wavelets:
        return _FrameByFrame(channels.sensing.shape, self.wavelet, self.levels)

    def solve(
        self, operator: Sensing, channels: Channels, job: Job, guide: Guide | None = None
    ) -> np.ndarray:
        require_positive("decay", self.decay)
        basis, sigmas = self.basis(channels), np.zeros(len(channels.values))

        def model(coefficients: np.ndarray, number: int) -> np.ndarray:
            clips, between_rounds = (
                basis.synthesise(coefficients),
                job.part(*[(number + 1) / self.rounds] * 2),
            )
            sigmas[:] = (
                sigmas * self.decay if number else [_fitted_sigma(clip, channels, 0) for clip in clips]
            )
            clean = [_self_similar(*pair, between_rounds) for pair in zip(clips, sigmas, strict=True)]
            return basis.analyse(np.array(clean), "symmetric")

        return super().solve(operator, channels, job, model)


@dataclass(frozen=True, kw_only=True)
class VideoResidual(SelfSimilarRL1):
    """Table 4.1: from the baseline, V-BM3D alternates with l1 recovery of what it misses.

    It stops after 20 `iterations`, or when an estimate moves by less than `tolerance` of its own size.
    """

    rounds: int = 2
    tolerance: float = 2e-4

    def rebuild(self, channels: Channels, job: Job) -> np.ndarray:
        require_positive("tolerance", self.tolerance, or_zero=True)
        baseline = SelfSimilarRL1(
            wavelet=self.wavelet, levels=self.levels, rounds=self.rounds, floor=self.floor, decay=self.decay
        )
        clips = baseline.rebuild(channels, job.part(0, 0.15))
        for index, part in enumerate(job.part(0.15, 1).steps(len(clips))):
            clips[index] = self._alternate(clips[index], channels, index, part)
        return clips

    def _alternate(self, composite: np.ndarray, channels: Channels, index: int, job: Job) -> np.ndarray:
        basis, last, earlier = self.basis(channels), composite, composite
        operator = channels.sensing @ basis
        for iteration, part in enumerate(job.steps(self.budget(20, job))):
            if iteration:
                ahead = last + MOMENTUM * (last - earlier) if iteration > 1 else last
                missed = channels.values[index] - channels.sensing.forward(ahead)
                residual = solvers.nesta(
                    operator, missed, iterations=RESIDUAL_ITERATIONS, smoothing=RESIDUAL_SMOOTHING
                )
                composite = ahead + basis.synthesise(residual)[0]
            earlier, last = (
                last,
                _self_similar(composite, _fitted_sigma(composite, channels, iteration), part),
            )
            if np.linalg.norm(last - earlier) < self.tolerance * np.linalg.norm(last):
                break
        return last
