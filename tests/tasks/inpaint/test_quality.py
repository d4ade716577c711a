"""How well pixels are filled, against Delaunay interpolation on the same samples."""

import numpy as np
import pytest
from skimage import data

import fewlux

Y, X = np.indices((96, 112))
PATTERNS = {
    "2 %": np.random.default_rng(0).random(Y.shape) < 0.02,
    "99 %": np.random.default_rng(0).random(Y.shape) < 0.99,
    "scan lines": Y % 3 == 0,
    "spiral": (np.hypot(Y - 48, X - 56) - np.arctan2(Y - 48, X - 56) * 5 / (2 * np.pi)) % 5 < 1,
    "grid": (Y % 2 == 0) & (X % 2 == 0),
    "scratches": (Y + 0.6 * X) % 30 > 3,
    "dead columns": X % 17 > 1,
    "hole": (np.abs(Y - 50) > 12) | (np.abs(X - 60) > 12),
    "corner": (Y > 20) | (X > 20),
}


@pytest.fixture(scope="module")
def gain(score):
    def over_delaunay(truth, known, samples=None, **options):
        samples, axes = truth if samples is None else samples, options.get("axes")
        baseline = fewlux.inpaint(samples, known, method="delaunay", dtype=float, axes=axes)
        return score(truth, fewlux.inpaint(samples, known, dtype=float, **options)) - score(truth, baseline)

    return over_delaunay


@pytest.mark.parametrize("pattern", PATTERNS)
def test_the_default_beats_delaunay_on_any_pattern(gain, colour, grey, pattern):
    images = colour, grey, data.text()[:96, 100:212], data.immunohistochemistry()[:96, :112]
    gains = [gain(image, PATTERNS[pattern]) for image in images]
    assert min(gains) > -0.3
    assert np.mean(gains) > 0.1


def test_more_effort_is_better(gain, colour, sampled):
    known = sampled(colour.shape[:2], 0.3)
    fast, balanced, best = (gain(colour, known, effort=effort) for effort in ("fast", "balanced", "best"))
    assert 1 < fast < balanced < best + 0.05


@pytest.mark.parametrize(("method", "shared", "separate"), [("subspace", 0.7, 5), ("auto", 2, 7)])
def test_channels_with_their_own_masks_help_each_other(gain, colour, sampled, method, shared, separate):
    assert gain(colour, sampled(colour.shape[:2], 0.6), method=method) > shared
    assert gain(colour, sampled(colour.shape, 0.5), method=method) > separate


def test_a_bayer_mosaic(gain, colour):
    assert gain(colour, (Y % 2 + X % 2)[..., None] == np.arange(3)) > 5


def test_unrelated_channels_do_not_bleed(gain, colour, grey, sampled):
    image = np.dstack([grey, colour[..., 0] / 20, colour[::-1, ::-1, 2]])
    assert gain(image, sampled(image.shape, 0.3)) > 0.5


@pytest.mark.parametrize(("bands", "separate", "least"), [(40, True, 10), (6, True, 4), (40, False, 1)])
def test_spectral_cubes(gain, colour, sampled, bands, separate, least):
    cube = colour[:64, :64] @ np.exp(-np.square(np.linspace(0, 2, bands) - np.arange(3)[:, None])) / 2
    assert gain(cube, sampled(cube.shape[: 2 + separate], 0.3), axes="yxc") > least


@pytest.mark.parametrize(("method", "least"), [("subspace", 2), ("auto", 3)])
@pytest.mark.parametrize("noise", [20, "auto", "map"])
def test_noise_is_removed(gain, grey, sampled, method, least, noise):
    sigma = np.where(X < 56, 2.0, 30) if noise == "map" else 20
    noisy = np.random.default_rng(1).normal(grey, sigma)
    assert (
        gain(grey, sampled(grey.shape, 0.6), noisy, method=method, noise=sigma if noise == "map" else noise)
        > least
    )


def test_low_counts_are_cleaned_without_bias(grey, sampled, score):
    counts, known = np.random.default_rng(1).poisson(grey / 32), sampled(grey.shape, 0.5)
    filled = 32 * fewlux.inpaint(counts, known, noise="poisson", dtype=float)
    assert score(grey, filled) > score(grey, 32 * fewlux.inpaint(counts, known, method="delaunay")) + 6
    assert filled.mean() == pytest.approx(grey.mean(), rel=0.03)


@pytest.mark.parametrize(("rate", "noise"), [(0.2, None), (0.6, None), (0.5, 10)])
def test_the_result_knows_its_error(sampled, score, rate, noise):
    truth = data.chelsea()[:256, 100:356]
    known = sampled(truth.shape[:2], rate)
    samples = np.random.default_rng(1).normal(truth, noise).clip(0, 255).astype(np.uint8) if noise else truth
    result = fewlux.inpaint(samples, known, noise=noise, effort="fast", full_output=True)
    inside = np.abs(result.image - truth.astype(float)) <= 1.645 * result.uncertainty
    assert 0.85 < inside[~known].mean() < 0.96
    assert result.estimated_psnr == pytest.approx(score(truth, result.image), abs=1.2 if noise else 1)
    assert result.uncertainty[known].any() == bool(noise)
    np.testing.assert_array_equal(result.image, fewlux.inpaint(samples, known, noise=noise, effort="fast"))


@pytest.mark.parametrize("shape", [(1, 40), (4, 3), (30, 30)])
def test_a_constant_is_certain(sampled, shape):
    result = fewlux.inpaint(np.full(shape, 9, np.uint8), sampled(shape, 0.6), full_output=True)
    assert result.uncertainty.max() < 1e-3
    assert result.estimated_psnr > 100
