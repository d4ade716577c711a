"""Finding a detector's offset and a lamp's slow drift in the readings themselves.

Either one would put a pattern of its own into the image. Under Hadamard rows an offset even looks exactly
like one bright pixel in the corner. So they are taken out as far as that makes the image smoother beyond
doubt, or explains how a first result misses held-back readings.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from fewlux.methods.problem import Trial
from fewlux.sensing import Sensing, Series, Snapshot
from fewlux.solvers.tikhonov import cost_terms, slopes, smoothest
from fewlux.tasks.readings import Centred, centre

DRIFT_DEGREE = 3
FEWEST_READINGS = 64
# In standard errors: what is worth a closer look, and what is then believed. An image's slopes are far from
# Gaussian, so they must be surer than held-back readings.
SUSPECT, SURE_BY_SLOPES, SURE_BY_MISSES = 3.5, 6.0, 4.5
CLOSER_ITERATIONS = 25
# A pattern whose squared slope is under this share of its variance might be part of the scene.
LEAST_ROUGHNESS = 0.05


@dataclass(frozen=True)
class Calibration:
    """Gives ``(c, count)`` readings as a detector with no offset would take them, by the lamp's first light.

    Each reading has been multiplied by one of the `weights`, and so has its row of `sensing`.
    """

    sensing: Sensing
    weights: np.ndarray

    def by_smoothness(self, values: np.ndarray) -> np.ndarray:
        if isinstance(self.sensing, Series):
            parts = zip(self.sensing.shares(values), self.sensing.spans, strict=True)
            return np.hstack(
                [Calibration(p, self.weights[span]).by_smoothness(own) for (p, own), span in parts]
            )
        if self.sensing.count < FEWEST_READINGS:
            return values
        sensing, faults = self._centred.sensing, self._centred.values
        rows = np.vstack([faults, centre(self.sensing, values).values])
        lengths = np.linalg.norm(rows, axis=1, keepdims=True) + 1e-300
        rows, count = (rows / lengths).astype(np.float32), len(faults)

        planes = smoothest(sensing, rows, iterations=0)
        # The steps between blocks' means would pass for a drift.
        terms = slopes(planes - sensing.pooled(planes))
        if not _significant(terms, self._usable, sensing.count, SUSPECT).any():
            return values
        planes = smoothest(sensing, rows, iterations=CLOSER_ITERATIONS)
        terms = cost_terms(sensing, rows, planes)
        spreads = planes[:count].reshape(count, -1).var(axis=1) * sensing.size
        rough = np.vecdot(terms[:count], terms[:count]) > LEAST_ROUGHNESS * spreads
        amounts = _significant(terms, self._usable & rough, sensing.count, SURE_BY_SLOPES)
        return self._without(values, amounts * lengths[count:] / lengths[:count, 0])

    def by_misses(self, values: np.ndarray, trial: Trial, scale: float) -> np.ndarray | None:
        """The readings, if `trial` shows a fault that was too faint before. `scale` restores its units."""
        misses = scale * trial.held.misses(trial.planes)
        if isinstance(self.sensing, Series) or misses.shape[1] < FEWEST_READINGS / 2:
            return None
        rows = np.vstack([self._centred.values[:, ~trial.held.kept], misses])
        lengths = np.linalg.norm(rows, axis=1, keepdims=True) + 1e-300
        count = len(self._faults)
        amounts = _significant(rows / lengths, self._usable, misses.shape[1], SURE_BY_MISSES)
        return (
            self._without(values, amounts * lengths[count:] / lengths[:count, 0]) if amounts.any() else None
        )

    @cached_property
    def _drifts(self) -> np.ndarray:
        # The pixels of a snapshot are all read at once.
        degree = 0 if isinstance(self.sensing, Snapshot) else DRIFT_DEGREE
        return np.linspace(0, 1, self.sensing.count) ** np.arange(1, degree + 1)[:, np.newaxis]

    @cached_property
    def _faults(self) -> np.ndarray:
        """What an offset adds to the readings, and what each drift adds to those of the image's mean."""
        return np.vstack([self.weights, self._drifts * self.sensing.forward(np.ones(self.sensing.shape))])

    @cached_property
    def _centred(self) -> Centred:
        return centre(self.sensing, self._faults)

    @cached_property
    def _usable(self) -> np.ndarray:
        """A fault that is read just as the image's mean is cannot be told from it."""
        apart = np.linalg.norm(self._centred.values, axis=1) * self._centred.length
        return apart > 1e-5 * np.linalg.norm(self._faults, axis=1)

    def _without(self, values: np.ndarray, amounts: np.ndarray) -> np.ndarray:
        """A drift shows in what the patterns read of the mean, but it dims the detail alike."""
        means = centre(self.sensing, values).means - amounts @ self._centred.means
        lamp = 1 + amounts[:, 1:] @ self._drifts / np.where(means, means, np.inf)[:, np.newaxis]
        plausible = np.abs(lamp - 1).max(axis=1) < 0.5
        corrected = values - amounts @ self._faults
        corrected[plausible] = (values - amounts[:, :1] * self.weights)[plausible] / lamp[plausible]
        return corrected


def _significant(terms: np.ndarray, usable: np.ndarray, readings: int, doubt: float) -> np.ndarray:
    """Stepwise regression of the later rows of `terms` on the `usable` ones of the first.

    A first term must stand `doubt` standard errors from zero, and any further one half as many.
    """
    count = len(usable)
    faults = terms[:count].astype(float)
    products, amounts = faults @ faults.T, np.zeros((len(terms) - count, count))
    for own, row in zip(amounts, map(np.float64, terms[count:]), strict=True):
        shared, total = faults @ row, float(np.sum(row**2))
        chosen: list[int] = []
        left = total
        while trials := [[*chosen, int(fault)] for fault in np.flatnonzero(usable) if fault not in chosen]:
            fits = [np.linalg.lstsq(products[np.ix_(some, some)], shared[some], 1e-9)[0] for some in trials]
            lefts = [total - fit @ shared[some] for fit, some in zip(fits, trials, strict=True)]
            best = int(np.argmin(lefts))
            needed = (doubt / 2 if chosen else doubt) ** 2 * max(lefts[best], 1e-9 * total) / readings
            if left - lefts[best] <= needed:
                break
            chosen, left = trials[best], lefts[best]
            own[chosen] = fits[best]
    return amounts
