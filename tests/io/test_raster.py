"""PNG, JPEG and their kin, against Pillow and libpng."""

from pathlib import Path

import imagecodecs
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image, ImageCms, ImageOps, PngImagePlugin

from fewlux import InputError
from fewlux.io import losses, read, write

PROFILE = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()


@pytest.mark.parametrize("dtype", ["uint8", "uint16"])
@pytest.mark.parametrize("shape", [(9, 11), (9, 11, 2), (9, 11, 3), (9, 11, 4)])
def test_png_agrees_with_libpng_and_alpha_touches_no_colour(noise, shape, dtype):
    array = noise(shape, dtype)
    Path("in.png").write_bytes(imagecodecs.png_encode(array))
    assert_array_equal(read("in.png").array, array, strict=True)
    write("out.png", read("in.png"))
    assert_array_equal(imagecodecs.png_decode(Path("out.png").read_bytes()), array, strict=True)


@pytest.mark.parametrize("name", ["a.png", "a.tif", "a.bmp", "a.gif"])
def test_a_palette_gives_true_colours(noise, name):
    image = Image.fromarray(noise((9, 11, 3))).quantize(7)
    image.save(name)
    assert_array_equal(read(name).array[..., :3], np.asarray(image.convert("RGB")), strict=True)


@pytest.mark.parametrize("name", ["a.png", "a.tif", "a.bmp", "a.pbm"])
def test_one_bit_is_white_where_set(noise, name):
    white = noise((9, 11)) > 127
    Image.fromarray(white).save(name)
    assert_array_equal(read(name).still()[..., 0] > 0, white)


def test_webp_keeps_colour_under_alpha(noise):
    Image.fromarray(noise((9, 11, 4))).save("a.webp", lossless=True, exact=True)
    assert_array_equal(read("a.webp").array, noise((9, 11, 4)))


@pytest.mark.parametrize("name", ["a.jpg", "a.png", "a.tif"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_a_rotated_file_is_read_as_displayed_and_not_rotated_twice(noise, name, orientation):
    exif = Image.Exif()
    exif[0x0112] = orientation
    Image.fromarray(noise((16, 24, 3))).save(name, exif=exif)
    with Path(name).open("rb") as file:
        displayed = np.asarray(ImageOps.exif_transpose(Image.open(file)))
    assert_allclose(read(name).array, displayed, atol=2)
    write("out.png", read(name))
    assert_allclose(np.asarray(ImageOps.exif_transpose(Image.open("out.png"))), displayed, atol=2)


@pytest.mark.parametrize("source", ["a.png", "a.jpg", "a.tif"])
@pytest.mark.parametrize("target", ["b.png", "b.jpg", "b.tif"])
def test_profile_and_resolution_pass_between_formats(noise, source, target):
    Image.fromarray(noise((9, 11, 3))).save(source, icc_profile=PROFILE, dpi=(300, 150))
    write(target, read(source))
    with Image.open(target) as written:
        assert written.info["icc_profile"] == PROFILE
        assert list(map(float, written.info["dpi"])) == pytest.approx([300, 150], rel=1e-3)


def test_a_png_keeps_its_gamma(noise):
    linear = PngImagePlugin.PngInfo()
    linear.add(b"gAMA", (100_000).to_bytes(4))
    Image.fromarray(noise((9, 11, 4))).save("a.png", pnginfo=linear)
    write("b.png", read("a.png"))
    assert Image.open("b.png").info["gamma"] == 1
    assert_array_equal(Image.open("b.png"), noise((9, 11, 4)))


def test_a_colour_profile_is_not_put_on_a_grey_image(noise, capfd):
    Image.fromarray(noise((9, 11, 3))).save("a.png", icc_profile=PROFILE)
    write("b.png", noise((9, 11)), metadata=read("a.png").metadata)
    assert "icc_profile" not in Image.open("b.png").info
    assert capfd.readouterr().err == ""


@pytest.mark.parametrize("name", ["a.png", "a.gif", "a.webp"])
def test_an_animation_is_not_cut_to_its_first_frame(noise, name):
    first, second = map(Image.fromarray, noise((2, 9, 11, 3)))
    first.save(name, save_all=True, append_images=[second])
    with pytest.raises(InputError, match="several frames"):
        read(name)


def test_a_flipped_bit_in_a_png_is_found(noise, capfd):
    write("a.png", noise((30, 30)))
    data = bytearray(Path("a.png").read_bytes())
    data[len(data) // 2] ^= 1
    Path("a.png").write_bytes(data)
    with pytest.raises(InputError, match="damaged"):
        read("a.png")
    assert capfd.readouterr().err == ""


def test_jpeg_is_written_finely(noise):
    write("a.jpg", noise((32, 32, 3)))
    assert np.abs(np.asarray(Image.open("a.jpg"), float) - noise((32, 32, 3))).mean() < 2


def test_hdr_keeps_radiance_and_refuses_what_it_has_no_code_for():
    radiance = np.logspace(-3, 4, 200, dtype=np.float32).reshape(10, 20, 1).repeat(3, axis=2)
    write("a.hdr", radiance)
    assert_allclose(imagecodecs.rgbe_decode(Path("a.hdr").read_bytes()), radiance, rtol=0.01)
    assert_allclose(read("a.hdr").array, radiance, rtol=0.01)
    with pytest.raises(InputError, match="negative"):
        write("b.hdr", -radiance)


@pytest.mark.parametrize("name", ["a.png", "a.tif", "a.bmp", "a.gif"])
def test_a_grey_palette_is_grey(noise, name):
    image = Image.fromarray(noise((9, 11))).quantize(7)
    image.save(name)
    assert_array_equal(read(name).array, np.asarray(image.convert("L")), strict=True)


@pytest.mark.parametrize("orientation", [1, 6])
def test_an_ultra_hdr_photograph_is_its_ordinary_picture(orientation):
    light = np.linspace(0.1, 3, 32 * 48 * 4).reshape(32, 48, 4).astype("float16")
    exif = Image.Exif()
    exif[0x0112] = orientation
    encoded, segment = bytes(imagecodecs.ultrahdr_encode(light)), exif.tobytes()
    Path("a.jpg").write_bytes(
        encoded[:2] + b"\xff\xe1" + (len(segment) + 2).to_bytes(2) + segment + encoded[2:]
    )
    picture = read("a.jpg")
    assert_array_equal(picture.array, np.asarray(ImageOps.exif_transpose(Image.open("a.jpg"))), strict=True)
    assert "without the HDR gain map" in losses("b.png", picture)


def test_an_hdr_file_keeps_its_exposure():
    encoded = bytes(imagecodecs.rgbe_encode(np.ones((8, 9, 3), "float32"), header=True))
    Path("a.hdr").write_bytes(encoded.replace(b"FORMAT", b"EXPOSURE=2.5\nEXPOSURE=2\nFORMAT"))
    write("b.hdr", read("a.hdr"))
    assert Path("b.hdr").read_bytes() == Path("a.hdr").read_bytes()
    assert losses("b.exr", read("a.hdr")) == ["without the header's EXPOSURE"]


def test_a_png_keeps_its_text_and_names_its_exif(noise):
    text, exif = PngImagePlugin.PngInfo(), Image.Exif()
    text.add_text("Author", "Ada")
    text.add_text("Comment", "a long scan", zip=True)
    exif[0x010F] = "a camera"
    Image.fromarray(noise((9, 11))).save("a.png", pnginfo=text, exif=exif)
    write("b.png", read("a.png"))
    assert Image.open("b.png").text == {"Author": "Ada", "Comment": "a long scan"}
    assert losses("b.tif", read("a.png")) == ["without PNG's text", "without the EXIF or XMP data"]
