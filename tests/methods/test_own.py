"""A user's own denoiser as the prior, and a user's own class as the method."""

from dataclasses import dataclass

import numpy as np
import pytest
from scipy import ndimage

import fewlux


class Blur:
    def __init__(self):
        self.seen = []

    def __call__(self, image, sigma):
        self.seen.append((image, sigma))
        return ndimage.gaussian_filter(image, min(sigma / 15, 1.5), axes=(0, 1))


def test_denoise_hands_a_function_the_image_in_its_own_units(colour):
    blur, noisy = Blur(), np.random.default_rng(0).normal(colour + 1000.0, 15)
    clean = fewlux.denoise(noisy, noise=15, prior=blur)
    assert blur.seen[0][1] == pytest.approx(15)
    np.testing.assert_allclose(clean, ndimage.gaussian_filter(noisy, 1, axes=(0, 1)), atol=0.01)


def test_inpaint_and_upscale_iterate_with_a_function(colour, sampled, score):
    filling, enlarging, known = Blur(), Blur(), sampled(colour.shape[:2], 0.4)
    filled = fewlux.inpaint(colour, known, prior=filling)
    large = fewlux.upscale(colour.reshape(48, 2, 56, 2, 3).mean(axis=(1, 3)), 2, prior=enlarging)
    assert min(score(colour, filled), score(colour, large)) > 23
    np.testing.assert_array_equal(filled[known], colour[known])
    for blur in (filling, enlarging):
        assert blur.seen[0][1] > blur.seen[-1][1]
        assert blur.seen[0][0].mean(axis=(0, 1)) == pytest.approx(colour.mean(axis=(0, 1)), rel=0.1)


def test_a_method_is_fitted_once_on_real_crops(small_tiles):
    fits = []

    class Mean:
        halo = 0

        def fit(self, summary, job):
            fits.append(np.mean([crop.values[crop.known].mean() for crop in summary.crops()]))
            return lambda tile, job: np.full_like(tile.values, fits[0])

    image = np.tile([[10, np.nan], [np.nan, 30]], (64, 64))
    np.testing.assert_allclose(fewlux.inpaint(image, method=Mean()), np.nan_to_num(image, nan=20), rtol=1e-6)
    assert len(fits) == 1


def test_a_subclass_of_ours_is_a_method(grey, sampled):
    @dataclass(frozen=True)
    class Coarse(fewlux.methods.Subspace):
        stride: int = 6

    known = sampled(grey.shape, 0.4)
    expected = fewlux.inpaint(grey, known, method=fewlux.methods.Subspace(stride=6))
    np.testing.assert_array_equal(fewlux.inpaint(grey, known, method=Coarse()), expected)


@pytest.mark.parametrize("method", [object(), fewlux.methods.Delaunay, fewlux.methods.Delaunay()])
def test_anything_else_is_refused(grey, method):
    with pytest.raises(fewlux.InputError, match="denoise has no method"):
        fewlux.denoise(grey, method=method)


def test_a_mixture_as_the_prior_means_patches(grey, sampled):
    mixture, known = fewlux.train([grey], count=2), sampled(grey.shape, 0.3)
    by_default, by_name = (fewlux.inpaint(grey, known, prior=mixture, method=m) for m in ("auto", "patches"))
    np.testing.assert_array_equal(by_default, by_name)
