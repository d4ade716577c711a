"""The default for a noisy render: a network that knows Monte Carlo noise, and then the light that it lost."""

import numpy as np

from fewlux.core.job import Job
from fewlux.core.neighbourhoods import cell_sums, filtered, from_cells
from fewlux.core.observation import Observation
from fewlux.core.tones import BRIGHTEST, expand
from fewlux.methods.stages.local_noise import precisions
from fewlux.priors.interpolation import interpolated
from fewlux.priors.network import Network

# How many ways the network sees the image turned.
TURNS = {"fast": 1, "balanced": 1, "best": 8}
# Light is conserved over this many cells of this side.
CELLS, CELL = 7, 8
# A cell's gain reaches the cells beside it by these shares, so their room counts too.
INTERPOLATION = 1 / 8, 6 / 8, 1 / 8
ROUNDS = 2


def _normal_planes(guides: np.ndarray) -> list[int]:
    """The first three planes that are of unit length wherever rays hit something, or none."""
    for first in range(len(guides) - 2):
        lengths = np.square(guides[first : first + 3, ..., ::4, ::4].clip(-2, 2)).sum(axis=0)
        if 2 * np.sum(np.abs(lengths - 1) < 0.02) > np.count_nonzero(lengths):
            return [first, first + 1, first + 2]
    return []


def albedo_and_normal(guides: np.ndarray | None, shape: tuple[int, ...]) -> tuple[np.ndarray, np.ndarray]:
    """Three planes of each, out of guides in any order. One that is absent is flat."""
    albedo, normal = np.ones((3, *shape), np.float32), np.zeros((3, *shape), np.float32)
    if guides is None:
        return albedo, normal
    guides = np.nan_to_num(guides.astype(np.float32), posinf=0, neginf=0)
    if facing := _normal_planes(guides):
        normal = guides[facing].clip(-1, 1)
    others = np.delete(guides, facing, axis=0)
    # An albedo is the layer with the least values, where a depth has any.
    layers = [others[first : first + 3] for first in range(len(others) - 2)] or list(others[:, None])
    if layers:
        layer = min(layers, key=lambda each: np.abs(each).max())
        albedo *= layer.clip(0) / max(layer.max(), 1)
    return albedo, normal


def _with_light_of(linear: np.ndarray, estimate: np.ndarray) -> np.ndarray:
    """`estimate`, within the range of `linear` and holding its light.

    The difference goes to the brightest values nearby that have room for it, where it shows least.
    """
    least, most = (choose(linear, axis=(-2, -1), keepdims=True) for choose in (np.min, np.max))
    estimate, taps = estimate.clip(least, most), np.full(CELLS, 1 / CELLS)
    for _ in range(ROUNDS):
        height = estimate / (most + np.float32(1e-20))
        room = estimate * height * (1 - height)
        lost = filtered(cell_sums(linear - estimate, CELL), taps, "reflect")
        able = filtered(cell_sums(room, CELL), np.convolve(taps, INTERPOLATION), "reflect")
        gain = filtered(lost / (able + np.float32(1e-20)), taps, "reflect")
        change = room * from_cells(gain, CELL, estimate.shape)
        estimate = (estimate + change.clip(-estimate / 2, estimate)).clip(least, most)
    return estimate


def clean_render(network: Network | None, observation: Observation, job: Job) -> np.ndarray:
    """It takes radiance, counts and guides as they are, with no stage round it."""
    network, turns = network or Network(), TURNS[job.effort]
    linear = interpolated(observation, job.quiet).clip(0, BRIGHTEST)
    albedo, normal = albedo_and_normal(observation.guides, linear.shape[1:])
    guides = {"counts": precisions(observation).mean(0, keepdims=True), "albedo": albedo, "geometry": normal}
    return _with_light_of(linear, expand(network.clean_render(linear, guides, turns, job)))
