import numpy as np
import pytest
from scipy.interpolate import griddata
from scipy.ndimage import distance_transform_edt

import fewlux


@pytest.mark.parametrize("rate", [0.02, 0.2, 0.6, 0.95])
def test_the_triangles_are_delaunay(sampled, rate):
    # Grid points have many Delaunay triangulations, but all give a paraboloid the same, lowest, interpolant.
    y, x = np.indices((41, 53))
    bowl, known = (y - 20.0) ** 2 + (x - 25.0) ** 2, sampled(y.shape, rate)
    expected = griddata(np.argwhere(known), bowl[known], (y, x))
    inside = np.isfinite(expected)
    np.testing.assert_allclose(
        fewlux.inpaint(bowl, known, method="delaunay")[inside], expected[inside], atol=2e-3
    )


def test_pixels_past_the_hull_take_a_nearest_sample(sampled):
    known = np.pad(sampled((12, 15), 0.3), 9)
    y, x = np.indices(known.shape)
    filled = fewlux.inpaint(np.dstack([y, x]), known, method="delaunay")
    outside = ~np.pad(np.ones((12, 15), bool), 9)
    distances = np.hypot(filled[..., 0] - y, filled[..., 1] - x)
    np.testing.assert_allclose(distances[outside], distance_transform_edt(~known)[outside])


def test_one_row_is_interpolated_along_it(sampled):
    row, known = np.sin(np.arange(80.0))[None], sampled((1, 80), 0.3)
    expected = np.interp(np.arange(80), np.flatnonzero(known), row[known])
    np.testing.assert_allclose(fewlux.inpaint(row, known, method="delaunay")[0], expected, atol=1e-5)


def test_missing_frames_and_views_are_blends_of_those_round_them():
    t, u, v = np.arange(6.0), *np.indices((3, 3), float)
    for ramp, axes, gone in ((t, "tyx", [1, 3, 4]), (u + 2 * v, "uvyx", (1, 1))):
        whole = ramp[..., None, None] + np.zeros((4, 5))
        holed = whole.copy()
        holed[gone] = np.nan
        np.testing.assert_allclose(fewlux.inpaint(holed, axes=axes, method="delaunay"), whole, atol=1e-5)
