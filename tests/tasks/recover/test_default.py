"""`recover` with its default method, on stills."""

import numpy as np
import pytest
from skimage import data
from skimage.restoration import denoise_tv_chambolle

import fewlux
from fewlux import sensing

CAMERAS = {
    "scrambled": lambda shape: sensing.ScrambledHadamard.random(shape, 0.3),
    "block gaussian": lambda shape: sensing.Gaussian.random(shape, 0.3, block=16),
    "low rows": lambda shape: sensing.HadamardRows.lowest(shape, 0.3),
    "fourier": lambda shape: sensing.Fourier.random(shape, 0.3),
    "zeros and ones": lambda shape: sensing.Patterns(
        np.random.default_rng(0).random((300, 1024)) < 0.5, shape, block=32
    ),
}


@pytest.mark.parametrize("snr_db", [None, 25])
@pytest.mark.parametrize("camera", CAMERAS)
def test_it_beats_total_variation_and_more_effort_does_no_harm(camera, snr_db, psnr):
    truth = data.camera()[64:320, 128:384].reshape(128, 2, 128, 2).mean(axis=(1, 3))
    if snr_db and camera == "zeros and ones":
        # Their readings' power lies in the mean, so this gives about the same noise as the others have.
        snr_db += 25
    taken = fewlux.measure(truth, CAMERAS[camera](truth.shape), snr_db=snr_db)
    options = {"method": "tv"}, {"effort": "fast"}, {}
    plain, fast, balanced = (psnr(fewlux.recover(taken, **each), truth) for each in options)
    assert balanced > plain
    assert balanced > fast - 0.3


@pytest.mark.parametrize("camera", ["sequency", "fourier"])
def test_noise_is_found_through_low_frequencies_and_removed(camera, psnr):
    truth = data.camera().reshape(256, 2, 256, 2).mean(axis=(1, 3))
    clean, noisy = (fewlux.measure(truth, camera, rate=0.3, snr_db=snr_db) for snr_db in (None, 25))
    sigma = np.std(noisy.values - clean.values)
    found = [
        fewlux.recover(each, method="iht", effort="fast", full_output=True).noise for each in (noisy, clean)
    ]
    assert found == pytest.approx([sigma, 0], abs=0.25 * sigma)
    removed, kept = (psnr(fewlux.recover(noisy, effort="fast", noise=noise), truth) for noise in ("auto", 0))
    assert removed > kept + 0.5


def test_colour_beats_total_variation_on_any_threads(psnr):
    truth = data.astronaut()[60:220:2, 160:288:2]
    taken = fewlux.measure(truth, rate=0.25)
    joint = fewlux.recover(taken, threads=1)
    assert psnr(joint, truth) > psnr(fewlux.recover(taken, method="tv"), truth) + 1
    assert np.array_equal(fewlux.recover(taken, threads=3), joint)


def test_a_users_denoiser_is_told_the_noise_that_it_gets(photo, psnr):
    errors = []

    def denoise(image, sigma):
        errors.append(np.std(image - photo) / sigma)
        return denoise_tv_chambolle(image, sigma)

    taken = fewlux.measure(photo, rate=0.3)
    rebuilt = fewlux.recover(taken, prior=denoise, noise=0)
    assert errors == pytest.approx(np.ones(len(errors)), abs=0.15)
    assert psnr(rebuilt, photo) > psnr(fewlux.recover(taken, method="l1"), photo) + 2


@pytest.mark.parametrize("camera", ["hadamard", "gaussian", "fourier"])
@pytest.mark.parametrize("shape", [(1, 1), (1, 37), (3, 2), (13, 17)])
def test_tiny_images_come_back(shape, camera):
    truth = np.add.outer(np.arange(shape[0]), np.arange(shape[1])) + 5.0
    whole, half = (fewlux.recover(fewlux.measure(truth, camera, rate=rate), noise=0) for rate in (1, 0.5))
    assert whole == pytest.approx(truth, abs=1e-2)
    assert np.std(half - truth) <= 1.1 * truth.std() + 1e-5


@pytest.mark.parametrize("camera", ["hadamard", "gaussian", "sequency", "fourier"])
def test_exact_readings_at_rate_one_give_the_image(camera, photo):
    assert fewlux.recover(fewlux.measure(photo, camera, rate=1), noise=0) == pytest.approx(photo, abs=0.02)


@pytest.mark.parametrize("level", [0, 0.3, 60_000])
def test_flat_stays_flat(level):
    assert fewlux.recover(fewlux.measure(np.full((20, 31), level))) == pytest.approx(level, rel=1e-6)
