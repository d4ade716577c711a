"""Clustering patches by k-means, and fitting each cluster's principal components and autoregressive model."""

from collections.abc import Callable

import numpy as np
from scipy.sparse import csr_array

from fewlux.core.errors import InputError
from fewlux.core.job import Job
from fewlux.priors.subdictionaries import NEIGHBOURS, SIDE, Subdictionaries, nearest_centroids

ROUNDS = 20
# Smoother patches are left out: any basis serves them.
LEAST_CONTRAST = 0.016
# Every cluster also holds this many patches of the overall covariance, so that a small one is well posed.
SHARED_PATCHES = 10


def _predictor(covariance: np.ndarray) -> np.ndarray:
    """The weights, which sum to 1, that best give each inner pixel of a patch from its neighbours."""
    inner = np.arange(SIDE**2).reshape(SIDE, SIDE)[1:-1, 1:-1].reshape(-1, 1)
    pixels = np.eye(SIDE**2)
    differences = pixels[inner + NEIGHBOURS @ (SIDE, 1)] - pixels[inner]
    gram = (differences @ covariance @ differences.mT).sum(axis=0)
    weights = np.linalg.solve(gram + 1e-4 * gram.trace() * np.eye(len(gram)), np.ones(len(gram)))
    return weights / weights.sum()


def train_subdictionaries(
    patches: np.ndarray, count: int, job: Job, on_round: Callable[[int, float], None]
) -> Subdictionaries:
    """`count` clusters for ``(patches, 1, 1, SIDE, SIDE)`` values of about 0 to 1."""
    random, details = np.random.default_rng(job.seed), patches.reshape(len(patches), -1)
    details = details - details.mean(axis=1, keepdims=True)
    contrast = details.std(axis=1)
    if contrast.max() < 1e-6:
        raise InputError("the training images are flat: they hold no detail to learn from")
    details = details[contrast >= min(LEAST_CONTRAST, contrast.max() / 2)]
    centroids, objective = details[random.choice(len(details), count, replace=count > len(details))], []
    for turn, _ in enumerate(job.steps(ROUNDS), 1):
        labels = nearest_centroids(details, centroids)
        sizes = np.bincount(labels, minlength=count)[:, None]
        members = csr_array((np.ones(len(labels)), (labels, np.arange(len(labels)))), (count, len(labels)))
        centroids = np.where(sizes, members @ details / np.maximum(sizes, 1), centroids).astype(np.float32)
        objective.append(float(np.mean((details - centroids[labels]) ** 2, dtype=float)))
        on_round(turn, objective[-1])
    shared = SHARED_PATCHES / len(details) * (details.T @ details).astype(float)
    covariances = np.array([own.T @ own + shared for own in (details[labels == k] for k in range(count))])
    bases = np.linalg.eigh(covariances)[1].mT[:, ::-1]
    return Subdictionaries(
        centroids, bases, np.array(list(map(_predictor, covariances))), np.array(objective)
    )
