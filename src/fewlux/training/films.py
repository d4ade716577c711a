"""Training examples for renders: paths through subpixels, gathered by a pixel filter at any count.

The paths are a traced room's, under textures, or are drawn at random over a photograph.
"""

from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from fewlux.core.job import Job
from fewlux.core.tones import compress, knee_of
from fewlux.priors.interpolation import interpolate
from fewlux.training.crops import SIDE, Crops, cut
from fewlux.training.masks import draw_mask
from fewlux.training.optimising import Example
from fewlux.training.scenes import log_uniform, smooth_field

# A pixel has two subpixels each way, and each of those this many traced paths.
PATHS = 8
SLOTS = 4 * PATHS
FINE = (2 * SIDE, 2 * SIDE)


class Room(NamedTuple):
    """Planes of subpixels. `place` holds the texture coordinates, and `shape` the number of the surface."""

    light: np.ndarray
    albedo: np.ndarray
    normal: np.ndarray
    place: np.ndarray
    shape: np.ndarray
    paths: np.ndarray


class Exposure(NamedTuple):
    """The truth in each subpixel, the sum and the number of its paths, and what guides show there."""

    light: np.ndarray
    sums: np.ndarray
    paths: np.ndarray
    albedo: np.ndarray
    geometry: np.ndarray


@cache
def _orders() -> np.ndarray:
    """Each pixel's slots in a random order, as ``(path, y, x)`` planes of subpixels."""
    slots = np.broadcast_to(np.arange(SLOTS, dtype=np.uint8), (4 * SIDE, 4 * SIDE, SLOTS))
    slots = np.random.default_rng(0).permuted(slots, axis=-1).reshape(4 * SIDE, 4 * SIDE, PATHS, 2, 2)
    return slots.transpose(2, 0, 3, 1, 4).reshape(PATHS, 8 * SIDE, 8 * SIDE)


def _taken(random: Generator, counts: np.ndarray) -> np.ndarray:
    """Which paths of each subpixel make up its pixel's count."""
    top, left = 2 * random.integers(3 * SIDE, size=2)
    return _orders()[:, top : top + FINE[0], left : left + FINE[1]] < counts.repeat(2, 0).repeat(2, 1)


def _linear(random: Generator, crops: Crops, side: int) -> np.ndarray:
    return crops.draw(random, random.random() < 0.6, side)[0].clip(0) ** random.uniform(1, 2.2) + 0.003


def _texture(random: Generator, crops: Crops, place: np.ndarray) -> np.ndarray:
    """A picture, a grain or a chequer, of about the scale of the subpixels or coarser, with a mean of one."""
    picture = _linear(random, crops, 2 * SIDE)
    step = np.median(np.abs(place[:, 1:] - place[:, :-1]).max(axis=0))
    place = place * log_uniform(random, 0.3, 2.5) / max(step, 1e-3)
    kind = random.choice(["picture", "grain", "chequer"], p=[0.6, 0.25, 0.15])
    if kind == "grain":
        grain = smooth_field(random, FINE, log_uniform(random, 2, 8)) + smooth_field(random, FINE, 12) / 3
        picture = np.exp(random.uniform(0.1, 0.6) * grain.clip(-2, 2))[None]
    elif kind == "chequer":
        picture = np.where(np.eye(2), random.uniform(0.02, 0.5), 1).astype(np.float32)[None]
        place = place / log_uniform(random, 5, 20)
    rows, columns = place.astype(int) % len(picture[0])
    return picture[:, rows, columns] / picture.mean()


def _in_room(random: Generator, rooms: Sequence[np.ndarray], crops: Crops, counts: np.ndarray) -> Exposure:
    planes = cut(random, rooms[int(random.integers(len(rooms)))], FINE[0])
    room = Room(*np.split(planes, [3, 6, 9, 11, 12]))
    texture, shown = np.ones((2, 3, *FINE), np.float32)
    shapes = room.shape[0, *random.integers(FINE[0], size=(2, random.choice([0, 1, 3, 8])))]
    for shape in set(shapes) - {0}:
        inside = room.shape[0] == shape
        # A lamp has no texture.
        if inside.sum() > 1 and room.light[1, inside].mean() < 4:
            texture[:, inside] = _texture(random, crops, room.place[:, inside])
            # No guide shows what is seen in a mirror or through glass.
            shown[:, inside] = texture[:, inside] if random.random() < 0.88 else 1
    taken = _taken(random, counts)
    sums = np.einsum("pcyx,pyx->cyx", room.paths.reshape(PATHS, 3, *FINE), taken.astype(np.float32))
    geometry = room.normal if random.random() < 0.85 else room.shape.repeat(3, 0) % 3 - 1
    return Exposure(room.light * texture, sums * texture, taken.sum(0), room.albedo * shown, geometry)


def _over_photograph(random: Generator, crops: Crops, counts: np.ndarray) -> Exposure:
    albedo = np.broadcast_to(_linear(random, crops, SIDE), (3, SIDE, SIDE)).repeat(2, 1).repeat(2, 2)
    light = albedo * np.exp(random.uniform(0, 1) * smooth_field(random, FINE, log_uniform(random, 15, 120)))
    paths = _taken(random, counts).sum(0)
    purity = log_uniform(random, 0.3, 6) * np.exp(0.5 * smooth_field(random, FINE, 60))
    gains = random.standard_gamma(purity * paths, (random.choice([1, 1, 3]), *FINE)) / purity
    albedo = albedo if random.random() < 0.7 else np.ones_like(albedo)
    return Exposure(light, light * gains.astype(np.float32), paths, albedo, np.zeros_like(light))


def _pixel_filter(random: Generator, is_box: bool) -> np.ndarray:
    """The weight of each subpixel in each pixel, along one axis."""
    distances = np.abs(np.arange(SIDE)[:, None] - (np.arange(FINE[0]) - 0.5) / 2)
    bell = np.exp(-0.5 * np.square(distances / random.uniform(0.36, 0.72))) * (distances < 2)
    taps = distances < 0.5 if is_box else bell
    return (taps / taps.sum(axis=1, keepdims=True)).astype(np.float32)


def _counts(random: Generator) -> np.ndarray:
    """Even counts, those of a sparse render, or those that rounds of adaptive sampling leave."""
    count = random.choice(
        [1, 2, 4, 8, 16, 64, 256, 1024, 2**17], p=np.array([6, 3, 6, 4, 6, 7, 6, 2, 2]) / 42
    )
    kind = random.choice(["even", "sparse", "adaptive"], p=[0.72, 0.12, 0.16])
    if kind == "even":
        return np.full((SIDE, SIDE), count)
    if kind == "sparse":
        return draw_mask(random, each_channel=False)[0] * count
    need = 0.25 * np.exp(random.uniform(0.3, 1.2) * smooth_field(random, (SIDE, SIDE), random.uniform(4, 25)))
    rounds = (random.random((4, SIDE, SIDE)) < need).sum(axis=0)
    return count * rounds + (count + 1) // 2 * (random.random((SIDE, SIDE)) < 0.25)


def render_example(random: Generator, crops: Crops, rooms: Sequence[np.ndarray]) -> Example:
    """Past the paths that were traced, their noise is scaled down to what more would leave."""
    counts = _counts(random)
    traced = np.minimum(counts, random.choice([16, 24]))
    in_room = random.random() < (0.7 if counts.max() < 1000 else 0.4)
    exposure = _in_room(random, rooms, crops, traced) if in_room else _over_photograph(random, crops, traced)
    known = counts[None] > 0
    taps = _pixel_filter(random, is_box=not known.all() or random.random() < 0.72)

    truth, sums, paths, albedo, geometry = (taps @ each.astype(np.float32) @ taps.T for each in exposure)
    noise = sums / (paths + np.float32(1e-9)) - truth
    noisy = truth + noise * np.sqrt(traced / counts.clip(1), dtype=np.float32)
    if not (known.any() and truth.any() and (knee := knee_of(noisy[1, known[0]].clip(0)))):
        return render_example(random, crops, rooms)

    order = random.permutation(3) if random.random() < 0.94 else np.ones(3, int)
    gain = (random.lognormal(0, 0.7) * random.lognormal(0, 0.12, 3)[order, None, None] / knee).astype("f4")
    noisy, truth = noisy[order] * gain, truth[order] * gain
    if counts.min() > 1000 and random.random() < 0.4:
        # A photograph's own noise, which does not vanish in the dark.
        spread = log_uniform(random, 0.01, 0.3) * np.sqrt(1 + random.random() * truth.clip(0))
        noisy = noisy + spread * random.standard_normal(noisy.shape, np.float32)
    noisy = interpolate(noisy * known, known, Job()).clip(0)

    guides = random.choice(["none", "both", "albedo", "geometry", "wrong"], p=[0.56, 0.33, 0.06, 0.03, 0.02])
    albedo = albedo[order] / max(1, albedo.max()) if guides in ("both", "albedo") else np.ones_like(truth)
    albedo = np.broadcast_to(_linear(random, crops, SIDE), truth.shape) if guides == "wrong" else albedo
    geometry = (
        geometry[random.permutation(3)] * random.choice([-1, 1], (3, 1, 1)) * (guides in ("both", "geometry"))
    )
    target = compress(truth)
    # A display shows little of the detail in a lamp.
    weight = 1 / (1 + np.square(target / 1.6))
    planes = noisy, counts[None] / counts.max(), albedo, geometry, target, weight
    return *([each.mT for each in planes] if random.random() < 0.5 else planes), 1.5e-5
