"""Every task, on arrays as programs hand them over."""

import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import fewlux
from fewlux.tasks.train import DRAWN_VALUES

KNOWN = np.random.default_rng(0).random((23, 29)) < 0.4
FAST = {"effort": "fast"}


def points(image):
    return fewlux.inpaint_points(np.argwhere(KNOWN) + 0.2, image[KNOWN], KNOWN.shape, **FAST)


TASKS = {
    "inpaint": lambda image: fewlux.inpaint(image, KNOWN, **FAST),
    "denoise": lambda image: fewlux.denoise(image, **FAST),
    "upscale": lambda image: fewlux.upscale(image, 2, **FAST),
    "recover": lambda image: fewlux.recover(fewlux.measure(image, rate=0.5), **FAST),
    "suggest": lambda image: fewlux.suggest(image, KNOWN, count=30),
    "points": points,
}


@pytest.fixture
def image(colour):
    return colour[30:53, 40:69].astype(np.float32)


@pytest.mark.parametrize("task", TASKS)
def test_any_layout_in_memory_gives_what_a_plain_copy_gives(image, task):
    expected, untouched = TASKS[task](image), image.copy()
    np.save("image.npy", image)
    forms = {
        "sliced": np.repeat(image[::-1], 2, axis=1)[::-1, ::2],
        "Fortran": np.asfortranarray(image),
        "mapped and read-only": np.load("image.npy", mmap_mode="r"),
        "big-endian": image.astype(">f4"),
        "masked": np.ma.masked_array(image),
    }
    for name, form in forms.items():
        assert_array_equal(TASKS[task](form), expected, name)
        assert_array_equal(form, untouched, name)


@pytest.mark.parametrize("task", ["inpaint", "denoise", "upscale", "suggest", "points"])
def test_masked_values_nan_and_infinity_are_missing_and_spread_nowhere(image, task):
    bad = np.zeros(image.shape, bool)
    bad[[0, 11, 22], [0, 12, 28]] = bad[*np.argwhere(KNOWN)[90]] = True
    expected = TASKS[task](np.where(bad, np.nan, image))
    assert np.isfinite(expected).all()
    assert_array_equal(TASKS[task](np.where(bad, -np.inf, image)), expected)
    assert_array_equal(TASKS[task](np.ma.masked_array(np.where(bad, 1e30, image), bad)), expected)


@pytest.mark.parametrize("method", ["auto", "subspace", "delaunay"])
@pytest.mark.parametrize("turns", range(4))
def test_holes_at_an_edge_or_corner_are_filled_like_any_other(method, turns):
    ramp, missing = np.add.outer(np.arange(31.0), np.arange(31.0)), np.zeros((31, 31), bool)
    missing[0] = missing[:5, :5] = missing[12:18, :3] = True
    ramp, missing = np.rot90(ramp, turns), np.rot90(missing, turns)
    filled = fewlux.inpaint(np.where(missing, 1e6, ramp), missing=missing, method=method, **FAST)
    # The corner lies five pixels from any sample, on a slope of one a pixel.
    assert_allclose(filled, ramp, atol=7)
    assert np.abs(filled - ramp)[missing].mean() < 2.5


def peak_memory(work):
    tracemalloc.start()
    work()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


def test_a_large_sparse_image_needs_little_more_than_itself(monkeypatch):
    monkeypatch.setattr("fewlux.tiling.plan.TILE_SIDE", 128)

    def peak(height):
        known = np.random.default_rng(0).random((height, 256)) < 0.03
        image = known * np.arange(256, dtype=np.uint8)
        return peak_memory(lambda: fewlux.inpaint(image, known, threads=1, **FAST))

    peak(32)
    assert peak(2048) - peak(512) < 16 * (2048 - 512) * 256


def test_training_holds_no_more_for_thousands_of_images(grey, monkeypatch):
    monkeypatch.setitem(DRAWN_VALUES, "subspace", 500 * 12**2)

    def peak(count):
        images = (np.roll(grey, index)[:32, :32] for index in range(count))
        return peak_memory(lambda: fewlux.train(images, method="subspace", count=1, threads=1))

    peak(1)
    assert peak(1000) < 1.3 * peak(20)
