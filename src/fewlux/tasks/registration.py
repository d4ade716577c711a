"""Finding how a snapshot's masks are blurred, shifted and greyed on their way to the sensor.

The true masks are taken as a blend of variants of the stated ones: nine shifts, and a plain grey. An exposure
is about a smooth brightness times the sum of the masks, and a regression on the variants' sums gives the
blend. In colour that does not hold, so readings that are held back are regressed on a smooth scene's.
"""

import numpy as np
from scipy.ndimage import correlate, gaussian_filter, uniform_filter1d
from scipy.optimize import nnls

from fewlux.core.job import Job
from fewlux.methods.problem import MEAN
from fewlux.sensing import Snapshot
from fewlux.tasks.readings import pose

# Nine kernels that move a plane by at most a pixel each way, and grey. The middle one changes nothing.
VARIANTS = np.eye(10)
MIDDLE = 4
SMOOTHING = 2.0
ROUNDS = 3
FEWEST_PIXELS = 1024
# A blend is believed if it explains this share of what the stated masks leave, and moves this much light.
LEAST_GAIN, LEAST_MOVE = 0.03, 0.02
# A term of a regression explains up to this many readings by chance.
CHANCE = 3
# In colour: the rows that are looked at, the share held back, and each round's turns of total variation.
ROWS, HELD_SHARE, TURNS, WEIGHT = 128, 0.15, (40, 20, 20, 20), 0.02


def registered(sensing: Snapshot, values: np.ndarray, job: Job) -> tuple[Snapshot, float | None]:
    """The operator whose masks fit the ``(c, count)`` readings, of which some may be missing.

    A prism's blur and shift differ from band to band, which no one blend can mend. So if its masks needed
    mending, the error that is left in a reading comes too.
    """
    exposure = sensing.on_sensor(values.mean(axis=0, keepdims=True))[0]
    if (
        np.isfinite(exposure).sum() < FEWEST_PIXELS
        or sensing.count < exposure.size
        or sensing.masks.min() < 0
    ):
        return sensing, None
    if sensing.bands > 1:
        blend, error = _by_scene(*_brightest_rows(sensing, exposure), job)
    else:
        blend, error = _by_brightness(sensing, exposure), None
    return (sensing, None) if blend is None else (_blended(sensing, blend), error if sensing.shift else None)


def _blended(sensing: Snapshot, blend: np.ndarray) -> Snapshot:
    masks = correlate(sensing.masks, blend[:9].reshape(1, 3, 3), mode="nearest")
    return sensing.with_masks(masks + np.float32(blend[9] * sensing.masks.mean()), is_approximate=True)


def _is_believed(step: np.ndarray, gain: float) -> bool:
    return gain >= LEAST_GAIN and np.abs(step).sum() >= LEAST_MOVE


def _by_brightness(sensing: Snapshot, exposure: np.ndarray) -> np.ndarray | None:
    known, ones = np.isfinite(exposure), np.ones((1, *sensing.shape), np.float32)
    exposure = np.where(known, exposure, 0)
    flats = sensing.forward(ones).reshape(-1, *sensing.shape[1:])
    copies = [correlate(flats, each[:9].reshape(1, 3, 3), mode="nearest") for each in VARIANTS]
    copies[9] += np.reshape(sensing.lengths, (-1, 1, 1)) * sensing.masks.mean()
    sums, blend = np.reshape(copies, (-1, *known.shape)).astype(float) * known, VARIANTS[MIDDLE]
    for turn in range(ROUNDS):
        step, gain = _improvement(exposure, sums, blend)
        if not turn and not _is_believed(step, gain):
            return None
        blend = blend + step
    return blend


def _brightest_rows(sensing: Snapshot, exposure: np.ndarray) -> tuple[Snapshot, np.ndarray]:
    """Some rows of the first exposure, with their operator."""
    height = sensing.shape[1]
    light = uniform_filter1d(np.nan_to_num(exposure[:height], posinf=0, neginf=0).sum(axis=1), ROWS)
    # An even row keeps a Bayer pattern as it is.
    top = max(min(int(light.argmax()) - ROWS // 2, height - ROWS), 0) // 2 * 2
    rows = slice(top, min(top + ROWS, height))
    masks = sensing.masks[: sensing.lengths[0], rows]
    return Snapshot(masks, shift=sensing.shift, bayer=sensing.bayer), exposure[rows].ravel()


def _by_scene(sensing: Snapshot, readings: np.ndarray, job: Job) -> tuple[np.ndarray | None, float]:
    """The blend, and the root mean square by which it misses the readings that were held back."""
    from fewlux.methods.defaults.snapshot import smooth_scene

    known, chosen = np.isfinite(readings), np.random.default_rng(0).random(len(readings)) < HELD_SHARE
    held, kept = known & chosen, known & ~chosen
    if known.sum() < FEWEST_PIXELS:
        return None, 0.0
    blend, scene = VARIANTS[MIDDLE], None
    for turns in TURNS:
        problem, units = pose(_blended(sensing, blend).keep(kept), readings[np.newaxis, kept], 0.0)
        if not units.scale or not isinstance(problem.sensing, Snapshot):
            return None, 0.0
        start = None if scene is None else units.remove(scene) - MEAN
        centred = smooth_scene(problem.sensing, problem.centred_values, np.full(turns, WEIGHT), start, job)
        scene = units.restore(centred + MEAN)
        copies = np.array([_blended(sensing, each).forward(scene)[0, held] for each in VARIANTS], float)
        # With negative shares, masks of more contrast would make up for the colour that smoothing takes.
        better = nnls(copies.T, readings[held])[0]
        if not better.any():
            return None, 0.0
        better /= better.sum()
        before, after = (np.std(readings[held] - each @ copies) for each in (blend, better))
        gain = 1 - (after / before) ** 2 - CHANCE * len(blend) / held.sum()
        if start is None and not _is_believed(better - blend, gain):
            return None, 0.0
        blend = better
    return blend, float(after)


def _improvement(exposure: np.ndarray, copies: np.ndarray, blend: np.ndarray) -> tuple[np.ndarray, float]:
    """A change to `blend` that keeps its sum, and the share of the misfit that it explains."""
    flat = np.tensordot(blend, copies, 1)
    around = gaussian_filter(flat, SMOOTHING) + 1e-300
    brightness = gaussian_filter(exposure, SMOOTHING) / around
    misfit = exposure - brightness * flat
    # Flat parts of the scene say the most.
    squares = gaussian_filter(misfit**2, 2 * SMOOTHING)
    if not squares.mean() > 1e-10 * np.mean(exposure**2):
        return np.zeros(len(blend)), 0.0
    weights = 1 / np.sqrt(squares + 0.01 * squares.mean())
    changes = copies - copies[MIDDLE]
    # The brightness takes up the smooth part of any change.
    changes -= flat * gaussian_filter(changes, SMOOTHING, axes=(1, 2)) / around
    terms, target = (changes * (brightness * weights)).reshape(len(changes), -1), (misfit * weights).ravel()
    step = np.linalg.lstsq(terms @ terms.T, terms @ target, 1e-6)[0]
    return step - step.sum() * VARIANTS[MIDDLE], float(step @ (terms @ target) / (target @ target))
