"""``compare``, ``demo``, ``denoise`` and ``train``."""

import json
import re
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from PIL import Image
from skimage.metrics import peak_signal_noise_ratio

import fewlux

DEMO = "demo --method delaunay"


def pixels(path):
    return np.asarray(Image.open(path))


def test_compare_prints_scores_and_draws_them(run, known, photograph):
    lines = run("compare truth.png samples.png truth.png --picture both.png").splitlines()
    psnr = peak_signal_noise_ratio(photograph, pixels("samples.png"))
    assert lines[0].startswith(f"samples.png: PSNR {psnr:.2f} dB, SSIM 0.")
    assert lines[1:] == ["truth.png: PSNR inf dB, SSIM 1.0000", "against truth.png, with a data range of 255"]
    height, width, _ = pixels("both.png").shape
    assert width > 3 * height * 64 / 48 * 0.7


def test_compare_gives_strict_json(run, known, photograph):
    out = run("compare truth.png samples.png truth.png --json --data-range 100")
    scores = json.loads(out, parse_constant=pytest.fail)
    psnr = peak_signal_noise_ratio(photograph, pixels("samples.png"), data_range=100)
    assert scores["data_range"] == 100
    assert scores["results"][0]["psnr"] == pytest.approx(psnr)
    assert scores["results"][1] == {"file": "truth.png", "psnr": None, "ssim": 1}


def test_compare_lines_files_up_by_axis_name(run, known, photograph):
    fewlux.write("planes.tif", photograph.transpose(2, 0, 1), axes="cyx")
    assert "PSNR inf" in run("compare truth.png planes.tif")


def test_compare_names_the_file_that_does_not_fit(refused, known):
    assert "known.png: the image is 48x64" in refused(
        "compare truth.png samples.png known.png --picture a.png"
    )


def test_the_demo_leaves_its_pictures_and_can_run_again(run):
    line = run(DEMO)
    original, known, samples, result = (
        pixels(f"fewlux-demo/{name}.png") for name in ("original", "known", "samples", "result")
    )
    assert known.mean() / 255 == pytest.approx(0.2, abs=0.005)
    assert_array_equal(samples, np.where(known[..., None], original, 0))
    psnr = peak_signal_noise_ratio(original, result)
    assert psnr > 25
    assert f"PSNR {psnr:.2f} dB" in line
    assert pixels("fewlux-demo/comparison.png").shape[1] > 3 * original.shape[1]
    assert f"PSNR {psnr:.2f} dB" in run(DEMO)


def test_the_demo_replaces_only_its_own_files(run, refused):
    run(f"{DEMO} new/folder")
    Path("new/folder/result.png").write_text("a user's own")
    assert "result.png exists; add --force" in refused(f"{DEMO} new/folder")
    run(f"{DEMO} new/folder --force")
    assert pixels("new/folder/result.png").shape == (512, 512, 3)


def test_denoise_estimates_the_noise_and_removes_it(run, photograph):
    noisy = (photograph + np.random.default_rng(0).normal(0, 20, photograph.shape)).astype(np.float32)
    np.save("noisy.npy", noisy)
    line = run("denoise noisy.npy -o clean.png --dtype uint8 --effort fast")
    assert float(re.search(r"noise estimated at ([\d.]+)", line)[1]) == pytest.approx(20, rel=0.2)
    assert np.std(pixels("clean.png") - photograph.astype(float)) < 12


def test_denoise_checks_its_output_first(refused, photograph):
    np.save("noisy.npy", photograph / 255)
    assert "PNG cannot hold float64" in refused("denoise noisy.npy -o clean.png")


def test_train_takes_folders_and_shows_its_objective_falling(run, known, photograph):
    Path("images").mkdir()
    Image.fromarray(photograph[..., 0]).save("images/grey.PNG")
    Path("images/.DS_Store").write_text("stray")
    out = run("train images truth.png -o prior.npz --method subspace --count 2")
    objectives = list(map(float, re.findall(r"objective (\S+)", out)))
    assert objectives[-1] < objectives[0]
    assert "from 2 images" in out
    run("train truth.png -o more.npz --extend prior.npz --count 1")
    assert fewlux.load("more.npz").count == 3
    run("inpaint samples.png --known known.png -o out.png --method subspace --prior more.npz")
    expected = fewlux.inpaint(photograph, known, method="subspace", prior=fewlux.load("more.npz"))
    assert_array_equal(pixels("out.png"), expected)


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("truth.png absent.png -o prior.npz", "absent.png does not exist"),
        ("empty -o prior.npz", "no image files"),
        ("truth.png -o prior.npz --pairs empty", "need --method network"),
        ("truth.png -o prior.npz --method network --pairs absent", "absent is not one"),
        ("truth.png -o prior.png", "must end in .npz"),
        ("truth.png -o prior.npz --extend known.png", "not a fewlux file"),
    ],
)
def test_train_names_bad_input(refused, known, line, cause):
    Path("empty").mkdir()
    assert cause in refused(f"train {line}")


def test_a_network_learns_from_masked_scans_or_from_pairs(run, known, photograph, monkeypatch):
    given = {}

    def train(images, pairs=None, *, on_round, **options):
        given.update(options, images=list(images), pairs=pairs and list(pairs))
        on_round(0, 20.0), on_round(1, 21.5)
        return fewlux.Network()

    monkeypatch.setattr(fewlux, "train", train)
    out = run("train samples.png --known known.png --method network --minutes 0.5 -o scans.npz")
    assert "held-out PSNR 20.00 dB before, and 21.50 dB after" in out
    assert_array_equal(given["images"], [np.where(known[..., None], photograph, np.nan)])
    assert (given["minutes"], type(fewlux.load("scans.npz"))) == (0.5, fewlux.Network)
    Path("second").mkdir()
    fewlux.write("second/truth.tif", photograph // 2)
    run("train truth.png --pairs second --method network --task denoise -o pairs.npz")
    assert_array_equal([given["images"], given["pairs"]], [[photograph], [photograph // 2]])


def test_train_takes_a_zarr_store_for_one_image(run, photograph):
    fewlux.write("a.zarr", photograph)
    assert "from 1 image" in run("train a.zarr -o prior.npz --method subspace --count 1")
