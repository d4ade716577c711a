"""The rough signal from which noise that grows with the signal is predicted."""

import numpy as np
from scipy import ndimage

WIDTH = 1.5
# In the dark, one photon would otherwise pass for many standard deviations.
LEAST_PHOTONS = 0.02


def variance_map(planes: np.ndarray, slope: np.ndarray | float, floor: np.ndarray | float) -> np.ndarray:
    """The variance ``slope * signal + floor`` at each pixel of noisy ``(..., y, x)`` planes."""
    signal = ndimage.gaussian_filter(planes, WIDTH, truncate=3, axes=(-2, -1))
    return np.maximum(slope * signal, LEAST_PHOTONS * slope**2) + floor
