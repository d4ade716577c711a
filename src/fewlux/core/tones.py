"""The curve for linear light: a square root in the shadows, and a logarithm in the lights."""

from math import log1p

import numpy as np

# Where the curve bends, relative to an image's median radiance.
KNEE = 0.5
DARK, BRIGHTEST = 0.01, 1e15
# The span of the curve from black to a usual white.
WHITE = 3.0
# Values whose negative part is more than this share of the positive are not light.
MOST_NEGATIVE = 0.05


def knee_of(values: np.ndarray) -> float | None:
    """The radiance at which the curve bends for an image with these values, or None if they are signed."""
    values = np.clip(values, *np.quantile(values, [0.001, 0.999], method="nearest"), dtype=np.float64)
    light = values[values > 0]
    if -values[values < 0].sum() > MOST_NEGATIVE * light.sum():
        return None
    return KNEE * float(np.median(light)) if light.size else 1.0


def logarithm(radiance: np.ndarray) -> np.ndarray:
    """The scale on which a renderer's noise, which is in proportion to the light, is about even."""
    return np.log(np.clip(radiance, 0, BRIGHTEST) + DARK)


def compress(radiance: np.ndarray) -> np.ndarray:
    """The curve, for radiance in units of the knee."""
    return np.log1p(np.sqrt(np.clip(radiance, 0, BRIGHTEST)))


def expand(tones: np.ndarray) -> np.ndarray:
    return np.square(np.expm1(np.clip(tones, 0, log1p(BRIGHTEST**0.5))))


def slope(radiance: np.ndarray) -> np.ndarray:
    """The derivative of `compress`, short of its pole at black."""
    root = np.sqrt(np.clip(radiance, 1e-12, BRIGHTEST))
    return 0.5 / (root * (1 + root))
