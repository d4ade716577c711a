"""The frame of the compressive methods that rebuild each channel on its own."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np

from fewlux.core.errors import require_whole
from fewlux.core.job import Job
from fewlux.methods.noise_floor import assess
from fewlux.methods.problem import MEAN, Problem
from fewlux.sensing.base import Sensing

EFFORT_FACTORS = {"fast": 0.5, "balanced": 1, "best": 2}
# Small channels go through together, which turns many passes over a dense matrix into one.
PIXELS_AT_ONCE = 2**18


@dataclass(frozen=True)
class Channels:
    """Some channels' readings less their means, the `noise` in them, and the `misfit` to leave in each."""

    sensing: Sensing
    values: np.ndarray
    noise: float
    misfit: np.ndarray


@dataclass(frozen=True, kw_only=True)
class ChannelByChannel(ABC):
    """What these methods share.

    Attributes
    ----------
    iterations
        By default the number that the method names: half of it at ``"fast"``, and twice at ``"best"``.
    """

    iterations: int | None = None

    def __post_init__(self) -> None:
        if self.iterations is not None:
            require_whole("iterations", self.iterations, 1)

    def budget(self, usual: int, job: Job) -> int:
        return self.iterations or round(usual * EFFORT_FACTORS[job.effort])

    def recover(self, problem: Problem, job: Job) -> tuple[np.ndarray, float]:
        values, found = problem.centred_values, assess(problem, job)
        planes = np.empty((len(values), *problem.sensing.shape), np.float32)
        together = max(PIXELS_AT_ONCE // problem.sensing.size, 1)

        def rebuild_from(first: int) -> None:
            some = slice(first, min(first + together, len(values)))
            channels = Channels(problem.sensing, values[some], found.noise, found.misfit[some])
            planes[some] = MEAN + self.rebuild(
                channels, job.part(first / len(values), some.stop / len(values))
            )

        job.run(rebuild_from, range(0, len(values), together))
        return planes, found.noise

    @abstractmethod
    def rebuild(self, channels: Channels, job: Job) -> np.ndarray:
        """The planes, less their means."""
