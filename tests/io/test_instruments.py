"""Instruments' files, made by the readers' own writers where they have one, and otherwise by hand."""

import struct
import subprocess
import sys
from fractions import Fraction
from pathlib import Path
from types import SimpleNamespace

import h5py
import numpy as np
import pytest
import tifffile
from numpy.testing import assert_allclose, assert_array_equal

from fewlux import InputError
from fewlux.io import Axis, Channel, losses, open_source, read, write

SCAN = [
    {"name": "y", "units": "nm", "scale": 0.5, "offset": 10.0, "navigate": True},
    {"name": "x", "units": "nm", "scale": 0.25, "offset": -4.0, "navigate": True},
]
ENERGY = {"name": "Energy loss", "units": "eV", "scale": 2.0, "offset": 700.0, "navigate": False}


def save_signal(module, path, data, axes):
    """Through one of RosettaSciIO's writers."""
    signal = {
        "data": data,
        "axes": [
            axis
            | {"size": n, "index_in_array": i, "_type": "DataAxis" if "axis" in axis else "UniformDataAxis"}
            for i, (axis, n) in enumerate(zip(axes, data.shape, strict=True))
        ],
        "metadata": {"General": {"title": "map"}, "Signal": {"signal_type": ""}},
        "original_metadata": {},
        "attributes": {"_lazy": False, "ragged": False},
        "package_info": {"name": "hyperspy", "version": "2.0"},
        "learning_results": {},
        "models": {},
        "tmp_parameters": {},
    }
    pytest.importorskip(f"rsciio.{module}").file_writer(path, signal)


@pytest.mark.parametrize(
    ("module", "name"), [("hspy", "a.hspy"), ("hspy", "a.hdf5"), ("nexus", "a.nxs"), ("emd", "a.emd")]
)
def test_a_spectrum_image_reaches_ome_tiff_whole(noise, module, name, capfd):
    cube = noise((6, 7, 40), "float32")
    save_signal(module, name, cube, [*SCAN, ENERGY])
    capfd.readouterr()
    write("b.ome.tif", read(name))
    with tifffile.TiffFile("b.ome.tif") as file:
        assert_array_equal(file.asarray(), cube.transpose(2, 0, 1))
        pixels = tifffile.xml2dict(file.ome_metadata)["OME"]["Image"]["Pixels"]
    assert (pixels["PhysicalSizeY"], pixels["PhysicalSizeX"], pixels["PhysicalSizeXUnit"]) == (
        0.5,
        0.25,
        "nm",
    )
    assert (pixels["Plane"][0]["PositionY"], pixels["Plane"][0]["PositionX"]) == (10, -4)
    assert [each["Name"] for each in pixels["Channel"][:2]] == ["700 eV", "702 eV"]
    assert losses("b.ome.tif", read(name)) == ["without the file's other records"]
    assert capfd.readouterr() == ("", "")


def axis(name=None, units=None, *, navigate):
    return {"name": name, "units": units, "scale": 2.0, "offset": 0.0, "navigate": navigate}


IMAGE = [axis(navigate=False)] * 2


@pytest.mark.parametrize(
    ("axes", "letters"),
    [
        (IMAGE, "yx"),
        ([axis(navigate=True), *IMAGE], "zyx"),
        ([axis("when", "ms", navigate=True), *IMAGE], "tyx"),
        ([axis("tilt", "deg", navigate=True), *IMAGE], "zyx"),
        ([axis(navigate=True), axis(navigate=True), axis(navigate=False)], "yxc"),
        ([ENERGY, axis("y", navigate=False), axis("x", navigate=False)], "cyx"),
        ([SCAN[1], SCAN[0], ENERGY], "xyc"),
        ([SCAN[1], ENERGY], "yxc"),
        ([*SCAN, *IMAGE], None),
    ],
)
def test_axes_are_named_by_their_names_units_and_roles(noise, axes, letters):
    data = noise((5, 6, 7, 8)[: len(axes)])
    save_signal("hspy", "a.hspy", data, axes)
    assert read("a.hspy").axes == letters
    assert_array_equal(read("a.hspy").array.squeeze(), data)


def test_a_reciprocal_unit_and_an_uneven_spectrum_survive(noise):
    shifts = {"name": "Raman shift", "units": "1/cm", "axis": np.array([900.0, 500, 200]), "navigate": False}
    save_signal("hspy", "a.hspy", noise((6, 7, 3)), [*(each | {"units": "1/nm"} for each in SCAN), shifts])
    for name in ("b.ome.tif", "b.ome.zarr", "b.tif"):
        write(name, read("a.hspy"))
        after = read(name).metadata
        assert (after.pixel_size, after.unit, after.spectrum.values) == ((0.5, 0.25), "1/nm", (900, 500, 200))


def test_a_large_file_is_read_a_window_at_a_time(noise, monkeypatch):
    monkeypatch.setattr("fewlux.io.reader.VALUES_AT_ONCE", 100)
    cube = noise((6, 7, 40))
    save_signal("hspy", "a.hspy", cube, [*SCAN, ENERGY])
    with h5py.File("a.h5", "w") as file:
        file["cube"] = cube
    for name in ("a.hspy", "a.h5"):
        assert_array_equal(open_source(name).stored[2:5, 1, 30:], cube[2:5, 1, 30:])


def test_one_dataset_of_several_is_named(noise):
    with h5py.File("a.h5", "w") as file:
        file["scan/raw"], file["scan/exposure"] = noise((8, 9)), [1.0, 2.0]
    assert_array_equal(read("a.h5").array, noise((8, 9)))
    with h5py.File("a.h5", "a") as file:
        file["scan/dark"] = ~noise((8, 9))
    with pytest.raises(InputError, match=r"2 separate images \(scan/dark, scan/raw\).* a\.h5:scan/dark$"):
        read("a.h5")
    for name in ("raw", "/scan/raw", "2"):
        assert_array_equal(read(f"a.h5:{name}").array, noise((8, 9)))
    with pytest.raises(InputError, match="'flat' names none of its images"):
        read("a.h5:flat")


def test_dimension_scales_give_the_axes(noise):
    with h5py.File("a.h5", "w") as file:
        file["heights"] = noise((3, 8, 9), "float32")
        file["heights"].attrs["_FillValue"] = -1e30
        for index, (name, unit, step) in enumerate([("time", "s", 0.5), ("y", "m", 2e-6), ("x", "m", 3e-6)]):
            file[name] = step * np.arange(file["heights"].shape[index])
            file[name].attrs["units"] = unit
            file[name].make_scale()
            file["heights"].dims[index].attach_scale(file[name])
    picture = read("a.h5")
    assert (picture.axes, picture.metadata.frame_rate, picture.metadata.no_data) == (
        "tyx",
        2,
        np.float32(-1e30),
    )
    assert (picture.metadata.pixel_size, picture.metadata.unit) == ((2, 3), "um")


def test_nexus_s_default_is_followed_through_a_link(noise):
    with h5py.File("a.nxs", "w") as file:
        file["entry/detector/frames"], file["entry/detector/dark"] = noise((4, 5, 3)), noise((4, 5))
        file.attrs["default"], file["entry"].attrs["default"] = "entry", "plot"
        for name in ("other", "plot"):
            group = file.create_group(f"entry/{name}")
            group.attrs.update(NX_class="NXdata", signal="counts", axes=["sample_y", "sample_x", "energy"])
            group["counts"] = h5py.SoftLink("/entry/detector/frames") if name == "plot" else ~noise((4, 5, 3))
            for field, unit, places in (
                ("sample_y", "mm", [0, 2, 4, 6]),
                ("sample_x", "um", 500 * np.arange(5)),
                ("energy", "keV", [1, 2, 4, 8]),
            ):
                group[field] = places
                group[field].attrs["units"] = unit
    picture = read("a.nxs")
    assert_array_equal(picture.array, noise((4, 5, 3)))
    assert (picture.axes, picture.metadata.pixel_size) == ("yxc", (2000, 500))
    assert picture.metadata.spectrum.values == (1.5, 3, 6)
    assert "the file's other images" in picture.metadata.dropped
    assert read("a.nxs:dark").axes == "yx"


@pytest.mark.parametrize(("mode", "dtype"), [(0, "int8"), (0, "uint8"), (1, "int16"), (2, "float32")])
def test_an_mrc_volume(noise, mode, dtype):
    pytest.importorskip("rsciio")
    volume = noise((3, 8, 9), dtype)
    header = struct.pack(
        "<10i6f3i3f",
        9,
        8,
        3,
        mode,
        0,
        0,
        0,
        9,
        8,
        3,
        45,
        40,
        60,
        90,
        90,
        90,
        1,
        2,
        3,
        volume.min(),
        volume.max(),
        0,
    )
    Path("a.mrc").write_bytes(header.ljust(1024, b"\0") + volume.tobytes())
    picture = read("a.mrc")
    assert_array_equal(picture.array, volume, strict=True)
    assert (picture.axes, picture.metadata.pixel_size, picture.metadata.z_axis) == (
        "zyx",
        (0.5, 0.5),
        Axis(2, 0, "nm"),
    )


def test_a_czi_of_channels_slices_and_scenes(noise):
    czi = pytest.importorskip("pylibCZIrw.czi")
    stacks = noise((2, 3, 2, 8, 9), "uint16")
    with czi.create_czi("a.czi") as file:
        for scene, z, c in np.ndindex(stacks.shape[:3]):
            file.write(stacks[scene, z, c, ..., None], (100 * scene, 0), {"Z": z, "C": c}, scene=scene)
        file.write_metadata(channel_names={0: "DAPI", 1: "GFP"}, scale_x=2e-7, scale_y=3e-7, scale_z=1e-6)
    with pytest.raises(InputError, match="scene1, scene2"):
        read("a.czi")
    picture = read("a.czi:scene2")
    assert_array_equal(picture.array, stacks[1], strict=True)
    assert (picture.axes, picture.metadata.channel_names) == ("zcyx", ("DAPI", "GFP"))
    assert (picture.metadata.pixel_size, picture.metadata.origin) == ((0.3, 0.2), (0, 20))
    assert picture.metadata.z_axis == Axis(1, 0, "um")


def test_a_czi_in_colour_is_red_first(noise):
    with pytest.importorskip("pylibCZIrw.czi").create_czi("a.czi") as file:
        file.write(noise((8, 9, 3))[..., ::-1])
    assert_array_equal(read("a.czi").array, noise((8, 9, 3)), strict=True)


def test_the_signals_of_an_afm_scan_are_its_channels(noise):
    objects = pytest.importorskip("gwyfile.objects")
    signals, container = noise((2, 8, 10), "float64"), objects.GwyContainer()
    for index, title in enumerate(("Height", "Phase")):
        container[f"/{index}/data"] = objects.GwyDataField(
            signals[index], xreal=1e-6, yreal=4e-7, si_unit_xy=objects.GwySIUnit(unitstr="m")
        )
        container[f"/{index}/data/title"] = title
    container.tofile("a.gwy")
    picture = read("a.gwy")
    assert_array_equal(picture.array, signals)
    assert (picture.metadata.channel_names, picture.metadata.pixel_size) == (("Height", "Phase"), (0.05, 0.1))
    assert_array_equal(read("a.gwy:phase").array, signals[1])


def test_an_igor_wave_has_x_first(noise):
    pytest.importorskip("igor2")
    layers = noise((2, 8, 10), "float32")
    labels = b"".join(name.ljust(32, b"\0") for name in (b"", b"HeightTrace", b"ZTrace\0race"))
    sizes = struct.pack(
        "<hh15i", 5, 0, 320 + layers.nbytes, 0, 0, 0, 0, 0, 0, 0, 0, 0, len(labels), 0, 0, 0, 0
    )
    wave = struct.pack("<12xih8xh32s8x4i", layers.size, 2, 1, b"scan", 10, 8, 2, 0)
    wave += struct.pack("<8d4s4s4s", 2e-9, 3e-9, 1, 1, 0, 0, 0, 0, b"m", b"m", b"m")
    Path("a.ibw").write_bytes(sizes + wave.ljust(320, b"\0") + layers.tobytes() + labels)
    picture = read("a.ibw")
    assert_array_equal(picture.array, layers)
    assert (picture.axes, picture.metadata.channel_names) == ("cyx", ("HeightTrace", "ZTrace"))
    assert_allclose(picture.metadata.pixel_size, (0.003, 0.002))


def test_a_lif_scan_through_depth_is_an_image(noise):
    pytest.importorskip("liffile")
    section = noise((5, 9))
    dimensions = "".join(
        f'<DimensionDescription DimID="{number}" NumberOfElements="{count}" Origin="0" '
        f'Length="{length}" Unit="m" BytesInc="{stride}" BitInc="0"/>'
        for number, count, length, stride in ((1, 9, 8e-6, 1), (3, 5, 8e-6, 9))
    )
    channel = (
        '<ChannelDescription DataType="0" ChannelTag="0" Resolution="8" NameOfMeasuredQuantity="" Min="0" '
        'Max="255" Unit="" LUTName="Gray" IsLUTInverted="0" BytesInc="0" BitInc="0"/>'
    )
    xml = (
        '<LMSDataContainerHeader Version="2"><Element Name="a"><Data><Experiment/></Data><Children>'
        f'<Element Name="xz"><Data><Image><ImageDescription><Channels>{channel}</Channels>'
        f"<Dimensions>{dimensions}</Dimensions></ImageDescription></Image></Data>"
        '<Memory Size="45" MemoryBlockID="M"/></Element></Children></Element></LMSDataContainerHeader>'
    )
    header = struct.pack("<IIBI", 0x70, 2 * len(xml) + 5, 0x2A, len(xml)) + xml.encode("utf-16-le")
    block = struct.pack("<IIBQBI", 0x70, 16, 0x2A, 45, 0x2A, 1) + "M".encode("utf-16-le")
    Path("a.lif").write_bytes(header + block + section.tobytes())
    picture = read("a.lif")
    assert_array_equal(picture.array, section)
    assert (picture.axes, picture.metadata.pixel_size) == ("yx", (2, 1))


def test_an_nd2_of_positions_times_and_channels(noise, monkeypatch):
    """Nothing writes ND2, so a stand-in gives what the reader would."""
    values = noise((3, 2, 2, 8, 9))
    channel = SimpleNamespace(
        name="GFP", color=(0, 255, 0, 1.0), excitationLambdaNm=488.0, emissionLambdaNm=509.0
    )
    volume = SimpleNamespace(axesCalibrated=(True, True, False))

    class File:
        metadata = SimpleNamespace(channels=[SimpleNamespace(channel=channel, volume=volume)] * 2)
        loop_indices = tuple({"T": t, "P": p} for t, p in np.ndindex(3, 2))

        def __init__(self, path):
            self.sizes = dict(zip("TPCYX", values.shape, strict=True))

        def __exit__(self, *error): ...
        def __enter__(self):
            return self

        def voxel_size(self):
            return 0.2, 0.3, 1.0

        def to_dask(self):
            return values

        def frame_metadata(self, index):
            return SimpleNamespace(
                channels=[SimpleNamespace(time=SimpleNamespace(relativeTimeMs=100.0 * index**2))]
            )

    monkeypatch.setitem(sys.modules, "nd2", SimpleNamespace(ND2File=File))
    Path("a.nd2").write_text("a stand-in")
    picture = read("a.nd2:position2")
    assert_array_equal(picture.array, values[:, 1])
    assert (picture.axes, picture.metadata.pixel_size) == ("tcyx", (0.3, 0.2))
    assert picture.metadata.frame_times == (0, Fraction(2, 5), Fraction(8, 5))
    assert picture.metadata.channel_details[1] == Channel("00FF00", 488, 509)


EXTENSIONS = ["dm3", "dm4", "emd", "mrc", "hspy", "czi", "nd2", "lif", "wdf", "gwy", "ibw"]


@pytest.mark.parametrize("extension", [*EXTENSIONS, "h5", "nxs"])
def test_a_file_of_something_else_is_one_line(extension, capfd):
    Path(f"a.{extension}").write_text("not a measurement " * 200)
    with pytest.raises(InputError, match=rf"^cannot read a\.{extension}: [^\n]+$"):
        read(f"a.{extension}")
    assert capfd.readouterr() == ("", "")


WITHOUT_THE_EXTRA = """
import pathlib, sys
sys.modules.update(dict.fromkeys(["rsciio", "nd2", "liffile", "pylibCZIrw", "gwyfile", "igor2"]))
import fewlux
for path in pathlib.Path().iterdir():
    try:
        fewlux.read(path)
    except fewlux.InputError as error:
        print(error)
"""


def test_without_the_extra_the_error_says_what_to_install():
    for extension in EXTENSIONS:
        Path(f"a.{extension}").write_text("anything")
    lines = subprocess.run([sys.executable, "-c", WITHOUT_THE_EXTRA], capture_output=True, text=True).stdout
    too_new = sys.version_info >= (3, 14)
    assert lines.count("need the instruments extra: pip install") == len(EXTENSIONS) - too_new
    assert lines.count("need Python 3.13 or older") == too_new


def test_where_the_extra_has_no_czi_reader_the_error_names_the_python(monkeypatch):
    Path("a.czi").write_text("anything")
    monkeypatch.setitem(sys.modules, "pylibCZIrw", None)
    monkeypatch.setattr("fewlux.io.formats.instruments.sys", SimpleNamespace(version_info=(3, 14)))
    with pytest.raises(InputError, match=r"need Python 3\.13 or older"):
        read("a.czi")
