"""The baselines of Kim's dissertation: sparse wavelet coefficients, each taken on its own."""

from abc import abstractmethod
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from fewlux import solvers
from fewlux.core.errors import require_whole
from fewlux.core.job import Job
from fewlux.kernels.wavelets import filter_pair
from fewlux.methods.channel_by_channel import ChannelByChannel, Channels
from fewlux.priors.wavelets import Wavelets
from fewlux.sensing.base import Sensing
from fewlux.solvers.common import Guide, require_positive

SMOOTHING = 0.003
# About the standard deviation of an image's finest detail, on the problem's scale.
FINE_DETAIL = 0.05


@dataclass(frozen=True, kw_only=True)
class InWavelets(ChannelByChannel):
    """What the wavelet methods share.

    Attributes
    ----------
    wavelet, levels
        The basis: one of PyWavelets' orthogonal wavelets, and how often it splits the image.
    """

    wavelet: str = "db3"
    levels: int = 4

    def __post_init__(self) -> None:
        super().__post_init__()
        filter_pair(self.wavelet)
        require_whole("levels", self.levels, 1, 16)

    def basis(self, channels: Channels) -> Wavelets:
        return Wavelets(channels.sensing.shape, self.wavelet, self.levels)

    def rebuild(self, channels: Channels, job: Job) -> np.ndarray:
        basis = self.basis(channels)
        return basis.synthesise(self.solve(channels.sensing @ basis, channels, job))

    @abstractmethod
    def solve(self, operator: Sensing, channels: Channels, job: Job) -> np.ndarray:
        """The coefficients."""


@dataclass(frozen=True, kw_only=True)
class L1(InWavelets):
    """The least l1 norm, by NESTA in 80 `iterations`."""

    def solve(self, operator: Sensing, channels: Channels, job: Job) -> np.ndarray:
        return solvers.nesta(
            operator,
            channels.values,
            noise=channels.misfit,
            iterations=self.budget(80, job),
            smoothing=SMOOTHING,
            progress=job.report,
        )


@dataclass(frozen=True, kw_only=True)
class RL1(InWavelets):
    """Reweighted l1, in `rounds` of 40 `iterations`. See `fewlux.solvers.reweighted_l1` for `floor`."""

    rounds: int = 5
    floor: float = 0.5

    def solve(
        self, operator: Sensing, channels: Channels, job: Job, guide: Guide | None = None
    ) -> np.ndarray:
        return solvers.reweighted_l1(
            operator,
            channels.values,
            noise=channels.misfit,
            rounds=self.rounds,
            iterations=self.budget(40, job),
            floor=self.floor,
            smoothing=SMOOTHING,
            guide=guide,
            progress=job.report,
        )


@dataclass(frozen=True, kw_only=True)
class IRLS(InWavelets):
    """Iteratively reweighted least squares, in 15 `iterations`. See `fewlux.solvers.irls` for `floors`."""

    floors: tuple[float, float] = (1.0, 0.01)

    def solve(
        self, operator: Sensing, channels: Channels, job: Job, guide: Guide | None = None
    ) -> np.ndarray:
        return solvers.irls(
            operator,
            channels.values,
            noise=channels.misfit,
            iterations=self.budget(15, job),
            floors=self.floors,
            guide=guide,
            progress=job.report,
        )


@dataclass(frozen=True, kw_only=True)
class IHT(InWavelets):
    """Iterative hard thresholding, in 50 `iterations`. It keeps `kept` coefficients for each reading."""

    kept: float = 1 / 7

    usual_iterations: ClassVar[int] = 50

    def solve(
        self, operator: Sensing, channels: Channels, job: Job, guide: Guide | None = None
    ) -> np.ndarray:
        return solvers.iht(
            operator,
            channels.values,
            count_kept(self.kept, operator),
            damping=min((channels.noise / FINE_DETAIL) ** 2, 0.3),
            iterations=self.budget(self.usual_iterations, job),
            guide=guide,
            progress=job.report,
        )


@dataclass(frozen=True, kw_only=True)
class OMP(InWavelets):
    """Orthogonal matching pursuit of `kept` coefficients for each reading, shared among 64 `iterations`."""

    kept: float = 1 / 4

    def solve(self, operator: Sensing, channels: Channels, job: Job) -> np.ndarray:
        sparsity, iterations = count_kept(self.kept, operator), self.budget(64, job)
        return solvers.omp(
            operator,
            channels.values,
            sparsity,
            noise=channels.misfit,
            iterations=iterations,
            progress=job.report,
        )


def count_kept(kept: float, operator: Sensing) -> int:
    require_positive("kept", kept)
    return min(max(round(kept * operator.count), 1), operator.size)
