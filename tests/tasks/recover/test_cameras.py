"""What real cameras do to their readings, and the mistakes that are made in describing them."""

import numpy as np
import pytest

import fewlux
from fewlux import InputError, Measurement, NoiseModel, sensing
from fewlux.tasks.calibration import Calibration

pytestmark = pytest.mark.filterwarnings("error")

SHAPE = 64, 64
CAMERAS = {
    "on-off rows": lambda: sensing.HadamardRows.lowest(SHAPE, 0.25, order="cake-cutting", binary=True),
    "on-off speckle": lambda: sensing.Patterns(np.random.default_rng(0).random((800, 4096)) < 0.5, SHAPE),
    "scrambled": lambda: sensing.ScrambledHadamard.random(SHAPE, 0.25),
}
FAULTS = {
    "offset": lambda readings, time: readings + 0.1 * np.abs(readings).mean(),
    "fading lamp": lambda readings, time: readings * (1 - 0.05 * time),
    "warming lamp": lambda readings, time: readings * (1.04 - 0.04 * np.exp(-2 * time)),
}


def quickly(values, operator, **options):
    return fewlux.recover(Measurement(values, operator), effort="fast", **options)


@pytest.mark.parametrize("camera", CAMERAS)
def test_an_offset_and_a_drift_cost_little(camera, photo, psnr):
    operator = CAMERAS[camera]()
    readings, time = fewlux.measure(photo, operator).values, np.linspace(0, 1, operator.count)
    sound = psnr(quickly(readings, operator), photo)
    scores = {name: psnr(quickly(spoil(readings, time), operator), photo) for name, spoil in FAULTS.items()}
    assert scores == pytest.approx(dict.fromkeys(FAULTS, sound), abs=1)


@pytest.mark.parametrize("camera", ["hadamard", "gaussian", "sequency", "fourier", "pixels"])
def test_a_scene_that_darkens_downwards_is_not_a_drift(camera, photo):
    taken = fewlux.measure(photo * np.linspace(1, 0.2, 64)[:, np.newaxis], camera)
    values = taken.values[np.newaxis]
    assert Calibration(taken.sensing, np.ones(values.size)).by_smoothness(values) == pytest.approx(values)


def test_exact_readings_keep_a_bright_corner(photo):
    truth = photo.copy()
    truth[0, 0] = 5000
    taken = fewlux.measure(truth, "sequency", rate=1)
    assert fewlux.recover(taken, method="zero-filled", noise=0) == pytest.approx(truth, abs=0.01)


@pytest.mark.parametrize(
    ("shown", "assumed"),
    [
        ({"seed": 0}, {"seed": 1}),
        ({"order": "cake-cutting"}, {"order": "russian-doll"}),
        ({"order": "walsh-2d"}, {"order": "natural"}),
    ],
)
def test_the_wrong_patterns_get_a_warning_and_the_right_ones_none(shown, assumed, photo):
    taken = fewlux.measure(photo, **shown)
    quickly(taken.values, taken.sensing)
    with pytest.warns(UserWarning, match="do not fit the patterns.*order"):
        assert np.isfinite(quickly(taken.values, fewlux.measure(photo, **assumed).sensing)).all()


def test_a_scene_with_nothing_fine_to_predict_gets_no_warning():
    blob = np.exp(-np.sum((np.indices(SHAPE) - 30) ** 2, axis=0) / 100)
    assert fewlux.recover(fewlux.measure(blob, "fourier"), effort="fast") == pytest.approx(blob, abs=0.01)


@pytest.mark.parametrize("binary", [True, False])
def test_a_mistaken_binary_gets_a_warning(binary, photo):
    shown, assumed = (sensing.HadamardRows.lowest(SHAPE, 0.25, binary=each) for each in (binary, not binary))
    with pytest.warns(UserWarning, match="patterns.*binary"):
        quickly(shown.forward(photo), assumed)


@pytest.mark.parametrize("camera", ["scrambled", "on-off speckle"])
def test_a_level_for_each_reading_discounts_the_bad_ones(camera, photo, psnr):
    operator, random = CAMERAS[camera](), np.random.default_rng(0)
    readings = fewlux.measure(photo, operator).values
    levels = np.where(random.random(operator.count) < 0.2, 0.3, 0.003) * readings.std()
    noisy, overall = random.normal(readings, levels), np.sqrt(np.mean(levels**2))
    result = quickly(noisy, operator, noise=levels, full_output=True)
    assert result.noise == pytest.approx(overall)
    assert psnr(result.image, photo) > psnr(quickly(noisy, operator, noise=overall), photo) + 1


def test_photon_counts_and_a_noise_model_give_the_level(photo, psnr):
    operator = CAMERAS["on-off rows"]()
    expected = fewlux.measure(photo, operator).values
    counts = np.random.default_rng(0).poisson(expected)
    result = quickly(counts, operator, noise="poisson", full_output=True)
    assert result.noise == pytest.approx(np.std(counts - expected), rel=0.1)
    assert psnr(result.image, photo) > psnr(quickly(counts, operator, noise=0), photo) + 0.5
    amplified = quickly(4 * counts, operator, noise=NoiseModel(gain=4))
    assert amplified / 4 == pytest.approx(result.image, abs=0.5)


def test_bounds_bring_knowledge_and_are_kept(photo, psnr):
    truth = np.clip(3 * photo - 250, 0, 255)
    taken = fewlux.measure(truth, rate=0.15)
    free, bounded = (fewlux.recover(taken, bounds=bounds) for bounds in (None, (0, 255)))
    assert (bounded.min(), bounded.max()) == (0, 255)
    assert psnr(bounded, truth) > psnr(free.clip(0, 255), truth) + 0.3


def test_pixels_take_levels_and_bounds_too(photo):
    taken = fewlux.measure(photo, "pixels", rate=0.5)
    rebuilt = fewlux.recover(taken, noise=np.ones(taken.sensing.count), bounds=(50, 200), effort="fast")
    assert np.std(rebuilt - photo.clip(50, 200)) < 15
    assert (rebuilt.min(), rebuilt.max()) == (50, 200)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        *(({"bounds": bounds}, "bounds must be") for bounds in (0, (1, 0), (0, "1"), (np.nan, 1), (0, 1, 2))),
        ({"noise": np.ones(7)}, "7 noise levels for 1024 readings"),
        ({"noise": -np.ones(1024)}, "zero or more"),
        ({"noise": "poisson"}, "negative"),
        ({"noise": "loud"}, "'poisson' or 'auto'"),
        ({"noise": NoiseModel([1, 2, 3])}, "3 channels"),
    ],
)
def test_bad_input_is_named(options, cause, photo):
    with pytest.raises(InputError, match=cause):
        fewlux.recover(fewlux.measure(photo), **options)
