"""What a file says of its values reaches the output, or is named as lost. tifffile and Zarr are the truth."""

import json
from dataclasses import replace
from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest
import tifffile
import zarr
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image

from fewlux import InputError
from fewlux.core.lazy import LazyArray
from fewlux.io import (
    Axis,
    Channel,
    Metadata,
    Picture,
    Spectrum,
    check_writable,
    losses,
    open_source,
    outline_of,
    read,
    rescaled,
    result_extension,
    write,
)
from fewlux.io.carried import carried_metadata, save_measurement
from fewlux.io.losing import PHRASES
from fewlux.io.writer import write_lazily

UM = "\N{MICRO SIGN}m"
GEO_KEYS = (1, 1, 0, 2, 1025, 0, 1, 1, 3072, 0, 1, 32633)
PLACED = {33550: (30.0, 20.0, 0.0), 33922: (0.0, 0.0, 0.0, 5e5, 4e6, 0.0), 34735: GEO_KEYS}


def ome_pixels(path):
    return tifffile.xml2dict(tifffile.tiffcomment(path))["OME"]["Image"]["Pixels"]


def transforms(path):
    """The scale and the translation of an OME-Zarr image at full size, by the names of its axes."""
    pyramid = zarr.open(path).attrs["ome"]["multiscales"][0]
    scale, start = pyramid["datasets"][0]["coordinateTransformations"]
    names = [axis["name"] for axis in pyramid["axes"]]
    return dict(zip(names, scale["scale"], strict=True)), dict(zip(names, start["translation"], strict=True))


def upscaled(source, target, shape, scale, align="centre"):
    small = read(source)
    metadata = rescaled(small, shape, scale, align)
    write(target, np.zeros(shape, small.array.dtype), axes=small.axes, metadata=metadata)
    return metadata


def geotiff(path, array, tags, no_data=None):
    extras = [(code, "H" if code == 34735 else "d", len(own), own) for code, own in tags.items()]
    tifffile.imwrite(path, array, extratags=extras + [(42113, "s", 0, no_data)] * bool(no_data))


def tags_of(path):
    with tifffile.TiffFile(path) as file:
        return {tag.code: tag.value for tag in file.pages[0].tags}


@pytest.fixture
def microscope(noise):
    """An OME-TIFF of czyx with all that tifffile can say of it."""
    metadata = {
        "axes": "CZYX",
        "Description": "HeLa, d\N{LATIN SMALL LETTER I WITH ACUTE}a 3",
        "PhysicalSizeX": 0.2,
        "PhysicalSizeY": 0.4,
        "PhysicalSizeZ": 1500,
        "PhysicalSizeZUnit": "nm",
        "Channel": {"Name": ["DAPI", "GFP"], "EmissionWavelength": [461, 509], "Color": [65535, 16711935]},
        "Plane": {"PositionX": [100] * 6, "PositionY": [-50] * 6, "ExposureTime": [0.25] * 6},
    }
    tifffile.imwrite("a.ome.tif", noise((2, 3, 8, 10), "uint16"), photometric="minisblack", metadata=metadata)
    return read("a.ome.tif")


@pytest.mark.parametrize("name", ["b.ome.tif", "b.tif"])
@pytest.mark.parametrize("dtype", ["uint16", "float32"])
def test_ome_xml_is_carried_whole(microscope, name, dtype):
    write(name, microscope.array.astype(dtype), axes="czyx", metadata=microscope.metadata)
    before, after = ome_pixels("a.ome.tif"), ome_pixels(name)
    for key in ("Channel", "Plane", "PhysicalSizeX", "PhysicalSizeZ", "PhysicalSizeZUnit"):
        assert after[key] == before[key]
    assert "d\N{LATIN SMALL LETTER I WITH ACUTE}a 3" in tifffile.tiffcomment(name)
    assert_array_equal(tifffile.imread(name), microscope.array.astype(dtype), strict=True)
    assert losses(name, microscope) == []


def test_channels_and_spacing_pass_to_zarr_and_back(microscope):
    write("b.ome.zarr", microscope)
    shown = zarr.open("b.ome.zarr").attrs["ome"]["omero"]["channels"]
    assert [(each["label"], each["color"]) for each in shown] == [("DAPI", "0000FF"), ("GFP", "00FF00")]
    assert shown[0]["window"]["end"] == microscope.array.max()
    assert transforms("b.ome.zarr") == (
        {"c": 1, "z": 1500, "y": 0.4, "x": 0.2},
        {"c": 0, "z": 0, "y": -50, "x": 100},
    )
    assert losses("b.ome.zarr", microscope) == ["without the rest of the OME metadata"]
    write("c.tif", read("b.ome.zarr"))
    pixels = ome_pixels("c.tif")
    assert (pixels["PhysicalSizeZ"], pixels["PhysicalSizeZUnit"], pixels["Plane"][0]["PositionX"]) == (
        1500,
        "nm",
        100,
    )
    assert [each["EmissionWavelength"] for each in pixels["Channel"]] == [461, 509]


def test_imagej_s_spacing_passes_to_zarr_and_back(noise):
    entries = {"axes": "ZYX", "unit": "\\u00B5m", "spacing": 2.5}
    tifffile.imwrite("a.tif", noise((5, 8, 9)), imagej=True, resolution=(4, 4), metadata=entries)
    write("b.ome.zarr", read("a.tif"))
    assert transforms("b.ome.zarr")[0] == {"z": 2.5, "y": 0.25, "x": 0.25}
    write("c.tif", read("b.ome.zarr"))
    with tifffile.TiffFile("c.tif") as file:
        assert (file.imagej_metadata["spacing"], file.imagej_metadata["unit"]) == (2.5, "um")


@pytest.mark.parametrize("lazily", [False, True])
@pytest.mark.parametrize("dtype", ["uint8", "float16", "bool"])
@pytest.mark.parametrize(
    ("shape", "axes"),
    [
        ((8, 9), "yx"),
        ((8, 9, 3), "yxc"),
        ((8, 9, 5), "yxc"),
        ((3, 8, 9), "cyx"),
        ((2, 8, 9, 3), "tyxc"),
        ((9, 2, 8, 4), "xcyz"),
        ((2, 3, 4, 8, 9), "tzcyx"),
        ((2, 3, 4, 8, 9), "ctzyx"),
    ],
)
def test_a_name_that_asks_for_ome_gets_it(noise, shape, axes, dtype, lazily):
    picture = Picture(noise(shape) > 99 if dtype == "bool" else noise(shape, dtype), axes)
    if lazily:
        write_lazily("a.OME.tiff", picture, LazyArray.of(picture.array))
    else:
        write("a.OME.tiff", picture)
    with tifffile.TiffFile("a.OME.tiff") as file:
        series = file.series[0]
        stored = Picture(series.asarray(), series.axes.lower().replace("s", "c"))
    assert series.kind == "ome"
    assert_array_equal(stored.in_order_of(axes), picture.array)


@pytest.mark.parametrize(
    ("shape", "dtype", "axes", "cause"),
    [
        ((8, 8), "int64", "yx", "int64"),
        ((2, 2, 8, 8), "u1", "uvyx", "the axes"),
        ((5, 8, 8), "u1", None, "axes"),
    ],
)
def test_what_ome_cannot_hold_is_refused(shape, dtype, axes, cause):
    with pytest.raises(InputError, match=f"OME-TIFF cannot hold {cause}.*plain .tif"):
        check_writable("a.ome.tif", shape, dtype, axes=axes)


def test_a_long_spectrum_names_its_channels():
    spectrum = Spectrum("Energy", "keV", tuple(np.arange(16_384) / 100))
    cube = Picture(np.arange(6 * 16_384, dtype="f4").reshape(2, 3, -1), "yxc", Metadata(spectrum=spectrum))
    for name in ("a.ome.tif", "a.ome.zarr"):
        write(name, cube)
        assert read(name).metadata.spectrum == spectrum
        assert_array_equal(read(name).in_order_of("yxc"), cube.array)
    assert ome_pixels("a.ome.tif")["Channel"][805]["Name"] == "8.05 keV"
    assert transforms("a.ome.zarr")[0]["c"] == pytest.approx(0.01)


FACTS = Metadata(
    channel_names=("one", "three", "two"),
    channel_details=(Channel("FF0000", 488.0, 509.0),) * 3,
    spectrum=Spectrum("Shift", "1/cm", (100.0, 250.0, 700.0)),
    pixel_size=(0.5, 0.25),
    origin=(40.0, -30.0),
    unit="nm",
    z_axis=Axis(2.0, 6.0, "nm"),
    frame_rate=Fraction(8),
    frame_times=(Fraction(0), Fraction(1, 20), Fraction(1, 4)),
    no_data=7.0,
    georeference=PLACED,
)
STILLS = ["a.png", "a.jpg", "a.bmp", "a.exr", "a.hdr", "a.ppm"]
ANY = ["a.tif", "a.ome.tif", "a.zarr", "a.ome.zarr", "a.npy"]
OUTPUTS = {
    "yxc": STILLS + ANY,
    "zyxc": [*ANY, "folder"],
    "tyxc": [*ANY, "folder", "a.mkv", "a.y4m"],
    "tzcyx": ANY,
}
ALONG = {"z_axis": "z", "frame_rate": "t", "frame_times": "t"}


@pytest.mark.parametrize(
    ("name", "axes", "fact"),
    [
        (name, axes, fact)
        for axes, names in OUTPUTS.items()
        for name in names
        for fact in sorted(FACTS.held() - {"unit"})
        if ALONG.get(fact, "x") in axes
    ],
)
def test_each_fact_comes_back_or_is_named(noise, name, axes, fact):
    names = {fact, *{"origin": ("pixel_size",), "frame_times": ("frame_rate",)}.get(fact, ())}
    metadata = Metadata(unit="nm" * ("pixel_size" in names), **{each: getattr(FACTS, each) for each in names})
    picture = Picture(noise([8 if letter in "yx" else 3 for letter in axes]), axes, metadata)
    write(name, picture)
    came_back = getattr(read(name).metadata, fact) == getattr(FACTS, fact)
    is_named = f"without {PHRASES[fact]}" in losses(name, picture)
    assert came_back != is_named or (name == "folder" and is_named)


def test_the_closing_phrases():
    still = outline_of((8, 8, 3), "u1", "yxc")
    clip = outline_of((2, 8, 8, 3), "u1", "tyxc", Metadata(frame_rate=Fraction(12), video={"sound": True}))
    assert losses("a.png", still) == []
    assert losses("a.jpg", still) == ["as lossy JPEG"]
    assert losses("a.y4m", clip) == ["12 frames a second", "rounded to YUV 4:4:4", "without the sound"]
    assert losses("frames", clip) == ["without the frame rate", "without the sound"]


@pytest.mark.parametrize(
    ("text", "dtype", "value"),
    [
        ("-9999", "float32", -9999),
        ("-3.39999999999999996e+38", "float32", np.float32(-3.4e38)),
        ("-3.40282346638529e+38", "float32", np.finfo("float32").min),
        ("nan", "float64", np.nan),
        ("0", "uint8", 0),
        ("-32768", "int16", -32768),
    ],
)
def test_no_data_equals_the_voids_and_stays_with_the_map(text, dtype, value):
    heights = np.ones((8, 9), dtype)
    heights[2, 3] = value
    geotiff("a.tif", heights, PLACED, text)
    write("b.tif", read("a.tif"))
    assert_array_equal(read("b.tif").metadata.no_data, float(heights[2, 3]))
    assert_array_equal(np.array(float(tags_of("b.tif")[42113])).astype(dtype), heights[2, 3])
    assert PLACED.items() <= tags_of("b.tif").items()
    assert read("a.tif").metadata.geometry().no_data is None


def test_no_data_that_the_type_cannot_hold_is_named():
    geotiff("a.tif", np.ones((8, 9), "float32"), {}, "-9999")
    result = replace(read("a.tif"), array=np.ones((8, 9), "uint8"))
    write("b.tif", result)
    assert (42113 in tags_of("b.tif"), losses("b.tif", result)) == (False, ["without the no-data value"])


@pytest.mark.parametrize(
    ("point", "align", "scale", "tiepoint"),
    [
        (False, "centre", (30 * 9 / 14, 20 * 7 / 11), (5e5, 4e6)),
        (True, "centre", (30 * 9 / 14, 20 * 7 / 11), (5e5 - 15 + 15 * 9 / 14, 4e6 + 10 - 10 * 7 / 11)),
        (False, "corner", (20, 20 / 1.5), (5e5 + 15 - 10, 4e6 - 10 + 10 / 1.5)),
        (True, "corner", (20, 20 / 1.5), (5e5, 4e6)),
    ],
)
def test_an_upscaled_map_stays_in_place(noise, point, align, scale, tiepoint):
    keys = (*GEO_KEYS[:7], 1 + point, *GEO_KEYS[8:])
    geotiff("a.tif", noise((7, 9)), PLACED | {34735: keys})
    upscaled("a.tif", "b.tif", (11, 14), 1.5, align)
    assert_allclose(tags_of("b.tif")[33550][:2], scale)
    assert_allclose(tags_of("b.tif")[33922], (0, 0, 0, *tiepoint, 0), rtol=1e-12)
    geotiff("a.tif", noise((7, 9)), {34264: (30, 0, 0, 5e5, 0, -20, 0, 4e6, *[0] * 7, 1), 34735: keys})
    upscaled("a.tif", "b.tif", (11, 14), 1.5, align)
    matrix = np.reshape(tags_of("b.tif")[34264], (4, 4))
    assert_allclose([matrix[0, 0], -matrix[1, 1], *matrix[:2, 3]], (*scale, *tiepoint), rtol=1e-12)


def test_control_points_follow_their_pixels(noise):
    geotiff("a.tif", noise((6, 9)), {33922: (0, 0, 0, 5, 6, 0, 9, 3, 0, 7, 8, 0)})
    upscaled("a.tif", "b.tif", (12, 18), 2)
    assert_allclose(np.ravel(tags_of("b.tif")[33922]), (0, 0, 0, 5, 6, 0, 18, 6, 0, 7, 8, 0), atol=1e-12)


@pytest.mark.parametrize("unit", ["um", ""])
def test_upscaled_ome_zarr_covers_the_same_field(noise, unit):
    size = (2.0, 3.0) if unit else (1.0, 1.0)
    write("a.ome.zarr", noise((7, 9)), metadata=Metadata(pixel_size=size, origin=(10, 0), unit=unit))
    upscaled("a.ome.zarr", "b.ome.zarr", (11, 14), 1.5)
    for letter, old, new in (("y", 7, 11), ("x", 9, 14)):
        edges = [
            start[letter] + scale[letter] * np.array([-0.5, count - 0.5])
            for (scale, start), count in ((transforms("a.ome.zarr"), old), (transforms("b.ome.zarr"), new))
        ]
        assert_allclose(*edges)
    upscaled("a.ome.zarr", "c.ome.zarr", (11, 14), 1.5, "corner")
    assert transforms("c.ome.zarr") == ({"y": size[0] / 1.5, "x": size[1] / 1.5}, {"y": 10, "x": 0})


def test_imagej_s_origin_is_counted_in_the_new_pixels(noise):
    entries = {"unit": "um", "xorigin": 4, "yorigin": -2.5, "ROI": b"Iout" + bytes(60)}
    tifffile.imwrite("a.tif", noise((8, 9)), imagej=True, resolution=(4, 2), metadata=entries)
    metadata = upscaled("a.tif", "b.tif", (24, 27), 3)
    with tifffile.TiffFile("b.tif") as file:
        after = file.imagej_metadata
        assert (after["xorigin"], after["yorigin"], file.pages[0].resolution) == (12, -7.5, (12, 6))
    assert ("ROI" in after, metadata.dropped) == (False, ("ImageJ's selections",))


def test_upscaling_moves_no_stage(microscope):
    upscaled("a.ome.tif", "b.ome.tif", (2, 3, 16, 20), 2)
    after = ome_pixels("b.ome.tif")
    assert (after["SizeX"], after["PhysicalSizeX"], after["PhysicalSizeZ"]) == (20, 0.1, 1500)
    assert after["Plane"] == ome_pixels("a.ome.tif")["Plane"]


def test_premultiplied_alpha_is_marked_or_undone():
    straight = np.uint8([[[200, 100, 50, 51], [10, 20, 30, 255]]])
    multiplied = np.uint8([[[40, 20, 10, 51], [10, 20, 30, 255]]])
    tifffile.imwrite("a.tif", multiplied, photometric="rgb", extrasamples=["assocalpha"])
    write("b.png", read("a.tif"))
    assert_array_equal(Image.open("b.png"), straight)
    assert losses("b.png", read("a.tif")) == ["with colours divided by alpha"]
    write("c.exr", read("b.png"))
    assert_allclose(read("c.exr").array, multiplied, atol=0.02)
    assert losses("c.exr", read("b.png")) == ["with colours multiplied by alpha"]
    write("d.zarr", read("c.exr"))
    for source, name in (("c.exr", "e.tif"), ("c.exr", "e.ome.tif"), ("d.zarr", "f.tif")):
        write(name, read(source))
        assert tags_of(name)[338] == (1,)
    write("frames", multiplied[None].repeat(2, 0), axes="tyxc", metadata=read("a.tif").metadata)
    assert tags_of("frames/frame_0001.tif")[338] == (1,)


@pytest.mark.parametrize("version", [2, 3])
@pytest.mark.parametrize("name", ["data.zarr/big", "data.zarr/big/"])
def test_a_name_inside_a_store_is_an_array_of_it(noise, version, name):
    zarr.create_group("data.zarr", zarr_format=version).create_array("raw", data=noise((2, 4, 4)))
    write(name, noise((2, 8, 9)), axes="tyx")
    assert_array_equal(zarr.open("data.zarr")["big"][:], noise((2, 8, 9)))
    with pytest.raises(InputError, match="raw is an array"):
        write("data.zarr/raw/big", noise((2, 8, 9)), axes="tyx")


def test_other_attributes_of_a_store_are_named(noise):
    zarr.create_array("a.zarr", data=noise((8, 9)), attributes={"sample": "mica"})
    assert losses("b.zarr", read("a.zarr")) == ["without the store's attributes (sample)"]


def test_files_that_lie_apart_do_not_share_one_place(noise):
    Path("in").mkdir()
    for number in (1, 2):
        geotiff(f"in/{number}.tif", noise((8, 9)), PLACED | {33550: (number, number, 0)})
    outline = open_source("in").outline
    assert (outline.metadata.georeference, losses("out", outline)) == (
        {},
        ["without the files' own georeferencing"],
    )


def test_a_measurement_s_metadata_comes_back_and_that_of_release_0_2_opens():
    class Taken:
        def save(self, path):
            np.savez(path, values=np.ones(3))

    save_measurement("a.npz", Taken(), FACTS)
    assert carried_metadata("a.npz") == replace(FACTS, frame_rate=None)
    old = {
        "alpha": True,
        "channel_names": ["Y", "A"],
        "icc_profile": "00ff",
        "pixel_size": [2, 3],
        "unit": UM,
    }
    old |= {"frame_times": ["0", "1/25"], "video": {"aspect": "4/3", "yuv": True}}
    np.savez("b.npz", picture_metadata=np.frombuffer(json.dumps(old).encode(), np.uint8))
    video = {"aspect": Fraction(4, 3), "yuv": True}
    assert carried_metadata("b.npz") == Metadata(
        "", True, ("Y", "A"), b"\0\xff", (2, 3), UM, None, (0, Fraction(1, 25)), video
    )


def test_a_result_s_extension_follows_its_input():
    Path("scan.lif").touch()
    names = ["scan.lif:Series 2", "a.DM4", "a.jpg", "a.hdr", "a.TIFF", "a.csv", "."]
    assert list(map(result_extension, names)) == [".ome.tif", ".ome.tif", ".png", ".exr", ".TIFF", ".tif", ""]
    assert result_extension("a.png", "float32") == ".tif"
