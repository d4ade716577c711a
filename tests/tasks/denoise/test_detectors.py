"""`denoise` with no options, on noise as detectors make it."""

import numpy as np
import pytest
from scipy import ndimage

import fewlux

SHAPE = 120, 120


@pytest.fixture
def random():
    return np.random.default_rng(2)


@pytest.fixture(scope="module")
def cells():
    """Soft spots on a dim ground, with a mean of 1."""
    spots = ndimage.gaussian_filter(np.random.default_rng(0).random(SHAPE) ** 300, 3)
    return 0.3 + 0.7 * spots / spots.mean()


def error(estimate, truth):
    return np.sqrt(np.mean((estimate - truth * 1.0) ** 2))


def least_error_of_a_blur(noisy, truth):
    return min(
        error(ndimage.gaussian_filter(noisy * 1.0, width, axes=(0, 1)), truth) for width in (0.6, 1, 1.5, 2)
    )


def test_a_dim_channel_does_as_well_as_it_does_alone(grey, cells, random):
    truth = np.dstack([3000 * cells[:96, :112], grey])
    noisy = random.normal(truth, [900, 12])
    assert error(fewlux.denoise(noisy)[..., 1], grey) < 1.1 * error(fewlux.denoise(noisy[..., 1]), grey)


def test_camera_units_do_as_well_as_counts(cells, random):
    photons = random.poisson(12 * cells)
    raw = fewlux.denoise(np.uint16(6 * photons + 300))
    assert error((raw - 300.0) / 6, 12 * cells) < 1.08 * error(
        fewlux.denoise(photons, noise="poisson"), 12 * cells
    )


@pytest.mark.parametrize(("noise", "dtype"), [("auto", np.uint8), ("poisson", np.float32)])
def test_a_quarter_of_a_photon_is_not_rounded_away(cells, random, noise, dtype):
    photons = random.poisson(cells / 4).astype(np.uint8)
    clean = fewlux.denoise(photons, noise=noise)
    assert clean.dtype == dtype
    assert clean.mean() == pytest.approx(photons.mean(), rel=0.01)
    assert error(clean, cells / 4) < 0.9 * error(photons, cells / 4)


@pytest.mark.parametrize("mean", [0.03, 0.25, 2])
def test_few_photons_are_counted_and_cleaned_about_as_by_the_best_blur(cells, random, mean):
    result = fewlux.denoise(7 * random.poisson(mean * cells) + 100, dtype=float, full_output=True)
    assert (result.noise_model.gain, result.noise_model.offset) == (7, 100)
    same = np.random.default_rng(2).poisson(mean * cells)
    assert error((result.image - 100) / 7, mean * cells) < 1.1 * least_error_of_a_blur(same, mean * cells)


def test_one_line_is_cleaned_as_well_as_by_a_blur(random):
    wave = np.sin(np.arange(1500) / 20)[None]
    noisy = random.normal(wave, 0.2)
    assert error(fewlux.denoise(noisy, effort="fast"), wave) < 1.1 * least_error_of_a_blur(noisy, wave)


def test_a_lattice_is_averaged_over_the_whole_image(random):
    y, x = np.indices(SHAPE)
    truth = np.exp(np.cos(0.5 * y + 0.2 * x) + np.cos(0.2 * y - 0.5 * x))
    noisy = random.poisson(truth)
    assert error(fewlux.denoise(noisy, dtype=float), truth) < 0.6 * least_error_of_a_blur(noisy, truth)


def test_a_faint_spot_keeps_its_light():
    distance = np.hypot(*(np.indices((64, 64)) - 32))
    spot = np.exp(-(distance**2) / 8)
    shots = np.random.default_rng(0).poisson(0.25 + 150 * spot / spot.sum(), (4, 64, 64))
    clean = np.array([fewlux.denoise(shot, dtype=float) for shot in shots])
    assert (clean - 0.25)[:, distance < 7].sum() == pytest.approx(
        (shots - 0.25)[:, distance < 7].sum(), rel=0.1
    )


def test_a_weak_line_of_a_spectrum_keeps_its_counts(cells, random):
    bands = np.arange(48)
    strong, weak = (np.exp(-np.square(bands - centre) / 4) for centre in (10, 35))
    truth = 0.02 + 5 * cells[:48, :48, None] * strong + 0.15 * cells[60:108, 60:108, None] * weak
    photons = random.poisson(truth)
    clean = fewlux.denoise(photons, axes="yxc", dtype=float)
    assert clean[..., 32:39].sum() == pytest.approx(photons[..., 32:39].sum(), rel=0.05)
    assert error(clean, truth) < 0.4 * error(photons, truth)


@pytest.mark.parametrize("taps", [[[1, 2, 1]], [[1], [2], [1]], [[1, 2, 1], [2, 4, 2], [1, 2, 1]]])
def test_noise_that_neighbours_share_is_removed_better_than_by_a_blur(grey, random, taps):
    truth = ndimage.gaussian_filter(grey * 1.0, 0.8)
    noisy = truth + 15 * ndimage.convolve(random.standard_normal(grey.shape), taps / np.linalg.norm(taps))
    assert error(fewlux.denoise(noisy), truth) < 0.93 * least_error_of_a_blur(noisy, truth)


def test_offsets_between_rows_are_removed(cells, random):
    noisy = 30 * cells + random.normal(0, 6, SHAPE) + random.normal(0, 5, (SHAPE[0], 1))
    assert error(fewlux.denoise(noisy), 30 * cells) < least_error_of_a_blur(noisy, 30 * cells)


def test_a_render_with_a_pixel_filter(colour, random):
    light = (colour / 255) ** 2.2
    noisy, truth = (
        ndimage.gaussian_filter(each, 0.7, axes=(0, 1))
        for each in (light * random.gamma(4, 0.25, (96, 112, 1)), light)
    )
    assert error(fewlux.denoise(noisy, domain="radiance") ** 0.5, truth**0.5) < 0.85 * error(
        noisy**0.5, truth**0.5
    )


def test_a_fill_stays_as_it_was(grey, random):
    inside = np.hypot(*(np.indices(grey.shape) - 50)) < 40
    clean = fewlux.denoise(inside * random.normal(grey, 15))
    assert not clean[~ndimage.binary_dilation(inside, iterations=2)].any()
    assert error(clean[inside], grey[inside]) < 11


def test_grey_saved_as_colour_does_as_well_as_grey(grey, random):
    noisy = random.normal(grey, 18)
    np.testing.assert_allclose(
        error(fewlux.denoise(np.dstack([noisy] * 3))[..., 1], grey),
        error(fewlux.denoise(noisy), grey),
        rtol=0.03,
    )


def test_a_clean_alpha_is_left_alone(colour, random):
    alpha = 255.0 * (np.indices(colour.shape[:2]).sum(axis=0) % 70 < 50)
    clean = fewlux.denoise(np.dstack([random.normal(colour, 15), alpha]))
    np.testing.assert_array_equal(clean[..., 3], alpha)
    assert error(clean[..., :3], colour) < 9


def test_stuck_pixels_are_counted_and_filled(cells, random):
    noisy = random.normal(200 + 40 * cells, 8)
    spoilt = noisy.copy()
    spoilt[10::25, 7::25] = [65535, -500, 4095, 65535, 2000]
    result = fewlux.denoise(spoilt, full_output=True)
    assert result.stuck_pixels == 25
    assert error(result.image, 200 + 40 * cells) < 1.05 * error(fewlux.denoise(noisy), 200 + 40 * cells)


@pytest.mark.parametrize("wild", [-3.4e38, 1e12])
def test_a_wild_exact_value_does_only_local_harm(grey, sampled, wild):
    known, spoilt = sampled(grey.shape, 0.4), grey.astype(np.float32)
    known[4, 4], spoilt[4, 4] = True, wild
    filled = fewlux.inpaint(spoilt, known)
    assert filled[4, 4] == spoilt[4, 4]
    assert error(filled[48:], grey[48:]) < 1.1 * error(fewlux.inpaint(grey, known)[48:], grey[48:])
    larger, plain = (fewlux.upscale(each, 2, noise=0, effort="fast")[96:] for each in (spoilt, grey * 1.0))
    assert error(larger, plain) < 3


def test_sharp_stars_are_not_stuck_pixels(random):
    stars = np.zeros(SHAPE)
    stars[10::20, 10::20] = 3000
    stars = ndimage.gaussian_filter(stars, 0.5)
    result = fewlux.denoise(random.poisson(stars + 15), full_output=True)
    assert result.stuck_pixels == 0
    assert (result.image - 15)[stars > 1].sum() == pytest.approx(stars.sum(), rel=0.05)


def test_a_layer_of_one_row_is_signal(random):
    truth = 50 + 25 * (np.indices(SHAPE)[0] == 60)
    assert fewlux.denoise(random.normal(truth, 8))[60].mean() > 50 + 0.8 * 25


@pytest.mark.parametrize("sigma", [8, 30])
def test_the_result_knows_its_error(colour, random, sigma):
    result = fewlux.denoise(random.normal(colour, sigma), full_output=True)
    assert result.estimated_error == pytest.approx(error(result.image, colour), rel=0.25)
    assert np.mean(np.abs(result.image - colour) < 1.645 * result.uncertainty) > 0.8
