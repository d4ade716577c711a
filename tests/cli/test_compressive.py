"""``fewlux measure`` and ``fewlux recover``."""

import re
from pathlib import Path

import numpy as np
import pytest
import scipy.io
import scipy.linalg

import fewlux


def recovered(run, line):
    run(f"recover {line} -o out.npy --method tv --noise 0")
    return np.load("out.npy")


@pytest.mark.parametrize("camera", ["hadamard", "gaussian", "pixels"])
def test_a_png_comes_back_as_a_png(run, camera, grey, score):
    fewlux.write("in.png", photo := grey[16:80, 20:84])
    run(f"measure in.png -o taken.npz --sensing {camera} --rate 0.5 --snr-db 50")
    assert "2048 readings (rate 0.5); noise estimated" in run("recover taken.npz -o out.png --method tv")
    assert score(photo, fewlux.read("out.png").array) > 21


def test_the_closing_line_gives_the_noise_that_was_found(run, grey):
    exact = fewlux.measure(grey, rate=0.5)
    fewlux.Measurement(np.random.default_rng(0).normal(exact.values, 20), exact.sensing).save("taken.npz")
    line = run("recover taken.npz -o out.npy --effort fast")
    assert float(re.search(r"noise estimated at ([\d.]+)", line)[1]) == pytest.approx(20, rel=0.25)


def test_pairs_of_readings_by_wavelength_with_matlabs_rows_give_a_cube(run):
    cube = np.random.default_rng(0).random((4, 8, 6))
    rows = np.random.default_rng(0).permutation(32)
    shown = scipy.linalg.hadamard(32)[rows]
    readings = np.stack([shown > 0, shown < 0], axis=1).reshape(64, 32) @ cube.reshape(32, 6, order="F") + 3
    np.savetxt("y.csv", np.vstack([np.arange(400, 700, 50), readings]), delimiter=";")
    scipy.io.savemat("rows.mat", {"order": rows + 1.0})
    line = "y.csv --shape 4x8 --rows rows.mat --pairs --one-based --column-major --skip-rows 1"
    assert recovered(run, line) == pytest.approx(cube, abs=1e-4)


def test_blocks_at_given_positions_from_one_mat_file(run):
    random = np.random.default_rng(0)
    image, matrix, places = random.random((6, 3)), random.random((12, 9)), [[2, 1], [1, 1]]
    values = [matrix @ block.ravel("F") for block in (image[3:], image[:3])]
    scipy.io.savemat("run.mat", {"y": values, "phi": matrix.T, "at": places})
    line = "run.mat:y --shape 6x3 --patterns run.mat:phi --transposed --block 3 --positions run.mat:at"
    assert recovered(run, f"{line} --one-based --column-major") == pytest.approx(image, abs=1e-3)


@pytest.mark.parametrize(
    "table", ["1,0\n0,0", "Row;Col\n1;0\n0;0", "column,row\n0,1\n0,0", "blocks\nn,x_blk,y_blk\n1,0,1\n2,0,0"]
)
def test_the_header_of_the_positions_says_which_are_rows(run, table):
    random = np.random.default_rng(0)
    image, matrix = random.random((6, 3)), random.random((12, 9))
    np.savez("run.npz", y=[matrix @ block.ravel() for block in (image[3:], image[:3])], phi=matrix)
    Path("at.csv").write_text(table)
    line = "run.npz:y --shape 6x3 --patterns run.npz:phi --block 3 --positions at.csv"
    assert recovered(run, line) == pytest.approx(image, abs=1e-3)


def test_a_spectral_snapshot_may_have_its_mask_in_another_file(run, refused, colour):
    mask, cube = np.random.default_rng(0).random((20, 24)), colour[:20, :24].astype(float)
    exposure = sum(np.pad(mask * cube[..., band], [(0, 0), (2 * band, 4 - 2 * band)]) for band in range(3))
    scipy.io.savemat("both.mat", {"meas": exposure, "mask": mask})
    scipy.io.savemat("scene.mat", {"meas_real": exposure})
    scipy.io.savemat("mask.mat", {"mask": mask})
    assert "give --mask" in refused("recover scene.mat --shift 2 -o out.npy")
    apart = recovered(run, "scene.mat --mask mask.mat --shift 2")
    assert apart.shape == cube.shape
    assert (apart == recovered(run, "both.mat --shift 2 --force")).all()


def test_one_still_goes_into_a_folder_under_its_own_name(run, grey):
    fewlux.write("in.tif", grey[:16, :16])
    run("measure in.tif -o taken.npz")
    run("recover taken.npz -o out/ --method zero-filled")
    assert fewlux.read("out/taken.tif").array.shape == (16, 16)


def test_bounds_uncertainty_and_a_report(run, grey):
    fewlux.write("in.tif", truth := np.maximum(grey[:32, 32:64].astype("float32") - 100, 0))
    run("measure in.tif -o taken.npz --rate 0.3")
    line = run("recover taken.npz -o out.tif --bounds 0, --uncertainty u.tif --report r.html --effort fast")
    result = fewlux.read("out.tif").array
    assert result.min() >= 0
    error = re.search(r"estimated error ([^,]+)", line)[1]
    assert 0.3 < float(error) / np.sqrt(np.mean((result - truth) ** 2)) < 3
    assert fewlux.read("u.tif").array.shape == truth.shape
    assert f">{error}<" in Path("r.html").read_text("utf-8")


def test_rows_in_a_named_order_and_a_level_for_each_reading(run, grey, score):
    fewlux.write("in.png", photo := grey[16:48, 40:72])
    assert "cake-cutting" in run("measure in.png -o taken.npz --order cake-cutting --rate 0.5")
    np.save("readings.npy", readings := fewlux.load("taken.npz").values)
    np.save("rows.npy", np.arange(len(readings)))
    np.save("levels.npy", np.linspace(0.5, 1, len(readings)))
    camera = "--shape 32x32 --rows rows.npy --order cake-cutting --noise levels.npy"
    run(f"recover readings.npy {camera} -o out.npy --method tv")
    assert score(photo, np.load("out.npy")) > 21


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("measure image.npy -o new.npz --rate 1.5", "rate must be"),
        ("measure image.npy -o new.png", "must end in .npz"),
        ("recover cut.npz -o new.npy", "truncated"),
        ("recover taken.npz -o taken.npz --force", "also an input"),
        ("recover taken.npz -o new.png", "PNG"),
        ("recover taken.npz -o new.npy --noise loud", "noise must be"),
        ("recover taken.npz -o new.npy --bounds 0", "--bounds takes LOW,HIGH"),
        ("recover y.npy -o new.npy", "give --shape"),
        ("recover y.npy -o new.npy --shape 4x4", "either --patterns or --rows"),
        ("recover y.npy -o new.npy --shape big --rows rows.npy", "HEIGHTxWIDTH"),
        ("recover y.npy -o new.npy --shape 4x4 --rows rows.npy", "20 values, but the patterns take 10"),
        ("recover y.npy -o new.npy --shape 4x4 --rows rows.npy --one-based", "holds a 0"),
        ("recover y.npy -o new.npy --shape 4x4 --rows rows.npy --block 2", "--block needs --patterns"),
        ("recover indexed.csv -o new.npy --shape 4x4 --rows rows.npy", "indexed.csv:2"),
    ],
)
def test_bad_input_gets_one_line(refused, line, cause, grey):
    for name, array in {"image": grey, "y": np.ones(20), "rows": np.arange(10)}.items():
        np.save(name, array)
    np.savetxt("indexed.csv", np.c_[np.arange(10), np.ones(10)], delimiter=",")
    fewlux.measure(grey / 255).save("taken.npz")
    Path("cut.npz").write_bytes(Path("taken.npz").read_bytes()[:5000])
    assert cause in refused(line)
