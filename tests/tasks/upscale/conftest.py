import numpy as np
import pytest
from skimage.data import astronaut


@pytest.fixture(scope="session")
def colour():
    return astronaut()[30:126, 170:266]


@pytest.fixture(scope="session")
def grey(colour):
    return colour.mean(axis=2)


@pytest.fixture(scope="session")
def psnr():
    return lambda truth, estimate: 10 * np.log10(255**2 / np.mean((truth - estimate.astype(float)) ** 2))
