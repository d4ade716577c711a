"""How noisy the readings are, and so how closely a result should fit them.

Noise in the readings looks like white noise in the image, so it is read off where the image is flattest. The
image's own grain cannot be told from it, and counts too.
"""

from dataclasses import dataclass

import numpy as np
from scipy.ndimage import uniform_filter

from fewlux.methods.problem import Problem
from fewlux.priors.wavelets import Wavelets
from fewlux.sensing.base import Sensing

ROUNDS = 8
WINDOW = 7
FLAT_SHARE = 0.3
# Only noise that stands this many standard errors above zero is believed.
DOUBT = 2.0


@dataclass(frozen=True)
class Assessment:
    """The standard deviation of the `noise`, and for each channel the root mean square `misfit` to leave."""

    noise: float
    misfit: np.ndarray


def assess(problem: Problem) -> Assessment:
    """It estimates the noise only if the problem does not give it."""
    if problem.noise == 0:
        return Assessment(0.0, np.zeros(len(problem.values)))
    sensing, wavelets = problem.sensing, Wavelets(problem.sensing.shape, "db3", 4)
    white = sensing.correct(
        np.random.default_rng(0).choice(np.array([-1, 1], np.float32), (1, sensing.count))
    )
    coefficients = wavelets.analyse(white)
    gains = np.array([np.mean(wavelets.details(coefficients, n + 1) ** 2) for n in range(wavelets.levels)])
    if gains[0] < 0.7 * gains[:3].max():
        surveys = [_in_measured_bands(sensing, wavelets, row, gains) for row in problem.centred_values]
        errors, floors, doubts = np.transpose(surveys)
    else:
        surveys = [_under_aliasing(sensing, wavelets, row) for row in problem.centred_values]
        errors, floors, doubts = np.transpose(surveys) * min(sensing.count, sensing.size) / np.sum(white**2)
    noise = problem.noise
    if noise is None:
        weights = 1 / np.maximum(doubts, 1e-15) ** 2
        noise = float(np.sqrt(max(np.average(floors, weights=weights) - DOUBT / np.sqrt(weights.sum()), 0)))
    # A least-squares estimate takes up part of the noise, and more of it the less the prior predicts.
    return Assessment(noise, noise**2 / np.sqrt(np.maximum(errors, noise**2 + 1e-30)))


def _in_measured_bands(
    sensing: Sensing, wavelets: Wavelets, values: np.ndarray, gains: np.ndarray
) -> tuple[float, ...]:
    """For patterns that favour coarse scales: a band's variance, the floor, and its standard error.

    Texture at least doubles in variance from one level to the next, and white noise stays level.
    """
    squares = wavelets.analyse(sensing.correct(values[np.newaxis]), "symmetric") ** 2
    around = _around(squares)
    level = 1 + int(np.argmax(gains[:-1] >= 0.4 * gains[:-1].max()))
    fine, coarse = (
        wavelets.details(squares, n)[_flattest(wavelets.details(around, n))] / (gains[n - 1] + 1e-30)
        for n in (level, level + 1)
    )
    variance = wavelets.details(squares, level).mean() / (gains[level - 1] + 1e-30)
    return variance, min(fine.mean(), 2 * fine.mean() - coarse.mean()), fine.mean() * np.sqrt(2 / coarse.size)


def _under_aliasing(sensing: Sensing, wavelets: Wavelets, values: np.ndarray) -> tuple[float, ...]:
    """For random patterns: the variance by which a prediction misses, the floor, and its standard error.

    A few rounds of message passing give the image, plus the noise, plus aliasing of known variance.
    """
    rate = min(sensing.rate, 1)
    prediction, error = np.zeros((1, *sensing.shape), np.float32), np.inf
    for _ in range(ROUNDS):
        step = sensing.correct(values - sensing.forward(prediction))
        if not (missed := float(np.sum(step**2)) / min(sensing.count, sensing.size)) < error:
            break
        error = missed
        aliasing = wavelets.at_coefficients(sensing.pooled(step**2)) * ((1 - rate) / rate**2)
        noisy = wavelets.analyse(prediction + step / rate, "symmetric")
        around = _around(noisy**2)
        gains = np.maximum(1 - aliasing / np.maximum(around, 1e-30), 0)
        # Taking the mean gain away leaves an error that the next round's patterns have not seen.
        divergence = min(np.mean(gains, where=aliasing > 0) if aliasing.any() else 1.0, 0.999)
        prediction = wavelets.synthesise(noisy * (gains - divergence) / (1 - divergence))
    measured = wavelets.details(wavelets.at_coefficients(sensing.pooled(np.ones_like(prediction)))) > 0
    flat = _flattest(wavelets.details(around), measured if measured.any() else ~measured)
    squares = wavelets.details(noisy)[flat] ** 2
    floor = squares.mean() - wavelets.details(aliasing)[flat].mean()
    return error, floor, squares.mean() * np.sqrt(2 / squares.size)


def _around(squares: np.ndarray) -> np.ndarray:
    """The mean of each coefficient's neighbours. Leaving it out keeps the mean independent of its noise."""
    return (WINDOW**2 * uniform_filter(squares, (1, WINDOW, WINDOW)) - squares) / (WINDOW**2 - 1)


def _flattest(activity: np.ndarray, among: np.ndarray | bool = True) -> np.ndarray:
    return among & (activity <= np.quantile(activity[among], FLAT_SHARE))
