"""What every way of filling pixels promises, whatever the picture."""

import numpy as np
import pytest

import fewlux
from fewlux.tiling.plan import TilePlan

METHODS = ["auto", "patches", "subspace", "delaunay"]
methods = pytest.mark.parametrize("method", METHODS)


@methods
@pytest.mark.parametrize("dtype", ["u1", ">u2", "i4", "u8", "f2", "f4", "f8"])
def test_known_values_come_back_bit_for_bit(colour, sampled, method, dtype):
    image = colour[:40, :43].astype(dtype)
    image = (
        image / np.array(7, dtype)
        if image.dtype.kind == "f"
        else image + np.array(np.iinfo(dtype).max - 255, dtype)
    )
    known, before = sampled(image.shape[:2], 0.3), image.copy()
    filled = fewlux.inpaint(image, known, method=method, effort="fast")
    assert (filled.dtype, filled.shape) == (image.dtype, image.shape)
    assert np.array_equal(filled[known], image[known])
    assert np.array_equal(image, before)


@methods
def test_every_way_to_mark_what_is_missing_agrees(colour, sampled, method):
    image, known = colour[:40, :44].astype(np.float32), sampled((40, 44), 0.3)
    expected, each = fewlux.inpaint(image, known, method=method), known[..., None].repeat(3, 2)
    for data, options in [
        (np.where(each, image, 1e30), {"known": known * np.uint8(255)}),
        (np.where(each, image, np.nan), {"missing": ~each}),
        (np.where(each, image, -np.inf), {}),
        (np.ma.masked_array(np.asfortranarray(image), ~each), {}),
    ]:
        np.testing.assert_array_equal(
            fewlux.inpaint(data, method=method, **options), expected.astype(data.dtype)
        )
    turned = fewlux.inpaint(image.transpose(2, 1, 0), known.T, axes="CXY", method=method)
    np.testing.assert_array_equal(turned.transpose(2, 1, 0), expected)


@methods
@pytest.mark.parametrize(("scale", "offset"), [(1e-11, 0), (1e9, -3e9), (0.01, 60_000)])
def test_results_follow_scale_and_offset(grey, sampled, method, scale, offset):
    known = sampled(grey.shape, 0.3)
    moved = (fewlux.inpaint(grey * scale + offset, known, method=method) - offset) / scale
    assert np.sqrt(np.mean((moved - fewlux.inpaint(grey, known, method=method, dtype=float)) ** 2)) < 0.5


@methods
@pytest.mark.parametrize("shape", [(30, 31), (5, 4), (1, 57), (57, 1), (1, 2), (9, 11, 3), (20, 20, 2)])
@pytest.mark.parametrize("noise", [None, "auto", 2.0])
def test_a_constant_stays_constant(sampled, method, shape, noise):
    known = sampled(shape, 0.3)
    known[0, 0], known[-1, -1] = True, False
    np.testing.assert_allclose(
        fewlux.inpaint(np.full(shape, 7.5), known, method=method, noise=noise), 7.5, atol=1e-6
    )


@methods
@pytest.mark.parametrize("shape", [(1, 200), (200, 1), (7, 9), (3, 90)])
def test_a_ramp_smaller_than_a_patch_or_one_line_is_followed(sampled, method, shape):
    ramp, known = np.indices(shape).sum(axis=0).astype(float), sampled(shape, 0.5)
    assert np.abs(fewlux.inpaint(ramp, known, method=method) - ramp).mean() < 0.3


@methods
def test_flat_regions_do_not_ripple(grey, sampled, method):
    image = np.pad(grey[:40, :40], ((0, 0), (0, 100))).astype(float)
    assert np.abs(fewlux.inpaint(image, sampled(image.shape, 0.3), method=method)[:, 100:]).max() < 1e-3


@methods
def test_any_number_of_threads_gives_the_same_result(colour, sampled, method):
    image = np.tile(colour[:40], (1, 15, 1))
    known = sampled(image.shape[:2], 0.2)
    one, *more = (
        fewlux.inpaint(image, known, method=method, effort="fast", dtype="f4", threads=n) for n in (1, 2, 5)
    )
    assert all(np.array_equal(one, other) for other in more)


@methods
def test_tiles_leave_no_seam(grey, sampled, score, monkeypatch, method):
    image = np.tile(grey, (2, 2))
    known = sampled(image.shape, 0.3)
    whole = fewlux.inpaint(image, known, method=method, effort="fast", dtype="f4")
    monkeypatch.setattr("fewlux.tiling.plan.TILE_SIDE", 96)
    tiled = fewlux.inpaint(image, known, method=method, effort="fast", dtype="f4")
    assert TilePlan((1, *image.shape)).count > 1
    assert score(image, tiled) == pytest.approx(score(image, whole), abs=0.05)


@methods
def test_a_hole_wider_than_a_tile_is_bridged(monkeypatch, method):
    monkeypatch.setattr("fewlux.tiling.plan.TILE_SIDE", 96)
    ramp = np.tile(np.arange(640.0), (64, 1))
    filled = fewlux.inpaint(ramp, (ramp < 64) | (ramp >= 576), method=method, effort="fast")
    assert np.abs(filled - ramp).max() < 20


def test_progress_rises_to_one(grey, sampled):
    seen = []
    fewlux.inpaint(grey, sampled(grey.shape, 0.3), progress=seen.append, full_output=True)
    assert np.diff(seen).min() > -1e-9
    assert (seen[0] < 0.2, seen[-1]) == (True, 1)


IMAGE, HALF = np.zeros((6, 8)), np.indices((6, 8))[1] < 4


@pytest.mark.parametrize(
    ("image", "options", "cause"),
    [
        (IMAGE, {"known": HALF.T}, "8x6, but the image needs 6x8"),
        (IMAGE, {"known": HALF[0]}, "needs 6x8"),
        (IMAGE, {"known": IMAGE}, "no pixel is known"),
        (IMAGE, {}, "--missing-value"),
        (IMAGE, {"known": HALF * np.arange(8)}, "grey values"),
        (IMAGE, {"known": HALF, "missing": HALF}, "not both"),
        (np.dstack([IMAGE, IMAGE * np.nan]), {}, "in channel 1"),
        (np.zeros((6, 8, 5)), {"known": HALF}, "tyx"),
        (np.zeros((2, 2, 6, 8)), {"known": HALF, "axes": "tzyx"}, "may be t, or z, or u and v"),
        (IMAGE + 1j, {"known": HALF}, "real numbers"),
        (IMAGE[:0], {}, "empty"),
        (np.broadcast_to(0.0, (1, 200_000)), {}, "limit"),
        (IMAGE, {"known": HALF, "method": "magic"}, "auto, patches, kriging, subspace, delaunay"),
        (IMAGE, {"known": HALF, "effort": "most"}, "fast, balanced or best"),
        (IMAGE, {"known": HALF, "noise": -1}, "zero or more"),
        (IMAGE, {"known": HALF, "noise": "some"}, "poisson"),
        (IMAGE - 1, {"known": HALF, "noise": "poisson"}, "negative"),
        (IMAGE, {"known": HALF, "threads": 0}, "threads"),
        (IMAGE, {"known": HALF, "device": "tpu"}, "device"),
        (IMAGE, {"known": HALF, "dtype": "words"}, "dtype"),
        (IMAGE, {"known": HALF, "method": fewlux.methods.Subspace(stride=13)}, "stride"),
    ],
)
def test_bad_input_names_its_cause(image, options, cause):
    with pytest.raises(ValueError, match=cause):
        fewlux.inpaint(image, **options)
