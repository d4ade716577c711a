"""Gaussians for patches that span frames: one texture, seen moving at each of several velocities."""

from functools import cache

import numpy as np

from fewlux.priors.mixture import unit_variance

# Neighbours this far apart are all but unrelated; the exponent says how smooth the texture is.
REACH, SMOOTHNESS = 5.0, 1.6
GRAIN = 0.1
_HEADINGS = [(y, x) for y in (-1, 0, 1) for x in (-1, 0, 1) if y or x]
# Pixels a frame down and across, and how alike one frame is to the next once that motion is followed.
Motions = tuple[tuple[float, float, float], ...]
HYPOTHESES: Motions = tuple(
    [(0, 0, likeness) for likeness in (0.9998, 0.998, 0.99, 0.95, 0.8, 0.3)]
    + [
        (y * speed, x * speed, likeness)
        for y, x in _HEADINGS
        for speed, likeness in ((0.4, 0.997), (1, 0.99), (2, 0.98))
    ]
    + [(0, x, 0.98) for x in (-3.2, 3.2)]
)
# For a group that has no time to choose: it learns most of its motion from its members anyway.
ANY_MOTION: Motions = ((0, 0, 0.8),)


@cache
def motion_components(side: int, frames: int, hypotheses: Motions) -> np.ndarray:
    """A covariance of unit variance, for patches less their mean, under each of the `hypotheses`."""
    dt, dy, dx = (axis.ravel() - axis.reshape(-1, 1) for axis in np.indices((frames, side, side), np.float32))
    covariances = np.array(
        [
            likeness ** np.abs(dt) * np.exp(-((np.hypot(dy - y * dt, dx - x * dt) / REACH) ** SMOOTHNESS))
            for y, x, likeness in hypotheses
        ]
    )
    # Part of what changes between frames is grain.
    covariances += np.multiply.outer([1 - likeness for *_, likeness in hypotheses], np.eye(len(dt))) * GRAIN
    for axis in (1, 2):
        covariances -= covariances.mean(axis=axis, keepdims=True)
    return unit_variance(covariances)
