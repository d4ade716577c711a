"""``fewlux measure`` and ``fewlux recover``."""

from pathlib import Path

import numpy as np
import pytest
import scipy.io
import scipy.linalg

import fewlux
from fewlux.cli import main


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def recovered(line):
    assert main(f"recover {line} -o out.npy --method tv --noise 0".split()) == 0
    return np.load("out.npy")


@pytest.mark.parametrize("camera", ["hadamard", "gaussian", "pixels"])
def test_a_png_comes_back_as_a_png(camera, photo, psnr, capsys):
    fewlux.write("in.png", photo.astype(np.uint8))
    assert main(f"measure in.png -o taken.npz --sensing {camera} --rate 0.5 --snr-db 50".split()) == 0
    assert main(["recover", "taken.npz", "-o", "out.png", "--method", "tv"]) == 0
    assert psnr(fewlux.read("out.png").array, photo) > 24
    assert "2048 readings (rate 0.5); noise estimated" in capsys.readouterr().out


def test_pairs_of_readings_by_wavelength_with_matlabs_rows_give_a_cube():
    cube = np.random.default_rng(0).random((4, 8, 6))
    rows = np.random.default_rng(0).permutation(32)
    shown = scipy.linalg.hadamard(32)[rows]
    readings = np.stack([shown > 0, shown < 0], axis=1).reshape(64, 32) @ cube.reshape(32, 6, order="F") + 3
    np.savetxt("y.csv", np.vstack([np.arange(400, 700, 50), readings]), delimiter=";")
    scipy.io.savemat("rows.mat", {"order": rows + 1.0})
    line = "y.csv --shape 4x8 --rows rows.mat --pairs --one-based --column-major --skip-rows 1"
    assert recovered(line) == pytest.approx(cube, abs=1e-4)


def test_blocks_at_given_positions_from_one_mat_file():
    random = np.random.default_rng(0)
    image, matrix, places = random.random((6, 3)), random.random((12, 9)), [[2, 1], [1, 1]]
    values = [matrix @ block.ravel("F") for block in (image[3:], image[:3])]
    scipy.io.savemat("run.mat", {"y": values, "phi": matrix.T, "at": places})
    line = "run.mat:y --shape 6x3 --patterns run.mat:phi --transposed --block 3 --positions run.mat:at"
    assert recovered(f"{line} --one-based --column-major") == pytest.approx(image, abs=1e-3)


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("measure image.npy -o new.npz --rate 1.5", "rate must be"),
        ("measure image.npy -o new.png", "must end in .npz"),
        ("recover cut.npz -o new.npy", "truncated"),
        ("recover taken.npz -o taken.npz --force", "also an input"),
        ("recover taken.npz -o new.png", "PNG"),
        ("recover taken.npz -o new.npy --noise loud", "noise must be"),
        ("recover y.npy -o new.npy", "give --shape"),
        ("recover y.npy -o new.npy --shape 4x4", "either --patterns or --rows"),
        ("recover y.npy -o new.npy --shape big --rows rows.npy", "HEIGHTxWIDTH"),
        ("recover y.npy -o new.npy --shape 4x4 --rows rows.npy", "20 values, but the patterns take 10"),
        ("recover y.npy -o new.npy --shape 4x4 --rows rows.npy --one-based", "holds a 0"),
        ("recover y.npy -o new.npy --shape 4x4 --rows rows.npy --block 2", "--block needs --patterns"),
        ("recover indexed.csv -o new.npy --shape 4x4 --rows rows.npy", "indexed.csv:2"),
    ],
)
def test_bad_input_gets_one_line(line, cause, photo, capsys):
    for name, array in {"image": photo, "y": np.ones(20), "rows": np.arange(10)}.items():
        np.save(name, array)
    np.savetxt("indexed.csv", np.c_[np.arange(10), np.ones(10)], delimiter=",")
    fewlux.measure(photo).save("taken.npz")
    Path("cut.npz").write_bytes(Path("taken.npz").read_bytes()[:5000])
    assert main(line.split()) == 2
    (message,) = capsys.readouterr().err.splitlines()
    assert cause in message
    assert not list(Path().glob("new.*"))
