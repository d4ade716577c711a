"""`upscale` with no blur given, on images that were and were not antialiased."""

import numpy as np
import pytest
from PIL import Image
from scipy.ndimage import zoom
from skimage.data import camera

import fewlux


@pytest.mark.parametrize(
    ("method", "resize", "least_gain"),
    [
        ("auto", "NEAREST", 0.3),
        ("auto", "BICUBIC", 1.2),
        ("patches", "NEAREST", -0.1),
        ("patches", "BICUBIC", 1),
    ],
)
def test_a_blur_is_undone_only_where_there_is_one(score, method, resize, least_gain):
    truth = camera()[280:472, 180:372]
    small = np.asarray(Image.fromarray(truth).resize((64, 64), Image.Resampling[resize]))
    ours, plain = (fewlux.upscale(small, 3, method=each) for each in (method, "bicubic"))
    assert score(truth, ours) > score(truth, plain) + least_gain


def test_a_clip_with_no_antialiasing_is_not_deblurred(score):
    truth = np.array([camera()[100 + t : 196 + t, 180 + 2 * t : 276 + 2 * t] for t in range(3)])
    small = truth[:, 1::3, 1::3]
    ours, plain = (fewlux.upscale(small, 3, axes="tyx", method=each) for each in ("auto", "bicubic"))
    assert score(truth, ours) > score(truth, plain)


@pytest.mark.parametrize("method", ["auto", "patches"])
@pytest.mark.parametrize("scale", [2, 4])
def test_a_depth_map_overshoots_no_more_than_a_cubic_spline(method, scale):
    y, x = np.indices((48, 48))
    depth = np.where(np.hypot(y - 20, x - 25) < 12, 10.0, np.where(x + y < 70, 57, 30))
    large, spline = fewlux.upscale(depth, scale, method=method), zoom(depth, scale)
    assert spline.min() <= large.min() < large.max() <= spline.max()
