"""``fewlux suggest``."""

from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image

import fewlux


@pytest.fixture
def expected(photograph, known):
    return fewlux.suggest(photograph, known, count=60)


def test_it_writes_a_mask_or_a_table(run, expected):
    for marker in ("--known known.png", "--missing-value 0"):
        assert "60 pixels of 48x64, as a mask" in run(
            f"suggest samples.png {marker} --count 60 -o next.png --force"
        )
        assert_array_equal(Image.open("next.png"), expected * 255)
    for name in ("next.csv", "next.npy"):
        run(f"suggest samples.png --known known.png --count 60 -o {name}")
    assert Path("next.csv").read_text().startswith("x,y\n")
    for table in (np.loadtxt("next.csv", int, delimiter=",", skiprows=1), np.load("next.npy")):
        assert_array_equal(table, np.argwhere(expected)[:, ::-1], strict=True)


def test_a_start_needs_only_a_shape(run):
    start = fewlux.suggest(np.full((20, 30), np.nan), count=50, seed=3)
    assert "nothing known" in run("suggest --shape 20 30 --count 50 --seed 3 -o first.png")
    assert_array_equal(Image.open("first.png"), start * 255)
    run("suggest --shape 20 30 --extent -15 0 2 0 --count 50 --seed 3 -o first.tsv")
    y, x = np.nonzero(start)
    assert_allclose(
        np.loadtxt("first.tsv", skiprows=1).T, [(x + 0.5) / 2 - 15, 2 - (y + 0.5) / 10], atol=1e-12
    )
    fewlux.write("black.png", np.zeros((20, 30), "uint8"))
    run("suggest black.png --known black.png --count 50 --seed 3 -o again.png")
    assert_array_equal(Image.open("again.png"), start * 255)


def test_a_table_goes_in_and_comes_out_in_its_own_units(run, photograph, known, expected):
    y, x = np.nonzero(known)
    np.savetxt("in.csv", np.column_stack([(x + 0.5) / 64, (y + 0.5) / 48, photograph[known]]), delimiter=",")
    run("suggest in.csv --shape 48 64 --extent 0 1 0 1 --count 60 -o next.npy")
    assert_allclose(np.load("next.npy") * (64, 48) - 0.5, np.argwhere(expected)[:, ::-1], atol=1e-9)


def test_a_table_of_line_hops_is_in_the_order_of_the_scan(run, known):
    run("suggest samples.png --known known.png --count 320 --path line-hop -o next.npy")
    x, y = np.load("next.npy").T.reshape(2, 5, 64)
    assert (x == np.arange(64)).all()
    assert np.abs(np.diff(y)).max() <= 1


def test_a_clip_gets_a_column_for_time(run, photograph, known):
    clip = np.stack([photograph, photograph[::-1]])
    fewlux.write("clip.tif", clip, axes="tyxc")
    assert "x, y, t" in run("suggest clip.tif --known known.png --count 40 -o next.npy")
    wanted = fewlux.suggest(clip, known, count=40, axes="tyxc")
    assert_array_equal(np.load("next.npy"), np.argwhere(wanted)[:, ::-1])


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("--count 5 -o a.png", "--shape H W"),
        ("--shape 4 4 --count 17 -o a.png", "count"),
        ("--shape 4 4 --count 3 -o known.png", "add --force"),
        ("samples.png --known known.png --count 5 -o a.jpg", "lossy"),
        ("samples.png --known known.png --count 5 -o known.png --force", "also an input"),
        ("samples.png --count 5 -o a.png", "--missing-value"),
    ],
)
def test_bad_requests_are_named(refused, known, line, cause):
    assert cause in refused(f"suggest {line}")
