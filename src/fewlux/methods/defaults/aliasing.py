"""How far to trust the guess that a small image was antialiased."""

import numpy as np
from scipy import fft

from fewlux.core.units import Units
from fewlux.tasks.estimates.blocks import SIDE, varied_blocks

# The hedge at the least, where the image does not say, and at the most.
LEAST, USUAL, MOST = 0.1, 0.2, 0.8
# The best hedge, fitted to the log of the finest band's power over a middle one's on five kinds of resize.
AT_NO_FALL, SLOPE = 0.77, 0.55


def hedge(planes: np.ndarray, known: np.ndarray, units: Units, noise: float) -> float:
    """The share of the result that should be plain interpolation, which undoes no blur.

    An antialiased image has little power at its finest frequencies. One that was point-sampled or sharpened
    has much, and to deblur it would make that worse.
    """
    if not (blocks := varied_blocks(planes, known, units)).size:
        return USUAL
    power = np.square(fft.dctn(blocks, axes=(2, 3), norm="ortho")).mean(axis=0)
    band = np.maximum(*np.indices((SIDE, SIDE)))
    # A few strong edges must not speak for the whole.
    contrast = power[:, band > 0].sum(axis=1)
    spectrum = np.average(power, axis=0, weights=1 / (contrast + 0.3 * contrast.mean()))
    picture = np.maximum(spectrum - (noise / units.scale) ** 2, 1e-12)
    finest, middle = (picture[band == each].sum() for each in (SIDE - 1, SIDE // 2))
    judged = np.clip(AT_NO_FALL + SLOPE * np.log(finest / middle), LEAST, MOST)
    # Interpolation keeps noise, so where that is most of the finest band the hedge stays low.
    clean = np.clip(2 * finest / max(spectrum[band == SIDE - 1].sum(), 1e-12) - 1, 0, 1)
    return float(min(judged, USUAL + clean * (MOST - USUAL)))
