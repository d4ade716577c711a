"""Where to measure next: where the error is likely to be large, and other samples are far."""

import numpy as np
from scipy.ndimage import distance_transform_edt, maximum_filter1d

from fewlux.core.job import Job
from fewlux.core.neighbourhoods import bell, filtered, local_mean, spacing
from fewlux.core.observation import Observation
from fewlux.kernels.spreading import REACH, add_samples, pick_apart
from fewlux.methods.defaults.candidates import by_network
from fewlux.priors.interpolation import interpolated
from fewlux.priors.network import Network

# The energy of a change too faint to be worth a sample: that of one level in 256.
FAINT = 2.0**-16
# How much a pixel's own samples crowd it, where more can be measured there; those next to it count 1.
OWN_CROWDING = 4.0
# Each sweep takes the pixels whose claim is at least this share of the last sweep's.
SWEEP = 0.7
JITTER = 0.3
HOP_CHANCE = 2.0


def _slope_and_bend(estimate: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    padded = np.pad(estimate, [(0, 0)] * (estimate.ndim - 2) + [(1, 1)] * 2, "edge")
    above, below = padded[..., :-2, 1:-1], padded[..., 2:, 1:-1]
    left, right = padded[..., 1:-1, :-2], padded[..., 1:-1, 2:]
    slope = (np.square(below - above) + np.square(right - left)).mean(axis=0, keepdims=True) / 4
    return slope, np.square(above + below + left + right - 4 * estimate).mean(axis=0, keepdims=True)


def worth_of(samples: Observation, again: bool, job: Job) -> np.ndarray:
    """One plane of the squared error to expect at a given distance from the samples, up to a factor.

    Its signs are the slope of an estimate, how sharply that bends at the samples nearby, and at ``best`` how
    far two estimates differ. `again` says that pixels are noisy means, which can be measured again.
    """
    estimate = linear = interpolated(samples, job.part(0, 0.2))
    signs = []
    if job.effort == "best":
        estimate = by_network(Network(), samples, linear, 1, job.part(0.2, 1))
        signs.append((np.square(estimate - linear).mean(axis=0, keepdims=True), 0.15))
    slope, bend = _slope_and_bend(estimate)
    sampled, taps = samples.known.max(axis=0, keepdims=True), bell(1)
    smooth_slope = filtered(slope, taps / taps.sum(), "nearest")
    signs.append((local_mean(bend, sampled, 1.5), 0.3))
    if again:
        # A pixel's own slope is mostly the noise of its neighbours, and choosing by that biases their means.
        signs.append((smooth_slope, 0.5))
    else:
        signs += [(slope, 0.2), (smooth_slope, 0.1), (local_mean(bend, sampled, 4), 0.2)]
    faint = FAINT + samples.variance.mean(where=samples.known, dtype=float).item()
    return np.exp(sum(power * np.log(sign + faint) for sign, power in signs))


def _crowding(weights: np.ndarray, again: bool, count: int) -> np.ndarray:
    crowding = np.zeros_like(weights)
    add_samples(weights, OWN_CROWDING, int(REACH * spacing(weights > 0) + 1.5), crowding)
    for frame, sampled in zip(crowding, weights > 0, strict=True):
        if not sampled.any():
            # As if there were samples a few times as far apart as the new ones will be, to start sooner.
            frame[:] = (count / weights.size / 9) ** 2
        elif not frame[~sampled].all():
            np.maximum(frame, np.maximum(distance_transform_edt(~sampled), 1) ** -4, out=frame)
    return crowding if again else np.where(weights == 1, np.inf, crowding)


def choose(worth: np.ndarray, weights: np.ndarray, again: bool, count: int, job: Job) -> np.ndarray:
    """`count` pixels of ``(frame, y, x)`` planes, each in its turn the one worth most for its crowding.

    `weights` are the samples so far: their number if pixels may be picked `again`, and otherwise the share of
    a pixel's channels that is known.
    """
    random, picked = np.random.default_rng(job.seed), np.zeros(worth.shape, bool)
    # Ties, as in a flat region, would lay a lattice, the same in every frame.
    worth = worth * (1 + JITTER * random.random(worth.shape, np.float32))
    crowding, left = _crowding(weights, again, count), count
    while left:
        claims = (worth / crowding).ravel()
        least = SWEEP * float(claims.max())
        candidates = np.flatnonzero(claims > least)
        candidates = candidates[np.argsort(-claims[candidates], stable=True)]
        left -= pick_apart(candidates, least, left, worth, crowding, picked)
        job.report(1 - left / count)
    return picked


def hop_lines(worth: np.ndarray, weights: np.ndarray, again: bool, count: int, job: Job) -> np.ndarray:
    """As `choose`, along lines that cross each frame in bands of their own, at most one row a step.

    Each follows the largest claims in its band, found by dynamic programming. Chance has a large say, since
    lines that repeat would alias.
    """
    frames, height, width = worth.shape
    lines = min(-(-count // (frames * width)), height)
    picked = np.zeros(worth.shape, bool)
    if not lines:
        return picked
    edges = np.linspace(0, height, lines + 1).astype(int)
    rows = np.minimum(edges[:-1, None] + np.arange(np.diff(edges).max()), edges[1:, None] - 1)
    claims = np.log(worth / _crowding(weights, again, count) + 1e-30)[:, rows]
    claims += np.random.default_rng(job.seed).gumbel(0, HOP_CHANCE, claims.shape)
    for column in range(1, width):
        claims[..., column] += maximum_filter1d(claims[..., column - 1], 3, mode="nearest")

    offsets = np.arange(rows.shape[1])
    allowed = np.ones(claims.shape[:-1], bool)
    for column in reversed(range(width)):
        best = np.where(allowed, claims[..., column], -np.inf).argmax(axis=-1)
        picked[np.arange(frames)[:, None], rows[np.arange(lines), best], column] = True
        allowed = np.abs(offsets - best[..., None]) <= 1
    return picked
