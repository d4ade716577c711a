"""Every operator through `measure`, a file and `recover`."""

import numpy as np
import pytest
from skimage import data

import fewlux
from fewlux import InputError, Measurement, sensing


@pytest.fixture(scope="module")
def photo():
    return data.camera()[64:320, 128:384].reshape(64, 4, 64, 4).mean(axis=(1, 3))


def by_tv(taken, **options):
    return fewlux.recover(taken, method="tv", **options)


def test_every_operator_gives_the_picture(operator, photo, score):
    truth = photo[20:, 20:][: operator.shape[0], : operator.shape[1]]
    assert score(by_tv(fewlux.measure(truth, operator)), truth) > score(truth.mean(), truth) + 9


def test_every_operator_survives_its_file(operator, tmp_path):
    image = np.random.default_rng(0).random((*operator.shape, 2))
    taken = fewlux.measure(image, operator)
    if isinstance(operator, sensing.Linear):
        with pytest.raises(InputError, match="cannot be saved"):
            taken.save(tmp_path / "taken.npz")
        return
    taken.save(tmp_path / "taken.npz")
    loaded = fewlux.load(tmp_path / "taken.npz")
    assert np.array_equal(loaded.values, taken.values)
    assert np.array_equal(fewlux.measure(image, loaded.sensing).values, taken.values)


@pytest.mark.parametrize("shared", [True, False])
def test_missing_readings_are_left_out(operator, shared, photo, score):
    truth = np.dstack([photo, photo.T])[20:, 20:][: operator.shape[0], : operator.shape[1]]
    values = fewlux.measure(truth, operator).values.copy()
    if shared:
        values[-5:] = np.nan
    else:
        values[-12:, 0], values[-24:-12, 1] = np.nan, np.inf
        values[-40:-24, 1] = np.nan
    assert score(by_tv(Measurement(values, operator), effort="fast"), truth) > score(truth.mean(), truth) + 6
