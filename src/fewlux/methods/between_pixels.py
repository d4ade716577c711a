"""Bringing an image into agreement with samples that lie between its pixels.

The image is a cubic spline. What it misses at the samples is spread to the pixels round them by kriging.
"""

import numpy as np
from scipy import ndimage, sparse

from fewlux.core.job import Job
from fewlux.kernels.kriging import NEIGHBOURS, kriging_weights

# Samples within one of this many steps across a pixel are repeats. It is odd, so that the centre is one.
STEPS = 5
# The variances of the samples' noise that are tried, in units of the field's.
NUGGETS = (1e-5, 1e-4, 1e-3, 1e-2, 0.1, 1.0, 10.0, 100.0)
# What an estimate misses is smaller than the image on which the noise is judged.
CAUTION = 5
UNKNOWN_LEVEL = 1e4
# Close samples that differ imply a steep slope. It is followed to this share of their range beyond them.
OVERSHOOT = 0.1
USUAL_NUGGET = 1e-3
CLOSE = 0.75
LEAST_JUDGED, MOST_JUDGED = 30, 8000
TARGETS_AT_ONCE = 2**14
SWEEPS = 2
SMOOTHING = 0.9


class Agreement:
    """For samples at ``(n, 2)`` `positions` in flat `pixels`, whose ``(n, c)`` `values` may hold NaN.

    Samples that disagree with their neighbours are followed loosely; less so to `keep_noise` for a denoiser.
    """

    def __init__(
        self,
        shape: tuple[int, int],
        positions: np.ndarray,
        pixels: np.ndarray,
        values: np.ndarray,
        job: Job,
        *,
        keep_noise: bool,
    ) -> None:
        self.shape = shape
        steps = np.clip(
            (positions - np.transpose(np.unravel_index(pixels, shape)) + 0.5) * STEPS, 0, STEPS - 1
        )
        cells, cell, self.repeats = np.unique(
            pixels * STEPS**2 + steps.astype(int) @ (STEPS, 1), return_inverse=True, return_counts=True
        )
        self.positions, self.values = (_means(cell, each) for each in (positions, values))
        self.starts = np.searchsorted(cells // STEPS**2, np.arange(shape[0] * shape[1] + 1))
        sampled = np.diff(self.starts).reshape(shape) > 0
        self.targets = np.flatnonzero(ndimage.maximum_filter(sampled, 3))
        centres = np.column_stack(np.unravel_index(self.targets, shape)).astype(float)
        nugget = self._nugget(job) * (1 if keep_noise else CAUTION)
        self.weights = self._weights(centres, np.full(len(centres), -1), nugget, 0.0, job)

    def _weights(
        self, targets: np.ndarray, skipped: np.ndarray, nugget: float, level: float, job: Job
    ) -> sparse.csr_array:
        noise = nugget / self.repeats

        def rows(first: int) -> sparse.csr_array:
            own, left_out = (each[first : first + TARGETS_AT_ONCE] for each in (targets, skipped))
            samples, weights = np.zeros((len(own), NEIGHBOURS), int), np.zeros((len(own), NEIGHBOURS))
            kriging_weights(
                own, left_out, self.positions, noise, self.starts, self.shape[1], level, samples, weights
            )
            used = weights != 0
            starts = np.concatenate([[0], np.cumsum(used.sum(axis=1))])
            return sparse.csr_array((weights[used], samples[used], starts), (len(own), len(noise)))

        return sparse.vstack(list(job.part(0, 0).map(rows, range(0, len(targets), TARGETS_AT_ONCE))), "csr")

    def _nugget(self, job: Job) -> float:
        """The noise at which samples are best predicted from their neighbours.

        Only close pairs tell noise from detail; and without them, noise is not amplified.
        """
        judged = np.arange(0, len(self.values), 1 + len(self.values) // MOST_JUDGED)
        nearest = self._weights(self.positions[judged], judged, 1.0, 0.0, job)
        own = np.repeat(judged, np.diff(nearest.indptr))
        judged = np.unique(own[np.hypot(*(self.positions[nearest.indices] - self.positions[own]).T) < CLOSE])
        if len(judged) < LEAST_JUDGED:
            return USUAL_NUGGET

        def error(nugget: float) -> float:
            weights = self._weights(self.positions[judged], judged, nugget, UNKNOWN_LEVEL, job)
            misses = weights @ self.values - weights.sum(axis=1)[:, np.newaxis] * self.values[judged]
            return float(np.nansum(np.abs(misses)))

        return min(NUGGETS, key=error)

    def corrected(self, image: np.ndarray, job: Job, *, jagged: bool = False) -> np.ndarray:
        """A ``yxc`` `image`, changed near the samples so that it passes closer to them.

        One that is `jagged`, from samples moved to their pixels' centres, is smoothed first: the samples
        bring back its detail, but they would not see all of that error.
        """

        def correct(channel: int) -> np.ndarray:
            plane = image[..., channel].astype(float, order="C")
            plane = ndimage.gaussian_filter(plane, SMOOTHING) if jagged else plane
            for _ in range(SWEEPS):
                # SciPy's spline of a short row is a little off, in proportion to its level.
                level = plane.mean()
                found = level + ndimage.map_coordinates(plane - level, self.positions.T, mode="reflect")
                plane.ravel()[self.targets] += self.weights @ np.nan_to_num(self.values[:, channel] - found)
            low, high = np.nanmin(self.values[:, channel]), np.nanmax(self.values[:, channel])
            return plane.clip(low - OVERSHOOT * (high - low), high + OVERSHOOT * (high - low))

        return np.stack(list(job.map(correct, range(image.shape[2]))), axis=2)


def _means(groups: np.ndarray, values: np.ndarray) -> np.ndarray:
    """The mean of each column over each group of rows, less any NaN."""
    with np.errstate(invalid="ignore"):
        means = [
            np.bincount(groups, np.nan_to_num(each)) / np.bincount(groups, ~np.isnan(each))
            for each in values.T
        ]
    return np.stack(means, axis=1)
