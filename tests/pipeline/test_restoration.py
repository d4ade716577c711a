"""`inpaint_file` and `denoise_file`, from Python."""

from pathlib import Path

import numpy as np
import pytest
import tifffile
from numpy.testing import assert_array_equal

import fewlux
from fewlux import InputError, NoiseModel, pipeline


@pytest.mark.parametrize("task", ["inpaint", "denoise"])
@pytest.mark.parametrize("axes", ["tyx", "tyxc"], ids=["grey", "RGB"])
def test_a_clip_gets_one_answer_from_the_library_a_video_and_a_stack(colour, sampled, task, axes):
    clip = np.stack([colour[30:46, frame // 2 :][:, 40:58] for frame in range(27)])
    clip = clip if "c" in axes else clip[..., 1]
    clip = (clip + np.random.default_rng(0).normal(0, 8, clip.shape)).clip(0, 255).astype(np.uint8)
    known = sampled(clip.shape[:3], 0.5)
    known[9:25] = False
    np.save("known.npy", known)
    expected = (
        fewlux.inpaint(clip, known, axes=axes) if task == "inpaint" else fewlux.denoise(clip, axes=axes)
    )
    for name in ("clip.mkv", "clip.tif"):
        fewlux.write(name, clip, axes=axes)
        options = {"known": "known.npy"} if task == "inpaint" else {}
        getattr(pipeline, f"{task}_file")(name, f"out-{name}", **options)
        assert_array_equal(fewlux.read(f"out-{name}").array, expected, name, strict=True)


def test_a_video_of_many_tiles_may_be_read_by_many_threads(grey, sampled, small_tiles):
    clip = np.stack([np.roll(grey[:20, :60], frame, 1) for frame in range(60)])
    known = sampled(clip.shape, 0.5)
    for name, array in (("clip.mkv", clip), ("known.mkv", known)):
        fewlux.write(name, array, axes="tyx")
    pipeline.inpaint_file("clip.mkv", "out.mkv", known="known.mkv", method="delaunay", threads=3)
    assert_array_equal(
        fewlux.read("out.mkv").array, fewlux.inpaint(clip, known, axes="tyx", method="delaunay")
    )


def test_the_layers_of_a_long_render_stream_side_by_side(sampled):
    frames, y, x = np.indices((50, 8, 9), np.float32)
    known = sampled(frames.shape, 0.6)
    known[20:40] = False
    render = np.where(known[..., None], np.stack([1 + x, 1 + y + frames, frames], axis=-1), np.nan)
    names = fewlux.io.Metadata(channel_names=("Y", "diffuse.Y", "id"))
    Path("shot").mkdir()
    for number, frame in enumerate(render):
        fewlux.write(f"shot/{number:02}.exr", frame, metadata=names)
    pipeline.inpaint_file("shot", "out", method="delaunay", domain="linear", uncertainty="u.npy")
    out = fewlux.read("out")
    planes = dict(zip(out.metadata.channel_names, np.moveaxis(out.array, -1, 0), strict=True))
    for channel, name in enumerate(("Y", "diffuse.Y")):
        assert_array_equal(planes[name], fewlux.inpaint(render[..., channel], axes="tyx", method="delaunay"))
    assert_array_equal(planes["id"][:, 0, 0], [*range(20), *[19] * 10, *[40] * 10, *range(40, 50)])


def test_it_takes_paths_and_returns_the_figures(grey, sampled):
    known, done = sampled(grey.shape, 0.3), []
    fewlux.write("in.png", grey)
    fewlux.write("known.png", known)
    options = {"known": Path("known.png"), "uncertainty": Path("u.tif"), "progress": done.append}
    written = pipeline.inpaint_file(Path("in.png"), Path("out.png"), method="delaunay", **options)
    error = np.sqrt(np.mean((fewlux.read("out.png").array - grey.astype(float)) ** 2))
    assert written.paths == ("out.png", "u.tif")
    assert written.result.estimated_error == pytest.approx(error, rel=0.4)
    assert str(written).startswith("wrote out.png, u.tif in ")
    assert done[-1] == pytest.approx(1)


@pytest.mark.parametrize("output", ["out.tif", "out.zarr"])
def test_a_file_that_appears_during_the_work_is_not_replaced(grey, output):
    fewlux.write("in.tif", np.where(grey > 50, grey, np.nan))
    with pytest.raises(InputError, match="the result is in out-new"):
        pipeline.inpaint_file(
            "in.tif", output, method="delaunay", progress=lambda _: Path(output).write_text("mine")
        )
    assert Path(output).read_text() == "mine"
    assert np.isfinite(fewlux.read(output.replace("out", "out-new")).array).all()


def test_a_noise_model_is_saved_and_used_again(grey):
    photons = np.random.default_rng(0).poisson(grey / 4 + 5)
    fewlux.write("in.tif", (100 + 6 * photons).astype(np.uint16))
    first = pipeline.denoise_file(
        "in.tif", "first.tif", save_noise="camera.npz", report="r.html", effort="fast"
    )
    model = fewlux.load("camera.npz")
    assert model.gain == pytest.approx([6], rel=0.4)
    assert str(model) in str(first)
    assert str(model) in Path("r.html").read_text("utf-8")
    NoiseModel(gain=6, offset=100).save("true.npz")
    assert "gain of 6 a photon" in str(
        pipeline.denoise_file("in.tif", "second.tif", noise="true.npz", effort="fast")
    )
    truth = 100 + 6 * (grey / 4 + 5)
    assert np.std(tifffile.imread("second.tif") - truth) < 0.7 * np.std(6 * photons - truth)


def test_stuck_pixels_are_counted():
    noisy = np.random.default_rng(0).normal(500, 10, (64, 64)).astype(np.uint16)
    noisy[[9, 30, 50], [40, 12, 33]] = 65535
    fewlux.write("in.tif", noisy)
    assert "3 stuck pixels" in str(pipeline.denoise_file("in.tif", "out.tif", effort="fast"))


@pytest.mark.parametrize(
    ("photons", "output", "options", "dtype"),
    [
        (0.3, "out.tif", {}, "float32"),
        (0.3, "out.png", {}, "uint16"),
        (0.3, "out.tif", {"dtype": "uint8"}, "uint8"),
        (300, "out.tif", {}, "uint16"),
        (300, "out.tif", {"noise": "poisson"}, "float32"),
        (300, "out.png", {"noise": "poisson"}, "uint16"),
    ],
)
def test_few_levels_get_floats_where_the_format_holds_them(photons, output, options, dtype):
    counts = np.random.default_rng(0).poisson(photons, (48, 48)).astype(np.uint16)
    fewlux.write("in.tif", counts)
    pipeline.denoise_file("in.tif", output, effort="fast", **options)
    result = fewlux.read(output).array
    assert result.dtype == dtype
    assert result.mean() == pytest.approx(counts.mean(), rel=0.05)


@pytest.mark.parametrize("task", ["inpaint", "denoise", "upscale"])
def test_colour_under_transparent_pixels_does_not_leak(colour, sampled, task):
    visible, known = np.hypot(*np.indices((32, 32)) - 16) < 12, sampled((32, 32), 0.5)
    fewlux.write("known.png", known)
    options = {"inpaint": {"known": "known.png"}, "denoise": {"noise": 9}, "upscale": {"scale": 1, "blur": 1}}
    results = []
    for hidden in (0, 255):
        image = np.dstack([np.where(visible[..., None], colour[30:62, 40:72], hidden), 255 * visible])
        fewlux.write("in.png", image.astype(np.uint8))
        getattr(pipeline, f"{task}_file")("in.png", "out.png", force=True, effort="fast", **options[task])
        results.append(fewlux.read("out.png").array)
    shown = results[0][..., 3] > 0 if task != "inpaint" else visible | ~known
    assert_array_equal(results[0][shown], results[1][shown])
    if task == "inpaint":
        assert_array_equal(results[1][known], image[known])


@pytest.mark.parametrize("declared", ["no-data value", "mask page"])
def test_what_a_file_declares_void_is_filled_by_inpaint_and_kept_by_the_others(declared):
    heights, void = 500 + np.indices((32, 32), np.float32).sum(axis=0), np.zeros((32, 32), bool)
    void[10:14, 10:16] = True
    with tifffile.TiffWriter("in.tif") as file:
        tags = [(42113, 2, 0, "-9999")] * (declared == "no-data value")
        file.write(np.where(void, np.float32(-9999), heights), extratags=tags, metadata=None)
        if declared == "mask page":
            file.write(~void, photometric="mask", subfiletype=4, metadata=None)
    pipeline.inpaint_file("in.tif", "filled.tif", method="delaunay")
    assert tifffile.imread("filled.tif") == pytest.approx(heights, abs=0.01)
    pipeline.denoise_file("in.tif", "clean.tif", noise=1, effort="fast")
    assert tifffile.imread("clean.tif") == pytest.approx(np.where(void, -9999, heights), abs=3)
    pipeline.upscale_file("in.tif", "large.tif", scale=2, method="bicubic")
    expected = np.where(void, -9999, heights).repeat(2, 0).repeat(2, 1)
    assert tifffile.imread("large.tif") == pytest.approx(expected, abs=3)


@pytest.mark.parametrize(("axes", "output"), [("yx", "out.png"), ("tyx", "out.mkv")])
def test_a_float_result_is_stretched_for_viewing(sampled, axes, output):
    ramp = np.broadcast_to(np.linspace(1e-9, 3e-9, 40), (3, 30, 40)[-len(axes) :])
    known = sampled(ramp.shape, 0.5)
    known[..., [0, -1]] = True
    fewlux.write("in.tif", np.where(known, ramp, np.nan), axes=axes)
    assert "uint8, scaled for viewing" in str(
        pipeline.inpaint_file("in.tif", output, for_viewing=True, method="delaunay")
    )
    assert fewlux.read(output).array == pytest.approx(
        np.broadcast_to(np.linspace(0, 255, 40), ramp.shape), abs=1
    )


def test_a_mask_may_be_one_of_the_images_in_a_file(grey, sampled):
    known = sampled((40, 50), 0.4)
    with tifffile.TiffWriter("both.tif") as file:
        file.write(grey[:40, :50].astype(np.uint16))
        file.write(known.astype(np.uint8))
    pipeline.inpaint_file("both.tif:1", "out.png", known="both.tif:2", method="delaunay")
    expected = fewlux.inpaint(grey[:40, :50].astype(np.uint16), known, method="delaunay")
    assert_array_equal(fewlux.read("out.png").array, expected)
