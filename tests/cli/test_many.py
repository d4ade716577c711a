"""Several inputs, with a folder as the output."""

import shutil
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from PIL import Image

import fewlux
from fewlux.cli import main

INPAINT = "inpaint --known known.png --method delaunay"


def names(folder):
    return sorted(path.name for path in Path(folder).iterdir())


@pytest.fixture
def second(known, photograph):
    Path("more").mkdir()
    fewlux.write("more/second.tif", photograph[::-1])


@pytest.mark.parametrize(
    ("line", "extensions"),
    [
        (INPAINT, ("png", "tif")),
        (f"{INPAINT} --dtype float32", ("tif", "tif")),
        (f"{INPAINT} --format NPY", ("NPY", "NPY")),
        ("denoise --effort fast", ("png", "tif")),
        ("upscale --scale 2 --method bicubic", ("png", "tif")),
        ("suggest --known known.png --count 20", ("png", "tif")),
    ],
)
def test_each_result_is_what_its_input_gives_alone(run, second, line, extensions):
    assert run(f"{line} truth.png more/second.tif -o out").count("wrote out/") == 2
    for source, extension in zip(("truth.png", "more/second.tif"), extensions, strict=True):
        run(f"{line.replace('--format NPY', '')} {source} -o alone.{extension} --force")
        found = fewlux.read(f"out/{Path(source).stem}.{extension}").array
        assert_array_equal(found, fewlux.read(f"alone.{extension}").array, strict=True)


def test_measure_and_recover(run, second, photograph):
    run("measure truth.png more/second.tif -o taken --rate 1")
    run("recover taken/truth.npz taken/second.npz -o out --effort fast")
    assert np.abs(fewlux.read("out/second.tif").array - photograph[::-1]).mean() < 3
    assert names("out") == ["second.tif", "truth.tif"]


def test_bad_files_are_named_and_the_rest_are_done(second, photograph, capfd):
    Path("cut.png").write_bytes(Path("truth.png").read_bytes()[:500])
    fewlux.write("small.png", photograph[::2])
    assert main(f"{INPAINT} cut.png truth.png absent.png small.png more/second.tif -o out".split()) == 2
    out, err = capfd.readouterr()
    assert names("out") == ["second.tif", "truth.png"]
    assert out.count("wrote") == 2
    *causes, summary = err.splitlines()
    assert all(name in cause for name, cause in zip(("cut", "absent", "small"), causes, strict=True))
    assert summary == "fewlux: 3 of 5 inputs failed: cut.png, absent.png, small.png"


def test_clips_folders_and_lossy_inputs_keep_every_bit_of_their_result(run, known, photograph):
    fewlux.write("frames.v2/", np.stack([photograph] * 2), axes="tyxc")
    Image.fromarray(photograph).save("photo.JPG")
    fewlux.write("sky.hdr", photograph.astype("float32"))
    run(f"{INPAINT} frames.v2 photo.JPG sky.hdr -o out")
    assert names("out") == ["frames.v2", "photo.png", "sky.exr"]
    assert names("out/frames.v2") == names("frames.v2")


def test_each_input_may_have_its_own_mask_uncertainty_and_report(run, second, known, photograph):
    fewlux.write("truth-mask.png", known)
    fewlux.write("second-mask.png", ~known)
    run(
        "inpaint truth.png more/second.tif --known {name}-mask.png -o out --uncertainty sigma --report out "
        "--method delaunay"
    )
    assert names("out") == ["second.html", "second.tif", "truth.html", "truth.png"]
    assert not fewlux.read("sigma/truth.tif").array[known].any()
    assert not fewlux.read("sigma/second.tif").array[~known].any()


def test_a_pattern_that_matches_one_still_puts_it_in_the_folder(run, known):
    run(f"{INPAINT} truth.png -o out/")
    run(f"{INPAINT} samples.png -o out")
    run("measure truth.png -o out")
    assert names("out") == ["samples.png", "truth.npz", "truth.png"]


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("truth.png more/TRUTH.png -o out", "truth.png and more/TRUTH.png would both be written to"),
        ("truth.png samples.png -o out.png", "-o names a folder"),
        ("truth.png samples.png -o out --uncertainty u.tif", "--uncertainty names a folder"),
        ("truth.png samples.png -o absent/out", "folder absent does not exist"),
        ("truth.png samples.png -o . --force", "also an input"),
        ("more/second.tif more/known.png -o . --force", "known.png is also an input"),
        ("samples.png more/TRUTH.png -o more --force", "also an input"),
        ("samples.png known.png -o more", "known.png exists; add --force"),
        ("truth.png samples.png -o out --format tif --uncertainty out", "two outputs"),
        ("truth.png samples.png -o out --effort great", "fast, balanced or best"),
        ("truth.png -o out.png --format tif", "--format is for"),
    ],
)
def test_clashes_are_refused_before_any_work(refused, second, no_work, line, cause):
    shutil.copy("truth.png", "more/TRUTH.png")
    shutil.copy("truth.png", "more/known.png")
    assert cause in refused(f"{INPAINT} {line}")


def test_a_zarr_store_is_one_file(run, refused, known, photograph):
    fewlux.write("a.zarr", photograph)
    run(f"{INPAINT} a.zarr truth.png -o out")
    assert_array_equal(fewlux.read("out/a.zarr").array, fewlux.read("out/truth.png").array)
    assert "add --force" in refused(f"{INPAINT} truth.png -o out/a.zarr")
    run(f"{INPAINT} truth.png -o out/a.zarr --force")
    assert "inside" in refused(f"{INPAINT} a.zarr -o a.zarr/c/b.png")
    shutil.copy("truth.png", "a.zarr/c")
    assert "holds an input" in refused(f"{INPAINT} a.zarr/c/truth.png -o a.zarr --force")
