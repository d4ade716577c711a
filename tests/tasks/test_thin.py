"""A line scan, or any image that is thinner than a patch."""

import numpy as np
import pytest
from scipy.ndimage import gaussian_filter1d
from skimage import data

import fewlux


@pytest.fixture(params=["row", "column"])
def line(request, monkeypatch):
    """Patches would take many times as long on it as on a square, so none may be matched."""
    monkeypatch.delattr("fewlux.kernels.matching.Search.match")
    row = data.camera()[150:400:125].reshape(1, -1).astype(float)
    return row if request.param == "row" else row.T


@pytest.mark.parametrize("effort", ["fast", "balanced"])
def test_inpainting_is_as_good_as_interpolation(line, effort, sampled, score):
    known = sampled(line.shape, 0.3)
    linear = np.interp(np.arange(line.size), np.flatnonzero(known), line[known]).reshape(line.shape)
    assert score(line, fewlux.inpaint(line, known, effort=effort)) > score(line, linear) - 0.2


def test_denoising_is_as_good_as_the_best_blur(line, score):
    noisy = np.random.default_rng(0).normal(line, 20)
    blurs = (gaussian_filter1d(noisy.ravel(), width).reshape(line.shape) for width in (1, 2, 4))
    assert score(line, fewlux.denoise(noisy, noise=20)) > max(score(line, blurred) for blurred in blurs)


def test_recovery_is_as_good_as_total_variation(line, score):
    taken = fewlux.measure(line, rate=0.3)
    assert score(line, fewlux.recover(taken)) > score(line, fewlux.recover(taken, method="tv")) - 0.2
