"""The fast path of the subspace method, against Kronecker matrices and pseudo-inverses."""

import numpy as np
import pytest

import fewlux
from fewlux.core.job import Job
from fewlux.core.units import Units
from fewlux.kernels.patches import to_batches
from fewlux.methods import Subspace
from fewlux.priors.ensemble_fill import STEP, WINDOW_SPREAD
from fewlux.priors.interpolation import share_brightness
from fewlux.priors.store import shipped


def kronecker_matrices(ensemble):
    return [
        np.kron(right, left).astype(float)
        for left, right in zip(ensemble.lefts, ensemble.rights, strict=True)
    ]


def slow_membership(matrices, patch, tolerance, sparsity):
    """Algorithm 1."""
    terms, errors = [], []
    for matrix in matrices:
        coefficients = matrix.T @ patch
        for count in range(1, sparsity + 1):
            largest = np.argsort(-np.abs(coefficients))[:count]
            error = np.sum((patch - matrix[:, largest] @ coefficients[largest]) ** 2)
            if error <= tolerance:
                break
        terms.append(count + (error > tolerance))
        errors.append(error)
    return np.argmin(terms) if min(terms) <= sparsity else np.argmin(errors)


def slow_sl0(matrix, first, known, method):
    sensing = np.eye(len(first))[known] @ matrix
    inverse, x = np.linalg.pinv(sensing), matrix.T @ first
    for width in np.abs(x).max() * np.geomspace(method.first_width, method.last_width, method.steps):
        x = x - STEP * x * np.exp(-((x / width) ** 2))
        x = x - inverse @ (sensing @ x - first[known])
    return matrix @ x


@pytest.mark.parametrize("tolerance", [1e-4, 0.05])
def test_membership_is_algorithm_one(grey, tolerance):
    ensemble = shipped(fewlux.Ensemble, False)
    patches = grey[:48, :108].reshape(4, 12, 9, 12).swapaxes(1, 2).reshape(-1, 12, 12) / 255
    matrices = kronecker_matrices(ensemble)
    expected = [
        slow_membership(matrices, patch.ravel("F"), tolerance, ensemble.sparsity) for patch in patches
    ]
    assert ensemble.memberships(to_batches(patches), tolerance)[: len(patches)].tolist() == expected


@pytest.mark.parametrize(("channels", "stride"), [(1, 5), (1, 12), (3, 8)])
def test_the_whole_method_matches_the_slow_one(colour, sampled, channels, stride):
    # Few steps, since SL0 doubles rounding errors in some of them.
    method, image = (
        Subspace(stride=stride, rounds=1, steps=8, first_width=0.15),
        colour[30:50, 40:62, :channels].astype(float),
    )
    known, ensemble = sampled(image.shape, 0.5), shipped(fewlux.Ensemble, channels == 3)
    units = Units.of(image.transpose(2, 0, 1), known.transpose(2, 0, 1))
    first, matrices = (
        units.remove(fewlux.inpaint(image, known, method="delaunay")),
        kronecker_matrices(ensemble),
    )
    if channels == 3:
        first = share_brightness(first.T.mT, known.T.mT, Job()).mT.T
    window, sums, weights = ensemble.box.window(WINDOW_SPREAD)[0, 0, ..., None], *np.zeros((2, *image.shape))
    for y in {*range(0, 8, stride), 8}:
        for x in {*range(0, 10, stride), 10}:
            place = np.s_[y : y + 12, x : x + 12]
            matrix = matrices[
                slow_membership(matrices, first[place].ravel("F"), method.tolerance, ensemble.sparsity)
            ]
            means = first[place].mean(axis=(0, 1))
            solved = slow_sl0(matrix, (first[place] - means).ravel("F"), known[place].ravel("F"), method)
            sums[place] += window * (solved.reshape(12, 12, channels, order="F") + means)
            weights[place] += window
    np.testing.assert_allclose(
        fewlux.inpaint(image, known, method=method), units.restore(sums / weights), atol=0.05
    )
