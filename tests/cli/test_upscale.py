"""``fewlux upscale``."""

import numpy as np
import pytest
from PIL import Image, ImageCms

import fewlux


@pytest.fixture(autouse=True)
def small(colour):
    profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    Image.fromarray(colour[:24, :30]).save("small.tif", icc_profile=profile, dpi=(100, 50))
    return colour[:24, :30]


def test_the_profile_is_kept_and_pixels_shrink(run, small):
    assert "noise estimated at" in run("upscale small.tif -o large.tif --scale 2.5")
    with Image.open("small.tif") as before, Image.open("large.tif") as after:
        np.testing.assert_array_equal(after, fewlux.upscale(small, 2.5))
        assert after.info["icc_profile"] == before.info["icc_profile"]
        assert after.info["dpi"] == pytest.approx((250, 125))


def test_a_kernel_may_be_a_picture(run, small):
    kernel = np.uint8([[0, 50, 0], [50, 200, 90], [0, 20, 0]])
    Image.fromarray(kernel).convert("RGBA").save("kernel.png")
    run("upscale small.tif -o large.png --scale 2 --kernel kernel.png --align corner")
    np.testing.assert_array_equal(
        fewlux.read("large.png"), fewlux.upscale(small, 2, kernel=kernel, align="corner")
    )


def test_a_long_clip_keeps_every_frame(run, grey):
    clip = np.array([grey[frame : frame + 11, :13] for frame in range(30)], np.uint8)
    np.save("clip.npy", clip)
    run("upscale clip.npy -o large.npy --scale 2 --axes tyx --effort fast")
    again = np.load("large.npy").reshape(30, 11, 2, 13, 2).mean(axis=(2, 4))
    nearest = np.abs(again[:, np.newaxis] - clip).mean(axis=(2, 3)).argmin(axis=1)
    np.testing.assert_array_equal(nearest, np.arange(30))


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--scale 0.5", "scale must be"),
        ("--scale 2 --kernel small.tif", "in colour"),
        ("--scale 2 --blur -1", "blur"),
    ],
)
def test_bad_input_gets_one_line_and_no_file(refused, options, cause):
    assert cause in refused(f"upscale small.tif -o large.png {options}")
