"""What ASDS selects from an estimate: each patch's basis, thresholds and neighbours."""

from collections.abc import Callable
from functools import cached_property

import numpy as np
from scipy.sparse import csr_array

from fewlux.core.job import Job
from fewlux.kernels.averaging import Band, average_patches
from fewlux.kernels.canvas import Grid
from fewlux.kernels.matching import Search
from fewlux.kernels.subdictionaries import add_thresholded_patches, code_spreads, lane_bases
from fewlux.priors.subdictionaries import NEIGHBOURS, Subdictionaries, nearest_centroids

STRIDE = 2
SEARCH = Search(12, 24, 32)
LEAST_SIDE = SEARCH.least_side(Subdictionaries.box)
# A similar patch counts for 1/e of an identical one at this mean squared difference.
LIKENESS = 1e-3

# From a canvas to the step that, taken from it, lowers one term of the cost.
Pull = Callable[[np.ndarray], np.ndarray]


def _nearest(starts: np.ndarray, side: int, length: int) -> np.ndarray:
    """For each pixel along an axis, the index of the patch whose middle is nearest."""
    return np.searchsorted((starts[:-1] + starts[1:]) / 2 + side // 2, np.arange(length))


def _pull_towards(sources: np.ndarray, weights: np.ndarray) -> Pull:
    """The gradient of ``|x - R x|²``, where ``R`` sums each pixel's row of `weights` times its `sources`.

    Each pixel's is divided by a bound on its curvature, so that a whole step never overshoots.
    """
    pixels, count = sources.shape
    columns = np.column_stack([np.arange(pixels), sources]).astype(np.int32).ravel()
    entries = np.column_stack([np.ones(pixels, np.float32), -weights]).ravel()
    starts = np.arange(pixels + 1, dtype=np.int32) * (count + 1)
    misfit, sizes = (csr_array((values, columns, starts)) for values in (entries, np.abs(entries)))
    curvature = sizes.T @ (sizes @ np.ones(pixels, np.float32))
    return lambda canvas: (misfit.T @ (misfit @ canvas.ravel()) / curvature).reshape(canvas.shape)


class SparseDomains:
    """The selection for a canvas of one plane, of at least `LEAST_SIDE` pixels a side."""

    def __init__(self, prior: Subdictionaries, estimate: np.ndarray, phase: int, job: Job) -> None:
        self.prior, self.phase, self.shape = prior, phase, (len(estimate), estimate.shape[-1])
        self.grid, self.tables = Grid.over(estimate, prior.box, STRIDE, phase), lane_bases(prior.bases)

        def select(grid: Grid) -> tuple[np.ndarray, ...]:
            patches = estimate.take(grid.origins(estimate)[:, None] + prior.box.offsets(estimate).ravel())
            labels = nearest_centroids(patches - patches.mean(axis=1, keepdims=True), prior.centroids)
            members, distances = SEARCH.match(estimate, prior.box, grid)
            return labels, members, distances, code_spreads(estimate, prior.box, members, labels, self.tables)

        parts = zip(*job.map(select, self.grid.bands(len(estimate) // 32)), strict=True)
        self.labels, self.members, self.distances, self.spreads = map(np.concatenate, parts)

    @cached_property
    def _owners(self) -> np.ndarray:
        """For each pixel, the patch that is most nearly centred on it."""
        side, (height, width) = self.prior.box.side, self.shape
        rows, columns = _nearest(self.grid.rows, side, height), _nearest(self.grid.columns, side, width)
        return (rows[:, None] * len(self.grid.columns) + columns).ravel()

    def local_pull(self) -> Pull:
        """Draws each pixel to what its patch's autoregressive model makes of its neighbours."""
        pixels = np.pad(np.arange(len(self._owners), dtype=np.int32).reshape(self.shape), 1, "edge")
        height, width = self.shape
        sources = np.stack([pixels[y : y + height, x : x + width].ravel() for y, x in NEIGHBOURS + 1], axis=1)
        return _pull_towards(sources, self.prior.predictors[self.labels[self._owners]])

    def nonlocal_pull(self) -> Pull:
        """Draws each pixel to the weighted mean of those in its place in similar patches."""
        weights = np.exp((self.distances[:, 1:2] - self.distances[:, 1:]) / LIKENESS)
        weights /= weights.sum(axis=1, keepdims=True)
        shifts = (self.members[:, 1:] - self.members[:, :1])[self._owners]
        return _pull_towards(np.arange(len(shifts))[:, None] + shifts, weights[self._owners])

    def thresholded(self, canvas: np.ndarray, strength: float, job: Job) -> np.ndarray:
        """`canvas` with each coefficient shrunk by `strength` over its spread in similar patches."""

        def work(band: Band) -> None:
            first = np.searchsorted(self.grid.rows, band.grid.rows[0]) * len(self.grid.columns)
            labels, spreads = self.labels[first:], self.spreads[first:]
            add_thresholded_patches(canvas, self.prior.box, labels, self.tables, spreads, strength, band)

        grid = Grid.over(canvas, self.prior.box, STRIDE, self.phase)
        return average_patches(work, canvas, self.prior.box, grid, None, job)
