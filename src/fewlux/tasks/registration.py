"""Finding how a snapshot's masks are blurred and shifted on their way to the sensor.

An exposure is about a smooth brightness times the sum of the masks. Regressing it on shifted copies of that
sum gives the small kernel by which the true masks differ from the stated ones.
"""

import numpy as np
from scipy.ndimage import correlate, gaussian_filter

from fewlux.sensing import Snapshot

# The kernels that move a plane by at most a pixel each way. The middle one leaves it alone.
SHIFTS = np.eye(9, dtype=np.float32).reshape(9, 3, 3)
MIDDLE = 4
SMOOTHING = 2.0
ROUNDS = 3
FEWEST_PIXELS = 1024
# A kernel is believed if it explains this share of what the stated masks leave, and moves this much light.
LEAST_GAIN, LEAST_MOVE = 0.03, 0.02


def registered(sensing: Snapshot, values: np.ndarray) -> Snapshot:
    """The operator whose masks fit the ``(c, count)`` readings, of which some may be missing."""
    exposure = sensing.on_sensor(values.mean(axis=0, keepdims=True))[0]
    flat = sensing.on_sensor(sensing.forward(np.ones((1, *sensing.shape))))[0]
    known = np.isfinite(exposure)
    if np.count_nonzero(known) < FEWEST_PIXELS or sensing.count < flat.size or sensing.masks.min() < 0:
        return sensing
    exposure = np.where(known, exposure, 0)
    copies = np.array([correlate(flat, shift, mode="nearest") * known for shift in SHIFTS], float)

    kernel = SHIFTS[MIDDLE].ravel().astype(float)
    for turn in range(ROUNDS):
        step, gain = _improvement(exposure, copies, kernel)
        if not turn and (gain < LEAST_GAIN or np.abs(step).sum() < LEAST_MOVE):
            return sensing
        kernel += step
    masks = correlate(sensing.masks, kernel.reshape(1, 3, 3), mode="nearest")
    return Snapshot(masks, shift=sensing.shift)


def _improvement(exposure: np.ndarray, copies: np.ndarray, kernel: np.ndarray) -> tuple[np.ndarray, float]:
    """A change to `kernel` that keeps its sum, and the share of the misfit that it explains."""
    flat = np.tensordot(kernel, copies, 1)
    around = gaussian_filter(flat, SMOOTHING) + 1e-300
    brightness = gaussian_filter(exposure, SMOOTHING) / around
    misfit = exposure - brightness * flat
    # Flat parts of the scene say the most.
    squares = gaussian_filter(misfit**2, 2 * SMOOTHING)
    if not squares.mean() > 1e-10 * np.mean(exposure**2):
        return np.zeros(len(kernel)), 0.0
    weights = 1 / np.sqrt(squares + 0.01 * squares.mean())
    changes = np.delete(copies - copies[MIDDLE], MIDDLE, axis=0)
    # The brightness takes up the smooth part of any change.
    changes -= flat * gaussian_filter(changes, SMOOTHING, axes=(1, 2)) / around
    terms, target = (changes * (brightness * weights)).reshape(len(changes), -1), (misfit * weights).ravel()
    fit = np.linalg.lstsq(terms @ terms.T, terms @ target, 1e-6)[0]
    return np.insert(fit, MIDDLE, -fit.sum()), float(fit @ (terms @ target) / (target @ target))
