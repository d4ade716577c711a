"""Judging a denoiser with no truth, by how its result answers to a little more noise.

Ramani, Blu and Unser, "Monte-Carlo SURE: A Black-Box Optimization of Regularization Parameters for General
Denoising Algorithms", 2008.
"""

from collections.abc import Iterable, Mapping
from dataclasses import replace

import numpy as np

from fewlux.core.job import Job
from fewlux.core.observation import Apply, Observation
from fewlux.noise.bands import BLOCK
from fewlux.noise.variance import unit_noise
from fewlux.validation.blending import best_weights

# The probe's strength, over the noise's. Much less would be lost in a method's own small jumps.
PROBE = 0.25


def response(
    apply: Apply, observation: Observation, variance: np.ndarray, estimate: np.ndarray, job: Job
) -> tuple[np.ndarray, np.ndarray]:
    """A draw of noise of this `variance`, and how much of it `apply` lets through, to first order."""
    random = np.random.default_rng(job.seed)
    sigma = np.sqrt(np.where(observation.known, variance, 0))
    noise = sigma * unit_noise(observation.noise, estimate.shape, random)
    probed = apply(replace(observation, values=observation.values + np.float32(PROBE) * noise), job)
    return noise, (probed - estimate) / np.float32(PROBE)


def weigh_by_risk(
    candidates: Mapping[str, Apply], crops: Iterable[Observation], job: Job, side: int
) -> dict[str, float]:
    """The weights of the blend whose estimated error is least, in a square of that `side` in each crop."""
    products, costs = np.zeros((len(candidates),) * 2), np.zeros(len(candidates))
    for crop in crops:
        margins = [max(length - side, 0) // 2 for length in crop.values.shape[-2:]]
        trial = crop.cut(*(slice(margin, margin + side) for margin in margins))
        is_enough = min(crop.values.shape[-2:]) >= BLOCK and all(plane.any() for plane in trial.known)
        trial = trial if is_enough else crop
        residuals = []
        for index, apply in enumerate(candidates.values()):
            estimate = apply(trial, job.quiet)
            noise, passed = response(apply, trial, trial.variance, estimate, job.quiet)
            costs[index] += 2 * np.sum(noise * passed, dtype=float)
            residuals.append(((estimate - trial.values) * trial.known).ravel().astype(float))
        products += np.inner(residuals, residuals)
    weights = zip(candidates, best_weights(products, costs).tolist(), strict=True)
    return {name: weight for name, weight in weights if weight}
