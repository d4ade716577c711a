"""Zarr, TIFF and .npy, a window at a time. Zarr and tifffile themselves are the truth."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import tifffile
import zarr
from numpy.testing import assert_allclose, assert_array_equal

from fewlux import InputError
from fewlux.core.lazy import LazyArray
from fewlux.io import Metadata, Picture, check_writable, open_source, outline_of, read, write
from fewlux.io.writer import write_lazily

pytestmark = pytest.mark.usefixtures("nothing_is_small")


def assert_windows_match(path, truth):
    source, random = open_source(path), np.random.default_rng(0)
    for _ in range(6):
        window = tuple(slice(*sorted(random.choice(n + 1, 2, replace=False))) for n in truth.shape)
        assert_array_equal(np.asarray(source.stored[window]), truth[window], strict=True)
    assert_array_equal(np.stack(list(source.frames())), truth, strict=True)
    assert_array_equal(read(path).array, truth, strict=True)


def test_a_lazy_array_is_sliced_like_any_other(noise):
    array = noise((4, 5, 6))
    for index in [2, (..., -1), (None, slice(1, 3), None), (slice(None), 0, slice(-3, 99)), (1, ..., None)]:
        assert_array_equal(LazyArray.of(array)[index][-1:], array[index][-1:], strict=True)
    assert_array_equal(LazyArray.of(array).transpose([2, 0, 1])[1:, 2], array.transpose(2, 0, 1)[1:, 2])


@pytest.mark.parametrize(
    "options",
    [
        {"byteorder": ">"},
        {"tile": (16, 32)},
        {"tile": (32, 16), "compression": "zlib", "predictor": True, "byteorder": ">", "bigtiff": True},
        {"rowsperstrip": 7, "compression": "lzw"},
    ],
)
@pytest.mark.parametrize(
    ("shape", "layout"),
    [
        ((70, 45), {}),
        ((70, 45, 3), {"photometric": "rgb"}),
        ((3, 70, 45), {"photometric": "rgb", "planarconfig": "separate"}),
        ((2, 1, 5, 70, 45), {"photometric": "minisblack"}),
        ((2, 5, 70, 45), {"ome": True, "metadata": {"axes": "CZYX"}}),
    ],
)
def test_any_window_of_a_tiff(noise, shape, layout, options):
    tifffile.imwrite("a.tif", noise(shape, "uint16"), **layout, **options)
    assert_windows_match("a.tif", noise(shape, "uint16"))


def test_jpeg_tiles_masks_and_palettes(noise):
    tifffile.imwrite("jpeg.tif", noise((70, 45, 3)), tile=(16, 16), compression="jpeg")
    assert_windows_match("jpeg.tif", tifffile.imread("jpeg.tif"))
    mask, colours = noise((70, 45)) > 60, noise((3, 256))
    tifffile.imwrite("fax.tif", mask, tile=(16, 16), photometric="miniswhite", software="a scanner")
    assert_windows_match("fax.tif", ~mask)
    tifffile.imwrite("palette.tif", noise((70, 45)), tile=(16, 16), colormap=colours.astype("u2") * 257)
    assert_windows_match("palette.tif", colours.T[noise((70, 45))])


def test_a_pyramid_is_read_at_full_size_and_an_absent_tile_as_zero(noise):
    image = noise((32, 32))
    with tifffile.TiffWriter("a.ome.tif") as file:
        tiles = iter([image[:16, :16], None, image[16:, :16], image[16:, 16:]])
        file.write(tiles, shape=(32, 32), dtype="u1", tile=(16, 16), subifds=1)
        file.write(image[::2, ::2], tile=(16, 16), subfiletype=1)
    image[:16, 16:] = 0
    assert_windows_match("a.ome.tif", image)


@pytest.mark.parametrize("order", "CF")
def test_any_window_of_an_npy(noise, order):
    np.save("a.npy", np.asarray(noise((9, 30, 20), ">f4"), order=order))
    assert_windows_match("a.npy", noise((9, 30, 20), "f4"))


@pytest.mark.parametrize(
    "options", [{"zarr_format": 2}, {"zarr_format": 2, "order": "F"}, {}, {"shards": (4, 24, 20)}]
)
def test_any_window_of_a_zarr_array(noise, options):
    zarr.create_array("a.zarr", data=noise((5, 70, 45), "i2"), chunks=(2, 12, 10), **options)
    assert_windows_match("a.zarr/", noise((5, 70, 45), "i2"))
    assert read("a.zarr").axes is None
    write("b.zarr", read("a.zarr", axes="zyx"))
    assert zarr.open("b.zarr").metadata.zarr_format == options.get("zarr_format", 3)
    assert read("b.zarr").axes == "zyx"


@pytest.mark.parametrize("name", ["a.tif", "a.zarr", "a.npy"])
@pytest.mark.parametrize(
    ("shape", "axes", "dtype"),
    [
        ((70, 45), "yx", "bool"),
        ((70, 45, 3), "yxc", "u1"),
        ((70, 45, 1), "yxc", "u1"),
        ((70, 45, 7), "yxc", "f4"),
        ((3, 70, 45), "cyx", "u2"),
        ((5, 70, 45), "zyx", "u2"),
        ((2, 2, 40, 45, 3), "uvyxc", "f2"),
    ],
)
def test_writing_by_windows(noise, name, shape, axes, dtype):
    array = noise(shape) % 2 == 0 if dtype == "bool" else noise(shape, dtype)
    write_lazily(name, outline_of(shape, dtype, axes, Metadata("Zarr")), LazyArray.of(array))
    peer = {"a.tif": tifffile.imread, "a.zarr": zarr.load, "a.npy": np.load}[name]
    assert_array_equal(peer(name), array, strict=True)
    assert name == "a.npy" or read(name).axes == axes
    assert [path.name for path in Path().iterdir()] == [name]


@pytest.mark.parametrize("name", ["a.mkv", "frames"])
def test_other_formats_take_a_lazy_array_too(noise, name):
    clip = noise((3, 4, 18, 20))
    write_lazily(name, outline_of(clip.shape, "u1", "ctyx"), LazyArray.of(clip))
    assert_array_equal(read(name).array, np.moveaxis(clip, 0, -1))


def test_tiles_become_bigtiff_past_the_classic_limit_and_imagej_keeps_its_strips(noise, monkeypatch):
    stack = noise((5, 70, 45))
    write_lazily("imagej.tif", Picture(stack, "zyx"), LazyArray.of(stack))
    monkeypatch.setattr("fewlux.io.formats.tiff.encode.MOST_CLASSIC_BYTES", stack[0].size + 1)
    write_lazily("big.tif", Picture(stack[0], "yx"), LazyArray.of(stack[0]))
    with tifffile.TiffFile("imagej.tif") as imagej, tifffile.TiffFile("big.tif") as big:
        assert (imagej.is_imagej, imagej.pages[0].is_tiled, imagej.is_bigtiff) == (True, False, False)
        assert (big.pages[0].is_tiled, big.is_bigtiff) == (True, True)
        assert_array_equal(imagej.asarray(), stack)


def microscope(path, array, version):
    """A tczyx image as Bio-Formats lays it out."""
    units = {"t": "minute", "z": "micrometer", "y": "nanometer", "x": "nanometer"}
    types = {"t": "time", "c": "channel"}
    axes = [
        {"name": name, "type": types.get(name, "space")} | ({"unit": units[name]} if name in units else {})
        for name in "tczyx"
    ]
    steps = [
        {"type": "scale", "scale": [2, 1, 1.5, 300, 200]},
        {"type": "translation", "translation": [7] * 5},
    ]
    image = {
        "multiscales": [{"axes": axes, "datasets": [{"path": "s0", "coordinateTransformations": steps}]}],
        "omero": {"channels": [{"label": "DAPI"}, {"label": "GFP"}]},
    }
    root = zarr.create_group(path, zarr_format=version)
    root.create_group("OME")
    group = root.create_group("0", attributes=image if version == 2 else {"ome": image})
    group.create_array("s0", data=array, chunks=(1, 1, 1, 16, 16))


@pytest.mark.parametrize("version", [2, 3])
def test_ome_zarr_keeps_its_axes_and_scale_and_gains_a_pyramid(noise, version):
    array = noise((1, 2, 3, 70, 44), "f4")
    microscope("a.zarr", array, version)
    for name in ("a.zarr/0/s0", "a.zarr/0", "a.zarr"):
        picture = read(name)
        assert (picture.axes, picture.metadata.channel_names) == ("czyx", ("DAPI", "GFP"))
        assert (picture.metadata.pixel_size, picture.metadata.unit) == ((300, 200), "nm")
    write("b.zarr", picture)
    group = zarr.open_group("b.zarr", mode="r")
    ome = group.attrs if version == 2 else group.attrs["ome"]
    pyramid = ome["multiscales"][0]
    assert [axis.get("unit") for axis in pyramid["axes"]] == ["minute", None, "micrometer"] + [
        "nanometer"
    ] * 2
    assert [level["path"] for level in pyramid["datasets"]] == ["0", "1", "2"]
    scale, start = pyramid["datasets"][1]["coordinateTransformations"]
    assert (scale["scale"], start["translation"]) == ([2, 1, 1.5, 600, 400], [7, 7, 7, 157, 107])
    assert ome["omero"]["channels"][1]["label"] == "GFP"
    assert_array_equal(group["0"][:], array, strict=True)
    assert_allclose(group["1"][:], array.reshape(1, 2, 3, 35, 2, 22, 2).mean(axis=(4, 6)), atol=1e-4)


def test_a_name_asks_for_ome_zarr_and_the_pixel_size_passes_through(noise):
    tifffile.imwrite("a.tif", noise((20, 30, 3)), imagej=True, resolution=(4, 2), metadata={"unit": "um"})
    write("b.ome.zarr", read("a.tif"))
    assert_array_equal(zarr.open("b.ome.zarr")["0"][:], noise((20, 30, 3)).transpose(2, 0, 1))
    write("c.zarr", read("b.ome.zarr"))
    write("d.zarr", read("a.tif"))
    for name in ("c.zarr", "d.zarr"):
        assert (read(name).metadata.pixel_size, read(name).metadata.unit) == ((0.5, 0.25), "um")
    with pytest.raises(InputError, match="OME-Zarr cannot hold the axes uvyx"):
        check_writable("e.ome.zarr", (2, 2, 8, 8), "u1", axes="uvyx")


def test_a_store_is_replaced_whole_but_no_other_folder_is(noise):
    write("a.zarr", noise((70, 45)))
    write("a.zarr", noise((8, 9)))
    assert_array_equal(zarr.load("a.zarr"), noise((8, 9)))
    assert sum(path.is_file() for path in Path().rglob("*")) == 2
    Path("b.zarr").mkdir()
    Path("b.zarr/thesis.txt").write_text("mine")
    with pytest.raises(InputError, match="other things than Zarr"):
        write("b.zarr", noise((8, 9)))
    assert [path.name for path in Path("b.zarr").iterdir()] == ["thesis.txt"]


def test_damage_and_doubt_are_named(noise):
    group = zarr.create_group("two.zarr")
    for name in ("raw", "mask"):
        group.create_array(name, data=noise((70, 45)), chunks=(16, 16))
    zarr.create_group("plate.zarr", attributes={"ome": {"plate": {}}})
    Path("two.zarr/raw/c/1/1").write_bytes(b"damaged")
    Path("empty.zarr").mkdir()
    causes = {"two.zarr": "group of 2.*two.zarr.mask", "plate.zarr": "name one", "two.zarr/raw": "damaged"}
    for name, cause in (causes | {"empty.zarr": "not a Zarr store", "absent.zarr": "No such"}).items():
        with pytest.raises(InputError, match=f"^cannot read {name}: [^:]*{cause}"):
            read(name)


def test_without_the_extra_zarr_says_what_to_install():
    code = "import sys; sys.modules['zarr'] = None; import fewlux; fewlux.write('a.zarr', [[1, 2], [3, 4]])"
    error = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stderr
    assert "Zarr needs the dask extra: pip install" in error.splitlines()[-1]
