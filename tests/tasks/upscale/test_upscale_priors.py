import numpy as np
import pytest
from scipy.ndimage import fourier_shift, gaussian_filter

import fewlux
from fewlux.core.job import Job
from fewlux.kernels.canvas import to_canvas
from fewlux.kernels.warping import warp
from fewlux.priors.collaborative import deblurred, sharpened
from fewlux.priors.flow import find_flow
from fewlux.priors.sparse_domains import LEAST_SIDE, SparseDomains
from fewlux.priors.store import shipped
from fewlux.priors.subdictionaries import Subdictionaries


def test_flow_and_warp_undo_a_fractional_shift():
    frame = 5 * gaussian_filter(np.random.default_rng(0).random((96, 96), np.float32), 1.5, mode="wrap")
    moved = np.fft.ifft2(fourier_shift(np.fft.fft2(frame), (3.3, -1.6))).real.astype(np.float32)
    flow, inner = find_flow(frame, moved), np.s_[..., 20:-20, 20:-20]
    assert np.abs(flow[inner] - np.reshape([3.3, -1.6], (2, 1, 1))).mean() < 0.03
    assert np.abs(warp(moved[np.newaxis], flow) - frame)[inner].mean() < 0.005


def test_thresholds_run_from_no_change_to_patch_means(grey):
    canvas = to_canvas(grey[np.newaxis] / 255, LEAST_SIDE)
    domains = SparseDomains(shipped(Subdictionaries, False), canvas, 0, Job())
    np.testing.assert_allclose(domains.thresholded(canvas, 0, Job()), canvas, atol=1e-5)
    smooth = domains.thresholded(canvas, 1e6, Job())[:, 0, 0]
    assert np.abs(smooth - gaussian_filter(grey / 255, 2.7))[8:-8, 8:-8].mean() < 0.005


def test_rooting_has_its_closed_form_on_stripes():
    # Any 8 columns of these stripes have two wavelet levels: their mean, and four equal details.
    stripes = np.tile(np.float32([0.6, 0.4]), (1, 48, 24))
    detail = 0.1 * 8 / 2
    expected = 0.1 * (detail / (0.5 * 8)) ** (1 / 1.2 - 1)
    ratio = np.abs(sharpened(stripes, 1e-3, 1.2, 4, Job()) - 0.5).mean() / expected
    assert ratio == pytest.approx(1, abs=0.2)
    np.testing.assert_allclose(sharpened(stripes, 1e-3, 1, 4, Job()), stripes, atol=1e-4)


def test_deblurring_removes_coloured_noise(grey):
    white = np.random.default_rng(0).normal(0, 0.1, (2, *grey.shape))
    noise, probe = np.float32(white - gaussian_filter(white, (0, 1, 1)))
    clean = deblurred(np.float32(grey / 255 + noise)[np.newaxis], probe, 4, Job())
    assert np.std(clean - grey / 255) < 0.5 * noise.std()


def test_training_finds_the_models_of_stripes(tmp_path):
    stripes = np.tile(np.random.default_rng(0).random(80), (40, 1))
    prior = fewlux.train([stripes], method="asds", count=3)
    assert (np.diff(prior.objective) <= 1e-9).all()
    np.testing.assert_allclose(prior.bases @ prior.bases.mT, np.tile(np.eye(49), (3, 1, 1)), atol=1e-5)
    np.testing.assert_allclose(prior.predictors, np.tile([0, 0.5, 0, 0, 0, 0, 0.5, 0], (3, 1)), atol=0.01)
    prior.save(tmp_path / "prior.npz")
    longer = fewlux.train([stripes.T], extend=tmp_path / "prior.npz", count=2)
    assert longer.count == 5
    np.testing.assert_array_equal(longer.bases[:3], prior.bases)


@pytest.mark.parametrize(("method", "other"), [("asds", "auto"), ("auto", "asds")])
def test_a_prior_is_used_by_its_own_method_alone(method, other, grey, psnr):
    prior, small = fewlux.train([grey], method=method, count=2), grey.reshape(48, 2, 48, 2).mean(axis=(1, 3))
    ours = fewlux.upscale(small, 2, method=method, prior=prior)
    assert not np.array_equal(ours, fewlux.upscale(small, 2, method=method))
    assert psnr(grey, ours) > psnr(grey, fewlux.upscale(small, 2, method="bicubic"))
    with pytest.raises(fewlux.InputError, match="prior of the kind"):
        fewlux.upscale(small, 2, method=other, prior=prior)
