"""Random crops of clean images, turned, tinted and resized so that few images go a long way."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator
from PIL import Image

from fewlux.training.scenes import SCENES

SIDE = 64
LUMA = np.array([0.299, 0.587, 0.114], np.float32)


def resized(planes: np.ndarray, factor: float) -> np.ndarray:
    size = round(planes.shape[2] * factor), round(planes.shape[1] * factor)
    return np.array([Image.fromarray(plane).resize(size, Image.Resampling.LANCZOS) for plane in planes])


def pyramid(images: Iterable[np.ndarray], factors: Sequence[float]) -> list[np.ndarray]:
    """Each ``(c, y, x)`` image at each of the sizes at which it still holds a crop."""
    levels = (resized(image, factor) for image in images for factor in factors)
    return [level for level in levels if min(level.shape[1:]) >= SIDE]


def synthetic(random: Generator, count: int) -> list[np.ndarray]:
    return [SCENES[index % len(SCENES)](random, 192) for index in range(count)]


def turned(random: Generator, planes: np.ndarray) -> np.ndarray:
    """One of the eight flips and quarter turns."""
    down, across, swap = random.random(3) < 0.5
    planes = planes[..., :: -1 if down else 1, :: -1 if across else 1]
    return planes.swapaxes(-1, -2) if swap else planes


def cut(random: Generator, planes: np.ndarray, side: int = SIDE) -> np.ndarray:
    top, left = (random.integers(length - side + 1) for length in planes.shape[-2:])
    return planes[..., top : top + side, left : left + side]


@dataclass(frozen=True)
class Crops:
    """Groups of ``(c, y, x)`` images with one channel or three, and each group's share of the crops."""

    groups: Sequence[Sequence[np.ndarray]]
    shares: Sequence[float]

    def draw(self, random: Generator, colour: bool, side: int = SIDE) -> tuple[np.ndarray, np.ndarray]:
        """A crop, and a coarse copy of its whole image with the same tint."""
        group = self.groups[int(random.choice(len(self.groups), p=self.shares))]
        image = group[int(random.integers(len(group)))]
        # Of two crops the busier teaches more, since much of a photograph is sky or blur.
        side = min(side, *image.shape[1:])
        pair = cut(random, image, side), cut(random, image, side)
        crop = max(pair, key=lambda each: np.abs(np.diff(each[0, ::4])).mean())
        mixing = _mixing(random, len(image), colour)
        return np.tensordot(mixing, turned(random, crop), 1), np.tensordot(mixing, image[:, ::8, ::8], 1)


def _mixing(random: Generator, channels: int, colour: bool) -> np.ndarray:
    if channels == 1:
        return np.ones((1, 1), np.float32)
    if not colour:
        return (LUMA if random.random() < 0.6 else np.eye(3, dtype=np.float32)[random.integers(3)])[None]
    order = random.permutation(3) if random.random() < 0.4 else np.arange(3)
    return (np.eye(3)[order] * random.lognormal(0, 0.1, (3, 1))).astype(np.float32)
