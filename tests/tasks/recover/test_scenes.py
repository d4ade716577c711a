"""Scenes that are not photographs, and operators that are not random: held-back readings choose the prior."""

import numpy as np
import pytest
import scipy.sparse
from scipy.interpolate import interp1d
from skimage import data, transform

import fewlux
from fewlux import Measurement, sensing

pytestmark = pytest.mark.filterwarnings("error")


def points(shape, count):
    random, scene = np.random.default_rng(0), np.zeros(shape)
    scene.flat[random.choice(scene.size, count, replace=False)] = random.uniform(80, 255, count)
    return scene


@pytest.mark.parametrize(("camera", "sky"), [("hadamard", 0), ("gaussian", 40), ("fourier", 0)])
def test_stars_come_back_exactly(camera, sky, psnr):
    truth = points((64, 64), 30) + sky
    result = fewlux.recover(fewlux.measure(truth, camera, rate=0.12), effort="fast", full_output=True)
    assert psnr(result.image, truth) > 60
    assert result.methods == {"points": 1}


def test_noisy_stars_come_back_and_gain_from_a_bound(psnr):
    truth = points((64, 64), 40)
    taken = fewlux.measure(truth, rate=0.1, snr_db=20)
    free, bounded = (fewlux.recover(taken, effort="fast", bounds=bounds) for bounds in (None, (0, None)))
    assert bounded.min() >= 0
    assert psnr(bounded, truth) > psnr(free, truth) > 38


SIGNALS = {
    "points": points((1, 256), 8),
    "cosines": 100 * np.cos(np.outer([9, 40, 131], np.arange(256) + 0.5) * np.pi / 256).sum(0, keepdims=True),
    "tv": np.repeat([[0.0, 200, 90, 255]], [50, 70, 100, 36], axis=1),
}


@pytest.mark.parametrize("name", SIGNALS)
def test_a_signal_in_one_dimension_gets_the_prior_that_suits_it(name, psnr):
    patterns = sensing.Patterns(np.random.default_rng(1).normal(size=(64, 256)), (1, 256))
    result = fewlux.recover(fewlux.measure(SIGNALS[name], patterns), full_output=True)
    assert psnr(result.image, SIGNALS[name]) > 45
    assert result.methods == {name: 1}


def test_a_photograph_gives_no_other_candidate_a_run(monkeypatch, photo):
    for name in ("Points", "Variation"):
        monkeypatch.delattr(f"fewlux.methods.defaults.recovery_rivals.{name}.trial")
    assert fewlux.recover(fewlux.measure(photo, rate=0.4), full_output=True).methods == {"network": 1}


def test_every_second_column_through_a_matrix_beats_interpolation(photo, psnr):
    truth = photo[:, :63]
    known = np.indices(truth.shape)[1] % 2 == 0
    operator = sensing.Linear(scipy.sparse.eye(truth.size).tocsr()[known.ravel()], truth.shape)
    interpolated = interp1d(np.arange(0, 63, 2), truth[:, ::2])(np.arange(63))
    rebuilt = fewlux.recover(Measurement(truth[known], operator))
    assert psnr(rebuilt, truth) > psnr(interpolated, truth)


def projector(side, bins, angles):
    """Each pixel is shared between the two nearest bins."""
    y, x = (np.indices((side, side)) - side // 2).reshape(2, -1)
    places = np.outer(np.cos(angles), x) - np.outer(np.sin(angles), y) + bins // 2
    return np.maximum(1 - np.abs(places[:, np.newaxis] - np.arange(bins)[:, np.newaxis]), 0).reshape(
        -1, side**2
    )


@pytest.mark.parametrize(("method", "least"), [("auto", 28), ("tv", 25)])
def test_tomography_bears_a_projector_that_differs_from_the_true_one(method, least, psnr):
    truth, degrees = 255 * transform.resize(data.shepp_logan_phantom(), (48, 48)), np.arange(0, 180, 15)
    sinogram = np.pad(transform.radon(truth, degrees, circle=False), ((1, 1), (0, 0)))
    operator = sensing.Linear(projector(48, len(sinogram), np.deg2rad(degrees)), truth.shape)
    assert psnr(fewlux.recover(Measurement(sinogram.T.ravel(), operator), method=method), truth) > least
