"""What ``full_output`` says of a result, and methods of the user's own."""

import numpy as np
import pytest
from skimage import data

import fewlux
from fewlux import InputError


@pytest.fixture(scope="module")
def truth():
    return data.camera()[64:320:2, 128:384:2]


@pytest.mark.parametrize(
    ("camera", "method"),
    [
        ({"rate": 0.1}, "auto"),
        ({"rate": 0.4, "snr_db": 25}, "auto"),
        ({"sensing": "gaussian"}, "auto"),
        ({"sensing": "sequency"}, "auto"),
        ({}, "tv"),
        ({}, "zero-filled"),
    ],
)
def test_the_estimate_is_near_the_true_error(camera, method, truth, score):
    result = fewlux.recover(fewlux.measure(truth, **camera), method=method, effort="fast", full_output=True)
    assert result.estimated_psnr == pytest.approx(score(truth, result.image), abs=1.5)
    assert result.estimated_error == pytest.approx(np.sqrt(np.mean(result.uncertainty**2)), rel=1e-3)
    assert np.mean(np.abs(result.image - truth) < 1.645 * result.uncertainty) > 0.8


def test_the_uncertainty_has_the_images_axes_and_follows_the_error(colour):
    taken = fewlux.measure(colour)
    result = fewlux.recover(taken, effort="fast", axes="cyx", full_output=True)
    assert np.array_equal(result.image, fewlux.recover(taken, effort="fast", axes="cyx"))
    errors, doubtful = (
        result.image - colour.transpose(2, 0, 1),
        result.uncertainty > np.median(result.uncertainty),
    )
    assert errors[doubtful].std() > 1.5 * errors[~doubtful].std()


@pytest.mark.parametrize("camera", ["hadamard", "snapshot"])
def test_a_clip_has_an_estimate(camera, clip, psnr):
    taken = fewlux.measure(clip, camera, axes="tyx")
    result = fewlux.recover(taken, effort="fast", full_output=True)
    assert result.uncertainty.shape == clip.shape
    assert 20 * np.log10(255 / result.estimated_error) == pytest.approx(psnr(result.image, clip), abs=3)


@pytest.mark.parametrize("image", [np.full((9, 9), 3.0), np.eye(3), np.eye(12)])
def test_flat_and_tiny_images_have_one_too(image):
    assert np.isfinite(fewlux.recover(fewlux.measure(image, rate=0.5), full_output=True).uncertainty).all()


class BackProjection:
    def recover(self, problem, job):
        return problem.sensing.adjoint(problem.values), 0.0


def test_a_users_class_is_a_method(photo):
    taken = fewlux.measure(photo, "fourier", rate=0.3)
    spectrum = np.fft.fft2(photo)
    spectrum.flat[np.setdiff1d(np.arange(photo.size), taken.sensing.rows)] = 0
    for method in (BackProjection(), "zero-filled"):
        assert fewlux.recover(taken, method=method) == pytest.approx(np.fft.ifft2(spectrum).real, abs=0.2)


def test_a_method_that_returns_something_else_is_named(monkeypatch, photo):
    monkeypatch.setattr(BackProjection, "recover", lambda self, problem, job: photo)
    with pytest.raises(InputError, match="planes of 1x64x64, and the noise"):
        fewlux.recover(fewlux.measure(photo), method=BackProjection())
