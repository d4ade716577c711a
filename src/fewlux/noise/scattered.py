"""The noise in samples that are too sparse to fill whole blocks: the nugget of their variogram."""

from collections.abc import Sequence

import numpy as np
from scipy.special import chdtri

NEIGHBOURS = 20
MOST_NEIGHBOURHOODS = 4000
LEAST_PAIRS = 20
# The quietest neighbourhoods, in which the noise is judged.
QUIET_SHARE = 0.1


def scattered_variance(crops: Sequence[tuple[np.ndarray, np.ndarray]]) -> float:
    """The lesser of two estimates, each of which can only take signal for noise and not the reverse."""
    frames = [
        (plane, mask)
        for values, known in crops
        for plane, mask in zip(*(_frames(each, values.shape) for each in (values, known)), strict=True)
        if np.count_nonzero(mask) >= NEIGHBOURS
    ]
    frames = frames[:: -(-len(frames) // 16) or 1]
    if not frames:
        return 0.0
    squares = np.concatenate(
        [_off_a_quadratic(*frame, MOST_NEIGHBOURHOODS // len(frames)) for frame in frames]
    )
    if not squares.size:
        return 0.0
    smooth = np.quantile(squares, QUIET_SHARE) / chdtri(NEIGHBOURS - 6, 1 - QUIET_SHARE)
    return float(min(smooth, _nugget(frames)))


def _frames(planes: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    return np.broadcast_to(planes, shape).reshape(-1, *shape[-2:])


def _off_a_quadratic(plane: np.ndarray, known: np.ndarray, count: int) -> np.ndarray:
    """The sum of squares by which each of `count` clusters of samples strays from a quadratic surface."""
    from scipy.spatial import KDTree

    places = np.argwhere(known)
    centres = places[:: -(-len(places) // count)]
    near = places[KDTree(places, balanced_tree=False).query(centres, NEIGHBOURS)[1]]
    values = plane[near[..., 0], near[..., 1]].astype(float)
    # A fill or a saturated patch says nothing of the noise elsewhere.
    varied = np.ptp(values, axis=1) > 0
    dy, dx = np.moveaxis(near[varied] - centres[varied, None], -1, 0).astype(float)
    surfaces = np.linalg.qr(np.stack([dy**0, dy, dx, dy * dx, dy**2, dx**2], axis=-1))[0]
    values = values[varied] - values[varied].mean(axis=1, keepdims=True)
    residuals = values - (surfaces @ (surfaces.mT @ values[..., None]))[..., 0]
    return np.square(residuals).sum(axis=1)


def _nugget(frames: Sequence[tuple[np.ndarray, np.ndarray]]) -> float:
    """Half the mean square difference between samples 1 and 2 pixels apart, continued to no distance.

    It sees through a lattice that is finer than the clusters are.
    """

    def semivariance(lag: int) -> float:
        differences = []
        for plane, known in frames:
            for values, mask in ((plane, known), (plane.T, known.T)):
                both = mask[lag:] & mask[:-lag]
                differences.append(values[lag:][both].astype(float) - values[:-lag][both])
        squares = np.square(np.concatenate(differences))
        if len(squares) < LEAST_PAIRS:
            return np.nan
        return float(np.minimum(squares, 25 * np.quantile(squares, 0.9)).mean() / 2)

    near, far = semivariance(1), semivariance(2)
    # A smooth scene's variogram rises with the square of the distance.
    return np.inf if np.isnan(near + far) else float(np.clip(near - (far - near) / 3, 0, near))
