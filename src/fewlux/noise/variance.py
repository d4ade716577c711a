"""Each pixel's variance under a noise model, and noise to match it."""

import numpy as np
from scipy import ndimage

from fewlux.core.neighbourhoods import local_mean, spacing
from fewlux.core.noise_model import NoiseModel
from fewlux.core.observation import Observation
from fewlux.core.tones import logarithm, slope
from fewlux.noise.bands import BLOCK, OCTAVES, TRANSFORM

# The signal is judged under a blur of this width. The denoiser was trained with it.
PILOT_WIDTH = 1.5


def variance_map(model: NoiseModel, planes: np.ndarray, known: np.ndarray | bool = True) -> np.ndarray:
    """The variance of noisy ``(c, ..., y, x)`` planes. It has length 1 on the axes where it is constant."""
    if not model.gain.any() and np.isinf([model.lowest, model.highest]).all():
        variance = model.variance(np.zeros((1,) * planes.ndim, np.float32))
        return variance[:1] if (variance == variance[0]).all() else variance
    return model.variance(_pilot(planes, known))


def _pilot(planes: np.ndarray, known: np.ndarray | bool) -> np.ndarray:
    if np.all(known):
        return ndimage.gaussian_filter(planes, PILOT_WIDTH, truncate=3, axes=(-2, -1))
    return local_mean(planes, np.asarray(known), PILOT_WIDTH * spacing(np.asarray(known)))


def tone_variance(light: Observation) -> np.ndarray:
    """The variance on the curve for radiance, if the observation's model is that of the light's logarithm."""
    level = _pilot(logarithm(light.values), light.known)
    variance = light.noise.variance(level) * np.square(np.exp(level) * slope(np.exp(level)))
    return np.where(light.known, variance, np.float32(np.inf))


def unit_noise(model: NoiseModel, shape: tuple[int, ...], random: np.random.Generator) -> np.ndarray:
    """Gaussian planes of about unit variance, with the model's correlation within each block."""
    if model.covariance is None:
        return random.standard_normal(shape, np.float32)
    *outer, height, width = shape
    rows, columns = -(-height // BLOCK), -(-width // BLOCK)
    powers, axes = np.linalg.eigh(model.covariance[OCTAVES.argmax(axis=1)])
    roots = (axes * np.sqrt(powers.clip(0))[:, None]).astype(np.float32)
    terms = random.standard_normal((*outer, rows, columns, BLOCK**2), np.float32)
    terms = terms * roots[:, 0, 0] if roots.shape[-1] == 1 else np.einsum("kab,b...k->a...k", roots, terms)
    blocks = (terms @ TRANSFORM.T).reshape(*outer, rows, columns, BLOCK, BLOCK)
    return blocks.swapaxes(-3, -2).reshape(*outer, rows * BLOCK, -1)[..., :height, :width]
