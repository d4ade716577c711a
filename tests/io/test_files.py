"""What holds for every format."""

import struct
import subprocess
import sys
import zlib
from pathlib import Path

import numpy as np
import pytest
import tifffile
from numpy.testing import assert_array_equal
from PIL import Image

from fewlux import InputError
from fewlux.io import check_writable, list_images, read, write

HOLDS = {
    ".png": (("uint8", "uint16"), (1, 2, 3, 4)),
    ".tif": (("uint8", "uint16", "int16", "int64", "float16", "float32", "float64"), (1, 2, 3, 4, 31)),
    ".exr": (("float16", "float32", "uint32"), (1, 2, 3, 4, 31)),
    ".npy": (("int8", "float64"), (1, 3)),
    ".bmp": (("uint8",), (1, 3)),
    ".pgm": (("uint8", "uint16"), (1,)),
    ".ppm": (("uint8",), (3,)),
}


@pytest.mark.parametrize("extension", HOLDS)
@pytest.mark.parametrize("size", [(13, 7), (1, 3), (4, 1), (3, 4)])
def test_every_bit_comes_back(noise, extension, size):
    types, channel_counts = HOLDS[extension]
    for dtype in types:
        for channels in channel_counts:
            array, axes = noise((*size, channels), dtype), "yxc"
            if channels == 1:
                array, axes = array[..., 0], "yx"
            write(f"a{extension}", array, axes=axes)
            picture = read(f"a{extension}")
            assert_array_equal(np.asarray(picture), array, strict=True)
            assert picture.axes == axes


@pytest.mark.parametrize("extension", [".png", ".tif", ".exr", ".npy"])
def test_memory_order_and_byte_order_do_not_matter(noise, extension):
    array = noise((10, 12, 3), "uint16")
    for view in (np.asfortranarray(array), array[::-1, ::2], array.astype(">u2")):
        write(f"a{extension}", view)
        assert_array_equal(read(f"a{extension}").array, view)


@pytest.mark.parametrize("name", ["A.PNG", "a b [1] (2).png", "写真 ü.Exr", "100%d #?x=1.png", "Ω.TIFF"])
def test_any_name_works(noise, name):
    write(name, noise((5, 6)))
    assert_array_equal(read(name).array, noise((5, 6)))
    assert [path.name for path in Path().iterdir()] == [name]


def test_channels_first_become_colours(noise):
    write("a.png", noise((3, 8, 9)), axes="cyx")
    assert_array_equal(Image.open("a.png"), noise((3, 8, 9)).transpose(1, 2, 0))


def test_booleans_become_black_and_white():
    write("a.png", np.eye(4, dtype=bool))
    assert_array_equal(Image.open("a.png"), 255 * np.eye(4))


def test_axes_stay_unknown_until_they_are_named(noise):
    np.save("cube.npy", noise((6, 7, 8)))
    assert read("cube.npy").axes is None
    assert read("cube.npy", axes="CYX").axes == "cyx"
    with pytest.raises(InputError, match=r"cube\.npy.*name 2 axes"):
        read("cube.npy", axes="yx")


@pytest.mark.parametrize(
    ("name", "shape", "dtype", "axes", "message"),
    [
        ("a.png", (5, 6), "float32", None, r"PNG cannot hold float32 values; use \.tif or \.exr or \.npy$"),
        ("a.png", (5, 6), "int16", None, "PNG cannot hold int16"),
        ("a.exr", (5, 6), "float64", None, r"EXR cannot hold float64 values; use \.tif or \.npy$"),
        ("a.jpg", (5, 6), "uint16", None, r"JPEG cannot hold uint16 values; use \.png"),
        ("a.jpg", (5, 6, 4), "uint8", None, "JPEG cannot hold 4 channels"),
        ("a.jpg", (1, 70_000), "uint8", None, "a side of more than"),
        ("a.png", (5, 6, 7), "uint8", "yxc", r"PNG cannot hold 7 channels; use \.tif"),
        ("a.jpg", (5, 6, 7), "uint8", "tyx", r"JPEG cannot hold the axes tyx; use \.tif or \.npy or \.mkv"),
        ("a.hdr", (5, 6), "float32", None, "HDR cannot hold 1 channel;"),
        ("a.xyz", (5, 6), "uint8", None, r"extension.*use \.png"),
    ],
)
def test_a_format_that_cannot_hold_it_is_refused(name, shape, dtype, axes, message):
    with pytest.raises(InputError, match=message):
        check_writable(name, shape, dtype, axes=axes)
    with pytest.raises(InputError, match=message):
        write(name, np.zeros(shape, dtype), axes=axes)
    assert not list(Path().iterdir())


@pytest.mark.parametrize("extension", [".png", ".tif", ".exr", ".npy", ".jpg", ".hdr", ".bmp", ".ppm"])
def test_a_truncated_file_is_never_a_partial_picture(noise, extension, capfd):
    path = Path(f"a{extension}")
    write(path, noise((40, 30, 3)))
    whole = path.read_bytes()
    for length in [0, 3, 10, *range(30, len(whole) - 8, len(whole) // 40), len(whole) - 8]:
        path.write_bytes(whole[:length])
        with pytest.raises(InputError, match=r"^cannot read a\.\w+: [^\n]+$"):
            read(path)
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize("extension", [".png", ".tif", ".exr", ".npy", ".jpg", ".webp", ".doc"])
def test_a_file_that_is_not_an_image_is_named(extension, capfd):
    Path(f"a{extension}").write_text("not an image " * 20)
    with pytest.raises(InputError, match=f"cannot read a{extension}"):
        read(f"a{extension}")
    with pytest.raises(InputError, match="No such file"):
        read(f"absent{extension}")
    assert capfd.readouterr() == ("", "")


def test_a_pickle_is_never_loaded():
    np.save("a.npy", np.array([[{}, {}]], object))
    with pytest.raises(InputError, match="not an array of numbers"):
        read("a.npy")


def test_a_huge_image_is_refused_from_its_header():
    Image.new("L", (8, 8)).save("a.png")
    data = bytearray(Path("a.png").read_bytes())
    data[16:24] = struct.pack(">II", 50_000, 50_000)
    data[29:33] = struct.pack(">I", zlib.crc32(data[12:29]))
    Path("a.png").write_bytes(data)
    with pytest.raises(InputError, match=r"header claims|50000x50000"):
        read("a.png")

    tifffile.imwrite("a.tif", np.zeros((8, 8), np.uint8), metadata=None)
    with tifffile.TiffFile("a.tif", mode="r+") as file:
        for tag in ("ImageWidth", "ImageLength", "RowsPerStrip"):
            file.pages[0].tags[tag].overwrite(50_000)
    with pytest.raises(InputError, match=r"50000x50000.*2,147,483,648"):
        read("a.tif")


FULL_DISK = """
import pathlib, resource, signal, numpy, fewlux.io
signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
clip = numpy.random.default_rng(0).integers(0, 255, (3, 90, 90, 3), "uint8")
for path in sorted(pathlib.Path().iterdir()):
    image = fewlux.io.Picture(clip, "tyxc") if path.suffix in (".mkv", ".mp4", ".y4m") else clip[0]
    whole = path.with_stem("whole")
    fewlux.io.write(whole, image)
    size = whole.stat().st_size
    whole.unlink()
    for room in (10, size // 2, size - 1):
        limits = resource.getrlimit(resource.RLIMIT_FSIZE)
        resource.setrlimit(resource.RLIMIT_FSIZE, (room, limits[1]))
        try:
            fewlux.io.write(path, image)
        except OSError as error:
            print(error)
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
"""


@pytest.mark.skipif(sys.platform == "win32", reason="needs a limit on file size")
def test_a_full_disk_leaves_the_earlier_file():
    paths = [
        Path(f"a.{kind}")
        for kind in ["bmp", "exr", "hdr", "jpg", "mkv", "mp4", "npy", "png", "ppm", "tif", "y4m"]
    ]
    for path in paths:
        path.write_text("earlier")
    run = subprocess.run([sys.executable, "-Bc", FULL_DISK], capture_output=True, text=True)
    causes = [line.partition(":")[0] for line in run.stdout.splitlines()]
    assert causes == [f"cannot write {path}" for path in paths for _ in range(3)], run.stdout + run.stderr
    assert run.stderr == ""
    assert {path: path.read_text() for path in Path().iterdir()} == dict.fromkeys(paths, "earlier")


def test_a_folder_is_listed_in_natural_order_without_strays():
    for name in ("f10.png", "f2.PNG", "F3.tif", ".DS_Store", "._f2.png", "notes.txt"):
        Path(name).touch()
    Path("inner.png").mkdir()
    assert [path.name for path in list_images(".")] == ["f2.PNG", "F3.tif", "f10.png"]
    with pytest.raises(InputError, match="no image files"):
        list_images("inner.png")


OTHER_OUTPUTS = """
import resource, signal, numpy, fewlux.io
from fewlux.core.archive import save_archive
from fewlux.core.lazy import LazyArray
from fewlux.io.points import write_points
from fewlux.io.writer import write_lazily
signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
clip = fewlux.io.Picture(numpy.random.default_rng(0).integers(0, 255, (3, 90, 90), "uint8"), "tyx")
writers = {
    "frames": lambda name: fewlux.io.write(name, clip),
    "a.zarr": lambda name: fewlux.io.write(name, clip),
    "a.ome.tif": lambda name: write_lazily(name, clip, LazyArray.of(clip.array)),
    "a.csv": lambda name: write_points(name, clip.array.reshape(-1, 2), "xy"),
    "a.npz": lambda name: save_archive(name, "prior", {"values": clip.array}),
}
resource.setrlimit(resource.RLIMIT_FSIZE, (2000, 2000))
for name, write in writers.items():
    try:
        write(name)
    except OSError as error:
        print(error)
"""


@pytest.mark.skipif(sys.platform == "win32", reason="needs a limit on file size")
def test_a_full_disk_names_every_kind_of_output():
    run = subprocess.run([sys.executable, "-Bc", OTHER_OUTPUTS], capture_output=True, text=True)
    names = ["frames", "a.zarr", "a.ome.tif", "a.csv", "a.npz"]
    assert run.stdout.splitlines() == [f"cannot write {name}: File too large" for name in names]
    assert (run.stderr, list(Path().iterdir())) == ("", [])
