"""The candidates for scenes that are sparse in themselves, or that the image prior does not suit."""

from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Protocol

import numpy as np
import pywt
import scipy.fft

from fewlux.core.job import Job
from fewlux.methods.channel_by_channel import EFFORT_FACTORS
from fewlux.methods.defaults.recovery_candidates import FIRST_SIGMA, Candidate, Clip
from fewlux.sensing import Sensing
from fewlux.solvers import nesta
from fewlux.solvers.plug_in import ADMM
from fewlux.validation.readings import HeldBack

# A sparse prior lowers its threshold by this factor in this many turns, unless it stops gaining.
THRESHOLD_FALL, SPARSE_TURNS, PATIENCE = 1e-4, 120, 25
# The coefficients that a sparse solver can find, for each reading.
FOUND_SHARE = 1 / 8
# A result is simpler than the truth, so a rival must draw it to within this share of its error.
# A photograph may come to a half, and at `fast` its trial would take as long as all the rest.
MARGINS = {"fast": 0.4, "balanced": 0.6, "best": 0.6}
# With so few values a trial costs nothing, and the error is too roughly known to rule one out.
TINY = 1024
VARIATION_TURNS = 120


class Rival(Candidate, Protocol):
    def coefficients(self, planes: np.ndarray) -> np.ndarray:
        """Orthonormal ones, of which few are large in the scenes that suit this candidate."""


def has_a_chance(rival: Rival, planes: np.ndarray, readings: int, error: float, effort: str) -> bool:
    """Whether the few coefficients that `rival` could find would draw `planes` to within their `error`."""
    if planes.size <= TINY:
        return True
    squares = np.sum(rival.coefficients(planes) ** 2, axis=0).ravel()
    dropped = max(squares.size - int(FOUND_SHARE * readings), 1)
    return bool(np.partition(squares, dropped - 1)[:dropped].sum() < MARGINS[effort] * error * planes.size)


@dataclass
class Points:
    """Few pixels differ from the background. A threshold falls for as long as held-back readings gain."""

    noise: float
    clip: Clip
    thresholds: np.ndarray | None = None

    def coefficients(self, planes: np.ndarray) -> np.ndarray:
        return planes - _background(planes)

    def shrunk(self, planes: np.ndarray, threshold: float) -> np.ndarray:
        background = _background(planes)
        return background + _garrote(planes - background, threshold)

    def trial(self, held: HeldBack, job: Job) -> np.ndarray:
        sensing, values = held.rest, held.values[:, held.kept]
        start = sensing.correct(values, self._damping)
        largest = np.linalg.norm(self.coefficients(start), axis=0).max()
        turns = _turns(SPARSE_TURNS, job)
        thresholds = largest * np.geomspace(1, THRESHOLD_FALL, turns)
        least, best, best_turn = np.inf, start, 0
        for turn, planes in enumerate(self._path(sensing, values, thresholds, job)):
            squares = np.square(held.values - held.sensing.forward(planes), dtype=float)
            # Held-back readings may all be near zero, so the others must be met at least as well.
            error = max(squares[:, ~held.kept].mean(), squares[:, held.kept].mean())
            if error < least:
                least, best, best_turn = error, planes, turn
            elif turn > best_turn + PATIENCE * turns / SPARSE_TURNS:
                break
        self.thresholds = thresholds[: best_turn + 1]
        return best

    def finish(self, sensing: Sensing, values: np.ndarray, job: Job) -> np.ndarray:
        assert self.thresholds is not None
        return deque(self._path(sensing, values, self.thresholds, job), maxlen=1)[0]

    @property
    def _damping(self) -> float:
        return min((self.noise / FIRST_SIGMA) ** 2, 0.1)

    def _path(
        self, sensing: Sensing, values: np.ndarray, thresholds: np.ndarray, job: Job
    ) -> Iterator[np.ndarray]:
        def denoise(noisy: np.ndarray, variance: np.ndarray, last: np.ndarray, turn: int) -> np.ndarray:
            return self.clip(self.shrunk(noisy, float(thresholds[turn])))

        solver = ADMM(sensing.correct(values, self._damping), [1.0] * len(thresholds), self._damping**0.5)
        for _ in job.steps(len(thresholds)):
            solver.step(sensing, values, denoise)
            yield solver.clean


class Cosines(Points):
    """Few frequencies are present, as in a sum of tones or a lattice."""

    def coefficients(self, planes: np.ndarray) -> np.ndarray:
        return scipy.fft.dctn(planes, axes=range(1, planes.ndim), norm="ortho")

    def shrunk(self, planes: np.ndarray, threshold: float) -> np.ndarray:
        kept = _garrote(self.coefficients(planes), threshold)
        return scipy.fft.idctn(kept, axes=range(1, planes.ndim), norm="ortho")


@dataclass
class Variation:
    """The least total variation: the plain baseline, and the best for scenes of a few even regions."""

    noise: float
    clip: Clip

    def coefficients(self, planes: np.ndarray) -> np.ndarray:
        axes = [axis for axis in (-2, -1) if planes.shape[axis] > 1]
        bands = pywt.wavedecn(planes, "haar", "periodization", axes=axes)
        return pywt.coeffs_to_array(bands, axes=axes)[0]

    def trial(self, held: HeldBack, job: Job) -> np.ndarray:
        return self.finish(held.rest, held.values[:, held.kept], job)

    def finish(self, sensing: Sensing, values: np.ndarray, job: Job) -> np.ndarray:
        planes = nesta(
            sensing,
            values,
            penalty="tv",
            noise=0.7 * self.noise,
            iterations=_turns(VARIATION_TURNS, job),
            smoothing=0.002,
            progress=job.report,
        )
        return self.clip(planes)


def _turns(usual: int, job: Job) -> int:
    """No effort takes fewer, since a rival that has not converged would lose for that alone."""
    return round(usual * max(EFFORT_FACTORS[job.effort], 1))


def _background(planes: np.ndarray) -> np.ndarray:
    return np.median(planes, axis=tuple(range(1, planes.ndim)), keepdims=True)


def _garrote(coefficients: np.ndarray, threshold: float) -> np.ndarray:
    """Zero under the threshold, and nearly unchanged far above it. The channels decide together."""
    squares = np.sum(coefficients**2, axis=0)
    return coefficients * np.maximum(1 - threshold**2 / (squares + 1e-30), 0)
