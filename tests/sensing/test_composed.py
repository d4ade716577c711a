"""``A @ B``, and operators that are factorised once."""

import numpy as np
import pytest
from scipy.ndimage import gaussian_filter
from scipy.sparse.linalg import LinearOperator

import fewlux
from fewlux import InputError, sensing


def test_a_composition_is_the_product_of_the_matrices():
    random = np.random.default_rng(0)
    left, right, residual = random.normal(size=(5, 12)), random.normal(size=(12, 20)), random.normal(size=5)
    composed = sensing.Patterns(left, (3, 4)) @ sensing.Patterns(right, (4, 5))
    assert composed.adjoint(np.eye(5)).reshape(5, 20) == pytest.approx(left @ right, abs=1e-4)
    assert composed.correct(residual).ravel() == pytest.approx(
        np.linalg.pinv(left @ right) @ residual, abs=1e-4
    )


def test_patterns_behind_a_blur_give_the_sharp_image(grey, score):
    truth = grey[10:74:2, 20:84:2]
    blur = gaussian_filter(np.eye(truth.size).reshape(-1, 32, 32), (0, 1, 1))
    patterns = sensing.ScrambledHadamard.random(truth.shape, 0.5)
    taken = fewlux.measure(truth, patterns @ sensing.Patterns(blur, truth.shape))
    blurred = fewlux.recover(fewlux.Measurement(taken.values, patterns), effort="fast")
    assert score(truth, fewlux.recover(taken, effort="fast")) > score(truth, blurred) + 3


@pytest.mark.parametrize(
    ("right", "cause"),
    [(sensing.Fourier.random((4, 4), 0.5), "takes 4x4 .* gives 8"), (np.eye(16), "Linear")],
)
def test_what_does_not_compose_is_named(right, cause):
    with pytest.raises(InputError, match=cause):
        sensing.Fourier.random((4, 4), 0.5) @ right


def test_a_users_operator_is_written_out_once():
    matrix, calls = np.random.default_rng(0).normal(size=(100, 256)), []

    def adjoint(readings):
        calls.append(None)
        return matrix.T @ readings

    operator = sensing.Linear(LinearOperator(matrix.shape, matrix.dot, adjoint), (16, 16))
    taken = fewlux.measure(np.tri(16), operator)
    fewlux.recover(taken, method="tv")
    calls.clear()
    fewlux.recover(taken, method="tv")
    assert not calls
