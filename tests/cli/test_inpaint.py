"""``fewlux inpaint``, on masks and images as users bring them."""

from pathlib import Path

import numpy as np
import pytest
import tifffile
from numpy.testing import assert_array_equal
from PIL import Image

import fewlux

QUICK = "--method delaunay"


def pixels(path):
    return np.asarray(Image.open(path))


@pytest.fixture
def expected(photograph, known):
    return fewlux.inpaint(photograph, known, method="delaunay")


def test_it_rebuilds_and_says_what_it_assumed(run, known, photograph):
    line = run("inpaint samples.png --known known.png -o out.png")
    result = pixels("out.png")
    assert_array_equal(result[known], photograph[known])
    assert np.abs(result - photograph.astype(float)).mean() < 7
    assert line.count("\n") == 1
    for fact in ("48x64x3 (yxc) uint8", f"{100 * known.mean():.1f} % known", "exact", "method auto"):
        assert fact in line


def test_every_way_to_store_a_mask_gives_the_same_result(run, known, expected):
    white = Image.fromarray(known).convert("L")
    Image.fromarray(known.astype(np.uint8)).save("ones.png")
    Image.fromarray(known * np.uint16(65535)).save("deep.png")
    for mode in ("L", "LA", "P", "RGB", "RGBA"):
        white.convert(mode).save(f"{mode}.png")
    white.save("mask.gif")
    white.convert("RGBA").save("rgba.tif")
    np.save("mask.npy", known)
    tifffile.imwrite("bits.tif", known)
    for mask in sorted(set(Path().iterdir()) - {Path("truth.png"), Path("samples.png")}):
        run(f"inpaint samples.png --known {mask} -o out.png --force {QUICK}")
        assert_array_equal(pixels("out.png"), expected, mask.name)


def test_missing_and_missing_value_agree_with_known(run, known, expected):
    Image.fromarray(~known).save("missing.png")
    for marker in ("--missing missing.png", "--missing-value 0"):
        run(f"inpaint samples.png {marker} -o out.png --force {QUICK}")
        assert_array_equal(pixels("out.png"), expected)


@pytest.mark.parametrize("value", ["nan", "-999", "0.1", "inf"])
def test_a_missing_value_must_fill_every_channel(run, known, photograph, value):
    image = np.where(known[..., None], photograph, float(value)).astype(np.float32)
    image[known, 0] = 0.1
    np.save("in.npy", image)
    run(f"inpaint in.npy --missing-value {value} -o out.npy {QUICK}")
    assert_array_equal(np.load("out.npy"), fewlux.inpaint(image, known, method="delaunay"))


def test_a_mask_for_each_channel_lines_up_by_axis_name(run, photograph):
    known = np.random.default_rng(0).random(photograph.shape) < 0.4
    Image.fromarray(known * np.uint8(255)).convert("RGBA").save("known.png")
    tifffile.imwrite("in.tif", photograph.transpose(2, 0, 1), imagej=True, metadata={"axes": "CYX"})
    run(f"inpaint in.tif --known known.png -o out.png {QUICK}")
    assert_array_equal(pixels("out.png"), fewlux.inpaint(photograph, known, method="delaunay"))


def test_a_mask_drawn_on_a_rotated_jpeg_lines_up(run, known, photograph):
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.fromarray(np.rot90(photograph)).save("in.jpg", exif=exif, quality=100, subsampling=0)
    run(f"inpaint in.jpg --known known.png -o out.png {QUICK}")
    assert np.abs(pixels("out.png") - photograph.astype(float))[known].max() < 5


def test_alpha_is_a_channel_and_not_a_mask(run, known, photograph):
    image = np.dstack([photograph, np.broadcast_to(np.arange(64, dtype=np.uint8), known.shape)])
    Image.fromarray(image).save("in.png")
    run(f"inpaint in.png --known known.png -o out.png {QUICK}")
    assert_array_equal(pixels("out.png")[known], image[known])
    assert_array_equal(pixels("out.png")[8:-8, 8:-8, 3], image[8:-8, 8:-8, 3])


def test_a_scientific_tiff_keeps_its_bits_and_its_scale(run, known):
    cube = np.random.default_rng(0).integers(-30_000, 30_000, (7, 48, 64), np.int16)
    tifffile.imwrite("in.tif", cube, byteorder=">", resolution=(50, 50), resolutionunit="centimeter")
    run(f"inpaint in.tif --axes cyx --known known.png -o out.tif {QUICK}")
    with tifffile.TiffFile("out.tif") as file:
        assert_array_equal(file.asarray()[:, known], cube[:, known], strict=True)
        assert file.pages[0].resolution == (50, 50)


def test_dtype_changes_the_type_and_not_the_units(run, known, photograph):
    run(f"inpaint samples.png --known known.png -o out.exr --dtype float32 {QUICK}")
    assert_array_equal(fewlux.read("out.exr").array[known], photograph[known].astype(np.float32), strict=True)


def test_stride_reaches_the_method(run, known, photograph):
    run("inpaint samples.png --known known.png -o out.png --method subspace --stride 7")
    expected = fewlux.inpaint(photograph, known, method=fewlux.methods.Subspace(stride=7))
    assert_array_equal(pixels("out.png"), expected)


def test_noise_is_a_number_or_a_map(run, known, photograph):
    levels = np.linspace(5, 20, known.size, dtype=np.float32).reshape(known.shape)
    tifffile.imwrite("map.tif", levels)
    for text, noise in (("12.5", 12.5), ("map.tif", levels), ("Poisson", "poisson"), ("auto", "auto")):
        line = run(
            f"inpaint samples.png --known known.png -o out.png --force --method subspace --noise {text}"
        )
        assert_array_equal(
            pixels("out.png"),
            fewlux.inpaint(photograph, known, method="subspace", noise=noise, dtype="uint8"),
        )
        assert "; noise " in line


def test_uncertainty_and_report(run, known, photograph):
    line = run("inpaint samples.png --known known.png -o out.png --uncertainty u.tif --report r.html")
    expected = fewlux.inpaint(photograph, known, full_output=True)
    assert_array_equal(pixels("out.png"), expected.image)
    assert_array_equal(tifffile.imread("u.tif"), expected.uncertainty, strict=True)
    page, estimate = Path("r.html").read_text("utf-8"), f"{expected.estimated_psnr:.1f} dB"
    assert estimate in line
    assert estimate in page
    assert "<td>known.png</td>" in page


@pytest.mark.parametrize(
    ("marker", "cause"),
    [
        ("", "--missing-value"),
        ("--missing-value 7", "no pixel has the --missing-value 7"),
        ("--known small.png", "is 24x32, but the image needs"),
        ("--known black.png", "no pixel is known"),
        ("--known lossy.jpg", "grey values"),
        ("--known absent.png", "cannot read absent.png"),
        ("--known known.png --missing-value 0", "only one of"),
        ("--known known.png --stride 2", "--stride needs --method subspace"),
    ],
)
def test_bad_marks_are_named(refused, known, marker, cause):
    Image.fromarray(known[::2, ::2]).save("small.png")
    Image.fromarray(known & False).save("black.png")
    Image.fromarray(known).convert("L").save("lossy.jpg")
    assert cause in refused(f"inpaint samples.png -o out.png {QUICK} {marker}")
