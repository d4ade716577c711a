"""Readings that are held back, so that they can judge what was rebuilt from the others."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import scipy.fft

from fewlux.sensing.base import Sensing
from fewlux.validation.blending import best_weights

# One reading in this many is held back: more of a small set, though never over a tenth, and fewer of a large.
ONE_IN, FEWEST_WANTED, MOST_WANTED = 40, 100, 1000
# Fewer readings than this leave too little to hold back.
FEWEST_READINGS = 30
# A candidate joins a blend only if it would have this share, since a smaller one is mostly chance.
LEAST_SHARE = 0.2
# The first candidate gives way only to a gain of this share of its error, and of this many standard errors.
LEAST_GAIN, DOUBT = 0.1, 1.5
# A dozen readings show a gain only if it leaves this share of the error, and fewer readings need more.
ROUT, DOZEN = 0.2, 12


def typical_images(shape: tuple[int, ...], count: int, random: np.random.Generator) -> np.ndarray:
    """Random fields with no mean, and the spectrum of a photograph. All frames of one are the same."""
    down, across = np.ogrid[: shape[-2], : shape[-1]]
    side = max(shape[-2:])
    frequency = np.hypot(down * (side / shape[-2]), across * (side / shape[-1]), dtype=np.float32)
    spectra = random.choice(np.array([-1, 1], np.float32), (count, *shape[-2:])) / (frequency + 1)
    spectra[:, 0, 0] = 0
    frames = scipy.fft.idctn(spectra, axes=(1, 2), norm="ortho")
    return np.broadcast_to(frames.reshape(count, *(1,) * (len(shape) - 2), *shape[-2:]), (count, *shape))


def _weakest_third(sensing: Sensing, images: int, random: np.random.Generator) -> np.ndarray:
    """The rows that read least of so many typical `images`, and have no special part in reading the mean."""
    power = np.zeros(sensing.count)
    for _ in range(images):
        image = typical_images(sensing.shape, 1, random)[0]
        power += sensing.forward(image / image.std()) ** 2 / images
    flat = sensing.forward(np.ones(sensing.shape))
    power += (flat - np.median(flat)) ** 2
    return np.sort(np.argpartition(power, sensing.count // 3)[: sensing.count // 3])


def _is_surely_less(squares: np.ndarray, others: np.ndarray) -> bool:
    """Whether these squared misses are less than the `others` by more than chance would give."""
    count, gains = len(squares), (1 - LEAST_GAIN) * others - squares
    is_significant = count > 2 * DOZEN and gains.mean() > DOUBT * gains.std() / count**0.5
    return bool(is_significant or squares.sum() < ROUT ** max(DOZEN / count, 1) * others.sum())


@dataclass(frozen=True)
class HeldBack:
    """Of the ``(c, count)`` `values` that `sensing` took, those that `kept` does not mark.

    The image's mean has been taken out of them.
    """

    sensing: Sensing
    values: np.ndarray
    kept: np.ndarray

    @classmethod
    def like_the_gaps(cls, sensing: Sensing, values: np.ndarray, seed: int) -> Self:
        """From the third of the patterns that see least of a typical image, as unmeasured ones would."""
        random = np.random.default_rng([seed, 2])
        weakest = _weakest_third(sensing, 3, random)
        count = min(max(sensing.count // ONE_IN, FEWEST_WANTED), MOST_WANTED, sensing.count // 10)
        return cls._without(sensing, values, random.choice(weakest, count, replace=False))

    @classmethod
    def weakest_band(cls, sensing: Sensing, values: np.ndarray, seed: int) -> Self:
        """All of that third."""
        return cls._without(sensing, values, _weakest_third(sensing, 24, np.random.default_rng([seed, 2])))

    @classmethod
    def at_random(cls, sensing: Sensing, values: np.ndarray, seed: int) -> Self:
        """A tenth of all the readings."""
        random = np.random.default_rng([seed, 3])
        return cls._without(sensing, values, random.choice(sensing.count, sensing.count // 10, replace=False))

    @classmethod
    def _without(cls, sensing: Sensing, values: np.ndarray, rows: np.ndarray) -> Self:
        kept = np.ones(sensing.count, bool)
        kept[rows] = False
        return cls(sensing, values, kept)

    @cached_property
    def rest(self) -> Sensing:
        """The operator that takes the other readings."""
        return self.sensing.keep(self.kept)

    def predicted(self, planes: np.ndarray) -> np.ndarray:
        return self.sensing.forward(planes)[..., ~self.kept].astype(float)

    def misses(self, planes: np.ndarray) -> np.ndarray:
        return self.values[:, ~self.kept] - self.predicted(planes)

    def error(self, planes: np.ndarray) -> float:
        """The mean square by which `planes` miss these readings."""
        return float(np.mean(self.misses(planes) ** 2))

    def shares(self, candidates: Sequence[np.ndarray]) -> np.ndarray:
        """The weights, which sum to 1, of the blend that misses least. In doubt, the first has all."""
        misses = np.array([self.misses(planes).ravel() for planes in candidates])
        weights = best_weights(misses @ misses.T, least_weight=LEAST_SHARE)
        return (
            weights if _is_surely_less((weights @ misses) ** 2, misses[0] ** 2) else np.eye(len(weights))[0]
        )

    def agreement(self, planes: np.ndarray) -> float:
        """By how many standard errors `planes` beat chance at the signs of these readings."""
        products = np.sum(self.predicted(planes) * self.values[:, ~self.kept], axis=0)
        # The root keeps a few strong readings from having all the say.
        votes = np.sign(products) * np.abs(products) ** 0.25
        return float(votes.sum() / (np.linalg.norm(votes) + 1e-30))
