"""The noise model that is fitted, against the detector that was simulated."""

import re

import numpy as np
import pytest
from scipy import ndimage
from skimage import data

import fewlux


@pytest.fixture(scope="module")
def scene():
    """Soft shapes from 0 to 1."""
    return ndimage.gaussian_filter(data.camera()[::2, ::2] / 255, 2)


@pytest.fixture
def random():
    return np.random.default_rng(4)


def test_a_cameras_gain_and_offset_are_found(scene, random):
    raw = np.rint(3 * random.poisson(200 * scene**2) + random.normal(500, 4, scene.shape))
    levels = 500 + 3 * np.array([[30.0, 80]])
    assert fewlux.fit_noise(raw).variance(levels) == pytest.approx(3 * (levels - 500) + 16, rel=0.2)


def test_each_channel_has_its_own_level(scene, random):
    noisy = random.normal(np.dstack([900 * scene, 5 * scene.T, scene]), [40, 0.3, 0.1])
    model = fewlux.fit_noise(noisy)
    assert model.read_noise == pytest.approx([40, 0.3, 0.1], rel=0.08)
    assert not model.gain.any()
    assert model.covariance is None


@pytest.mark.parametrize(("axis", "words"), [(1, "0.[5-7] along rows"), (0, "0.[5-7] along columns")])
def test_a_smear_is_found_and_named(scene, random, axis, words):
    smeared = ndimage.convolve1d(random.standard_normal(scene.shape), [1, 2, 1], axis)
    model = fewlux.fit_noise(100 * scene + 3 * smeared)
    assert model.read_noise == pytest.approx(3 * 6**0.5, rel=0.15)
    assert re.search(words, str(model))


def test_a_fill_round_the_field_of_view_does_not_sway_the_fit(scene, random):
    inside = np.hypot(*(np.indices(scene.shape) - 128)) < 80
    assert fewlux.estimate_noise(inside * random.normal(200 * scene, 9)) == pytest.approx(9, rel=0.1)


@pytest.mark.parametrize("picture", [data.checkerboard() > 128, data.horse(), data.colorwheel()[::2, ::2]])
def test_a_drawing_has_no_noise_to_speak_of(picture):
    assert fewlux.estimate_noise(picture * 1.0) < 0.004 * picture.max()


def test_a_model_is_saved_and_used_again(scene, random):
    noisy = random.poisson(40 * scene[:96, :96]).astype(np.float32)
    fewlux.fit_noise(noisy).save("camera.npz")
    again = fewlux.denoise(noisy, noise=fewlux.load("camera.npz"), effort="fast")
    np.testing.assert_allclose(again, fewlux.denoise(noisy, effort="fast"), atol=1e-4)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"read_noise": -1}, "zero or more"),
        ({"read_noise": [1, 2], "gain": [1, 2, 3]}, "one for each channel"),
        ({"lowest": 5, "highest": 5}, "lowest under highest"),
        ({"covariance": np.ones(4)}, "15 finite square"),
        ({"read_noise": [1, 2]}, "has 2 channels, and the image has 3"),
    ],
)
def test_a_bad_model_names_its_fault(options, cause):
    with pytest.raises(fewlux.InputError, match=cause):
        fewlux.denoise(np.zeros((9, 9, 3)), noise=fewlux.NoiseModel(**options))
