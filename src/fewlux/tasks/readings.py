"""From a camera's readings, at any scale, to the problem that methods solve, and back."""

from dataclasses import dataclass

import numpy as np

from fewlux.methods.problem import DEVIATION, MEAN, Problem
from fewlux.sensing import Sensing, Snapshot
from fewlux.validation.readings import typical_images

# Keeps noise in barely measured directions out of the estimates of offset and scale.
DAMPING = 1e-3
# Each of these picks out the combinations of readings whose gain is under it.
WEAK_GAINS = (1, 1e-1, 1e-2, 1e-3, 1e-4, 1e-5, 1e-6)


@dataclass(frozen=True)
class Scaling:
    """How a problem's numbers relate to the user's: `offsets` has one for each channel, as planes."""

    offsets: np.ndarray
    scale: float
    reading_scale: float

    def restore(self, planes: np.ndarray) -> np.ndarray:
        return (planes.astype(float) - MEAN) * self.scale + self.offsets

    def remove(self, planes: np.ndarray) -> np.ndarray:
        return ((planes - self.offsets) / self.scale + MEAN).astype(np.float32)


@dataclass(frozen=True)
class Centred:
    """Readings less those of each image's mean, through rows that are orthogonal if that is cheap.

    The rows had the typical `length`, and now have 1. `flat` is what they read of an image of ones.
    """

    sensing: Sensing
    values: np.ndarray
    means: np.ndarray
    flat: np.ndarray
    length: float


def centre(sensing: Sensing, values: np.ndarray) -> Centred:
    flat = sensing.forward(np.ones(sensing.shape)).astype(float)
    sees_the_mean = _sees_the_mean(sensing, flat)
    # The bulk of the offset goes first, while the readings are still exact.
    means = values @ flat / (flat @ flat) if sees_the_mean else np.zeros(len(values))
    sensing, rotated = sensing.orthogonalised(np.vstack([values - np.outer(means, flat), flat]))
    length = _typical_length(sensing)
    if abs(length - 1) > 1e-5:
        sensing, rotated = sensing.scaled(1 / length), rotated / length
    else:
        length = 1.0
    values, flat = rotated[:-1], rotated[-1]
    if sees_the_mean:
        weighted = flat if sensing.row_gains is None else flat / (sensing.row_gains + DAMPING)
        rest = values @ weighted / (flat @ weighted)
        means, values = means + rest, values - np.outer(rest, flat)
    return Centred(sensing, values, means, flat, length)


def pose(sensing: Sensing, values: np.ndarray, noise: float | None) -> tuple[Problem, Scaling]:
    """The problem for finite ``(c, count)`` readings. Its scale is 0 if a flat image explains them."""
    centred = centre(sensing, values)
    scale = _deviation(centred.sensing, centred.values) / DEVIATION
    divisor = scale or 1.0
    detail = centred.values / divisor
    level = _bare_noise(centred.sensing, detail) if noise is None else noise / (centred.length * divisor)
    problem = Problem(centred.sensing, (detail + MEAN * centred.flat).astype(np.float32), level)
    offsets = centred.means.reshape(-1, *(1,) * len(sensing.shape))
    return problem, Scaling(offsets, scale, centred.length * scale)


def _bare_noise(sensing: Sensing, values: np.ndarray) -> float | None:
    """The noise, or the model's error, if some combinations of readings hold little else, as a blur's do.

    An image puts less into weak combinations than into stronger ones, and noise puts the same into all.
    """
    gains = sensing.row_gains
    # What a dim pixel of a snapshot reads is weak, but it is the picture all the same.
    if isinstance(sensing, Snapshot) or (gains is not None and gains.min() > 30 * DAMPING):
        return None
    random = np.random.default_rng(0)
    white = random.choice([-1.0, 1.0], sensing.count)
    speckle = sensing.forward(random.standard_normal(sensing.shape)) if gains is None else np.sqrt(gains)
    readings = np.vstack([white, speckle, values])
    # No real image puts more into any combination than speckle of its own contrast.
    detail = DEVIATION**2
    for damping in WEAK_GAINS:
        if gains is None:
            left = readings - sensing.forward(sensing.correct(readings, damping))
        else:
            left = readings * (damping / (gains + damping))
        of_noise, of_speckle, found = np.mean(left[0] ** 2), np.mean(left[1] ** 2), np.mean(left[2:] ** 2)
        if of_noise < 1e-3:
            break
        if damping < 0.1 and found > 2 * detail * of_speckle:
            return float(found / of_noise) ** 0.5
        detail = min(detail, found / (of_speckle + 1e-30))
    return None


def _sees_the_mean(sensing: Sensing, flat: np.ndarray) -> bool:
    speckle = sensing.forward(np.random.default_rng(0).standard_normal(sensing.shape, np.float32))
    return bool(np.linalg.norm(flat) > 1e-3 * np.linalg.norm(speckle))


def _typical_length(sensing: Sensing) -> float:
    """The length of a row, leaving aside the mean, which towers over the rest in patterns of 0 and 1."""
    gains = sensing.row_gains
    if gains is not None:
        # Weighting by length discounts the many weak rows of a blur.
        lengths = np.sqrt(gains, dtype=float)
        even = np.ptp(lengths) <= 1e-4 * lengths[0]
        weights = np.minimum(lengths, np.quantile(lengths, 0.99, method="lower"))
        return float(
            lengths[0] if even else np.quantile(lengths, 0.5, weights=weights, method="inverted_cdf")
        )
    speckle = np.random.default_rng(0).standard_normal(sensing.shape, np.float32)
    readings = sensing.forward(speckle - speckle.mean()).astype(float)
    return float(np.sqrt(np.sum(readings**2) / min(sensing.count, sensing.size))) or 1.0


def _deviation(sensing: Sensing, values: np.ndarray) -> float:
    """The image's standard deviation, from its measured part and that part's share in a typical image."""
    peak = float(np.abs(values).max())
    if not peak:
        return 0.0
    typical = typical_images(sensing.shape, 1, np.random.default_rng(0))
    seen = sensing.correct(sensing.forward(typical), DAMPING)
    share = np.mean(seen**2) / np.mean(typical**2) if seen.any() else 1.0
    return peak * float(np.sqrt(np.mean(sensing.correct(values / peak, DAMPING) ** 2) / share))
