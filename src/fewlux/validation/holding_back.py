"""Choosing samples to hold back, so that predicting them is as hard as filling the real gaps."""

from collections.abc import Callable, Mapping, Sequence

import numpy as np
from scipy import fft
from scipy.ndimage import distance_transform_edt

from fewlux.core.job import Job
from fewlux.core.observation import Observation
from fewlux.validation.blending import best_weights

# A gain counts once its square is this many times its variance.
CHANCE = 2.0
HELD_SHARE, MOST_SHARE = 0.1, 0.3
LEAST_HELD = 300
SIDES = (1, 2, 3, 4, 6, 8, 12, 16, 24)
# A mask is regular if one frequency has this share of the strength of its mean, with a period under this.
REGULAR_STRENGTH, LONGEST_PERIOD = 0.5, 24


def _middle_frame(known: np.ndarray) -> np.ndarray:
    """The plane of a ``(c, ..., y, x)`` mask that has a usual number of samples."""
    frames = known[0].reshape(-1, *known.shape[-2:])
    counts = frames.sum(axis=(1, 2))
    order = np.argsort(counts, kind="stable")[np.count_nonzero(counts == 0) :]
    return frames[order[len(order) // 2]] if len(order) else frames[0]


def is_regular(known: np.ndarray) -> bool:
    """Whether the samples repeat, as rows or a grid do. Finer detail then passes for coarser."""
    plane = _middle_frame(known)
    rows, columns = fft.fftfreq(plane.shape[0])[:, None], fft.rfftfreq(plane.shape[1])
    window = np.outer(*(np.hanning(length + 2)[1:-1].astype(np.float32) for length in plane.shape))
    strengths = np.abs(fft.rfft2((plane - np.float32(plane.mean())) * window))
    strongest = strengths[np.hypot(rows, columns) > 1 / LONGEST_PERIOD].max(initial=0)
    # A few samples at random reach about this by chance.
    by_chance = 4 * np.sqrt(np.sum(plane * window**2))
    return bool(strongest > max(REGULAR_STRENGTH * np.sum(plane * window), by_chance))


def _squares(shape: tuple[int, ...], side: int, share: float, random: np.random.Generator) -> np.ndarray:
    coarse = random.random((*shape[:-2], shape[-2] // side + 1, shape[-1] // side + 1), np.float32) < share
    return coarse.repeat(side, axis=-2).repeat(side, axis=-1)[..., : shape[-2], : shape[-1]]


def _matching_side(plane: np.ndarray, share: float, random: np.random.Generator) -> int:
    """The side of the squares whose samples lie as far from the rest as a missing pixel does."""
    if plane.all() or not plane.any():
        return 1
    wanted = distance_transform_edt(~plane)[~plane].mean()
    for side in (side for side in SIDES if side <= max(min(plane.shape) // 4, 1)):
        held = plane & _squares(plane.shape, side, share, random)
        if held.any() and distance_transform_edt(~plane | held)[held].mean() >= 0.9 * wanted:
            break
    return side


def _quarter_turned(known: np.ndarray) -> np.ndarray:
    """The mask with rows for columns, repeated to fill the frame."""
    side = min(known.shape[-2:])
    rows, columns = (np.arange(length) % side for length in known.shape[-2:])
    return known.mT[..., rows[:, None], columns]


def hold_back(known: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """Which of the `known` ``(c, ..., y, x)`` samples to hold back. Every channel keeps some.

    Regular rows cannot vouch for what lies between them. Along a row nothing is missing, though, so the same
    gaps are made there, and a method that is misled by aliasing is found out.
    """
    across = known & ~_quarter_turned(known) if is_regular(known) else np.zeros_like(known)
    if 0 < np.count_nonzero(across) < np.count_nonzero(known):
        held = across
    else:
        share = min(HELD_SHARE, max(1 - known.mean(), 0.06) / 3)
        share = min(max(share, LEAST_HELD / np.count_nonzero(known)), MOST_SHARE)
        side = _matching_side(_middle_frame(known), share, random)
        held = known & _squares(known.shape, side, share, random)
    return held & (known & ~held).any(axis=tuple(range(1, known.ndim)), keepdims=True)


def roughness_across(observation: Observation) -> float:
    """How many times as much the image bends across regular rows as along them, over the same distance.

    Gaps that are made along the rows understate the real ones by about this much. It is 1 at the least.
    """
    if not is_regular(observation.known):
        return 1.0
    plane = _middle_frame(observation.known)
    values, known = observation.values, np.broadcast_to(observation.known, observation.values.shape)
    if np.count_nonzero(plane[1:] & plane[:-1]) > np.count_nonzero(plane[:, 1:] & plane[:, :-1]):
        plane, values, known = plane.T, values.mT, known.mT
    lags = range(1, min(LONGEST_PERIOD, *plane.shape))
    lag = next((lag for lag in lags if (plane[lag:] & plane[:-lag]).sum() > plane.sum() / 2), 1)

    def bend(values: np.ndarray, known: np.ndarray) -> float:
        before, middle, after = np.s_[..., : -2 * lag], np.s_[..., lag:-lag], np.s_[..., 2 * lag :]
        usable = known[before] & known[middle] & known[after]
        return float(
            np.square(values[before] - 2 * values[middle] + values[after])[usable].sum()
            / max(usable.sum(), 1)
        )

    along = bend(values, known)
    return max(bend(values.mT, known.mT) / along, 1.0) if along else 1.0


def weigh_by_held_back(
    estimates: Callable[[Observation, Job], Sequence[np.ndarray]],
    names: Sequence[str],
    trials: Sequence[Observation],
    usual: Mapping[str, float],
    job: Job,
) -> dict[str, float]:
    """The weights of the blend of `estimates` that best predicts the held-back samples of `trials`."""

    def errors_of(numbered: tuple[int, Observation]) -> np.ndarray:
        number, trial = numbered
        held = hold_back(trial.known, np.random.default_rng([job.seed, 0, number]))
        chosen = np.broadcast_to(held, trial.values.shape)
        return np.array(
            [(each - trial.values)[chosen] for each in estimates(trial.without(held), job.quiet)], float
        )

    errors = np.hstack([np.empty((len(names), 0)), *job.map(errors_of, list(enumerate(trials)))])
    weights = np.array([usual.get(name, 0.0) for name in names])
    if errors.any():
        # The channels of one pixel err alike, and so are one witness.
        weights = _weights(errors, weights, len(trials[0].values) // len(trials[0].known))
    return {name: weight for name, weight in zip(names, weights.tolist(), strict=True) if weight}


def _weights(errors: np.ndarray, usual: np.ndarray, repeats: int) -> np.ndarray:
    """The best weights, drawn toward the `usual` ones by as much as their gain could be chance."""
    products = errors @ errors.T
    best = best_weights(products)
    left, change = best @ errors, (usual - best) @ errors
    # The gain is the square of the change, which is no matter of chance, and its product with what is left.
    gain, luck = change @ (change + 2 * left), 2 * change * left
    trust = 1 - CHANCE * repeats * (luck @ luck) / max(gain**2, 1e-300)
    if trust <= 0:
        return usual
    # Weights near these, of which none is too small to be worth its time.
    wanted = usual + trust * (best - usual)
    return best_weights(products, -2 * products @ wanted)
