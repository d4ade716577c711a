"""Pictures of any type and range, to look at."""

import io
import subprocess
import sys

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image

from fewlux.io import Metadata, Picture, for_viewing, read, write

RAMP = np.tile(np.arange(256.0), (20, 1))


@pytest.mark.parametrize(("gain", "offset"), [(1e-9, 0), (1e9, 0), (1 / 255, -5), (1e-3, 1e6)])
def test_any_range_fills_eight_bits(gain, offset):
    write("a.png", for_viewing(RAMP * gain + offset))
    assert_array_equal(Image.open("a.png"), RAMP)


def test_voids_are_black_and_set_no_range():
    values = RAMP + 500
    values[0, 100:103] = np.nan, np.inf, -9999
    values[1:3, 100:200] = -9999
    shown = for_viewing(Picture(values, "yx", Metadata(no_data=-9999, pixel_size=(2, 2))))
    assert_array_equal(shown.array, np.where(np.isfinite(values) & (values > 0), RAMP, 0))
    assert (shown.metadata.no_data, shown.metadata.pixel_size) == (None, (2, 2))


def test_frames_share_one_range_and_bands_become_colours():
    shown = for_viewing(np.stack([RAMP, RAMP / 5] * 3).reshape(3, 2, 20, 256)[[0, 1, 2] * 2], axes="ctyx")
    assert shown.axes == "tyxc"
    assert_array_equal(shown.array[1, ..., 2], np.rint(RAMP / 5))


def test_a_render_gets_a_gamma_and_straight_alpha():
    light = np.dstack([(RAMP / 255) ** 2.2 / 2] * 3 + [np.full(RAMP.shape, 0.5)]).astype("float32")
    light[-1] = 1
    write("a.exr", light)
    shown = for_viewing(read("a.exr"))
    assert_allclose(shown.array[0].astype(int), np.column_stack([RAMP[0]] * 3 + [np.full(256, 128)]), atol=1)
    assert shown.metadata.premultiplied is False


def test_a_notebook_shows_a_picture(noise):
    assert_array_equal(Image.open(io.BytesIO(Picture(noise((9, 11, 3)))._repr_png_())), noise((9, 11, 3)))
    strip = Image.open(io.BytesIO(Picture(noise((7, 9, 11), "float32"), "tyx")._repr_png_()))
    assert strip.width > 4 * strip.height
    assert Picture(noise((7, 9, 11)))._repr_png_() is None


@pytest.mark.parametrize(
    ("name", "needed"), [("a.npy", set()), ("a.png", {"imagecodecs"}), ("a.tif", {"imagecodecs", "tifffile"})]
)
def test_reading_loads_only_its_own_library(noise, name, needed):
    write(name, noise((9, 11)))
    script = f"import sys, fewlux; fewlux.read('{name}'); print(*sys.modules)"
    loaded = set(
        subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stdout.split()
    )
    heavy = {"OpenImageIO", "PIL", "av", "dask", "h5py", "imagecodecs", "numba", "scipy", "tifffile", "zarr"}
    assert "fewlux.io" in loaded
    assert loaded & heavy <= needed
