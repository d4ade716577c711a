"""Every operator, over shapes and rates."""

import numpy as np
import pytest
import scipy.sparse
from hypothesis import given, settings
from hypothesis import strategies as st

from fewlux import sensing


def drawn(shape, rate, seed):
    return np.random.default_rng(seed).standard_normal((1 + int(rate * np.prod(shape)), np.prod(shape)))


def powers_of_two(shape):
    return tuple(2 ** (side - 1).bit_length() for side in shape)


# Each takes a shape, a rate, a small whole number and a seed.
OPERATORS = {
    "scrambled": lambda s, rate, n, seed: sensing.ScrambledHadamard.random(s, rate, block=n * n, seed=seed),
    "gaussian": lambda s, rate, n, seed: sensing.Gaussian.random(s, rate, block=n, seed=seed),
    "wavelet": lambda s, rate, n, seed: sensing.WaveletGaussian.random(
        np.add(s, np.negative(s) % 4), max(rate, 0.2), wavelet=f"db{1 + n % 3}", levels=2, seed=seed
    ),
    "sequency": lambda s, rate, n, seed: sensing.HadamardRows.lowest(powers_of_two(s), rate),
    "fourier": lambda s, rate, n, seed: sensing.Fourier.random(s, rate, seed=seed),
    "pixels": lambda s, rate, n, seed: sensing.Pixels.random(s, rate, seed=seed),
    "patterns": lambda s, rate, n, seed: sensing.Patterns(drawn(s, rate, seed), s, column_major=n % 2 == 0),
    "blocks": lambda s, rate, n, seed: sensing.Patterns(drawn((n, n), rate, seed), np.add(s, n), block=n),
    "sparse": lambda s, rate, n, seed: sensing.Linear(scipy.sparse.csr_array(drawn(s, rate, seed)), s),
    "snapshot": lambda s, rate, n, seed: sensing.Snapshot(
        np.random.default_rng(seed).random((n, *s)), shift=min(n % 3, s[1])
    ),
    "series": lambda s, rate, n, seed: sensing.Series(
        [sensing.Fourier.random(s, rate, seed=i) for i in range(n)]
    ),
    "composed": lambda s, rate, n, seed: (
        sensing.Patterns(drawn(s, rate, seed), s) @ sensing.ScrambledHadamard.random(s, 1, block=n, seed=seed)
    ),
    "downsampling": lambda s, rate, n, seed: sensing.Downsampling(
        np.add(s, 8), 1 + 3 * rate, blur=[None, 0, 1.3][n % 3], align=["centre", "corner"][seed % 2]
    ),
}
SIDES = st.integers(1, 24)


@pytest.mark.parametrize("name", OPERATORS)
@settings(max_examples=25)
@given(
    shape=st.tuples(SIDES, SIDES), rate=st.floats(0.01, 1), number=st.integers(1, 9), seed=st.integers(0, 99)
)
def test_the_adjoint_is_the_transpose(name, shape, rate, number, seed):
    operator, random = OPERATORS[name](shape, rate, number, seed), np.random.default_rng(seed)
    image, readings = random.standard_normal(operator.shape), random.standard_normal(operator.count)
    forward, back = operator.forward(image), operator.adjoint(readings)
    bound = np.linalg.norm(forward) * np.linalg.norm(readings) + np.linalg.norm(back) * np.linalg.norm(image)
    assert abs(forward @ readings - np.vdot(image, back)) <= 1e-5 * bound
    assert bound > 0


def test_every_operator_is_tried():
    tried = {type(make((8, 8), 0.5, 2, 0)).__name__ for make in OPERATORS.values()}
    assert tried - {"Composed"} == set(sensing.__all__) - {"Measurement", "Sensing", "adjoint_error"}
