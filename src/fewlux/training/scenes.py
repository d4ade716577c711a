"""Synthetic scenes of kinds that photographs lack. Each is float32 ``(3, side, side)``, of about 0 to 1."""

import string
from collections.abc import Callable

import numpy as np
from numpy.random import Generator
from PIL import Image, ImageDraw, ImageFont
from scipy import ndimage


def log_uniform(random: Generator, low: float, high: float) -> float:
    return float(np.exp(random.uniform(np.log(low), np.log(high))))


def smooth_field(random: Generator, shape: tuple[int, ...], width: float) -> np.ndarray:
    """Gaussian values of unit variance that change over about `width` pixels."""
    coarse = random.standard_normal([int(length / width) + 4 for length in shape]).astype(np.float32)
    image = Image.fromarray(coarse)
    box = (1, 1, 1 + shape[1] / width, 1 + shape[0] / width)
    return np.asarray(image.resize((shape[1], shape[0]), Image.Resampling.BICUBIC, box))


def _colour(random: Generator) -> tuple[int, ...]:
    tint = random.normal(0, random.choice([8, 25, 70]), 3)
    return tuple(np.clip(random.uniform(0, 255) + tint, 0, 255).astype(int))


def _planes(image: Image.Image, side: int) -> np.ndarray:
    small = image.resize((side, side), Image.Resampling.LANCZOS)
    return np.asarray(small, np.float32).transpose(2, 0, 1) / 255


def _tinted(random: Generator, plane: np.ndarray) -> np.ndarray:
    plane = plane / max(float(plane.max()), 1e-6)
    return (random.uniform(0.3, 1, (3, 1, 1)) * plane).astype(np.float32)


def _outline(random: Generator, centre: np.ndarray, radius: float) -> list[tuple[float, float]]:
    """The corners of a polygon or an ellipse, turned at random."""
    y, x = centre
    corners = random.choice([3, 4, 4, 5, 32, 32])
    angles = np.linspace(0, 2 * np.pi, corners, endpoint=False) + np.pi / 4
    shape = radius * (np.cos(angles) + 1j * np.sin(angles) * log_uniform(random, 0.1, 1))
    points = x + 1j * y + shape * np.exp(2j * np.pi * random.random() * (random.random() < 0.8))
    return list(zip(points.real, points.imag, strict=True))


def dead_leaves(random: Generator, side: int) -> np.ndarray:
    """Overlapping shapes of every size, some of them striped, under uneven light."""
    size = 3 * side
    image = Image.new("RGB", (size, size), _colour(random))
    draw = ImageDraw.Draw(image)
    least = log_uniform(random, 8, 60)
    for _ in range(int(3 * (size / least) ** 2 / 8)):
        radius = min(least / np.sqrt(random.random()), size / 3)
        draw.polygon(_outline(random, random.uniform(0, size, 2), radius), _colour(random))
    planes = _planes(image, side) * (1 + 0.1 * smooth_field(random, (side, side), 40))
    y, x = np.indices((side, side))
    for _ in range(random.integers(0, 8)):
        patch = Image.new("L", (side, side))
        ImageDraw.Draw(patch).polygon(_outline(random, random.uniform(0, side, 2), side / 3), 1)
        angle, period = random.uniform(0, np.pi), log_uniform(random, 2.8, 14)
        along = y * np.sin(angle) + x * np.cos(angle) + 3 * smooth_field(random, (side, side), 50)
        stripes = np.tanh(log_uniform(random, 0.5, period / 2) * np.sin(2 * np.pi * along / period))
        planes = planes * (1 + random.uniform(0.1, 0.5) * stripes * np.asarray(patch))
    return planes.astype(np.float32)


def depth_map(random: Generator, side: int) -> np.ndarray:
    """Slanted surfaces with steps between them."""
    y, x = np.indices((side, side)) / side
    depth = np.ones((side, side))
    for _ in range(random.integers(8, 40)):
        patch = Image.new("L", (side, side))
        outline = _outline(random, random.uniform(0, side, 2), log_uniform(random, 8, side / 2))
        ImageDraw.Draw(patch).polygon(outline, 1)
        slope_y, slope_x = random.normal(0, 0.3, 2)
        depth = np.where(
            np.asarray(patch), random.uniform(0.2, 1) + slope_y * (y - 0.5) + slope_x * (x - 0.5), depth
        )
    return _tinted(random, ndimage.gaussian_filter(depth, random.choice([0, 0.5, 0.8])))


def text(random: Generator, side: int) -> np.ndarray:
    """Lines of type and ruled boxes, as on a screen or a page."""
    size = side * random.choice([1, 2])
    paper = _colour(random) if random.random() < 0.5 else (250, 250, 250)
    image = Image.new("RGB", (size, size), paper)
    draw = ImageDraw.Draw(image)
    for _ in range(random.integers(0, 10)):
        (left, right), (top, bottom) = np.sort(random.integers(0, size, (2, 2)))
        draw.rectangle((left, top, right, bottom), _colour(random), _colour(random))
    letters = list(2 * string.ascii_lowercase + string.ascii_uppercase + string.digits + 16 * " " + ".,()")
    top = 0
    while top < size:
        height = int(log_uniform(random, 9, 36) * size / side)
        ink = _colour(random) if random.random() < 0.3 else (0, 0, 0)
        line = "".join(random.choice(letters, 2 * size // height))
        draw.text((random.uniform(-9, 40), top), line, ink, ImageFont.load_default(height))
        top += int(height * random.uniform(1.1, 2.5))
    return _planes(image, side)


def lattice(random: Generator, side: int) -> np.ndarray:
    """Atomic columns, with vacancies, dopants, strain and a jitter from line to line."""
    shape, period = (side, side), log_uniform(random, 5, 26)
    y, x = np.indices(shape) + random.uniform(0, 1.5) * np.array([smooth_field(random, shape, 70)] * 2)
    x = x + random.uniform(0, 0.4) * random.standard_normal((side, 1))
    first = random.uniform(0, np.pi)
    second = first + random.choice([np.pi / 2, np.pi / 3, random.uniform(1, 2)])
    cell = period * np.array([[np.cos(first), np.cos(second)], [np.sin(first), np.sin(second)]])
    cell[:, 1] *= random.choice([1, random.uniform(1, 1.8)])
    cells = np.tensordot(np.linalg.inv(cell), [y, x], 1)
    plane = np.zeros(shape)
    for _ in range(random.integers(1, 4)):
        place = cells + random.random((2, 1, 1))
        index = np.round(place).astype(int)
        distance = np.hypot(*np.tensordot(cell, place - index, 1))
        heights = random.choice([1, 0, 1.6], (64, 64), p=[0.94, 0.03, 0.03]) * random.normal(
            1, 0.05, (64, 64)
        )
        column = np.exp(-0.5 * (distance / (period * random.uniform(0.09, 0.17))) ** 2)
        plane += random.uniform(0.2, 1) * heights[*index % 64] * column
    thickness = np.exp(random.uniform(0, 0.3) * smooth_field(random, shape, 60))
    return _tinted(random, (plane + random.uniform(0, 0.5)) * thickness)


def _through_a_lens(random: Generator, plane: np.ndarray) -> np.ndarray:
    """The plane in focus, over the haze of what lies out of focus."""
    sharp = ndimage.gaussian_filter(plane, log_uniform(random, 0.5, 3))
    haze = ndimage.gaussian_filter(plane, log_uniform(random, 4, 14))
    return sharp + log_uniform(random, 0.05, 3) * haze


def spots(random: Generator, side: int) -> np.ndarray:
    """Stars, beads or single molecules."""
    present = random.random((side, side)) < log_uniform(random, 3e-4, 3e-2)
    points = present * random.lognormal(0, random.uniform(0.2, 1), (side, side))
    return _tinted(random, _through_a_lens(random, points))


def filaments(random: Generator, side: int) -> np.ndarray:
    """Fibres that bend slowly and cross."""
    count, steps = int(log_uniform(random, 10, 200)), int(log_uniform(random, 40, 600))
    turns = random.normal(0, log_uniform(random, 0.01, 0.12), (count, steps))
    heading = random.normal(0, random.uniform(0.2, 3), (count, 1)) + turns.cumsum(axis=1)
    start = random.uniform(0, side, (count, 2)) @ np.array([[1], [1j]])
    paths = (start + 0.5 * np.exp(1j * (heading + random.uniform(0, 7))).cumsum(axis=1)).ravel()
    light = np.repeat(random.lognormal(0, 0.6, count), steps)
    fine = np.histogram2d(paths.real, paths.imag, 3 * side, [[0, side]] * 2, weights=light)[0]
    plane = ndimage.gaussian_filter(fine, 1.2)[::3, ::3]
    return _tinted(random, _through_a_lens(random, plane))


def cells(random: Generator, side: int) -> np.ndarray:
    """Stained nuclei or membranes, with a grain inside them."""
    shape, size = (side, side), log_uniform(random, 6, 50)
    field = smooth_field(random, shape, size) + 0.15 * smooth_field(random, shape, size / 3)
    field = field - random.uniform(0, 1)
    body = (field > 0) if random.random() < 0.6 else np.exp(-((field * size / 2) ** 2))
    grain = np.exp(random.uniform(0.1, 0.7) * smooth_field(random, shape, log_uniform(random, 1.5, 6)))
    stain = np.exp(0.5 * smooth_field(random, shape, 2 * size))
    return _tinted(random, _through_a_lens(random, body * grain * stain))


def stains(random: Generator, side: int) -> np.ndarray:
    """A fluorescence image whose channels show unrelated things."""
    kinds = random.choice(3, 3)
    return np.array([(spots, filaments, cells)[kind](random, side)[0] for kind in kinds])


SCENES: tuple[Callable[[Generator, int], np.ndarray], ...] = (
    *(dead_leaves, dead_leaves, dead_leaves, depth_map, text, lattice, lattice),
    *(spots, filaments, cells, stains, stains),
)
