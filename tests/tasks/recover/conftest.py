import numpy as np
import pytest
from skimage import data


@pytest.fixture(scope="session")
def photo():
    """A grey photograph of 64x64, from 0 to 255."""
    return data.camera()[64:320, 128:384].reshape(64, 4, 64, 4).mean(axis=(1, 3))


@pytest.fixture(scope="session")
def psnr():
    return lambda result, truth: 10 * np.log10(255**2 / np.mean((result - truth) ** 2))


@pytest.fixture(scope="session")
def clip():
    """Six frames of 48x56, from 0 to 255: a photograph that pans by a pixel a frame."""
    still = data.camera()[64:320, 128:384].reshape(128, 2, 128, 2).mean(axis=(1, 3))
    return np.array([still[16:64, 30 + frame : 86 + frame] for frame in range(6)])
