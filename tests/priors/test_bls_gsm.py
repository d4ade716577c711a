import numpy as np
import pytest
from skimage import data
from skimage.restoration import denoise_wavelet

from fewlux.priors import bls_gsm
from fewlux.priors.steerable import filters


@pytest.mark.parametrize("orientations", [2, 3, 8])
def test_the_bands_share_out_the_energy_of_every_frequency(orientations):
    bank = filters((32, 48), orientations)
    energy = np.sum(bank.octaves**2, axis=0) * np.sum(bank.wedges**2, axis=0)
    radius = np.hypot.outer(np.fft.fftfreq(32), np.fft.rfftfreq(48))
    assert energy[radius >= 1 / 8] == pytest.approx(1, abs=1e-5)


def test_it_beats_wavelet_shrinkage(score):
    truth = data.camera()[64:256, 160:352]
    noisy = (truth + 25 * np.random.default_rng(0).standard_normal(truth.shape)).astype(np.float32)
    assert score(bls_gsm.denoise(noisy, 25), truth) > score(denoise_wavelet(noisy, sigma=25), truth) + 2


@pytest.mark.parametrize("shape", [(1, 301), (301, 1), (5, 7), (37, 53)])
def test_any_size_loses_noise(shape):
    noise = np.random.default_rng(0).standard_normal(shape, np.float32)
    clean = bls_gsm.denoise(noise + 10, 1)
    assert (clean.shape, clean.dtype) == (shape, np.float32)
    assert np.mean((clean - 10) ** 2) < 0.4 * np.mean(noise**2)


@pytest.mark.parametrize("shape", [(1, 1), (20, 30)])
def test_flat_stays_flat(shape):
    assert bls_gsm.denoise(np.full(shape, 0.3, np.float32), 0.1) == pytest.approx(0.3, abs=1e-6)


def test_it_follows_scale(grey):
    plane = grey[:64, :64].astype(np.float32)
    assert bls_gsm.denoise(plane * 1e-9, 1e-8) * 1e9 == pytest.approx(bls_gsm.denoise(plane, 10), abs=0.02)
