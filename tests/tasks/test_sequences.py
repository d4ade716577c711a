"""Video, volumes and light fields."""

import numpy as np
import pytest
from skimage import data

import fewlux
from fewlux.priors.panning import scene_path


@pytest.fixture(scope="module")
def pan():
    """Eight colour frames of 48x56, moving one pixel across in each."""
    return np.array([data.astronaut()[100:148, 180 + t : 236 + t] for t in range(8)])


def light_field(rows, columns, down=1, across=1):
    scene = data.coffee()[::2, ::2]
    return np.array(
        [[scene[60 + down * u :, 120 + across * v :][:56, :56] for v in range(columns)] for u in range(rows)]
    )


@pytest.fixture(scope="module")
def gain(score):
    def over_delaunay(truth, known, axes, **options):
        baseline = fewlux.inpaint(truth, known, axes=axes, method="delaunay", dtype=float)
        filled = fewlux.inpaint(truth, known, axes=axes, dtype=float, **options)
        np.testing.assert_array_equal(filled[known], truth[known])
        return score(truth, filled) - score(truth, baseline)

    return over_delaunay


@pytest.mark.parametrize(("method", "least"), [("subspace", 1.5), ("auto", 8)])
def test_other_frames_help(gain, pan, sampled, method, least):
    assert gain(pan, sampled(pan.shape[:3], 0.6), "tyxc", method=method) > least
    assert gain(pan[..., 0], sampled(pan.shape[:3], 0.6), "zyx", method=method) > least
    assert gain(pan, sampled(pan.shape, 0.3), "tyxc", method=method, effort="fast") > least / 2


@pytest.mark.parametrize("method", ["subspace", "auto"])
@pytest.mark.parametrize("frames", [1, 2])
def test_a_very_short_clip(gain, pan, sampled, method, frames):
    assert gain(pan[:frames], sampled((frames, 48, 56), 0.6), "tyxc", method=method) > 0


def test_a_missing_frame_follows_the_motion(gain, pan):
    known = np.ones(pan.shape[:3], bool)
    known[[2, 5]] = False
    assert gain(pan, known, "tyxc") > 4


def test_a_long_clip_goes_through_in_windows(score, sampled):
    clip = np.array([data.camera()[100:124, 200 + t : 224 + t] for t in range(100)])
    known = sampled(clip.shape, 0.6)
    known[:40] = False
    filled = fewlux.inpaint(clip, known, axes="tyx", effort="fast")
    assert (
        score(clip[40:], filled[40:])
        > score(clip[40:], fewlux.inpaint(clip, known, axes="tyx", method="delaunay")[40:]) + 3
    )
    assert score(clip[40], filled[0]) > 20


def test_a_mask_of_y_and_x_serves_every_frame(pan, sampled):
    cube, known = pan[0, :20, :20, :1].repeat(20, axis=2).T.copy(), sampled((20, 20), 0.5)
    each = np.broadcast_to(known, cube.shape)
    np.testing.assert_array_equal(
        fewlux.inpaint(cube, known, axes="tyx"), fewlux.inpaint(cube, each, axes="tyx")
    )


@pytest.mark.parametrize(
    ("rows", "columns", "down", "across"), [(5, 5, 1, 1), (5, 5, -2, 2), (3, 7, 3, 3), (1, 9, 0, -1)]
)
def test_any_grid_of_views_follows_its_disparity(gain, sampled, rows, columns, down, across):
    views = light_field(rows, columns, down, across)
    assert gain(views, sampled(views.shape[:4], 0.06), "uvyxc") > 3


def test_missing_views_are_filled(gain):
    views = light_field(3, 3, 2, 2)
    known = np.ones(views.shape[:4], bool)
    known[1, 1] = known[0, 2] = False
    assert gain(views, known, "uvyxc") > 4


def test_subspace_covers_a_larger_grid_by_windows(gain, sampled):
    views = light_field(6, 7, 0, 0)[:, :, :24, :24]
    assert gain(views, sampled(views.shape[:4], 0.1), "uvyxc", method="subspace", effort="fast") > 2
    assert gain(views[..., 0], sampled(views.shape[:4], 0.1), "uvyx", method="subspace", effort="fast") > 2
    with pytest.raises(ValueError, match="at least 5x5"):
        fewlux.inpaint(views[:4], sampled((24, 24), 0.1), axes="uvyxc", method="subspace")


@pytest.mark.parametrize("method", ["auto", "bm3d"])
def test_denoising_gains_from_other_frames(pan, score, method):
    noisy = np.random.default_rng(0).normal(pan, 20)
    apart = np.array([fewlux.denoise(frame, noise=20, method=method) for frame in noisy])
    assert score(pan, fewlux.denoise(noisy, axes="tyxc", method=method)) > score(pan, apart) + 1


def test_noisy_samples_and_uncertainty(pan, sampled, score):
    known = sampled(pan.shape[:3], 0.5)
    result = fewlux.inpaint(pan, known, axes="tyxc", effort="fast", full_output=True)
    assert result.estimated_psnr == pytest.approx(score(pan, result.image), abs=2)
    noisy = np.random.default_rng(0).normal(pan, 15)
    cleaned, kept = (
        fewlux.inpaint(noisy, known, axes="tyxc", effort="fast", noise=n) for n in ("auto", None)
    )
    assert score(pan, cleaned) > score(pan, kept) + 3


@pytest.mark.parametrize(("layout", "shapes"), [("video", (24, 24)), ("lightfield", (75, 25))])
def test_training_takes_the_papers_layouts(colour, pan, sampled, layout, shapes):
    real, axes = (
        (pan[:4, :16, :16], "tyxc") if layout == "video" else (light_field(5, 5)[:, :, :12, :12], "uvyxc")
    )
    for options in ({"images": real, "axes": axes}, {"images": colour[:14, :14], "layout": layout}):
        prior = fewlux.train(method="subspace", count=2, joint=True, **options)
        assert (prior.layout, prior.lefts.shape[1], prior.rights.shape[1]) == (layout, *shapes)
        assert prior.objective[-1] < prior.objective[0]
    with pytest.raises(ValueError, match="layout"):
        fewlux.inpaint(colour, sampled(colour.shape[:2], 0.5), method="subspace", prior=prior)


def test_a_gap_across_windows_is_bridged():
    fade = np.arange(60.0)[:, None, None] + np.zeros((4, 5))
    filled = fewlux.inpaint(fade, missing=(fade > 10) & (fade < 45), axes="tyx", method="delaunay")
    np.testing.assert_allclose(filled, fade, atol=1e-4)


def fast_pan(down, across, frames=9):
    return np.array([data.camera()[200 + down * t :, 200 + across * t :][:48, :64] for t in range(frames)])


@pytest.mark.parametrize(("down", "across"), [(0, 12), (-9, 5), (3, -14)])
def test_a_fast_pan_is_followed(gain, sampled, down, across):
    clip = fast_pan(down, across)
    path = scene_path(np.float32(clip), np.ones(len(clip), bool))
    np.testing.assert_array_equal(path, -np.outer(range(len(clip)), (down, across)))
    assert gain(clip, sampled(clip.shape, 0.6), "tyx", effort="fast") > 7


def test_missing_frames_of_a_fast_pan_come_from_those_round_them(gain):
    clip = fast_pan(0, 9)
    known = np.ones(clip.shape, bool)
    known[[2, 6]] = False
    assert gain(clip, known, "tyx", effort="fast") > 15


def test_a_still_scene_is_left_where_it_is():
    noisy = np.random.default_rng(0).normal(fast_pan(0, 0), 20)
    assert not scene_path(noisy, np.ones(len(noisy), bool)).any()
