import numpy as np
import pytest
from PIL import Image
from scipy.ndimage import convolve, gaussian_filter
from skimage.data import camera, coffee

import fewlux
from fewlux.tiling import plan as tiles

METHODS = ("auto", "asds", "asds-sharp", "bicubic")
GAUSSIAN = {"blur": 1.2, "align": "corner"}


def degraded(image):
    return gaussian_filter(image.astype(float), 1.2, mode="nearest", axes=(0, 1))[::2, ::2]


def resized(image, side, kind=Image.BICUBIC):
    return np.asarray(Image.fromarray(image).resize((side, side), kind))


@pytest.mark.parametrize("wild", [-3.4e38, 1e12])
def test_a_wild_value_leaves_the_opposite_corner_alone(wild, psnr):
    truth = camera()[200:328, 200:328]
    small = truth.reshape(64, 2, 64, 2).mean(axis=(1, 3), dtype=np.float32)
    spoilt = small.copy()
    spoilt[3, 3] = wild
    expected, found = (psnr(truth[64:, 64:], fewlux.upscale(each, 2)[64:, 64:]) for each in (small, spoilt))
    assert found > expected - 0.1


def test_pixel_art_keeps_to_its_pixels_better_than_a_cubic_does(psnr):
    art = coffee()[100:292:6, 200:392:6] // 52 * 63
    ours, cubic = (
        each.reshape(32, 4, 32, 4, 3).mean(axis=(1, 3))
        for each in (fewlux.upscale(art, 4), resized(art, 128))
    )
    assert psnr(art, ours) > psnr(art, cubic) + 0.75


@pytest.mark.parametrize("method", METHODS[:3])
def test_methods_beat_interpolation_and_keep_to_the_data(method, grey, psnr):
    small = degraded(grey)
    large = fewlux.upscale(small, 2, method=method, noise=0, **GAUSSIAN)
    assert psnr(grey, large) > psnr(grey, fewlux.upscale(small, 2, method="bicubic", **GAUSSIAN)) + 3
    assert np.abs(degraded(large) - small)[3:-3, 3:-3].max() < 0.1


@pytest.mark.parametrize("method", METHODS[:3])
def test_noise_is_found_and_not_amplified(method, grey, psnr):
    small = np.random.default_rng(0).normal(degraded(grey), 5)
    result = fewlux.upscale(small, 2, method=method, full_output=True, **GAUSSIAN)
    assert result.noise == pytest.approx(5, rel=0.2)
    assert psnr(grey, result.image) > psnr(grey, fewlux.upscale(small, 2, method="bicubic", **GAUSSIAN)) + 0.5


def test_bicubic_is_pillows(grey):
    small = grey.astype(np.float32)
    difference = fewlux.upscale(small, 3, method="bicubic") - resized(small, 288)
    assert np.abs(difference[6:-6, 6:-6]).max() < 1e-2


@pytest.mark.parametrize("kind", [Image.BOX, Image.BICUBIC, Image.LANCZOS])
@pytest.mark.parametrize("side", [48, 32])
def test_defaults_beat_bicubic_on_any_ordinary_resize(kind, side, colour, psnr):
    small = resized(colour, side, kind)
    large = fewlux.upscale(small, 96 / side)
    assert large.dtype == np.uint8
    assert psnr(colour, large) > psnr(colour, resized(small, 96)) + 0.2


@pytest.mark.parametrize("scale", [2, 2.5, 3])
@pytest.mark.parametrize("align", ["centre", "center", "corner"])
@pytest.mark.parametrize("blur", [{}, {"blur": 1}, {"kernel": np.eye(3) + 1}, {"kernel": np.ones((2, 2))}])
def test_a_blob_stays_where_it_was(scale, align, blur):
    y, x = np.indices((20, 20))
    large = fewlux.upscale(
        np.exp(-((y - 9) ** 2 + (x - 10) ** 2) / 12), scale, align=align, effort="fast", **blur
    )
    expected = np.array([9, 10]) * scale + (0 if align == "corner" else (scale - 1) / 2)
    np.testing.assert_allclose(
        (np.indices(large.shape) * large).sum(axis=(1, 2)) / large.sum(), expected, atol=0.05
    )


@pytest.mark.parametrize("noise", [0, 2])
def test_deblurring_a_crop_does_not_ring_at_its_borders(noise, psnr):
    kernel, scene = np.eye(7) + np.eye(7, k=1), camera()[60:180, 180:300].astype(float)
    truth, blurred = (image[20:-20, 20:-20] for image in (scene, convolve(scene, kernel / kernel.sum())))
    sharp = fewlux.upscale(np.random.default_rng(0).normal(blurred, noise), 1, kernel=kernel)
    border = np.pad(np.zeros((68, 68), bool), 6, constant_values=True)
    assert psnr(truth, sharp) > psnr(truth, blurred) + 5
    assert psnr(truth[border], sharp[border]) > psnr(truth[border], blurred[border]) + 2


def test_point_samples_come_back_better_than_by_interpolation(colour, psnr):
    options = {"blur": 0, "align": "corner"}
    ours, plain = (fewlux.upscale(colour[::2, ::2], 2, method=m, **options) for m in ("auto", "bicubic"))
    assert psnr(colour, ours) > psnr(colour, plain)


@pytest.mark.parametrize("kernel", [np.eye(9), np.ones((1, 9)), np.ones((3, 3))])
def test_the_network_costs_nothing_under_any_kernel(kernel, grey, psnr):
    small = np.rint(convolve(grey, kernel / kernel.sum())[::2, ::2]).astype(np.uint8)
    options = {"kernel": kernel, "align": "corner"}
    ours, groups = (fewlux.upscale(small, 2, method=m, **options) for m in ("auto", "patches"))
    assert psnr(grey, ours) > psnr(grey, groups) - 0.2


def test_integers_have_the_noise_of_their_rounding(grey):
    small = np.rint(degraded(grey)).astype(np.int16)
    assert fewlux.upscale(small, 2, noise=0, full_output=True).noise == pytest.approx(0.29, abs=0.01)


@pytest.mark.parametrize(("factor", "offset"), [(1e-9, 0), (1e9, -1e11), (1, 1e7)])
def test_units_do_not_matter(factor, offset, grey, psnr):
    small = degraded(grey)
    moved = fewlux.upscale(small * factor + offset, 2, **GAUSSIAN)
    assert psnr(fewlux.upscale(small, 2, **GAUSSIAN), (moved - offset) / factor) > 50


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(
    ("shape", "axes"), [((1, 1), "yx"), ((1, 7), "yx"), ((5, 3, 13), "cyx"), ((2, 9, 9), "tyx")]
)
def test_flat_and_tiny_images_stay_flat(method, shape, axes):
    large = fewlux.upscale(np.full(shape, 7.0), 3, method=method, axes=axes, effort="fast")
    np.testing.assert_array_equal(large, np.full((*shape[:-2], 3 * shape[-2], 3 * shape[-1]), 7.0))


@pytest.mark.parametrize("method", ["auto", "asds"])
def test_missing_samples_spread_nowhere(method, colour, psnr):
    small = degraded(colour)
    whole = fewlux.upscale(small, 2, method=method, effort="fast", **GAUSSIAN)
    small[np.random.default_rng(0).random(small.shape) < 0.02] = np.nan
    small[0, 0] = np.inf
    assert (
        psnr(colour, fewlux.upscale(small, 2, method=method, effort="fast", **GAUSSIAN))
        > psnr(colour, whole) - 1
    )


def test_a_noise_map_beats_one_level(grey, psnr):
    sigma = np.tile(np.where(np.arange(48) < 24, 0.5, 12), (48, 1))
    small = np.random.default_rng(0).normal(degraded(grey), sigma)
    by_map, by_level = (fewlux.upscale(small, 2, noise=noise, **GAUSSIAN) for noise in (sigma, 8.5))
    assert psnr(grey, by_map) > psnr(grey, by_level) + 0.5


def test_counts_are_denoised(grey, psnr):
    counts = np.random.default_rng(0).poisson(degraded(grey))
    ours, plain = (
        fewlux.upscale(counts, 2, noise="poisson", method=m, **GAUSSIAN) for m in ("auto", "bicubic")
    )
    assert psnr(grey, ours) > psnr(grey, plain) + 0.5


def test_tiles_leave_no_seam_and_threads_no_trace(grey, psnr, monkeypatch):
    small, done = degraded(grey), []
    whole = fewlux.upscale(small, 2, **GAUSSIAN)
    monkeypatch.setattr(tiles, "TILE_SIDE", 48)
    tiled = fewlux.upscale(small, 2, threads=1, progress=done.append, **GAUSSIAN)
    assert psnr(grey[44:52], tiled[44:52]) > psnr(grey[44:52], whole[44:52]) - 0.2
    np.testing.assert_array_equal(tiled, fewlux.upscale(small, 2, threads=2, **GAUSSIAN))
    assert np.diff(done).min() > -1e-9
    assert done[-1] == 1


def test_neighbouring_frames_add_detail(psnr):
    shifts = [(0, 0), (1, 2), (2, 3), (3, 5), (5, 6)]
    truth = np.array([camera()[y + 300 : y + 364, x + 230 : x + 294] for y, x in shifts])
    small = np.array([resized(frame, 32) for frame in truth])
    apart = np.array([fewlux.upscale(frame, 2) for frame in small])
    assert psnr(truth, fewlux.upscale(small, 2, axes="tyx")) > psnr(truth, apart) + 0.7


def test_a_cut_does_not_bleed(psnr):
    truth = np.array([camera()[y : y + 64, 230:294] for y in (100, 100, 300, 300)])
    small = np.array([resized(frame, 32) for frame in truth])
    apart = np.array([fewlux.upscale(frame, 2) for frame in small])
    assert psnr(truth, fewlux.upscale(small, 2, axes="tyx")) > psnr(truth, apart) - 0.2


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"scale": 0.5}, "scale must be"),
        ({"scale": np.nan}, "scale must be"),
        ({"scale": "2"}, "scale must be"),
        ({"blur": -1}, "blur must be"),
        ({"blur": 1, "kernel": [[1]]}, "not both"),
        ({"kernel": [[1, -1]]}, "sums to zero"),
        ({"kernel": [[1, np.nan]]}, "NaN"),
        ({"kernel": [1, 2, 1]}, "two axes"),
        ({"kernel": np.ones((17, 3))}, "outgrows"),
        ({"align": "edge"}, "align"),
        ({"small": np.broadcast_to(0.0, (8000, 8000)), "scale": 16}, "GiB of memory"),
        ({"small": np.full((8, 8), np.nan)}, "no pixel is known"),
    ],
)
def test_bad_input_is_refused(options, cause):
    with pytest.raises(fewlux.InputError, match=cause):
        fewlux.upscale(**{"small": np.ones((8, 8)), "scale": 2} | options)


def test_grey_saved_as_colour_is_as_good_as_grey(grey, psnr):
    small = np.random.default_rng(0).normal(degraded(grey), 2)
    plain, tripled = (fewlux.upscale(image, 2, **GAUSSIAN) for image in (small, np.dstack([small] * 3)))
    assert psnr(grey, tripled[..., 0]) > psnr(grey, plain) - 0.3
