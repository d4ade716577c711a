"""The non-local prior: similar patches, stacked, are of low rank."""

from dataclasses import dataclass
from functools import cache

import numpy as np

from fewlux.core.job import Job
from fewlux.kernels.averaging import Band, average_patches
from fewlux.kernels.canvas import Box, from_canvas, to_canvas
from fewlux.kernels.low_rank import DEGREE, add_shrunk_groups
from fewlux.kernels.matching import Search

# How much an eigenvalue at the edge of the noise is shrunk further. The optimal rule for one matrix shrinks far
# more, but averaging overlapping patches already removes what noise is kept, and cannot undo a bias.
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
    """The patches' side, the distance between reference patches, and how their groups are found."""

    side: int
    stride: int
    search: Search


class Groups:
    """Groups of patches that are similar in the first plane of `guide`. They are found once, on first use.

    They serve any planes of the guide's shape.
    """

    def __init__(self, guide: np.ndarray, grouping: Grouping, phase: int) -> None:
        self.grouping, self.phase, self.box = grouping, phase, Box(grouping.side)
        self.least = grouping.search.least_side(self.box)
        self.guide = to_canvas(guide, self.least)
        self.members: dict[int, np.ndarray] = {}

    def shrink(
        self, planes: np.ndarray, variance: float | np.ndarray, steepness: float, job: Job
    ) -> np.ndarray:
        """``(c, y, x)`` planes with white noise removed. `variance` is one number, or one for each pixel.

        `steepness` is that of the threshold: gentle suits repeated passes, and steep a single one.
        """
        noisy, search, side = to_canvas(planes, self.least), self.grouping.search, self.box.side
        variances = to_canvas(np.broadcast_to(variance, (1, *planes.shape[1:])), self.least)[
            side // 2 :, 0, side // 2 :
        ]

        knee, coefficients = _shrinkage(self.box.size / search.count, steepness)

        def work(band: Band) -> None:
            if band.rows[0] not in self.members:
                self.members[band.rows[0]] = search.match(self.guide, self.box, band.rows, band.columns)[0]
            knees = variances[np.ix_(band.rows, band.columns)].ravel() * np.float32(knee)
            add_shrunk_groups(noisy, self.box, self.members[band.rows[0]], knees, coefficients, band)

        return from_canvas(
            average_patches(work, noisy, self.box, self.grouping.stride, self.phase, search, job),
            planes.shape,
        )
