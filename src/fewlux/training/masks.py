"""The patterns in which pixels go missing."""

import numpy as np
from numpy.random import Generator
from PIL import Image, ImageDraw

from fewlux.training.crops import SIDE, turned
from fewlux.training.scenes import log_uniform, smooth_field

SHAPE = (SIDE, SIDE)
ROWS, COLUMNS = np.indices(SHAPE)


def scattered(random: Generator, rate: float) -> np.ndarray:
    return random.random(SHAPE) < rate


def uneven(random: Generator, rate: float) -> np.ndarray:
    return random.random(SHAPE) < rate * np.exp(smooth_field(random, SHAPE, log_uniform(random, 4, 30)))


def spread(random: Generator, rate: float) -> np.ndarray:
    """Samples that keep apart, as blue noise does."""
    draws = random.random((SIDE + 2, SIDE + 2))
    draws = 3 * draws[1:-1, 1:-1] - draws[:-2, 1:-1] - draws[2:, 1:-1] - draws[1:-1, :-2] - draws[1:-1, 2:]
    return draws > np.quantile(draws, 1 - rate)


def grid(random: Generator, rate: float) -> np.ndarray:
    step = max(2, round(rate**-0.5))
    rows, columns = ROWS + random.integers(step), COLUMNS + random.integers(step)
    return (rows % step == 0) & (columns % step == 0) if rate < 0.4 else (rows + columns) % 2 == 0


def lines(random: Generator, rate: float) -> np.ndarray:
    """Whole rows at even or random steps, or a path that hops between the rows of each band."""
    step = int(np.clip(round(1 / rate), 2, 12))
    kind = random.integers(3)
    if kind == 0:
        return (ROWS + random.integers(step)) % step == 0
    if kind == 1:
        return (random.random(SIDE) < max(rate, 0.15))[ROWS]
    hops = random.integers(-1, 2, SHAPE) * (random.random(SHAPE) < random.uniform(0.2, 1))
    path = np.abs((hops.cumsum(axis=1) + random.integers(step, size=(SIDE, 1))) % (2 * step - 2) - step + 1)
    return path[ROWS // step, COLUMNS] == ROWS % step


def spiral(random: Generator, rate: float) -> np.ndarray:
    y, x = random.normal(SIDE / 2, SIDE, 2)
    pitch = np.clip(1 / rate, 2, 12)
    turns = np.hypot(ROWS - y, COLUMNS - x) / pitch + np.arctan2(ROWS - y, COLUMNS - x) / (2 * np.pi)
    return turns % 1 < 1 / pitch


def damage(random: Generator, rate: float) -> np.ndarray:
    """Scratches and holes, in a complete image or a sampled one."""
    image = Image.new("1", SHAPE, 1)
    draw = ImageDraw.Draw(image)
    for _ in range(random.integers(3, 10)):
        y, x = random.uniform(-4, SIDE, 2)
        height, width = log_uniform(random, 2, 18), log_uniform(random, 2, 18)
        (draw.ellipse, draw.rectangle)[random.integers(2)]((x, y, x + width, y + height), 0)
        draw.line(list(random.uniform(-9, SIDE + 9, 4)), 0, int(log_uniform(random, 1, 5)))
    return np.asarray(image) & scattered(random, 1 if random.random() < 0.7 else rate)


PATTERNS = {scattered: 0.62, uneven: 0.08, spread: 0.05, grid: 0.05, lines: 0.1, spiral: 0.04, damage: 0.06}


def draw_mask(random: Generator, each_channel: bool) -> np.ndarray:
    """Which values are known: ``(3, y, x)`` if `each_channel` has a mask of its own, or ``(1, y, x)``."""
    rate = 0.025 + 0.9 * random.beta(1.1, 2.4)
    if not each_channel:
        pattern = list(PATTERNS)[random.choice(len(PATTERNS), p=list(PATTERNS.values()))]
        known = pattern(random, rate)[None]
    elif random.random() < 0.12:
        bayer = ROWS % 2 + COLUMNS % 2
        known = bayer == np.arange(3)[:, None, None]
    else:
        rates = np.full(3, rate) if random.random() < 0.85 else random.choice([rate, rate / 3, 1], 3)
        known = np.array([scattered(random, each) for each in rates])
    return turned(random, known) if known.any(axis=(1, 2)).all() else draw_mask(random, each_channel)
