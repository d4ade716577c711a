"""TIFF as microscopes and scanners write it."""

from pathlib import Path

import numpy as np
import pytest
import tifffile
from numpy.testing import assert_array_equal
from PIL import Image, ImageOps

from fewlux import InputError
from fewlux.io import Metadata, losses, open_source, read, write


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


def retag(path, **values):
    with tifffile.TiffFile(path, mode="r+") as file:
        for name, value in values.items():
            file.pages[0].tags[name].overwrite(value)


def without_tag(path, name):
    """Gives the tag a number that nothing knows."""
    with tifffile.TiffFile(path) as file:
        offset = file.pages[0].tags[name].offset
    with Path(path).open("r+b") as file:
        file.seek(offset)
        file.write((400).to_bytes(2, "little"))


@pytest.mark.parametrize(("shape", "dtype"), [((8, 9), "uint8"), ((3, 8, 9), "uint16"), ((8, 9), "float32")])
def test_an_inverting_lookup_table_is_for_display_only(noise, shape, dtype):
    description = "ImageJ=1.54f\n" + "images=3\nslices=3\n" * (len(shape) == 3)
    array = noise(shape, dtype)
    tifffile.imwrite("a.tif", array, photometric="miniswhite", description=description, metadata=None)
    assert_array_equal(read("a.tif").array, array)
    write("b.tif", read("a.tif"))
    with tifffile.TiffFile("b.tif") as file:
        assert_array_equal(file.asarray(), array)
        assert file.pages[0].photometric.name == "MINISWHITE"
    assert losses("b.ome.tif", read("a.tif")) == ([] if dtype == "float32" else ["without the lookup table"])


def test_a_colouring_lookup_table_is_for_display_only(noise):
    green = np.outer([0, 257, 0], np.arange(256)).astype("uint16")
    tifffile.imwrite("a.tif", noise((8, 9)), imagej=True, colormap=green)
    write("b.tif", read("a.tif"))
    assert_array_equal(read("b.tif").array, noise((8, 9)), strict=True)
    assert_array_equal(np.asarray(Image.open("b.tif").convert("RGB")), noise((8, 9, 1)) * [0, 1, 0])


def test_grey_with_alpha_may_have_white_as_zero(noise):
    array = noise((8, 9, 2))
    tifffile.imwrite("a.tif", array, photometric="miniswhite", extrasamples=["unassalpha"])
    write("b.png", read("a.tif"))
    assert_array_equal(Image.open("b.png"), np.dstack([255 - array[..., 0], array[..., 1]]))


@pytest.mark.parametrize("shape", [(8, 9), (2, 8, 9)])
def test_a_palette_whose_colours_are_unused_is_grey(noise, shape):
    greys = np.tile(np.arange(256, dtype="uint16")[::-1] * 257, (3, 1))
    greys[:, 255] = 65535, 0, 0
    tifffile.imwrite("a.tif", noise(shape) // 2, colormap=greys)
    assert_array_equal(read("a.tif").array, 255 - noise(shape) // 2, strict=True)


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize(("shape", "axes"), [((5, 8, 9), "ZYX"), ((2, 8, 9, 3), "TYXS"), ((5, 8, 9), None)])
def test_a_stack_is_read_as_displayed(noise, orientation, shape, axes):
    tags = [(274, "H", 1, orientation, False)]
    tifffile.imwrite(
        "a.tif", noise(shape), extratags=tags, metadata=axes and {"axes": axes}, compression="zlib"
    )
    expected = []
    for plane in map(Image.fromarray, noise(shape)):
        plane.getexif()[274] = orientation
        expected.append(np.asarray(ImageOps.exif_transpose(plane)))
    assert_array_equal(read("a.tif").array, expected)
    write("b.tif", read("a.tif"))
    assert_array_equal(read("b.tif").array, expected)
    if axes == "TYXS":
        assert_array_equal(open_source("a.tif").stored[1, 2:5, 1:3], expected[1][2:5, 1:3])


@pytest.mark.parametrize("planarconfig", ["contig", "separate"])
@pytest.mark.parametrize(
    ("photometric", "bands"), [("minisblack", 5), ("minisblack", 2), ("rgb", 4), ("rgb", 5)]
)
def test_bands_that_no_tag_describes_stay_bands_of_one_page(noise, planarconfig, photometric, bands):
    array = noise((8, 9, bands) if planarconfig == "contig" else (bands, 8, 9), "uint16")
    tifffile.imwrite("a.tif", array, photometric=photometric, planarconfig=planarconfig, metadata=None)
    without_tag("a.tif", "ExtraSamples")
    write("b.tif", read("a.tif"))
    with tifffile.TiffFile("b.tif") as file:
        assert (len(file.pages), set(file.pages[0].extrasamples)) == (1, {0})
        assert_array_equal(file.asarray(), array)


@pytest.mark.parametrize("odd", [999, 3, (0, 0, 0), (7, 2)])
def test_an_odd_tag_for_extra_samples_means_no_alpha(noise, odd):
    tifffile.imwrite("a.tif", noise((8, 9, 4)), photometric="rgb", metadata=None)
    retag("a.tif", ExtraSamples=odd)
    write("b.tif", read("a.tif"))
    with tifffile.TiffFile("b.tif") as file:
        assert file.pages[0].extrasamples == (0,)
        assert_array_equal(file.asarray(), noise((8, 9, 4)))


def test_a_fourth_band_is_alpha_only_if_it_was(noise):
    for alpha, kind in ((False, 0), (True, 2)):
        write("a.tif", noise((8, 9, 4)), metadata=Metadata(alpha=alpha))
        with tifffile.TiffFile("a.tif") as file:
            assert file.pages[0].extrasamples == (kind,)
    tifffile.imwrite("bands.tif", noise((8, 9, 4)), photometric="rgb", extrasamples=[0])
    write("b.exr", read("bands.tif"))
    assert read("b.exr").metadata.channel_names == ("R", "G", "B", "C3")
    assert losses("b.png", read("bands.tif")) == ["with the last channel as alpha"]


@pytest.mark.parametrize("photometric", ["minisblack", "miniswhite"])
@pytest.mark.parametrize(("bits", "dtype"), [(2, "uint8"), (4, "uint8"), (12, "uint16")])
def test_few_bits_are_as_bright_as_they_were(bits, dtype, photometric):
    levels = np.tile(np.arange(2**bits, dtype=dtype), (2, 1))
    packed = np.packbits((levels[..., None] >> np.arange(bits)[::-1]) & 1).tobytes()
    tifffile.imwrite(
        "a.tif", np.frombuffer(packed, "u1").reshape(2, -1), photometric=photometric, metadata=None
    )
    retag("a.tif", BitsPerSample=bits, ImageWidth=levels.shape[1])
    brightness = levels / (2**bits - 1) if photometric == "minisblack" else 1 - levels / (2**bits - 1)
    write("b.tif", read("a.tif"))
    for name in ("a.tif", "b.tif"):
        assert_array_equal(
            read(name).array, np.rint(brightness * np.iinfo(dtype).max).astype(dtype), strict=True
        )


@pytest.mark.parametrize("metadata", [None, {}])
def test_a_mask_page_says_what_is_known(noise, metadata):
    known = noise((20, 30)) > 40
    with tifffile.TiffWriter("a.tif") as file:
        file.write(noise((20, 30, 3)), metadata=metadata)
        file.write(known, subfiletype=4, photometric="mask", metadata=metadata)
        file.write(noise((10, 15, 3)), subfiletype=1, metadata=metadata)
        file.write(known[::2, ::2], subfiletype=5, photometric="mask", metadata=metadata)
    source = open_source("a.tif")
    assert_array_equal(source.read().array, noise((20, 30, 3)))
    assert_array_equal(source.known, known)
    assert "without the mask page" in losses("b.tif", source.outline)


@pytest.mark.parametrize("name", ["thumbnail", "Image 2"])
@pytest.mark.parametrize("first", [False, True])
def test_an_ome_thumbnail_is_passed_over(noise, name, first):
    channels = {"axes": "CYX", "Channel": {"Name": ["DAPI", "GFP"]}}
    images = [(noise((2, 32, 48), "uint16"), channels), (noise((8, 12, 3)), {"Name": name})]
    with tifffile.TiffWriter("a.ome.tif") as file:
        for array, metadata in images[:: -1 if first else 1]:
            file.write(array, metadata=metadata)
    write("b.ome.tif", read("a.ome.tif"))
    with tifffile.TiffFile("b.ome.tif") as file:
        assert len(file.series) == file.ome_metadata.count("<Image ") == 1
        assert_array_equal(file.asarray(), images[0][0])
    assert read("b.ome.tif").metadata.channel_names == ("DAPI", "GFP")


def test_one_of_several_images_is_read_by_its_name(noise):
    with tifffile.TiffWriter("a.ome.tif") as file:
        file.write(noise((8, 9)), metadata={"Name": "left"})
        file.write(~noise((8, 9)), metadata={"Name": "right", "PhysicalSizeX": 2, "PhysicalSizeY": 3})
    with pytest.raises(
        InputError, match=r"2 separate images \(left, right\); name one, as in a.ome.tif:left"
    ):
        read("a.ome.tif")
    for name in ("right", "2"):
        assert_array_equal(read(f"a.ome.tif:{name}").array, ~noise((8, 9)))
        assert read(f"a.ome.tif:{name}").metadata.pixel_size == (3, 2)


VENDORS = {
    "FEI": [(34682, "s", 0, "[Scan]\r\nPixelWidth=2.5e-009\r\nPixelHeight=5e-009\r\n")],
    "Zeiss": [(34118, "s", 0, "0\r\n0\r\n0\r\n1.5625e-010\r\nAP_WD\r\nWD = 3.9 mm\r\n")],
    "Zeiss, by name": [(34118, "s", 0, "AP_IMAGE_PIXEL_SIZE\r\nImage Pixel Size = 2.5 nm\r\n")],
    "Gatan": [(65003, "s", 0, "nm"), (65004, "s", 0, "nm"), (65009, "d", 1, 2.5), (65010, "d", 1, 5.0)],
}


@pytest.mark.parametrize("vendor", VENDORS)
@pytest.mark.parametrize("name", ["b.tif", "b.ome.tif", "b.ome.zarr"])
def test_a_microscope_s_own_scale_outranks_the_screen_s(noise, vendor, name):
    tifffile.imwrite("a.tif", noise((48, 64)), resolution=(72, 72), extratags=VENDORS[vendor], metadata=None)
    write(name, read("a.tif"))
    height = 2.5 if vendor.startswith("Zeiss") else 5
    assert read(name).metadata.resolution("nm") == pytest.approx((1 / 2.5, 1 / height))
    assert "without the maker's own tags" in losses(name, read("a.tif"))
    if name == "b.tif":
        with tifffile.TiffFile(name) as file:
            assert file.pages[0].get_resolution("micrometer") == pytest.approx((400, 1000 / height))


def test_zeiss_s_annotations_leave_its_picture_grey(noise):
    ramp = np.tile(np.arange(256, dtype="uint16") * 257, (3, 1))
    ramp[:, 9::9] = [[65535], [0], [0]]
    tifffile.imwrite("a.tif", noise((48, 64)), colormap=ramp, extratags=VENDORS["Zeiss"], metadata=None)
    assert_array_equal(read("a.tif").array, noise((48, 64)), strict=True)


def test_a_pixel_too_small_for_the_standard_tags_is_kept(noise):
    write("a.tif", noise((8, 9)), metadata=Metadata(pixel_size=(0.5, 0.5), unit="pm"))
    assert read("a.tif").metadata.resolution("pm") == (2, 2)
