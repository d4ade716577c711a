"""EXR as renderers write it."""

import numpy as np
import OpenImageIO as oiio
import pytest
from numpy.testing import assert_array_equal

from fewlux import InputError
from fewlux.io import check_writable, read, write


def render(path, array, names, types=None, **attributes):
    spec = oiio.ImageSpec(array.shape[1], array.shape[0], len(names), "float")
    spec.channelnames = names
    spec.channelformats = tuple(map(oiio.TypeDesc, types or ()))
    spec.x, spec.y, spec.full_width, spec.full_height = 3, -2, 40, 30
    for name, value in attributes.items():
        spec[name] = value
    file = oiio.ImageOutput.create(path)
    assert file.open(path, spec)
    assert file.write_image(array)
    assert file.close()


@pytest.mark.parametrize(
    "names", [("Z",), ("Y",), ("R", "G", "B", "A", "Z"), tuple(f"ViewLayer.Combined.{c}" for c in "RGBA")]
)
def test_names_windows_and_attributes_survive(noise, names):
    array = noise((8, 9, len(names)), "float32")
    array[0, :2] = [[np.inf], [np.nan]]
    render("a.exr", array, names, renderer="cycles", samples=64, shutter=0.5)
    write("b.exr", read("a.exr"))
    file = oiio.ImageInput.open("b.exr")
    spec = file.spec()
    assert spec.channelnames == names
    assert (spec.x, spec.y, spec.full_width, spec.full_height) == (3, -2, 40, 30)
    assert (spec["renderer"], spec["samples"], spec["shutter"]) == ("cycles", 64, 0.5)
    assert_array_equal(file.read_image("float"), array)


def test_each_channel_keeps_its_own_type(noise):
    colour, depth = noise((8, 9), "float16"), noise((8, 9), "float32")
    ids = noise((8, 9), "uint32") >> 8
    planes = np.dstack([colour, depth, ids / 2**32]).astype(np.float32)
    render("a.exr", planes, ("R", "Z", "id"), ("half", "float", "uint"))
    picture = read("a.exr")
    assert_array_equal(picture.array, np.dstack([colour, depth, ids]))
    check_writable("b.exr", picture.array.shape, picture.array.dtype, metadata=picture.metadata)
    write("b.exr", picture)
    assert list(map(str, oiio.ImageInput.open("b.exr").spec().channelformats)) == ["half", "float", "uint"]
    assert_array_equal(read("b.exr").array, picture.array)

    picture.array[0, 0, 2] = 2**24 + 1
    with pytest.raises(InputError, match="would lose bits"):
        write("c.exr", picture)


def test_a_lossy_compression_is_not_applied_again(noise):
    render("a.exr", noise((40, 40, 3), "float32"), ("R", "G", "B"), compression="dwaa")
    array = noise((40, 40, 3), "float32")
    write("b.exr", array, metadata=read("a.exr").metadata)
    assert_array_equal(read("b.exr").array, array)


def test_integers_are_widened_and_never_rescaled(noise):
    write("a.exr", noise((8, 9), "uint16"))
    assert_array_equal(read("a.exr").array, noise((8, 9), "uint16").astype(np.float32), strict=True)


def test_a_second_part_is_not_dropped(noise):
    spec, file = oiio.ImageSpec(9, 8, 3, "float"), oiio.ImageOutput.create("exr")
    file.open("a.exr", (spec, spec))
    file.write_image(noise((8, 9, 3), "float32"))
    file.open("a.exr", spec, "AppendSubimage")
    file.write_image(noise((8, 9, 3), "float32"))
    file.close()
    with pytest.raises(InputError, match="several frames or parts"):
        read("a.exr")
