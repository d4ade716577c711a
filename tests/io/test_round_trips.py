"""Every lossless format gives back what it took, over shapes, types and axes."""

import tempfile
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

import fewlux
from fewlux.io.formats.table import FOLDER, FORMATS

LOSSLESS = {each.extensions[0]: each for each in FORMATS if each.types and not each.lossy} | {"": FOLDER}
ANY_LAYOUT = ("yxc", "tyxc", "zyxc", "uvyxc", "tzyxc")


@st.composite
def pictures(draw, extension):
    """Any bits at all, NaN and infinity included, on axes in any order."""
    format = LOSSLESS[extension]
    axes, channels = draw(st.sampled_from(format.layouts or ANY_LAYOUT)), format.channels[:6]
    # Y4M rounds colour.
    sizes = {
        "c": 1 if extension == ".y4m" else draw(st.sampled_from(channels if format.layouts else range(1, 7)))
    }
    sizes |= {letter: draw(st.integers(1, 19 if letter in "yx" else 3)) for letter in axes[:-1]}
    if sizes["c"] == 1 and draw(st.booleans()):
        axes = axes[:-1]
    axes, dtype = "".join(draw(st.permutations(axes))), np.dtype(draw(st.sampled_from(format.types)))
    shape, random = [sizes[letter] for letter in axes], np.random.default_rng(draw(st.integers(0, 99)))
    bits = random.integers(0, 2 if dtype.kind == "b" else 256, np.prod(shape) * dtype.itemsize, np.uint8)
    return fewlux.io.Picture(bits.view(dtype).reshape(shape), axes)


def in_one_order(picture):
    """On all seven axes, since a format may leave out one of length 1."""
    axes = picture.axes + "".join(sorted(set("tzuvyxc") - set(picture.axes)))
    array = picture.array.reshape(picture.array.shape + (1,) * (7 - len(picture.axes)))
    return array.transpose([axes.index(letter) for letter in "tzuvyxc"])


@pytest.mark.parametrize("extension", LOSSLESS)
@settings(max_examples=60)
@given(data=st.data())
def test_a_file_gives_back_every_value(extension, data):
    picture = data.draw(pictures(extension))
    with tempfile.TemporaryDirectory() as folder:
        fewlux.write(path := Path(folder, f"picture{extension}"), picture)
        # Neither an .npy nor a folder can say what its axes are.
        axes = picture.axes if extension == ".npy" else None
        back = fewlux.io.open_source(path, axes=axes, across=picture.outer_axes).read()
    expected = in_one_order(picture)
    if back.array.dtype == np.uint8 and expected.dtype == bool:
        expected = expected * np.uint8(255)
    assert_array_equal(in_one_order(back), expected, strict=True)
