import numpy as np
import pytest

from fewlux.sensing import Gaussian
from fewlux.solvers.tikhonov import FIT_WEIGHT, smoothest


def test_it_solves_the_normal_equations():
    operator, values = Gaussian.random((6, 7), 0.4, block=None), np.random.default_rng(0).normal(size=(2, 17))
    matrix = operator.adjoint(np.eye(17)).reshape(17, 42)
    slopes = np.vstack(
        [np.kron(np.diff(np.eye(6), axis=0), np.eye(7)), np.kron(np.eye(6), np.diff(np.eye(7), axis=0))]
    )
    truth = np.linalg.solve(slopes.T @ slopes / FIT_WEIGHT + matrix.T @ matrix, matrix.T @ values.T).T
    assert smoothest(operator, values, iterations=40).reshape(2, 42) == pytest.approx(truth, abs=0.01)
