"""Plug-and-play solvers, which alternate a step towards the readings with any denoiser.

A denoiser is ``denoise(noisy, variance, last, turn)``. `noisy` is ``(copies, c, ...)``: versions of one
image, all to be treated alike. `variance` broadcasts to one of them, and `last` is the latest clean
estimate.
"""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from fewlux.core.arrays import beside, namespace
from fewlux.core.job import Progress
from fewlux.sensing.base import Sensing
from fewlux.sensing.linear import as_sensing
from fewlux.solvers.common import DivergenceError, counting

Denoiser = Callable[[np.ndarray, np.ndarray, np.ndarray, int], np.ndarray]

PROBE_SIZE = 0.04
# A little of the divergence is left in, which converges to a better point.
TAKEN_DIVERGENCE = 0.94
# The variance that a denoiser's answer lacks is taken to be at most this share of what it has.
MOST_MISSED = 0.1
MOST_DIVERGENCE = 0.95
# Message passing has lost its footing if its noise grows this much past its lowest.
MOST_GROWTH = 4.0
MOMENTUM = 0.8


def _signs(random: np.random.Generator, shape: tuple[int, ...], like: np.ndarray) -> np.ndarray:
    return beside(like, random.integers(2, size=shape, dtype=np.int8)) * np.float32(2) - 1


def _variance(sigma: float) -> np.ndarray:
    return np.array(sigma**2, np.float32)


def is_scrambling(sensing: Sensing) -> bool:
    """Whether what the operator misses of a smooth image comes back as white noise, spread over it."""
    y, x = np.ogrid[: sensing.shape[0], : sensing.shape[-1]]
    waves = np.cos(0.31 * y + 0.17 * x + 1e-3 * x * y) + np.cos(0.23 * x - 0.05 * y)
    image = np.maximum(np.abs(waves) - 0.5, 0) * np.sign(waves)
    seen = sensing.correct(sensing.forward(image), 1e-4)
    aliasing = seen - image * sensing.pooled(seen * image) / (sensing.pooled(image**2) + 1e-30)
    energy = np.mean(aliasing**2)
    alike = np.sum(aliasing[1:] * aliasing[:-1]) + np.sum(aliasing[:, 1:] * aliasing[:, :-1])
    spread = np.sum(aliasing[image == 0] ** 2) >= 0.5 * energy * np.count_nonzero(image == 0)
    missed = 1 - np.sum(seen * image) / np.sum(image**2 * (sensing.pooled(np.ones_like(image)) > 0))
    return bool(
        spread
        and missed > 0.6 * (1 - sensing.rate)
        and abs(alike) < 0.3 * energy * image.size
        and energy > 1e-4 * np.mean(seen**2)
    )


def message_passing(
    operator: Any,
    values: np.ndarray,
    denoise: Denoiser,
    *,
    noise: float = 0.0,
    iterations: int = 10,
    seed: int = 0,
    progress: Progress | None = None,
) -> np.ndarray:
    """Orthogonal approximate message passing, for ``(c, count)`` readings of images with no mean.

    Through a random operator, each step hands the denoiser the truth plus white noise, whose variance the
    residual reveals. Taking the denoiser's divergence out of its answer keeps that so. Ma and Ping,
    "Orthogonal AMP", 2017. An operator far from random raises `DivergenceError`, or merely does poorly.
    """
    sensing, random = as_sensing(operator), np.random.default_rng(seed)
    prediction = clean = namespace(values).zeros((len(values), *sensing.shape), np.float32)
    reading_probe, error, lowest = _signs(random, (sensing.count,), values), np.inf, np.inf
    axes = tuple(range(1, prediction.ndim))
    for turn in counting(iterations, progress):
        damping = noise**2 / error
        step = sensing.correct(values - sensing.forward(prediction), damping)
        echo = sensing.forward(sensing.correct(reading_probe, damping))
        seen = min(sensing.rate * float(np.mean(echo * reading_probe)), 1.0)
        energy = sensing.pooled(step**2)
        error = max(float(energy.mean()) / seen, 1e-4 * noise**2, 1e-30)
        noisy, variance = prediction + step / seen, energy * ((1 - seen) / seen**2)
        if noise and not damping:
            variance = variance + noise**2
        lowest = min(lowest, float(variance.mean()))
        if not variance.mean() <= MOST_GROWTH * lowest + 1e-8:
            raise DivergenceError("message passing")
        last = clean if turn else noisy
        if turn == iterations - 1:
            clean = denoise(noisy[np.newaxis], variance, last, turn)[0]
            break
        nudge = _signs(random, noisy.shape, noisy) * (PROBE_SIZE * np.sqrt(variance))
        clean, nudged = denoise(np.stack([noisy, noisy + nudge]), variance, last, turn)
        response = sensing.pooled((nudged - clean) * nudge) / (PROBE_SIZE**2 * variance + 1e-30)
        divergence = np.clip(TAKEN_DIVERGENCE * response, 0, MOST_DIVERGENCE)
        move = (clean - divergence * noisy) / (1 - divergence) - prediction
        # The residual is a fair sample of the error, so the step that least leaves of it is the best damping.
        effect = sensing.correct(sensing.forward(move), damping)
        length = np.sum(step * effect, axes, keepdims=True) / (np.sum(effect**2, axes, keepdims=True) + 1e-30)
        prediction = prediction + np.clip(length, 0, 1) * move
    return _settle(sensing, values, clean, noise)


def _settle(sensing: Sensing, values: np.ndarray, clean: np.ndarray, noise: float) -> np.ndarray:
    """`clean`, moved towards the readings by as much of its misfit as the noise does not explain."""
    residual = values - sensing.forward(clean)
    excess = max(float(np.mean(residual**2)) - noise**2, 0.05 * noise**2)
    # Strong noise that was put a little too low would otherwise pass for detail.
    excess = min(excess, MOST_MISSED * float(clean.var()))
    return clean + sensing.correct(residual, noise**2 / max(excess, 1e-12))


def half_quadratic(
    operator: Any,
    values: np.ndarray,
    denoise: Denoiser,
    sigmas: Sequence[float],
    *,
    noise: float = 0.0,
    start: np.ndarray | None = None,
    progress: Progress | None = None,
) -> np.ndarray:
    """Plug-and-play HQS, stable for any operator: a data step, then the denoiser at each sigma.

    The data step takes the estimate's error to be white, and of that sigma.
    """
    sensing = as_sensing(operator)
    clean = np.zeros((len(values), *sensing.shape), np.float32) if start is None else start
    earlier = clean
    for turn in counting(len(sigmas), progress):
        ahead = clean + MOMENTUM * (clean - earlier) if turn > 1 else clean
        noisy = ahead + sensing.correct(values - sensing.forward(ahead), (noise / sigmas[turn]) ** 2)
        earlier, clean = clean, denoise(noisy[np.newaxis], _variance(sigmas[turn]), noisy, turn)[0]
    return clean


def plug_and_play_admm(
    operator: Any,
    values: np.ndarray,
    denoise: Denoiser,
    sigmas: Sequence[float],
    *,
    noise: float = 0.0,
    start: np.ndarray | None = None,
    momentum: float = 0.6,
    memory: float = 0.9,
    progress: Progress | None = None,
) -> np.ndarray:
    """Like `half_quadratic`, but the data step adds back what the denoiser took from the readings last time.

    That is ADMM (Chan, Wang and Elgendy, "Plug-and-Play ADMM for Image Restoration", 2017), and without noise
    it is accelerated generalised alternating projection. It needs `memory` below 1 to bear `momentum`.
    """
    sensing = as_sensing(operator)
    clean = earlier = noisy = sensing.correct(values, (noise / sigmas[0]) ** 2) if start is None else start
    for turn in counting(len(sigmas), progress):
        ahead = clean + momentum * (clean - earlier) if momentum else clean
        owed = values - sensing.forward(ahead - memory * (noisy - clean))
        noisy = ahead + sensing.correct(owed, (noise / sigmas[turn]) ** 2)
        earlier, clean = clean, denoise(noisy[np.newaxis], _variance(sigmas[turn]), clean, turn)[0]
    return _settle(sensing, values, clean, noise)
