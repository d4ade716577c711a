"""Plug-and-play solvers, which alternate a step towards the readings with any denoiser.

A denoiser is ``denoise(noisy, variance, last, turn)``. `noisy` is ``(c, ..., y, x)``, to which `variance`
broadcasts, and `last` is the latest clean estimate.
"""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from scipy.ndimage import gaussian_filter

from fewlux.core.arrays import beside, namespace
from fewlux.core.job import Progress
from fewlux.sensing.base import Sensing
from fewlux.sensing.linear import as_sensing
from fewlux.sensing.series import Series
from fewlux.solvers.common import DivergenceError, counting

Denoiser = Callable[[np.ndarray, np.ndarray, np.ndarray, int], np.ndarray]

# This share of a small divergence is left in, at the first turn and the last. That ends at a better point.
LEFT_DIVERGENCE = (0.01, 0.09)
PROBE_SIZE, PROBED_LEFT = 0.04, 0.06
# In a typical block, even patterns see a share of an image that is within this of their rate.
MOST_UNEVENNESS = 0.12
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
    sensing = sensing.parts[0] if isinstance(sensing, Series) else sensing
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


def is_even(sensing: Sensing) -> bool:
    """Whether the operator sees the same share of a smooth image as of noise, in every block."""
    sensing = sensing.parts[0] if isinstance(sensing, Series) else sensing
    speckle = np.random.default_rng(0).standard_normal((2, *sensing.shape))
    images = gaussian_filter(speckle, 3, axes=(-2, -1)).astype(np.float32)
    # With a mean, since patterns of 0 and 1 see the whole of that.
    images += images.std() / 2
    seen = sensing.pooled(images * sensing.correct(sensing.forward(images), 1e-4))
    shares = seen[seen != 0] / sensing.pooled(images**2)[seen != 0]
    return bool(np.mean((shares / sensing.rate - 1) ** 2) < MOST_UNEVENNESS**2)


class OAMP:
    """Orthogonal approximate message passing, a turn at a time. The readings may change between turns.

    Through a random operator, each step hands the denoiser the truth plus white noise, whose variance the
    residual reveals. Taking the denoiser's divergence out of its answer keeps that so. Ma and Ping,
    "Orthogonal AMP", 2017. An operator far from random raises `DivergenceError`, or merely does poorly.

    If it `probes`, a second call of the denoiser measures the divergence. That can be saved for a good
    denoiser, where the operator `is_even`.
    """

    prediction: np.ndarray
    clean: np.ndarray

    def __init__(self, turns: int, noise: float = 0.0, seed: int = 0, probes: bool = True) -> None:
        self.turn, self.turns, self.noise, self.probes = 0, turns, noise, probes
        self.random = np.random.default_rng(seed)
        self.error = self.lowest = np.inf

    def step(self, sensing: Sensing, values: np.ndarray, denoise: Denoiser) -> None:
        if not self.turn:
            self.prediction = namespace(values).zeros((len(values), *sensing.shape), np.float32)
        turn, self.turn = self.turn, self.turn + 1
        damping = self.noise**2 / self.error
        step = sensing.correct(values - sensing.forward(self.prediction), damping)
        seen = self._seen(sensing, step, damping)
        noisy, variance = self.prediction + step / seen, self._variance(sensing, step, seen, damping)
        last = self.clean if turn else noisy
        self.clean = denoise(noisy, variance, last, turn)
        if self.turn == self.turns:
            return

        def measured(planes: np.ndarray) -> np.ndarray:
            return sensing.correct(sensing.forward(planes), damping)

        given, answer = step / seen, self.clean - self.prediction
        # With no damping, a data step is measured whole.
        of_given, of_answer = measured(given) if damping else given, measured(answer)
        if self.probes:
            nudge = _signs(self.random, noisy.shape, noisy) * (PROBE_SIZE * np.sqrt(variance))
            response = denoise(noisy + nudge, variance, last, turn) - self.clean
            divergence = sensing.pooled(response * nudge) / (PROBE_SIZE**2 * variance + 1e-30)
        else:
            divergence = _divergence(
                sensing, given, answer, of_given - seen * given, of_answer - seen * answer
            )
        divergence = np.clip(divergence, 0, MOST_DIVERGENCE)
        left = float(np.interp(self.turn, (0, self.turns), LEFT_DIVERGENCE))
        divergence *= 1 - (PROBED_LEFT if self.probes else left * (1 - divergence) ** 2)
        move = (answer - divergence * given) / (1 - divergence)
        effect = (of_answer - divergence * of_given) / (1 - divergence)
        self.prediction = self.prediction + _best_length(step, effect) * move

    def settled(self, sensing: Sensing, values: np.ndarray) -> np.ndarray:
        return _settle(sensing, values, self.clean, self.noise)

    def _seen(self, sensing: Sensing, like: np.ndarray, damping: float) -> float:
        """The share of a white error that a data step removes."""
        if sensing.row_gains is None:
            probe = _signs(self.random, (sensing.count,), like)
            followed = float(np.mean(sensing.forward(sensing.correct(probe, damping)) * probe))
        else:
            followed = float(np.mean(sensing.row_gains / (sensing.row_gains + damping)))
        return min(sensing.rate * followed, 1.0)

    def _variance(self, sensing: Sensing, step: np.ndarray, seen: float, damping: float) -> np.ndarray:
        """That of the white noise in what the denoiser is given."""
        energy = sensing.pooled(step**2)
        self.error = max(float(energy.mean()) / seen, 1e-4 * self.noise**2, 1e-30)
        variance = energy * ((1 - seen) / seen**2)
        if self.noise and not damping:
            variance = variance + self.noise**2
        self.lowest = min(self.lowest, float(variance.mean()))
        if not variance.mean() <= MOST_GROWTH * self.lowest + 1e-8:
            raise DivergenceError("message passing")
        return variance


def _divergence(
    sensing: Sensing, given: np.ndarray, answer: np.ndarray, of_given: np.ndarray, of_answer: np.ndarray
) -> np.ndarray:
    """That of a denoiser which was `given` one change to the prediction, and made another its `answer`.

    The answer echoes the patterns, by the divergence times what was given. Without that echo the readings
    would see the same share of it as of any image, and that is a quadratic equation. `of_given` and
    `of_answer` are what they see beyond that share.
    """
    square, cross = sensing.pooled(given * of_given), sensing.pooled(given * of_answer)
    rest = sensing.pooled(answer * of_answer)
    return (cross - np.sqrt(np.maximum(cross**2 - square * rest, 0))) / np.maximum(square, 1e-30)


def _best_length(step: np.ndarray, effect: np.ndarray) -> np.ndarray:
    """The residual is a fair sample of the error, so a move is best where its `effect` leaves least of it."""
    axes = tuple(range(1, step.ndim))
    length = np.sum(step * effect, axes, keepdims=True) / (np.sum(effect**2, axes, keepdims=True) + 1e-30)
    return np.clip(length, 0, 1)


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
    """Run `OAMP` on ``(c, count)`` readings of images with no mean."""
    sensing, solver = as_sensing(operator), OAMP(iterations, noise, seed)
    for _ in counting(iterations, progress):
        solver.step(sensing, values, denoise)
    return solver.settled(sensing, values)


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
        earlier, clean = clean, denoise(noisy, _variance(sigmas[turn]), noisy, turn).reshape(noisy.shape)
    return clean


class ADMM:
    """Plug-and-play ADMM, a turn at a time. The readings may change between turns.

    Its data step adds back what the denoiser took from the readings last time (Chan, Wang and Elgendy,
    "Plug-and-Play ADMM for Image Restoration", 2017). Without noise, that is accelerated generalised
    alternating projection. It needs `memory` below 1 to bear `momentum`.
    """

    def __init__(
        self,
        start: np.ndarray,
        sigmas: Sequence[float],
        noise: float = 0.0,
        momentum: float = 0.6,
        memory: float = 0.9,
    ) -> None:
        self.turn, self.sigmas, self.noise, self.momentum, self.memory = 0, sigmas, noise, momentum, memory
        self.clean = self.earlier = self.noisy = start

    def step(self, sensing: Sensing, values: np.ndarray, denoise: Denoiser) -> None:
        clean, sigma = self.clean, self.sigmas[self.turn]
        ahead = clean + self.momentum * (clean - self.earlier) if self.momentum else clean
        owed = values - sensing.forward(ahead - self.memory * (self.noisy - clean))
        self.noisy = ahead + sensing.correct(owed, (self.noise / sigma) ** 2)
        self.earlier, self.clean = clean, denoise(self.noisy, _variance(sigma), clean, self.turn)
        self.turn += 1

    def settled(self, sensing: Sensing, values: np.ndarray) -> np.ndarray:
        return _settle(sensing, values, self.clean, self.noise)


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
    """Run `ADMM` on ``(c, count)`` readings, with the denoiser at each of the `sigmas` in turn."""
    sensing = as_sensing(operator)
    start = sensing.correct(values, (noise / sigmas[0]) ** 2) if start is None else start
    solver = ADMM(start, sigmas, noise, momentum, memory)
    for _ in counting(len(sigmas), progress):
        solver.step(sensing, values, denoise)
    return solver.settled(sensing, values)
