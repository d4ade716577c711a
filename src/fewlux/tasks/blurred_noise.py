"""The noise in a small image, told apart from fine texture by what the blur does to the one and not the other."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import fft

from fewlux.core.units import Units
from fewlux.sensing.downsampling import Downsampling
from fewlux.sensing.footprints import Degradation

SIDE = 32
LEAST_SIDE = 12
MOST_BLOCKS = 1000
LOWEST_FREQUENCY = 0.15
# A scene's power falls as one of these powers of the frequency.
SLOPES = np.linspace(1, 4, 7)
# How much worse than the best a fit may be, in log-likelihood for each frequency, and still be believed.
SLACK = 0.01


def _mean_power(planes: np.ndarray, known: np.ndarray, units: Units, side: int) -> np.ndarray | None:
    """The mean periodogram of complete blocks, in which white noise has its variance everywhere."""
    blocks, complete = (
        sliding_window_view(array, (side, side), (-2, -1))[..., :: side // 2, :: side // 2, :, :]
        for array in (planes, np.broadcast_to(known, planes.shape))
    )
    count = blocks[..., 0, 0].size
    chosen = np.unravel_index(
        np.linspace(0, count - 1, min(count, MOST_BLOCKS), dtype=int), blocks.shape[:-2]
    )
    values = units.remove(blocks[chosen][complete[chosen].all(axis=(1, 2))])
    # Blank and saturated blocks, and an opaque alpha, say nothing of the noise elsewhere.
    values = values[np.ptp(values, axis=(1, 2)) > 0]
    if not len(values):
        return None
    window = np.outer(*[np.hanning(side + 1)[:-1]] * 2)
    spectra = fft.rfft2((values - values.mean(axis=(1, 2), keepdims=True)) * window)
    return np.mean(np.abs(spectra) ** 2, axis=0) / np.sum(window**2)


def least_noise(planes: np.ndarray, known: np.ndarray, units: Units, degradation: Degradation) -> float:
    """The least noise that, added to a blurred scene with a falling spectrum, explains that of `planes`.

    It is infinite if the image has no complete block to judge by.
    """
    side = min(SIDE, *planes.shape[-2:])
    power = _mean_power(planes, known, units, side) if side >= LEAST_SIDE else None
    if power is None:
        return np.inf
    centres = degradation.reach + degradation.scale * np.arange(2 * side)
    centres += (degradation.scale - 1) / 2 * degradation.centred
    pixels = int(centres[-1]) + degradation.reach + 2
    passed = Downsampling.at(degradation, (pixels, pixels), centres, centres).power((side, side))
    frequency = np.hypot(fft.fftfreq(side)[:, None], fft.rfftfreq(side))
    used = frequency > LOWEST_FREQUENCY
    scenes = passed[used] * frequency[used] ** -SLOPES[:, None]
    shares = np.geomspace(1e-10, 100, 140)[:, None, None]
    models = scenes / scenes.mean(axis=1, keepdims=True) + shares
    strengths = np.mean(power[used] / models, axis=2)
    misfits = np.log(strengths + 1e-300) + np.log(models).mean(axis=2)
    variances = strengths * shares[..., 0]
    return float(variances[misfits <= misfits.min() + SLACK].min() ** 0.5 * units.scale)
