"""A weighted mean of several candidates, and the weights that make its error least."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from fewlux.core.job import Job
from fewlux.core.observation import Apply, Observation

# A candidate with less weight than this is not worth its time.
LEAST_WEIGHT = 0.08


def best_weights(
    products: np.ndarray, costs: np.ndarray | float = 0.0, least_weight: float = LEAST_WEIGHT
) -> np.ndarray:
    """Weights that add to 1 and minimise ``w @ products @ w + costs @ w``. Each is zero, or worth its time.

    There are few candidates, so every set of them is tried.
    """
    count, scale = len(products), float(np.trace(products)) or 1.0
    products, linear = products / scale + 1e-9 * np.eye(count), np.broadcast_to(costs, count) / scale
    best, least = np.eye(count)[0], np.inf
    for chosen in (list(some) for size in range(1, count + 1) for some in combinations(range(count), size)):
        system = np.pad(2 * products[np.ix_(chosen, chosen)], (0, 1), constant_values=1)
        system[-1, -1] = 0
        weights = np.zeros(count)
        weights[chosen] = np.linalg.solve(system, np.append(-linear[chosen], 1))[:-1]
        error = weights @ products @ weights + linear @ weights
        if weights[chosen].min() >= least_weight and error < least:
            best, least = weights, error
    return best


@dataclass(frozen=True)
class Blend:
    """It runs only the candidates that have `weights`."""

    candidates: Mapping[str, Apply]
    weights: Mapping[str, float]

    def __call__(self, observation: Observation, job: Job) -> np.ndarray:
        parts = zip(self.weights.items(), job.steps(len(self.weights)), strict=True)
        shares = (
            np.float32(weight) * self.candidates[name](observation, part) for (name, weight), part in parts
        )
        return sum(shares, np.zeros_like(observation.values))
