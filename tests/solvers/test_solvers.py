"""The solvers against sparse truth, linear programming and closed forms."""

from functools import partial

import numpy as np
import pytest
from scipy.optimize import linprog
from scipy.sparse.linalg import aslinearoperator

from fewlux import InputError, sensing, solvers

SOLVERS = {
    "nesta": solvers.nesta,
    "reweighted_l1": solvers.reweighted_l1,
    "irls": solvers.irls,
    "sl0": solvers.sl0,
    "iht": partial(solvers.iht, sparsity=6),
    "omp": partial(solvers.omp, sparsity=12),
}
every_solver = pytest.mark.parametrize("solve", SOLVERS.values(), ids=SOLVERS)


def sparse_vectors(count, size):
    random = np.random.default_rng(0)
    vectors = np.zeros((count, size))
    for vector in vectors:
        vector[random.choice(size, 6, replace=False)] = random.choice([-1, 1], 6) * random.uniform(1, 2, 6)
    return vectors


@every_solver
@pytest.mark.parametrize("kind", ["matrix", "zeros and ones", "scipy", "hadamard"])
def test_sparse_vectors_come_back_at_any_scale(solve, kind):
    matrix = np.random.default_rng(1).standard_normal((64, 128))
    operator = {
        "matrix": matrix,
        "zeros and ones": (matrix > 0) * 1.0,
        "scipy": aslinearoperator(matrix),
        "hadamard": sensing.ScrambledHadamard.random((8, 16), 0.5),
    }[kind]
    truth, scales = sparse_vectors(3, 128), np.array([[1e-9], [1], [1e9]])
    values = operator.forward(truth.reshape(3, 8, 16)) if kind == "hadamard" else (operator @ truth.T).T
    assert solve(operator, values * scales).reshape(3, 128) / scales == pytest.approx(truth, abs=0.01)


@every_solver
def test_zero_values_give_zeros(solve):
    assert not solve(np.random.default_rng(1).standard_normal((20, 40)), np.zeros(20)).any()


def test_weighted_nesta_reaches_the_linear_programmes_optimum():
    random = np.random.default_rng(0)
    matrix, values, weights = random.normal(size=(15, 40)), random.normal(size=15), random.uniform(0.1, 3, 40)
    best = linprog(np.r_[weights, weights], A_eq=np.c_[matrix, -matrix], b_eq=values).fun
    solution = solvers.nesta(matrix, values, weights=weights, iterations=1000)
    assert matrix @ solution == pytest.approx(values, abs=1e-4)
    assert weights @ np.abs(solution) == pytest.approx(best, rel=2e-3)


def test_nesta_with_noise_is_soft_thresholding_through_the_identity():
    values = np.random.default_rng(0).laplace(size=50)
    truth = values - values.clip(-0.5, 0.5)
    assert solvers.nesta(np.eye(50), values, noise=np.sqrt(np.mean((values - truth) ** 2))) == pytest.approx(
        truth, abs=0.01
    )


def test_nesta_leaves_the_misfit_it_is_told_to_through_uneven_rows():
    random = np.random.default_rng(0)
    matrix = (random.random((60, 128)) < 0.5) * 1.0
    values = matrix @ sparse_vectors(1, 128)[0] + 0.1 * random.standard_normal(60)
    misfit = matrix @ solvers.nesta(matrix, values, noise=0.1) - values
    assert np.sqrt(np.mean(misfit**2)) == pytest.approx(0.1, rel=0.01)


def test_total_variation_finds_rectangles_from_few_readings():
    truth = np.zeros((32, 40))
    truth[5:20, 8:30], truth[22:, :10] = 1, -2
    operator = sensing.ScrambledHadamard.random(truth.shape, 0.25)
    assert solvers.nesta(operator, operator.forward(truth), penalty="tv") == pytest.approx(truth, abs=0.02)


def test_omp_matches_the_textbook_loop():
    random = np.random.default_rng(0)
    matrix, values = np.linalg.qr(random.normal(size=(80, 30)))[0].T, random.normal(size=30)
    chosen, truth = [], np.zeros(80)
    for _ in range(8):
        chosen.append(np.abs(matrix.T @ (values - matrix @ truth)).argmax())
        truth[chosen] = np.linalg.lstsq(matrix[:, chosen], values)[0]
    assert solvers.omp(matrix, values, 8) == pytest.approx(truth, abs=0.01)


@pytest.mark.parametrize("name", ["reweighted_l1", "irls", "iht"])
def test_a_solver_that_runs_away_says_so(name):
    matrix = np.random.default_rng(1).standard_normal((20, 40))
    with pytest.raises(solvers.DivergenceError, match="diverged"):
        SOLVERS[name](matrix, matrix[:, 0], guide=lambda solution, iteration: solution * np.nan)


@every_solver
def test_values_must_match_the_operator(solve):
    with pytest.raises(InputError, match="19 values for 20 rows"):
        solve(np.eye(20, 40), np.ones(19))
