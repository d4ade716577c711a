import numpy as np
import pytest


@pytest.fixture
def noise():
    """Makes arrays that use every bit of their type."""

    def make(shape, dtype="uint8"):
        random = np.random.default_rng(0)
        if np.dtype(dtype).kind == "f":
            return (100 * random.standard_normal(shape)).astype(dtype)
        return random.integers(np.iinfo(dtype).min, np.iinfo(dtype).max, shape, dtype, endpoint=True)

    return make
