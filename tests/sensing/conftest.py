import os

import numpy as np
import pytest
import scipy.sparse
from scipy.sparse.linalg import aslinearoperator

from fewlux import sensing

SHAPE = (16, 32)
SIZE = 512


def draw(*shape):
    return np.random.default_rng(1).standard_normal(shape)


def complementary(patterns):
    return np.stack([patterns, ~patterns], axis=1).reshape(-1, patterns.shape[1])


def every_second_column():
    # PyLops fails to import where CuPy is installed without its libraries.
    os.environ.setdefault("CUPY_PYLOPS", "0")
    import pylops

    return pylops.Restriction(SHAPE, np.r_[0:32:2, 31], axis=1)


OPERATORS = {
    "scrambled": lambda: sensing.ScrambledHadamard.random(SHAPE, 0.5, block=64),
    "scrambled, ragged": lambda: sensing.ScrambledHadamard.random((17, 29), 0.5, block=32),
    "scrambled, odd block": lambda: sensing.ScrambledHadamard.random(SHAPE, 0.5, block=100),
    "gaussian": lambda: sensing.Gaussian.random(SHAPE, 0.5, block=None),
    "gaussian blocks": lambda: sensing.Gaussian.random((17, 29), 0.5, block=12),
    "wavelet gaussian": lambda: sensing.WaveletGaussian.random(SHAPE, 0.5, wavelet="db2", levels=2),
    "lowest rows": lambda: sensing.HadamardRows.lowest(SHAPE, 0.5),
    "repeated rows": lambda: sensing.HadamardRows(
        SHAPE, np.r_[sensing.HadamardRows.lowest(SHAPE, 0.5).rows, 0, 1]
    ),
    "binary rows": lambda: sensing.HadamardRows(
        SHAPE, sensing.HadamardRows.lowest(SHAPE, 0.5).rows, binary=True
    ),
    "fourier": lambda: sensing.Fourier.random((17, 30), 0.5),
    "pixels": lambda: sensing.Pixels.random(SHAPE, 0.7),
    "zeros and ones": lambda: sensing.Patterns(draw(256, SIZE) > 0, SHAPE),
    "signs": lambda: sensing.Patterns(np.sign(draw(256, SIZE)), SHAPE, column_major=True),
    "complementary": lambda: sensing.Patterns(complementary(draw(300, SIZE) > 0), SHAPE),
    "block patterns": lambda: sensing.Patterns(draw(72, 144) > 0, (17, 29), block=12),
    "scipy": lambda: sensing.Linear(aslinearoperator(draw(256, SIZE)), SHAPE),
    "sparse": lambda: sensing.Linear(scipy.sparse.csr_array((draw(256, SIZE) > 1.5) * 1.0), SHAPE),
    "pylops": lambda: sensing.Linear(every_second_column()),
}


@pytest.fixture(params=OPERATORS, scope="session")
def operator(request):
    return OPERATORS[request.param]()
