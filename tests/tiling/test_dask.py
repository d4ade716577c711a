"""Dask arrays give what arrays in memory give, bit for bit, and no sooner than they are asked to."""

import weakref

import dask
import dask.array as da
import numpy as np
import pytest
from dask.callbacks import Callback
from numpy.testing import assert_array_equal

import fewlux

pytestmark = pytest.mark.usefixtures("small_tiles")
FAST = {"effort": "fast"}


def lazily(task, *arguments, **options):
    """The computed result of a call that must itself compute nothing."""
    with Callback(start=lambda graph: pytest.fail("the call computed")):
        result = task(*arguments, **options)
    assert isinstance(result, da.Array)
    computed = result.compute()
    assert (result.shape, result.dtype) == (computed.shape, computed.dtype)
    return computed


@pytest.mark.parametrize("chunks", [-1, (17, 50, 1), ((0, 1, 95), (100, 12), (2, 1))])
def test_any_chunks_give_the_same_picture(colour, sampled, chunks):
    known = sampled(colour.shape[:2], 0.3)
    result = lazily(fewlux.inpaint, da.from_array(colour, chunks), known, **FAST)
    assert_array_equal(result, fewlux.inpaint(colour, known, **FAST), strict=True)


def test_any_input_may_be_the_lazy_one(grey, sampled):
    missing, sigma = 255 * sampled(grey.shape, 0.5), np.tile(np.linspace(0, 9, 112), (96, 1))
    expected = fewlux.inpaint(grey, missing=missing, noise=sigma, **FAST)
    for image, mask, noise in [
        (grey, da.from_array(missing, 30), sigma),
        (grey, missing, da.from_array(sigma, 41)),
        (da.ma.masked_array(da.from_array(grey, 50), missing), None, sigma),
    ]:
        assert_array_equal(lazily(fewlux.inpaint, image, missing=mask, noise=noise, **FAST), expected)


@pytest.mark.parametrize("noise", ["auto", "poisson", 7])
def test_one_noise_level_serves_the_whole(grey, noise):
    noisy = np.random.default_rng(0).poisson(np.hstack([grey, grey // 8])).astype("f4")
    noisy[5, 7] = np.nan
    expected = fewlux.denoise(noisy, noise=noise, full_output=True, **FAST)
    result = fewlux.denoise(da.from_array(noisy, 40), noise=noise, full_output=True, **FAST)
    image, level = dask.compute(result.image, result.noise)
    assert_array_equal(image, expected.image, strict=True)
    assert level == expected.noise


@pytest.mark.parametrize(("scale", "options"), [(2, {}), (1.5, {"blur": 1, "align": "corner"})])
def test_upscaling_with_a_hole(grey, scale, options):
    small = np.tile(grey[:40].astype("f4"), (1, 2))
    small[:, 40:190] = np.nan
    result = lazily(fewlux.upscale, da.from_array(small, 33), scale, **options, **FAST)
    assert_array_equal(result, fewlux.upscale(small, scale, **options, **FAST), strict=True)
    assert np.isfinite(result).all()


@pytest.mark.parametrize(
    ("shape", "axes"), [((60, 20, 70), "tyx"), ((2, 3, 20, 70, 2), "uvyxc"), ((70, 2, 20, 30), "xcyz")]
)
def test_sequences_and_light_fields(sampled, shape, axes):
    data = np.indices(shape).sum(axis=0).astype("u2")
    sizes = dict(zip(axes, shape, strict=True))
    for known in (sampled(shape, 0.4), sampled([sizes[letter] for letter in axes if letter in "yx"], 0.4)):
        result = lazily(fewlux.inpaint, da.from_array(data, 13), da.from_array(known, 9), axes=axes, **FAST)
        assert_array_equal(result, fewlux.inpaint(data, known, axes=axes, **FAST))


@pytest.mark.parametrize(
    ("shape", "axes", "along"), [((300, 8, 8), "tyx", 0), ((3, 8, 600), "tyx", 2), ((8, 600), "yx", 1)]
)
def test_a_hole_far_wider_than_a_tile_is_bridged(shape, axes, along):
    ramp = np.indices(shape)[along] / shape[along]
    holed = np.where(abs(ramp - 0.5) < 0.4, np.nan, ramp)
    result = lazily(fewlux.inpaint, da.from_array(holed, 25), axes=axes, method="delaunay")
    assert_array_equal(result, fewlux.inpaint(holed, axes=axes, method="delaunay"))
    assert abs(result - ramp).max() < 0.3
    assert abs(result - ramp).mean() < 0.08


def test_a_survey_in_blocks_agrees_with_one_of_the_whole(grey, sampled, score, monkeypatch):
    truth = np.tile(grey, (2, 2))
    noisy, known = truth + np.random.default_rng(0).normal(0, 12, truth.shape), sampled(truth.shape, 0.5)
    noisy[:, :64] = 0
    levels = [fewlux.estimate_noise(da.from_array(noisy, 100), mask) for mask in (None, known)]
    assert levels == pytest.approx([12, 12], rel=0.2)
    in_blocks = fewlux.inpaint(truth, known, dtype="f4", **FAST)
    monkeypatch.undo()
    assert score(truth, in_blocks) == pytest.approx(
        score(truth, fewlux.inpaint(truth, known, dtype="f4", **FAST)), abs=0.2
    )


def test_only_a_few_chunks_are_held_at_once():
    alive, most = weakref.WeakValueDictionary(), []

    def read(block_id=None):
        chunk = np.where(np.random.default_rng(block_id).random((48, 48)) < 0.5, 1.0 * block_id[0], np.nan)
        alive[id(chunk)] = chunk
        most.append(len(alive))
        return chunk

    image = da.map_blocks(read, chunks=((48,) * 100, (48,) * 2), meta=np.empty((0, 0)))
    assert np.isfinite(fewlux.inpaint(image[:, 1:], method="delaunay").sum().compute(scheduler="sync"))
    assert max(most) < 50


def test_bad_options_are_refused_at_once_and_bad_values_when_computed(grey):
    image = da.from_array(grey, 32)
    for cause, options in {"effort": {"effort": "x"}, "mask is 3x3": {"known": da.ones((3, 3))}}.items():
        with pytest.raises(fewlux.InputError, match=cause):
            fewlux.inpaint(image, **options)
    with pytest.raises(fewlux.InputError, match="unknown size"):
        fewlux.denoise(image[image[:, 0] > 9])
    left = np.indices(grey.shape)[1] < 64
    for cause, known in {
        "nothing is missing": left | True,
        "no pixel": left & False,
        "grey": 1 + left,
    }.items():
        result = fewlux.inpaint(image, known)
        with pytest.raises(fewlux.InputError, match=cause):
            result.compute()


def test_results_chain_and_differ_by_their_options(grey):
    image = da.from_array(grey[:40, :60], 32)
    mild, strong = (fewlux.denoise(image, noise=level, **FAST) for level in (2, 20))
    large, mild = dask.compute(fewlux.upscale(strong, 2, method="bicubic"), mild)
    assert_array_equal(mild, fewlux.denoise(grey[:40, :60], noise=2, **FAST))
    assert_array_equal(
        large, fewlux.upscale(fewlux.denoise(grey[:40, :60], noise=20, **FAST), 2, method="bicubic")
    )


def test_counts_guides_and_radiance(colour):
    light, counts = (colour[:50] / 255) ** 2.2, np.random.default_rng(0).integers(0, 9, (50, 112))
    options = {"domain": "radiance", "full_output": True, **FAST}
    expected = fewlux.denoise(light, counts=counts, guides=[colour[:50], light[..., 0]], **options)
    guides = [da.from_array(colour[:50], 29), light[..., 0]]
    result = fewlux.denoise(light, counts=da.from_array(counts, 31), guides=guides, **options)
    assert_array_equal(result.image.compute(), expected.image)
    assert result.noise.compute() == pytest.approx(expected.noise)
