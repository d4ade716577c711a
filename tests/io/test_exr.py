"""EXR as renderers write it."""

import pickle
import struct
import zlib
from pathlib import Path

import numpy as np
import OpenImageIO as oiio
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from fewlux import InputError
from fewlux.io import check_writable, losses, read, rescaled, write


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


def attribute(name, kind, value):
    return name + b"\0" + kind + b"\0" + struct.pack("<i", len(value)) + value


def render_with(path, wanted):
    """A small render whose header has the attribute `wanted`, in place of a string of the same length."""
    filler = "x" * (len(wanted) - len(attribute(b"extra", b"string", b"")))
    render(path, np.zeros((3, 4, 1), "float32"), ("Y",), extra=filler)
    Path(path).write_bytes(
        Path(path).read_bytes().replace(attribute(b"extra", b"string", filler.encode()), wanted)
    )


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


@pytest.mark.parametrize("compression", ["none", "rle", "zips", "zip", "piz"])
def test_an_id_of_any_size_and_a_half_infinity_survive_beside_floats(noise, compression):
    types = ("half", "float", "uint")
    render("a.exr", np.zeros((40, 50, 3), "float32"), ("R", "Z", "id"), types, compression=compression)
    picture, ids = read("a.exr"), noise((40, 50), "uint32")
    # As floats, these would be a signalling NaN, a subnormal and minus zero.
    ids[0, :5] = 0x7F800001, 1, 0x80000000, 2**32 - 1, 2**24 + 1
    picture.array[..., 0], picture.array[..., 2] = np.inf, ids
    write("b.exr", picture)
    file = oiio.ImageInput.open("b.exr")
    assert tuple(map(str, file.spec().channelformats)) == types
    assert file.spec()["compression"] == compression
    assert_array_equal(file.read_image(0, 0, 2, 3, "uint")[..., 0], ids)
    assert np.isinf(file.read_image(0, 0, 0, 1, "half")).all()


def test_large_ids_on_both_sides_of_a_float_are_read_exactly(noise):
    render("a.exr", np.zeros((8, 9, 3), "float32"), ("k", "l", "m"), ("uint", "float", "uint"))
    picture = read("a.exr")
    picture.array[:] = np.dstack(
        [noise((8, 9), "uint32"), noise((8, 9), "float32"), ~noise((8, 9), "uint32")]
    )
    write("b.exr", picture)
    assert_array_equal(read("b.exr").array, picture.array)


def test_a_lossy_compression_is_not_applied_again(noise):
    render("a.exr", noise((40, 40, 3), "float32"), ("R", "G", "B"), compression="dwaa")
    array = noise((40, 40, 3), "float32")
    write("b.exr", array, metadata=read("a.exr").metadata)
    assert_array_equal(read("b.exr").array, array)


def test_integers_are_widened_and_never_rescaled(noise):
    write("a.exr", noise((8, 9), "uint16"))
    assert_array_equal(read("a.exr").array, noise((8, 9), "uint16").astype(np.float32), strict=True)


def test_parts_are_read_as_layers_and_written_as_they_were(noise):
    layout = {
        "beauty": ("RGB", "half", (0, 0, 9, 8)),
        "diffuse": ("RGB", "float", (2, 1, 4, 5)),
        "mattes": (("mist.Z", "object.id"), "float", (-1, 0, 9, 8)),
    }
    specs, arrays = [], []
    for name, (channels, kind, (x, y, width, height)) in layout.items():
        spec = oiio.ImageSpec(width, height, len(channels), kind)
        spec.channelnames, spec.x, spec.y, spec.full_width, spec.full_height = tuple(channels), x, y, 9, 8
        spec["name"], spec["note"] = name, f"about {name}"
        specs.append(spec)
        arrays.append(noise((height, width, len(channels)), "float16"))
    specs[2].channelformats = (oiio.TypeDesc("float"), oiio.TypeDesc("uint"))
    file = oiio.ImageOutput.create("exr")
    file.open("a.exr", tuple(specs))
    for index, (spec, array) in enumerate(zip(specs, arrays, strict=True)):
        assert not index or file.open("a.exr", spec, "AppendSubimage")
        assert file.write_image(array)
    file.close()

    picture = read("a.exr")
    assert picture.metadata.channel_names[2:4] == ("beauty.B", "diffuse.R")
    assert picture.metadata.channel_names[6:] == ("mist.Z", "object.id")
    assert_array_equal(picture.array[..., 3:6], np.pad(arrays[1], ((1, 2), (3, 3), (0, 0))))
    write("b.exr", picture)
    before, after = oiio.ImageInput.open("a.exr"), oiio.ImageInput.open("b.exr")
    for index in range(3):
        old, new = before.spec(index), after.spec(index)
        assert (new.channelnames, new.roi, new.roi_full) == (old.channelnames, old.roi, old.roi_full)
        assert (new["name"], new["note"]) == (old["name"], old["note"])
        assert (new.format, new.channelformats) == (old.format, old.channelformats)
    assert_array_equal(read("b.exr").array, picture.array, strict=True)


def test_attributes_of_every_kind_survive():
    spec = oiio.ImageSpec(4, 3, 3, "half")
    attributes = {
        "worldToCamera": ("matrix", tuple(map(float, range(16)))),
        "chromaticities": ("float[8]", (0.5, 0.25, 0.125, 0.75, 0.125, 0.0625, 0.25, 0.375)),
        "FramesPerSecond": ("rational", (24000, 1001)),
        "smpte:TimeCode": ("timecode", (0x01020304, 0)),
        "multiView": ("string[2]", ("left", "right")),
        "cryptomatte/3ae39a5/manifest": ("string", '{"W\u00fcrfel": "13851a76"}'),
    }
    for name, (kind, value) in attributes.items():
        spec.attribute(name, kind, value)
    file = oiio.ImageOutput.create("exr")
    assert file.open("a.exr", spec)
    assert file.write_image(np.zeros((3, 4, 3), "float16"))
    file.close()
    write("b.exr", pickle.loads(pickle.dumps(read("a.exr"))))
    after = oiio.ImageInput.open("b.exr").spec()
    assert {name: after.getattribute(name) for name in attributes} == {
        name: value for name, (_, value) in attributes.items()
    }


@pytest.mark.parametrize(
    ("kind", "value"),
    [(b"double", struct.pack("<d", 0.1)), (b"v2i", struct.pack("<2i", 3, 4)), (b"string", b"W\xfcrfel")],
)
def test_attributes_that_python_cannot_make_survive(kind, value):
    wanted = attribute(b"extra", kind, value)
    render_with("a.exr", wanted)
    write("b.exr", read("a.exr"))
    assert wanted in Path("b.exr").read_bytes()


def test_each_frame_of_a_folder_keeps_its_own_attributes(noise):
    Path("shot").mkdir()
    for frame in (1, 2):
        render(f"shot/{frame}.exr", noise((8, 9, 2), "float32"), ("Y", "Z"), frame=frame)
    write("copy", read("shot"))
    assert [oiio.ImageInput.open(f"copy/{frame}.exr").spec()["frame"] for frame in (1, 2)] == [1, 2]
    render("shot/3.exr", noise((8, 9, 2), "float32"), ("Y", "mist"))
    with pytest.raises(InputError, match=r"3\.exr has other channels"):
        read("shot")


def test_the_manifest_of_ids_survives():
    packed = zlib.compress(b"the names of the objects")
    manifest = attribute(b"idManifest", b"idmanifest", struct.pack("<Q", 24) + packed)
    render_with("a.exr", manifest)
    write("b.exr", read("a.exr"))
    assert manifest in Path("b.exr").read_bytes()
    assert "without the EXR's windows and attributes" in losses("b.tif", read("a.exr"))


def test_luminance_and_chroma_are_read_as_rgb():
    """The file is made by hand, since OpenImageIO writes none: 4x4, uncompressed, of one colour."""
    colour = np.array([0.8, 0.4, 0.2])
    luminance = colour @ (0.2126, 0.7152, 0.0722)
    sampling = {b"BY": 2, b"RY": 2, b"Y": 1}
    channels = b"".join(
        name + b"\0" + struct.pack("<iiii", 1, 0, step, step) for name, step in sampling.items()
    )
    header = b"".join(
        attribute(*each)
        for each in [
            (b"channels", b"chlist", channels + b"\0"),
            (b"compression", b"compression", b"\0"),
            (b"dataWindow", b"box2i", struct.pack("<4i", 0, 0, 3, 3)),
            (b"displayWindow", b"box2i", struct.pack("<4i", 0, 0, 3, 3)),
            (b"lineOrder", b"lineOrder", b"\0"),
            (b"pixelAspectRatio", b"float", struct.pack("<f", 1)),
            (b"screenWindowCenter", b"v2f", bytes(8)),
            (b"screenWindowWidth", b"float", struct.pack("<f", 1)),
        ]
    )
    header = b"\x76\x2f\x31\x01\x02\0\0\0" + header + b"\0"
    chroma = np.repeat(colour[[2, 0]] / luminance - 1, 2)
    rows = [np.float16([*chroma[: 0 if y % 2 else 4], *[luminance] * 4]).tobytes() for y in range(4)]
    lines = [struct.pack("<ii", y, len(row)) + row for y, row in enumerate(rows)]
    offsets = len(header) + 32 + np.cumsum([0, *map(len, lines[:-1])])
    Path("a.exr").write_bytes(header + offsets.astype("<u8").tobytes() + b"".join(lines))
    write("b.exr", read("a.exr"))
    assert_allclose(read("b.exr").array, np.broadcast_to(colour, (4, 4, 3)), rtol=0.01)


def test_the_windows_grow_with_the_image(noise):
    render("a.exr", noise((7, 9, 1), "float32"), ("Y",))
    write("b.exr", np.zeros((14, 18), "float32"), metadata=rescaled(read("a.exr"), (14, 18), 2))
    spec = oiio.ImageInput.open("b.exr").spec()
    assert (spec.x, spec.y, spec.width, spec.full_width, spec.full_height) == (6, -4, 18, 80, 60)
