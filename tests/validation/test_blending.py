import numpy as np
import pytest
from scipy.ndimage import distance_transform_edt

from fewlux.validation.blending import best_weights
from fewlux.validation.holding_back import hold_back, is_regular

Y, X = np.indices((128, 128))
RANDOM = np.random.default_rng(0).random(Y.shape)


def test_unrelated_errors_are_weighed_by_their_precision():
    assert best_weights(np.diag([1.0, 3, 1000])) == pytest.approx([0.75, 0.25, 0])


def test_no_weight_is_negative():
    assert best_weights(np.array([[1.0, 1.9], [1.9, 4]])) == pytest.approx([1, 0])


@pytest.mark.parametrize(
    ("known", "regular"),
    [
        (Y % 5 == 0, True),
        ((Y % 2 + X % 2) == 0, True),
        (RANDOM < 0.1, False),
        (RANDOM < 0.002, False),
        (X > 40, False),
    ],
)
def test_regular_masks_are_told_from_others(known, regular):
    assert is_regular(known[None]) == regular


@pytest.mark.parametrize(
    "known", [RANDOM < 0.1, Y % 5 == 0, np.hypot(Y - 60, X - 60) % 7 < 1, (X % 40 > 7) | (Y % 40 > 7)]
)
def test_held_back_samples_are_about_as_far_from_the_rest_as_the_gaps_are(known):
    held = hold_back(known[None], np.random.default_rng(0))[0]
    assert not (held & ~known).any()
    ratio = distance_transform_edt(~known | held)[held].mean() / distance_transform_edt(~known)[~known].mean()
    assert 0.8 < ratio < 1.5
