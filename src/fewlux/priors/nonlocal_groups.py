"""The non-local prior: similar patches, stacked, are of low rank."""

from dataclasses import dataclass, replace
from functools import cache

import numpy as np

from fewlux.core.arrays import beside, contiguous
from fewlux.core.job import Job
from fewlux.kernels.averaging import Band, average_patches
from fewlux.kernels.canvas import Box, Grid, from_canvas, to_canvas
from fewlux.kernels.low_rank import DEGREE, add_shrunk_groups
from fewlux.kernels.matching import Search

# How much an eigenvalue at the edge of the noise is shrunk further. The optimal rule for one matrix shrinks
# far more, but averaging overlapping patches already removes what noise is kept, and cannot undo a bias.
BIAS = 0.1


@cache
def _shrinkage(aspect: float, steepness: float) -> tuple[float, np.ndarray]:
    """The largest eigenvalue of pure noise, in variances, and the polynomial of a smooth threshold there.

    `aspect` is a patch's size over its group's.
    """
    resolvent = np.linspace(0.002, 0.998, 300)
    strength = 1 / resolvent - 1
    kept = (1 - BIAS / np.maximum(strength, 1)) / (1 + strength**-steepness)
    powers = resolvent[:, None] ** np.arange(1, DEGREE + 1)
    return (1 + aspect**0.5) ** 2, np.linalg.lstsq(powers, 1 - kept)[0].astype(np.float32)


@dataclass(frozen=True)
class Grouping:
    """The patches' side, the distance between references, how groups are found, and the patches' depth.

    In one pass, references come from one frame in `every`, since their groups reach the frames between.
    """

    side: int
    stride: int
    search: Search
    frames: int = 1
    every: int = 1

    def through_time(self) -> "Grouping":
        """For a sequence: patches two frames deep, matched in a smaller window of more frames."""
        search = replace(self.search, height=16, width=16, frames=self.search.width // 4 - 1)
        return Grouping(max(self.side - 2, 5), self.stride, search, 2)


def shrink_groups(
    planes: np.ndarray,
    variance: float | np.ndarray,
    guide: np.ndarray,
    grouping: Grouping,
    steepness: float,
    phase: int,
    job: Job,
) -> np.ndarray:
    """``(c, ..., y, x)`` planes less white noise, whose `variance` broadcasts to them.

    Every plane uses the groups that are similar in the first channel of `guide`. `steepness` is that of the
    threshold: gentle suits repeated passes, and steep a single one. `phase` shifts the grid of patches.
    """
    frames = planes[0, ..., 0, 0].size
    box, search = Box(grouping.side, 1, min(grouping.frames, frames)), grouping.search
    least, centre = search.least_side(box), box.side // 2
    noisy = to_canvas(planes, least)
    guiding = noisy if guide is planes else to_canvas(np.broadcast_to(guide[:1], planes.shape), least)
    knee, coefficients = _shrinkage(box.size / search.count, steepness)
    variances = np.broadcast_to(beside(planes, variance), planes.shape).reshape(
        len(planes), frames, *planes.shape[-2:]
    )

    def work(band: Band) -> None:
        members = search.match(guiding, box, band.grid)[0]
        y = np.minimum(band.grid.rows + centre, planes.shape[-2] - 1)
        x = np.minimum(band.grid.columns + centre, planes.shape[-1] - 1)
        knees = contiguous(knee * variances[:, band.grid.frames[:, None], y[:, None, None], x], np.float32)
        knees = knees.reshape(len(planes), -1)
        add_shrunk_groups(noisy, box, members, knees, coefficients, band)

    grid = Grid.over(noisy, box, grouping.stride, phase).thinned(grouping.every, phase)
    return from_canvas(average_patches(work, noisy, box, grid, search, job), planes.shape)
