import numpy as np
import pytest

from fewlux.sensing.downsampling import Downsampling
from fewlux.solvers.enlarging import FREQUENCIES, enlarge, linear_estimate


@pytest.mark.parametrize("align", ["centre", "corner"])
@pytest.mark.parametrize("scale", [2, 2.5, 4])
def test_a_ramp_on_a_finer_grid_lands_on_the_pixels(scale, align):
    sensing = Downsampling((40, 60), scale, align=align)
    y, x = (np.add.outer(centres, scale * np.array([-1, 0, 1]) / 3).ravel() for centres in sensing.centres)
    large = enlarge(np.add.outer(y, 2 * x), sensing, scale, 3)
    expected = np.add.outer(np.arange(40), 2 * np.arange(60))
    np.testing.assert_allclose(large[6:-6, 6:-6], expected[6:-6, 6:-6], atol=1e-3)


def test_a_gaussian_is_undone_and_described_by_its_transform():
    sensing = Downsampling((60, 60), 3, blur=1.5)
    small = np.random.default_rng(0).random((1, 20, 20), np.float32)
    linear = linear_estimate(small, sensing, 3, 0.0, guessed=False)
    np.testing.assert_allclose(sensing.forward(linear.large).ravel(), small.ravel(), atol=1e-3)
    gains = np.exp(-2 * (np.pi * 1.5 * FREQUENCIES / 3) ** 2)
    np.testing.assert_allclose(linear.description[2:], 2 * gains - 0.7, atol=1e-3)
