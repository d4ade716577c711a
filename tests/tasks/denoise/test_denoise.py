import numpy as np
import pytest
from skimage import data
from skimage.restoration import denoise_nl_means

import fewlux

methods = pytest.mark.parametrize("method", ["auto", "bm3d", "bls-gsm"])


def noised(image, sigma):
    return np.random.default_rng(0).normal(image, sigma)


@pytest.mark.parametrize("method", ["auto", "bm3d"])
@pytest.mark.parametrize("effort", ["fast", "balanced", "best"])
def test_it_beats_non_local_means(grey, colour, score, method, effort):
    for image in (grey, colour):
        noisy = noised(image, 25)
        peer = denoise_nl_means(noisy, 5, 6, 15, sigma=25, channel_axis=-1 if image.ndim == 3 else None)
        assert (
            score(image, fewlux.denoise(noisy, noise=25, method=method, effort=effort))
            > score(image, peer) + 0.2
        )


@pytest.mark.parametrize("sigma", [5, 25, 60])
@pytest.mark.parametrize(("rate", "tolerance"), [(1, 0.1), (0.3, 0.2)])
def test_the_noise_level_is_estimated(sampled, sigma, rate, tolerance):
    noisy = noised(data.astronaut()[:256, :256], sigma)
    assert fewlux.estimate_noise(noisy, sampled((256, 256), rate)) == pytest.approx(sigma, rel=tolerance)


def test_a_blank_border_does_not_hide_the_noise():
    padded = np.pad(noised(data.camera()[:200, :200], 10) + 100, 100)
    assert fewlux.denoise(padded, effort="fast", full_output=True).noise == pytest.approx(10, rel=0.1)


@methods
def test_results_follow_scale_and_offset(grey, method):
    noisy = noised(grey, 15)
    moved = (fewlux.denoise(noisy * 1e-9 + 1e-5, method=method) - 1e-5) / 1e-9
    assert np.abs(moved - fewlux.denoise(noisy, method=method)).mean() < 0.1


@methods
@pytest.mark.parametrize("shape", [(1, 1), (1, 50), (5, 3, 3), (40, 41)])
def test_a_constant_stays_constant(method, shape):
    for noise in ("auto", 3):
        assert (fewlux.denoise(np.full(shape, 77, np.uint8), method=method, noise=noise) == 77).all()


@methods
def test_no_noise_and_faint_noise_do_no_harm(grey, method):
    np.testing.assert_array_equal(fewlux.denoise(grey, method=method, noise=0), grey)
    assert np.std(fewlux.denoise(noised(grey, 0.01), method=method, noise=0.01) - grey) < 0.012


@methods
def test_nan_is_filled_and_does_not_spread(grey, score, method):
    noisy = noised(grey, 10)
    noisy[::17, ::13] = np.nan
    assert score(grey, fewlux.denoise(noisy, method=method, noise=10)) > 30


def test_a_noise_map_is_followed(grey, score):
    sigma = np.where(np.indices(grey.shape)[1] < 56, 3.0, 40)
    noisy = noised(grey, sigma)
    assert score(grey, fewlux.denoise(noisy, noise=sigma)) > score(grey, fewlux.denoise(noisy, noise=28)) + 2
    with pytest.raises(ValueError, match="one noise level"):
        fewlux.denoise(noisy, noise=sigma, method="bm3d")


def test_counts_keep_their_mean(grey, score):
    counts = np.random.default_rng(0).poisson(grey / 64)
    clean = 64 * fewlux.denoise(counts, noise="poisson", dtype=float)
    assert clean.mean() == pytest.approx(grey.mean(), rel=0.03)
    assert score(grey, clean) > score(grey, 64 * counts) + 9
