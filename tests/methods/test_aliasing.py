"""`upscale` with no blur given, on images that were and were not antialiased."""

import numpy as np
import pytest
from PIL import Image
from scipy.ndimage import zoom
from skimage.data import camera

import fewlux


@pytest.mark.parametrize(("resize", "least_gain"), [("NEAREST", -0.1), ("BICUBIC", 1)])
def test_the_default_undoes_a_blur_only_where_there_is_one(score, resize, least_gain):
    truth = camera()[280:472, 180:372]
    small = np.asarray(Image.fromarray(truth).resize((64, 64), Image.Resampling[resize]))
    default, plain = (fewlux.upscale(small, 3, method=method) for method in ("auto", "bicubic"))
    assert score(truth, default) > score(truth, plain) + least_gain


def test_a_depth_map_overshoots_no_more_than_a_cubic_spline():
    y, x = np.indices((48, 48))
    depth = np.where(np.hypot(y - 20, x - 25) < 12, 10.0, np.where(x + y < 70, 57, 30))
    large, spline = fewlux.upscale(depth, 4), zoom(depth, 4)
    assert spline.min() <= large.min() < large.max() <= spline.max()
