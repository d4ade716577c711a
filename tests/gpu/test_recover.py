"""`recover` on a GPU, or on the stand-in for CuPy."""

import numpy as np
import pytest
import scipy.sparse
from scipy.ndimage import gaussian_filter

import fewlux
from fewlux import sensing

SHAPE = 32, 64


def _matrix(rows, columns):
    return np.random.default_rng(0).integers(2, size=(rows, columns))


STILLS = {
    "hadamard": lambda: sensing.ScrambledHadamard.random(SHAPE, 0.3, block=256),
    "cosine blocks": lambda: sensing.ScrambledHadamard.random(SHAPE, 0.3, block=300),
    "hadamard rows": lambda: sensing.HadamardRows.lowest(SHAPE, 0.3),
    "binary rows": lambda: sensing.HadamardRows(SHAPE, np.arange(0, 2048, 3), binary=True),
    "gaussian": lambda: sensing.Gaussian.random(SHAPE, 0.3, block=16),
    "wavelet gaussian": lambda: sensing.WaveletGaussian.random(SHAPE, 0.3),
    "patterns": lambda: sensing.Patterns(_matrix(24, 64), SHAPE, block=8),
    "fourier": lambda: sensing.Fourier.random(SHAPE, 0.3),
    "scipy": lambda: sensing.Linear(scipy.sparse.eye(2048).tocsr()[::3], SHAPE),
}


@pytest.fixture
def agree(gpu, score):
    def check(truth, taken, **options):
        options["method"] = "patches"
        expected = fewlux.recover(taken, **options)
        found = fewlux.recover(taken, device="cuda", **options)
        assert "_shrink" in gpu.launched or "prior" in options
        assert isinstance(found, np.ndarray)
        assert score(truth, found) == pytest.approx(score(truth, expected), abs=0.05)
        assert np.std(found - expected) < 0.3 * np.std(truth - expected)

    return check


@pytest.mark.parametrize("name", STILLS)
def test_every_operator(agree, grey, name):
    truth, operator = grey[: SHAPE[0], 20 : 20 + SHAPE[1]], STILLS[name]()
    agree(truth, fewlux.Measurement(operator.forward(truth), operator), effort="fast")


def test_colour_with_noise_and_lost_readings(agree, colour):
    taken = fewlux.measure(colour[:48, :56], rate=0.3, snr_db=25)
    values = taken.values.copy()
    values[::50] = np.nan
    agree(colour[:48, :56], fewlux.Measurement(values, taken.sensing))


@pytest.mark.parametrize(
    "options", [{"rate": 0.3, "snr_db": 15}, {"sensing": "snapshot", "frames": 4}], ids=["video", "snapshot"]
)
def test_sequences(agree, grey, options):
    clip = np.stack([grey[20:52, 30 + frame : 62 + frame] for frame in range(4)])
    agree(clip, fewlux.measure(clip, axes="tyx", **options), effort="fast")


def test_bounds(agree, grey):
    truth = grey[:32, 20:84]
    agree(truth, fewlux.measure(truth, rate=0.3), bounds=(0, None), effort="fast")


def test_bands_behind_a_prism(agree, grey):
    cube, operator = (
        np.stack([grey[20:52, 30:62] * k for k in (1, 0.8, 0.5)]),
        sensing.Snapshot.random((3, 32, 32), shift=1),
    )
    agree(cube, fewlux.Measurement(operator.forward(cube), operator), effort="fast")


def test_a_users_denoiser_sees_host_arrays(agree, grey):
    known = sensing.Pixels.random(grey.shape, 0.5)
    taken = fewlux.Measurement(known.forward(grey), known)
    agree(grey, taken, prior=lambda image, sigma: gaussian_filter(image, 1), effort="fast")


def test_device_readings_give_a_device_image(gpu, grey):
    operator = STILLS["hadamard"]()
    readings = operator.forward(gpu.asarray(grey[:32, :64]))
    with pytest.warns(UserWarning, match="patches"):
        result = fewlux.recover(fewlux.Measurement(readings, operator), effort="fast", full_output=True)
    assert isinstance(result.image, gpu.ndarray)
    assert isinstance(result.uncertainty, gpu.ndarray)
    assert result.image.shape == SHAPE
    assert "_shrink" in gpu.launched
