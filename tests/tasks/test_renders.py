"""Radiance, sample counts and guides."""

import numpy as np
import pytest

import fewlux

FAST = {"effort": "fast", "domain": "radiance"}


def tone_mapped(radiance):
    return 255 * (radiance / (1 + radiance)) ** (1 / 2.2)


@pytest.fixture(scope="module")
def light(colour):
    """The face as linear light."""
    return ((colour / 255) ** 2.2 * 2 + 1e-3).astype(np.float32)


def rendered(light, counts):
    """The mean of `counts` samples whose brightness is exponentially distributed."""
    taken = np.maximum(counts, 1)
    gains = np.random.default_rng(1).gamma(taken, 1 / taken, light.shape[:2]) * (counts > 0)
    return (light * gains[..., None]).astype(np.float32)


@pytest.mark.parametrize("method", ["auto", "subspace"])
def test_a_light_a_million_times_its_background_has_no_halo(method, sampled):
    y, x = np.indices((96, 96))
    apart = np.hypot(y - 47, x - 50)
    scene = np.where(apart < 20, 1e3, 1e-3).astype(np.float32)
    filled = fewlux.inpaint(scene, sampled(scene.shape, 0.3), method=method, **FAST)
    assert filled[apart > 26] == pytest.approx(1e-3, rel=0.25)
    assert filled[apart < 14] == pytest.approx(1e3, rel=0.1)
    assert filled.min() > 0
    assert filled.mean() == pytest.approx(scene.mean(), rel=0.03)


def test_radiance_matches_rebuilding_the_tone_mapped_image(light, sampled, score):
    known, shown = sampled(light.shape[:2], 0.3), tone_mapped(light)
    filled = fewlux.inpaint(light, known, **FAST)
    assert score(shown, tone_mapped(filled)) > score(shown, fewlux.inpaint(shown, known, effort="fast")) - 0.5
    assert filled.mean() == pytest.approx(light.mean(), rel=0.01)
    assert np.array_equal(filled[known], light[known])


@pytest.mark.parametrize("value", [1e3, 1e30, np.inf])
def test_a_firefly_stays_on_its_own_pixel(light, sampled, value):
    known, spoilt = sampled(light.shape[:2], 0.3), light.copy()
    spot = tuple(np.argwhere(known)[1500])
    spoilt[spot] = value
    filled = fewlux.inpaint(spoilt, known, **FAST)
    known[spot] = False
    without = fewlux.inpaint(light, known, **FAST)
    assert filled[spot] == pytest.approx(value if np.isfinite(value) else without[spot])
    filled[spot] = without[spot]
    assert np.abs(tone_mapped(filled) - tone_mapped(without)).max() < 3


def test_an_alpha_stays_within_its_range(light, sampled):
    alpha = np.tri(96, 112, dtype=np.float32)
    filled = fewlux.inpaint(np.dstack([light, alpha]), sampled(alpha.shape, 0.3), **FAST)[..., 3]
    assert (filled.min(), filled.max()) == pytest.approx((0, 1), abs=1e-6)


def test_black_is_a_sample_and_stays_black(light, sampled):
    scene = light.copy()
    scene[:, :50] = 0
    filled = fewlux.inpaint(scene, sampled(scene.shape[:2], 0.3), **FAST)
    assert not filled[:, :42].any()
    assert filled.min() == 0
    assert not fewlux.inpaint(0 * scene, sampled(scene.shape[:2], 0.3), **FAST).any()


@pytest.mark.parametrize("exposure", [2.0**-30, 2.0**30])
def test_radiance_follows_the_exposure(light, sampled, exposure):
    known = sampled(light.shape[:2], 0.3)
    expected = fewlux.inpaint(light, known, **FAST)
    assert fewlux.inpaint(light * exposure, known, **FAST) / exposure == pytest.approx(expected, abs=0.02)


def test_signed_values_are_not_taken_for_light(light, sampled):
    known, signed = sampled(light.shape[:2], 0.3), light - 1
    assert np.array_equal(fewlux.inpaint(signed, known, **FAST), fewlux.inpaint(signed, known, effort="fast"))


@pytest.mark.parametrize("task", [fewlux.inpaint, fewlux.denoise])
def test_counts_remove_noise_and_keep_the_brightness(task, light, sampled, score):
    counts = np.where(np.arange(112) < 56, 4, 64) * sampled(light.shape[:2], 0.95)
    noisy, shown = rendered(light, counts), tone_mapped(light)
    clean = task(noisy, counts=counts, **FAST)
    assert score(shown[counts == 4], tone_mapped(clean[counts == 4])) > 4 + score(
        shown[counts == 4], tone_mapped(noisy[counts == 4])
    )
    assert clean.mean() == pytest.approx(light.mean(), rel=0.015)
    assert task(noisy, counts=counts / 64, **FAST) == pytest.approx(clean, abs=1e-3)


def test_a_pixel_with_more_samples_is_trusted_more(grey, score):
    counts = np.random.default_rng(0).choice([1, 100], grey.shape)
    noisy = grey + np.random.default_rng(1).normal(0, 40, grey.shape) / np.sqrt(counts)
    ignoring = score(grey, fewlux.denoise(noisy, effort="fast"))
    assert score(grey, fewlux.inpaint(noisy, counts=counts, effort="fast")) > ignoring + 1.5
    assert score(grey, fewlux.inpaint(noisy, counts=counts, noise=40, effort="fast")) > ignoring + 2


def test_the_noise_that_was_found_is_reported():
    noisy = np.random.default_rng(0).normal(100, 12, (64, 64, 3))
    for domain in ("linear", "radiance"):
        options = {"counts": np.full((64, 64), 4), "domain": domain, "effort": "fast", "full_output": True}
        assert fewlux.denoise(noisy, **options).noise == pytest.approx(12, rel=0.15)
        assert fewlux.inpaint(noisy, **options).noise == pytest.approx(12, rel=0.15)


def test_stated_noise_is_removed_from_radiance_without_a_shift(light, score):
    noisy = light + np.random.default_rng(0).normal(0, 0.05, light.shape)
    clean, shown = fewlux.denoise(noisy, noise=0.05, domain="radiance"), tone_mapped(light)
    assert score(shown, tone_mapped(clean)) > score(shown, tone_mapped(noisy.clip(0))) + 4
    assert clean.mean() == pytest.approx(light.mean(), rel=0.01)


def test_uncertainty_holds_in_the_shadows_and_the_lights(light, sampled):
    scene, known = light**3, sampled(light.shape[:2], 0.3)
    result = fewlux.inpaint(scene, known, full_output=True, **FAST)
    inside = (np.abs(result.image - scene) <= 1.645 * result.uncertainty)[~known]
    dark = scene[~known] < np.median(scene)
    assert 0.75 < inside[dark].mean() < 0.97
    assert 0.75 < inside[~dark].mean() < 0.97


@pytest.mark.parametrize("domain", ["linear", "radiance"])
def test_a_guide_brings_back_texture_that_the_samples_miss(light, sampled, score, domain):
    shading = np.linspace(0.2, 1, 112, dtype=np.float32)[:, None]
    depth = np.where(np.arange(112) < 100, 5.0, np.inf) * np.ones((96, 1))
    scene, known = light * shading, sampled(light.shape[:2], 0.1)
    plain, guided = (
        fewlux.inpaint(scene, known, guides=guides, domain=domain, effort="fast")
        for guides in (None, [light, depth])
    )
    assert score(255 * scene, 255 * guided) > score(255 * scene, 255 * plain) + 6
    assert np.array_equal(guided[known], scene[known])


def test_a_colour_guide_does_not_print_its_texture_on_a_depth_map(colour):
    y, x = np.indices(colour.shape[:2])
    near = np.hypot(y - 45, x - 50) < 28
    depth = np.where(near, 2.0, 5 + y / 50)
    guide = colour * np.where(near, 1, 0.5)[..., None]
    for known in np.random.default_rng(0).random((3, *depth.shape)) < 0.3:
        plain, guided = (np.std(fewlux.inpaint(depth, known, guides=each) - depth) for each in (None, guide))
        assert guided < 1.012 * plain


def test_a_useless_guide_does_little_harm(colour, sampled, score):
    known, useless = sampled(colour.shape[:2], 0.2), np.random.default_rng(2).random(colour.shape)
    plain = score(colour, fewlux.inpaint(colour, known, effort="fast"))
    assert score(colour, fewlux.inpaint(colour, known, guides=useless, effort="fast")) > plain - 0.25


@pytest.mark.parametrize(
    ("shape", "axes"),
    [((1, 1), "yx"), ((1, 9), "yx"), ((3, 7, 5), "cyx"), ((3, 20, 21, 3), "tyxc"), ((2, 2, 9, 8), "uvyx")],
)
@pytest.mark.parametrize("task", [fewlux.inpaint, fewlux.denoise])
def test_flat_stays_flat_in_every_layout(task, shape, axes):
    random = np.random.default_rng(0)
    counts = random.integers(0, 4, shape)
    clean = task(np.full(shape, 7.0), counts=counts, guides=random.random(shape), axes=axes, **FAST)
    assert clean == pytest.approx(7, rel=1e-3)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"domain": "log"}, "linear or radiance"),
        ({"counts": -np.ones((8, 8))}, "zero or more"),
        ({"counts": np.zeros((8, 8))}, "no pixel is known"),
        ({"counts": np.ones((8, 7))}, "counts is 8x7"),
        ({"guides": np.ones((7, 8, 3))}, "a guide is 7x8x3"),
        ({"guides": np.ones((8, 8, 40))}, "32 channels"),
    ],
)
def test_bad_options_are_named(options, cause):
    with pytest.raises(fewlux.InputError, match=cause):
        fewlux.denoise(np.ones((8, 8)), **options)


@pytest.mark.parametrize("noise", ["auto", 1e-6])
def test_an_enlarged_light_has_no_ring(noise):
    y, x = np.indices((96, 96))
    apart = np.hypot(y - 47, x - 50)
    scene = np.where(apart < 20, 1e3, 1e-3)
    large = fewlux.upscale(scene.reshape(48, 2, 48, 2).mean(axis=(1, 3)), 2, noise=noise, **FAST)
    assert large.min() >= 0
    assert large[apart > 30] == pytest.approx(1e-3, rel=0.5)
    assert large.mean() == pytest.approx(scene.mean(), rel=0.03)


def test_white_noise_of_one_level_is_found_in_radiance_too(colour, score):
    noisy = colour + np.random.default_rng(0).normal(0, 20, colour.shape)
    result = fewlux.denoise(noisy, domain="radiance", full_output=True)
    assert result.noise == pytest.approx(20, rel=0.1)
    assert score(colour, result.image) > score(colour, fewlux.denoise(noisy)) - 0.3


@pytest.mark.parametrize("edge", range(56, 96, 8))
def test_what_is_lit_keeps_its_light_beside_a_black_surround(edge):
    wall = np.zeros((96, 160))
    wall[:, edge:] = 0.3
    wall[8:24, 8:24] = 100
    noisy = wall * np.random.default_rng(0).gamma(64, 1 / 64, wall.shape)
    clean = fewlux.denoise(noisy, domain="radiance")
    assert clean[:, edge + 2 :].mean(axis=0) == pytest.approx(0.3, rel=0.05)
