import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view
from skimage.metrics import structural_similarity

import fewlux
from fewlux.tasks import compare as compare_module


@pytest.fixture
def pair():
    random = np.random.default_rng(0)
    truth = random.integers(0, 256, (45, 30, 3), np.uint8)
    return truth, np.clip(truth + random.normal(0, 30, truth.shape), 0, 255).astype(np.uint8)


def ssim_by_definition(first, second, peak):
    """Equations 13 to 17 of Wang et al., window by window."""
    weights = np.exp(-(np.arange(-5, 6) ** 2) / (2 * 1.5**2))
    weights = np.outer(weights, weights) / weights.sum() ** 2

    def mean(values):
        return (sliding_window_view(values, (11, 11), axis=(0, 1)) * weights).sum(axis=(-2, -1))

    x, y = first.astype(float), second.astype(float)
    c1, c2 = (0.01 * peak) ** 2, (0.03 * peak) ** 2
    product, squares = mean(x) * mean(y), mean(x) ** 2 + mean(y) ** 2
    structure = (2 * (mean(x * y) - product) + c2) / (mean(x * x + y * y) - squares + c2)
    return np.mean((2 * product + c1) / (squares + c1) * structure)


@pytest.mark.parametrize("band", [1, 2**20])
def test_scores_follow_their_definitions(pair, band, monkeypatch):
    monkeypatch.setattr(compare_module, "BAND_PIXELS", band)
    truth, other = pair
    score = fewlux.compare(truth, other)
    assert score.psnr == pytest.approx(10 * np.log10(255**2 / np.mean((truth - other.astype(float)) ** 2)))
    assert score.ssim == pytest.approx(ssim_by_definition(truth, other, 255))


def test_units_and_axis_order_do_not_change_scores(pair):
    expected = fewlux.compare(*pair)
    for score in (
        fewlux.compare(*(image * np.uint16(257) for image in pair)),
        fewlux.compare(*(image * 1e-12 for image in pair)),
        fewlux.compare(*(image / 255 for image in pair), data_range=1),
        fewlux.compare(*(image.transpose(2, 0, 1) for image in pair), axes="cyx"),
    ):
        assert (score.psnr, score.ssim) == pytest.approx((expected.psnr, expected.ssim))


@pytest.mark.parametrize("shape", [(1, 1), (1, 40), (5, 3, 3), (12, 12)])
def test_tiny_and_constant_images_have_scores(shape):
    flat = np.zeros(shape)
    same, brighter = fewlux.compare(flat, flat), fewlux.compare(flat, flat + 0.1)
    assert (same.psnr, same.ssim) == (np.inf, 1)
    assert (brighter.psnr, brighter.ssim) == pytest.approx((20, 1e-4 / (0.1**2 + 1e-4)))


@pytest.mark.parametrize(
    ("image", "options", "message"),
    [
        (np.zeros((4, 5)), {}, "is 4x5, but the reference is 4x4"),
        (np.full((4, 4), np.nan), {}, "NaN"),
        (np.zeros((4, 4)), {"data_range": 0}, "above zero"),
        (np.zeros((4, 4)), {"data_range": np.nan}, "above zero"),
    ],
)
def test_bad_input_is_named(image, options, message):
    with pytest.raises(fewlux.InputError, match=message):
        fewlux.compare(np.zeros((4, 4)), image, **options)


@pytest.mark.parametrize("offset", [1e9, -1e12])
def test_ssim_far_from_zero_is_that_of_the_structure_alone(grey, offset):
    noisy = grey + np.random.default_rng(0).normal(0, 10, grey.shape)
    options = {"data_range": 255, "gaussian_weights": True, "use_sample_covariance": False}
    expected = structural_similarity(grey + 1e5, noisy + 1e5, **options)
    assert fewlux.compare(grey + offset, noisy + offset, data_range=255).ssim == pytest.approx(
        expected, abs=1e-4
    )
