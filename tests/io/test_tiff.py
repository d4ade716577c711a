"""TIFF as microscopes and scanners write it."""

from pathlib import Path

import pytest
import tifffile
from numpy.testing import assert_array_equal
from PIL import Image

from fewlux import InputError
from fewlux.io import read, write


@pytest.mark.parametrize(
    "options", [{"byteorder": ">"}, {"compression": "lzw"}, {"tile": (16, 16)}, {"bigtiff": True}]
)
@pytest.mark.parametrize("dtype", ["uint16", "int16", "float32"])
def test_storage_does_not_change_values(noise, options, dtype):
    array = noise((20, 33, 3), dtype)
    tifffile.imwrite("a.tif", array, photometric="rgb", **options)
    assert_array_equal(read("a.tif").array, array, strict=True)


@pytest.mark.parametrize(
    ("shape", "options", "axes"),
    [
        ((3, 8, 9), {"photometric": "rgb", "planarconfig": "separate"}, "cyx"),
        ((8, 9, 4), {"photometric": "rgb", "extrasamples": ["assocalpha"]}, "yxc"),
        ((8, 9, 2), {"photometric": "minisblack", "extrasamples": ["unassalpha"]}, "yxc"),
        ((8, 9, 3), {"photometric": "minisblack", "planarconfig": "contig"}, "yxc"),
        ((8, 9, 6), {"photometric": "minisblack", "planarconfig": "contig", "metadata": None}, "yxc"),
        ((5, 8, 9), {"imagej": True, "metadata": {"axes": "CYX"}}, "cyx"),
        ((3, 8, 9), {"imagej": True, "metadata": {"axes": "ZYX"}}, "zyx"),
        ((2, 3, 8, 9), {"ome": True, "photometric": "minisblack", "metadata": {"axes": "TCYX"}}, "tcyx"),
        ((5, 8, 9), {}, None),
        ((8, 9, 2), {}, "yxc"),
        ((8, 9, 1), {}, "yxc"),
    ],
)
def test_axes_and_layout_survive(noise, shape, options, axes):
    tifffile.imwrite("a.tif", noise(shape, "uint16"), **options)
    assert read("a.tif").axes == axes
    write("b.tif", read("a.tif"))
    assert_array_equal(tifffile.imread("b.tif"), noise(shape, "uint16"), strict=True)
    assert read("b.tif").axes == axes
    if options:
        with tifffile.TiffFile("a.tif") as before, tifffile.TiffFile("b.tif") as after:
            for name in ("photometric", "planarconfig", "extrasamples"):
                assert getattr(after.pages[0], name) == getattr(before.pages[0], name)


@pytest.mark.parametrize("axes", ["cyx", "yxc", "ycx", "xyc", "tyx"])
@pytest.mark.parametrize("shape", [(3, 4, 3), (5, 6, 7), (1, 5, 1)])
def test_any_order_of_axes_is_recorded(noise, shape, axes):
    write("a.tif", noise(shape), axes=axes)
    assert_array_equal(read("a.tif").array, noise(shape), strict=True)
    assert read("a.tif").axes == axes


@pytest.mark.parametrize("unit", ["inch", "centimeter", "none"])
def test_resolution_tags_are_kept(noise, unit):
    tifffile.imwrite("a.tif", noise((8, 9)), resolution=(300, 12.5), resolutionunit=unit)
    write("b.tif", read("a.tif"))
    with tifffile.TiffFile("b.tif") as file:
        assert file.pages[0].resolution == (300, 12.5)
        assert file.pages[0].resolutionunit.name.lower() == unit


def test_an_imagej_scale_is_kept_in_any_type(noise):
    metadata = {"unit": "um", "Info": "stage 3"}
    tifffile.imwrite("a.tif", noise((8, 9)), imagej=True, resolution=(4, 2), metadata=metadata)
    picture = read("a.tif")
    assert (picture.metadata.pixel_size, picture.metadata.unit) == ((0.5, 0.25), "um")
    write("b.tif", picture)
    write("c.tif", picture.array.astype(float), metadata=picture.metadata)
    with tifffile.TiffFile("b.tif") as same, tifffile.TiffFile("c.tif") as double:
        assert same.pages[0].resolution == (4, 2)
        assert metadata.items() <= same.imagej_metadata.items()
        assert double.pages[0].get_resolution("micrometer") == pytest.approx((4, 2))


def test_an_ome_scale_is_kept(noise):
    sizes = {"PhysicalSizeX": 0.2, "PhysicalSizeY": 0.3, "PhysicalSizeXUnit": "nm", "PhysicalSizeYUnit": "nm"}
    tifffile.imwrite("a.ome.tif", noise((8, 9)), metadata=sizes)
    write("b.tif", read("a.ome.tif"))
    with tifffile.TiffFile("b.tif") as file:
        assert sizes.items() <= tifffile.xml2dict(file.ome_metadata)["OME"]["Image"]["Pixels"].items()


def test_white_is_zero_reads_as_displayed(noise):
    tifffile.imwrite("a.tif", noise((8, 9)), photometric="miniswhite")
    assert_array_equal(read("a.tif").array, 255 - noise((8, 9)))
    write("b.tif", read("a.tif"))
    assert_array_equal(tifffile.imread("b.tif"), noise((8, 9)))
    assert_array_equal(Image.open("b.tif"), Image.open("a.tif"))


def test_a_fax_is_read_as_displayed_and_a_saved_boolean_array_as_it_was(noise):
    mask = noise((8, 9)) > 127
    tifffile.imwrite("fax.tif", mask, photometric="miniswhite", software="a scanner")
    assert_array_equal(read("fax.tif").array, Image.open("fax.tif"))
    tifffile.imwrite("array.tif", mask)
    assert_array_equal(read("array.tif").array, mask)


def test_a_palette_of_16_bits_keeps_them(noise):
    colours = noise((3, 256), "uint16")
    tifffile.imwrite("a.tif", noise((8, 9)), colormap=colours)
    assert_array_equal(read("a.tif").array, colours.T[noise((8, 9))], strict=True)


def test_a_thumbnail_is_passed_over_but_a_second_image_is_not(noise):
    for name, subfiletype in (("thumbnail.tif", 1), ("two.tif", 0)):
        with tifffile.TiffWriter(name) as file:
            file.write(noise((20, 30)))
            file.write(noise((7, 5)), subfiletype=subfiletype)
    assert read("thumbnail.tif").array.shape == (20, 30)
    with pytest.raises(InputError, match="2 separate images"):
        read("two.tif")


def test_cmyk_is_not_taken_for_rgba(noise):
    tifffile.imwrite("a.tif", noise((8, 9, 4)), photometric="separated")
    with pytest.raises(InputError, match="CMYK"):
        read("a.tif")


@pytest.mark.parametrize(
    "options", [{}, {"metadata": None}, {"imagej": True}, {"ome": True}, {"compression": "lzw"}]
)
def test_a_truncated_stack_is_whole_or_an_error(noise, options, caplog):
    stack = noise((5, 12, 12))
    tifffile.imwrite("a.tif", stack, **options)
    whole, refused = Path("a.tif").read_bytes(), 0
    for length in range(1, len(whole), 23):
        Path("a.tif").write_bytes(whole[:length])
        try:
            assert_array_equal(read("a.tif").array, stack, strict=True)
        except InputError:
            refused += 1
    assert refused > stack.size // 23
    assert not caplog.records
