"""Kriging with a spectrum that is learnt from the samples, for lattices and other stationary scenes.

The image is a Gaussian field on a torus a little larger than itself. Its spectrum is a smooth background and
sharp peaks. The peaks grow one round at a time out of the spectrum of what they do not yet explain.
"""

import numpy as np
from scipy import fft, ndimage

from fewlux.core.job import Job
from fewlux.core.neighbourhoods import local_mean
from fewlux.core.observation import Observation
from fewlux.priors.interpolation import interpolated

TORUS = 1.25
# Rounds that learn the spectrum, and the steps of the solver in each. With too few steps it drifts off.
ROUNDS = {"fast": 7, "balanced": 10, "best": 20}
STEPS = 15
LEAST_SIDE = 24
# With more channels than this, they are a spectrum, which is not worth kriging band by band.
MOST_COLOURS = 4
# A scene is periodic if a peak holds this share of its detail, and stands this far out from its ring.
LEAST_PEAK_SHARE, LEAST_PEAK_HEIGHT = 0.04, 18
# A peak is this many times its ring's power, under a blur of this many terms.
PEAK_WIDTH, PEAK_RATIO = 0.8, 4.5
# The share of a peak's power that is each term's own, and not that of the terms round it.
SHARPNESS = 0.7
# Terms that differ only beyond the image's edges take none of the samples' freedom. This share counts.
SEEN_SHARE = 0.8
# A defect is looked for over this many radians of the lattice, and must pass this square of deviations.
COLUMN_WIDTH, LEAST_SURPRISE = 2.0, 4.0
FAINTEST, LEAST_FREE = 1e-5, 0.2
# A slower frequency than this is shading, and no lattice.
SLOW = 0.03


def _frequencies(shape: tuple[int, ...]) -> np.ndarray:
    return np.hypot(fft.fftfreq(shape[0])[:, None], fft.rfftfreq(shape[1])).astype(np.float32)


def _ring_means(power: np.ndarray, rings: np.ndarray) -> np.ndarray:
    """A mean over each ring that peaks do not sway: that of the log, which for noise is 0.577 too low."""
    logarithms = np.bincount(rings.ravel(), np.log(power + 1e-30).ravel()) / np.maximum(
        np.bincount(rings.ravel()), 1
    )
    return np.exp(logarithms + np.euler_gamma).astype(np.float32)[rings]


def is_periodic(observation: Observation) -> bool:
    """Whether the spectrum of the samples has a peak that chance does not explain."""
    middle = (0, *(length // 2 for length in observation.values.shape[1:-2]))
    values, known = observation.values[middle], observation.known[middle]
    if min(values.shape) < LEAST_SIDE:
        return False
    detail = known * (values - local_mean(values, known, 12))
    power, frequencies = np.square(np.abs(fft.rfft2(detail))), _frequencies(values.shape)
    heights = power / _ring_means(power, (frequencies * min(values.shape) / 4).astype(int))
    # A straight edge makes a ridge, which is as high a little further out.
    peaks = (heights > LEAST_PEAK_HEIGHT) & (frequencies > SLOW)
    around = (
        ndimage.maximum_filter(power, footprint=np.pad(np.zeros((7, 7)), 1, constant_values=1))
        if peaks.any()
        else 0
    )
    peaks &= power > 4 * around
    return bool(power[peaks].sum() > LEAST_PEAK_SHARE * known.mean() * power.sum())


def krige(observation: Observation, job: Job) -> tuple[np.ndarray, np.ndarray]:
    """The posterior mean of each plane, and the part of it that lies in peaks."""
    known = np.broadcast_to(observation.known, observation.values.shape)
    sampled = known.any(axis=(-2, -1))
    estimate = observation.values.copy() if sampled.all() else interpolated(observation, job.quiet)
    periodic = np.zeros_like(estimate)

    def krige_plane(index: tuple[int, ...]) -> None:
        estimate[index], periodic[index] = _krige(
            observation.values[index], known[index], ROUNDS[job.effort], job
        )

    job.run(krige_plane, list(map(tuple, np.argwhere(sampled))))
    return np.where(observation.variance == 0, observation.values, estimate), periodic


def _krige(values: np.ndarray, known: np.ndarray, rounds: int, job: Job) -> tuple[np.ndarray, np.ndarray]:
    height, width = values.shape
    shape = tuple(fft.next_fast_len(int(TORUS * side) + 8, real=True) for side in values.shape)
    places = np.ravel_multi_index(np.nonzero(known), shape)
    rate, mean = len(places) / (shape[0] * shape[1]), values[known].mean()
    samples = values[known] - mean

    def spread(residuals: np.ndarray) -> np.ndarray:
        field = np.zeros(shape, np.float32)
        field.ravel()[places] = residuals
        return fft.rfft2(field, norm="ortho")

    def field_of(terms: np.ndarray) -> np.ndarray:
        return fft.irfft2(terms, shape, norm="ortho")

    terms = np.zeros((shape[0], shape[1] // 2 + 1), np.complex64)
    residuals, free, in_peaks = samples, 1.0, np.zeros(terms.shape, np.float32)
    for _ in range(rounds if samples.any() else 0):
        job.quiet.report(0)
        # Each term is seen through noise: the samples' leave-one-out errors, spread over all frequencies.
        seen = terms + spread(residuals) / np.float32(free * rate)
        noise = max(float(np.mean(np.square(residuals))) / free**2, FAINTEST * samples.var()) / rate
        spectrum, in_peaks = _spectrum(np.square(np.abs(seen)), noise)
        fitted = 2 * SEEN_SHARE * float((spectrum / (spectrum + noise)).sum()) / len(places)
        free = max(1 - fitted, LEAST_FREE)

        # The posterior mean, by conjugate gradients. Scattered samples make the system nearly diagonal.
        stiffness = np.float32(noise * rate * free) / (spectrum + np.float32(1e-6 * noise))
        gradient, direction, last = spread(residuals) - stiffness * terms, np.zeros_like(terms), 1.0
        for _ in range(STEPS):
            scaled = gradient / (stiffness + np.float32(rate))
            energy = _inner(gradient, scaled)
            direction, last = scaled + np.float32(energy / last) * direction, energy
            change = field_of(direction).ravel()[places]
            curved = spread(change) + stiffness * direction
            step = np.float32(energy / _inner(direction, curved))
            terms, residuals, gradient = (
                terms + step * direction,
                residuals - step * change,
                gradient - step * curved,
            )
    estimate, periodic = (field_of(each)[:height, :width] for each in (terms, terms * in_peaks))
    rest = values - periodic
    return mean + estimate, periodic + _defects(periodic, known, (rest - local_mean(rest, known, 12))[known])


def _defects(periodic: np.ndarray, known: np.ndarray, residuals: np.ndarray) -> np.ndarray:
    """Columns that are weaker or stronger than the lattice, wherever the samples say so beyond doubt.

    A spectrum knows nothing of rare events, and would leave half of a vacancy filled.
    """
    slopes = sum(np.square(np.diff(periodic, axis=axis)).sum() for axis in (0, 1))
    if not slopes:
        return np.zeros_like(periodic)
    width = COLUMN_WIDTH * np.sqrt(np.square(periodic).sum() / slopes)
    columns, left = periodic - np.median(periodic), np.zeros_like(periodic)
    left[known] = residuals

    def near(field: np.ndarray, narrowing: float = 1.0) -> np.ndarray:
        sigma = width / narrowing
        return 2 * np.pi * sigma**2 * ndimage.gaussian_filter(field, sigma, mode="constant", truncate=3)

    energy, match = known * np.square(columns), near(left * columns)
    noise = np.quantile(np.square(residuals), 0.9) / 2.7
    surprise = np.square(match) / (noise * near(energy, 2**0.5) + 1e-30)
    gain = match / (near(energy) + noise + 1e-30)
    return (columns * gain * np.clip(surprise / LEAST_SURPRISE - 1, 0, 1)).astype(np.float32)


def _inner(first: np.ndarray, second: np.ndarray) -> float:
    """That of the two fields, halved: a real transform holds its first column once, and others for two."""
    return float(np.vdot(first, second).real - np.vdot(first[:, 0], second[:, 0]).real / 2) + 1e-30


def _spectrum(power: np.ndarray, noise: float) -> tuple[np.ndarray, np.ndarray]:
    """The field's power, from that of terms with this `noise`, and the share of it that lies in peaks."""
    modes = "wrap", "mirror"
    narrow = ndimage.gaussian_filter(power, PEAK_WIDTH, mode=modes, radius=2)
    rings = (_frequencies((len(power), 2 * power.shape[1] - 2)) * len(power) / 2).astype(int)
    background = np.maximum(_ring_means(power, rings), np.float32(noise))
    is_peak = ndimage.maximum_filter(narrow > PEAK_RATIO * background, 3, mode=modes)
    heights = narrow + SHARPNESS * (power - narrow) - 1.5 * background
    peaks = np.where(is_peak, np.maximum(heights, 0), 0)
    spectrum = peaks + (background - np.float32(noise))
    return spectrum, peaks / (spectrum + np.float32(1e-30))
