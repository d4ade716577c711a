import numpy as np
import pytest

from fewlux.core.rounding import CELL, round_keeping_sums

BYTE = np.dtype(np.uint8)


@pytest.mark.parametrize("level", [0.004, 0.25, 7.5])
def test_an_even_glow_keeps_its_sum(level):
    assert round_keeping_sums(np.full((1, 240, 240), level), BYTE, (0, 0)).mean() == pytest.approx(
        level, rel=0.05
    )


def test_tiles_round_as_the_whole_does_and_no_value_moves_far():
    planes = 9 * np.random.default_rng(0).random((2, 50, 70))
    whole = round_keeping_sums(planes, BYTE, (0, 0))
    part = round_keeping_sums(planes[:, 2 * CELL :, CELL:], BYTE, (2 * CELL, CELL))
    np.testing.assert_array_equal(part, whole[:, 2 * CELL :, CELL:])
    assert np.abs(whole - planes).max() < 1
    assert np.mean(whole == np.rint(planes)) > 0.95
