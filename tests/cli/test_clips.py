"""The commands on video, stacks and light fields."""

import json
import re
import tracemalloc
from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest
import tifffile
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image
from skimage.metrics import peak_signal_noise_ratio

import fewlux
from fewlux.io import Metadata
from fewlux.tiling.plan import TILE_FRAMES

QUICK = "--method delaunay --threads 1"
LONG = 2 * TILE_FRAMES + 5


@pytest.fixture
def clip(photograph):
    """A slow pan, left as truth.mkv."""
    frames = np.stack([np.roll(photograph, index // 2, axis=1)[8:25, :21] for index in range(LONG)])
    fewlux.write("truth.mkv", frames, axes="tyxc", metadata=Metadata(frame_rate=Fraction(12)))
    return frames


@pytest.fixture
def masks(clip):
    return np.random.default_rng(0).random(clip.shape[:3]) < 0.5


@pytest.fixture
def views(photograph):
    """A 3x3 light field, left in the folder views."""
    field = np.array([[photograph[u : u + 20, v : v + 24] for v in range(3)] for u in range(3)])
    Path("views").mkdir()
    for index, view in enumerate(field.reshape(9, 20, 24, 3)):
        Image.fromarray(view).save(f"views/input_Cam{index:03}.png")
    return field


def test_every_way_to_store_a_clips_mask_gives_the_librarys_result(run, clip, masks):
    expected = fewlux.inpaint(clip, masks, method="delaunay", axes="tyxc")
    np.save("known.npy", masks)
    tifffile.imwrite("known.tif", masks * np.uint8(255))
    fewlux.write("known", masks, axes="tyx")
    fewlux.write("known.mp4", masks, axes="tyx")
    fewlux.write("known.mkv", np.stack([masks] * 3, axis=-1), axes="tyxc")
    for mask in Path().glob("known*"):
        line = run(f"inpaint truth.mkv --known {mask} -o out.mp4 --force {QUICK}")
        assert_array_equal(fewlux.read("out.mp4").array, expected, strict=True)
    assert f"{LONG}x17x21x3 (tyxc) uint8, 12 frames a second; {100 * masks.mean():.1f} % known" in line


@pytest.mark.parametrize("output", ["out", "out.tif", "out.npy"])
def test_one_mask_serves_every_frame(run, clip, masks, output):
    Image.fromarray(~masks[0]).save("missing.png")
    run(f"inpaint truth.mkv --missing missing.png -o {output} {QUICK}")
    expected = fewlux.inpaint(clip, masks[0], method="delaunay", axes="tyxc")
    assert_array_equal(fewlux.read(output, axes="tyxc").array, expected, strict=True)


def test_stretches_with_nothing_missing_or_nothing_known(run):
    """Brightness rises steadily, so a lost frame lies on the line between its neighbours."""
    truth = np.broadcast_to(np.arange(200, dtype=np.float32)[:, None, None], (200, 8, 8))
    holes = truth.copy()
    holes[:30] = holes[90:140] = holes[155:165] = holes[175:195] = np.nan
    np.save("in.npy", holes)
    run(f"inpaint in.npy --axes tyx -o out.npy {QUICK}")
    assert_array_equal(np.load("out.npy"), fewlux.inpaint(holes, axes="tyx", method="delaunay"))
    assert_allclose(np.load("out.npy")[150:], truth[150:], atol=0.01)


def test_noise_is_estimated_once_and_removed_throughout(run, clip):
    grey = clip[..., 1].astype(np.float32)
    np.save("noisy.npy", noisy := grey + np.random.default_rng(0).normal(0, 15, grey.shape).astype("f4"))
    line = run("denoise noisy.npy --axes tyx -o clean.npy --effort fast --threads 1")
    assert f"noise estimated at {fewlux.estimate_noise(noisy, axes='tyx'):.3g}" in line
    assert (np.load("clean.npy") - grey).std(axis=(1, 2)).max() < 10


def test_a_long_clip_gets_its_uncertainty_and_a_report(run, clip, masks):
    masks[:TILE_FRAMES] = True
    np.save("known.npy", masks)
    line = run(f"inpaint truth.mkv --known known.npy -o out.mkv --uncertainty u.tif --report r.html {QUICK}")
    deviations, result = tifffile.imread("u.tif"), fewlux.read("out.mkv").array
    assert not deviations[masks].any()
    assert deviations[~masks].all()
    estimate = float(re.search(r"estimated PSNR (\S+)", line)[1])
    assert estimate == pytest.approx(peak_signal_noise_ratio(clip, result), abs=3)
    shown = re.search(r"truth.mkv, frame (\d+)", Path("r.html").read_text("utf-8"))
    assert int(shown[1]) == pytest.approx(LONG / 2, abs=2)


def test_a_light_field_comes_back_under_its_own_names(run, views):
    known = np.random.default_rng(0).random(views.shape[:4]) < 0.5
    fewlux.write("known", known.reshape(9, 20, 24), axes="tyx")
    run(f"inpaint views --known known -o out --report r.html {QUICK}")
    expected = fewlux.inpaint(views, known, method="delaunay", axes="uvyxc")
    assert_array_equal(Image.open("out/input_Cam005.png"), expected[1, 2])
    assert "views, row 1, column 1" in Path("r.html").read_text("utf-8")


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("truth.mkv --known known.npy -o a.jpg", "JPEG cannot hold the axes tyxc"),
        ("truth.mkv --known known.npy -o a.mkv --uncertainty u.mkv", "cannot hold float32"),
        ("truth.mkv -o a.mkv", "nothing is missing"),
        ("truth.mkv --known short.npy -o a.mkv", "short.npy is 5x17x21, but the image needs"),
        ("truth.mkv --known late.npy -o a.mkv", "late.npy: the known mask has grey values"),
        ("truth.mkv --known fading.npy -o a.mkv", "fading.npy: the"),
        ("cut.mkv --known known.npy -o a.mkv", "cut.mkv: it is truncated"),
        ("truth.mkv --known known.npy -o views", "add --force"),
        ("truth.mkv --known known.npy -o views --force", "holds input_Cam000.png"),
        ("views --missing-value 0 -o a.mkv", "cannot hold the axes uvyxc"),
        ("views --missing-value 0 -o views --force", "also an input"),
        ("views --missing-value 0 -o views/input_Cam000.png --force", "inside an input folder"),
    ],
)
def test_bad_input_is_refused_before_the_work(refused, no_work, masks, views, line, cause):
    np.save("known.npy", masks)
    np.save("short.npy", masks[:5])
    np.save("late.npy", np.concatenate([masks[:-1] * 255, masks[-1:] * 100]))
    np.save("fading.npy", masks * np.where(np.arange(LONG) < LONG // 3, 255, 100)[:, None, None])
    Path("cut.mkv").write_bytes(Path("truth.mkv").read_bytes()[:-900])
    assert cause in refused(f"inpaint {line}")


def test_memory_does_not_grow_with_a_clips_length(run, monkeypatch):
    monkeypatch.setattr("fewlux.tasks.statistics.BLOCK_VALUES", TILE_FRAMES * 64 * 64)
    monkeypatch.setattr("fewlux.tasks.statistics.MOST_SURVEYED", 1000)
    monkeypatch.setattr("fewlux.tasks.crops.MOST_PIXELS", 128**2)
    monkeypatch.setattr("fewlux.pipeline.census.MOST_SAMPLED", 1000)
    fewlux.write("known.png", np.indices((96, 96)).sum(axis=0) % 64 > 0)

    def peak_memory(count):
        fewlux.write("in.mkv", np.random.default_rng(0).integers(0, 99, (count, 96, 96), "u1"), axes="tyx")
        tracemalloc.start()
        run(f"inpaint in.mkv --known known.png -o out.mkv --force {QUICK}")
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return peak

    peak_memory(2)
    growth = peak_memory(9 * TILE_FRAMES) - peak_memory(3 * TILE_FRAMES)
    assert growth < 6 * TILE_FRAMES * 96 * 96 / 2


def test_compare_takes_the_mean_over_frames_and_draws_strips(run, clip):
    worse = clip // np.arange(2, LONG + 2, dtype=np.uint8)[:, None, None, None]
    fewlux.write("worse", worse, axes="tyxc")
    scores = json.loads(run("compare truth.mkv worse --json --picture strip.png"))
    assert scores["results"][0]["psnr"] == pytest.approx(
        np.mean(list(map(peak_signal_noise_ratio, clip, worse)))
    )
    width, height = Image.open("strip.png").size
    assert (width // 256, height // 256) == (5, 2)


def test_identical_views_do_not_make_the_mean_infinite(run, views):
    other = views.copy()
    other[1, 1] //= 2
    np.save("other.npy", other)
    assert f"PSNR {peak_signal_noise_ratio(views[1, 1], other[1, 1]):.2f} dB" in run(
        "compare views other.npy"
    )


@pytest.mark.parametrize(
    ("line", "layout", "closing"),
    [
        ("truth.mkv", "video", "from 1 clip"),
        ("truth.mkv --layout image", "image", "from 1 image"),
        ("truth.png --layout video", "video", "from 1 image"),
    ],
)
def test_train_takes_the_layout_from_the_option_or_the_files(run, clip, known, line, layout, closing):
    assert closing in run(f"train {line} -o prior.npz --method subspace --count 1 --threads 1")
    assert fewlux.load("prior.npz").layout == layout


def test_train_extends_the_shipped_prior(run, views):
    run("train views/input_Cam000.png -o prior.npz --method subspace --extend shipped --count 1")
    assert fewlux.load("prior.npz").count == 33
