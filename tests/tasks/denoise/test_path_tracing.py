"""Renders from a real path tracer, against its converged picture."""

import numpy as np
import pytest
from scipy.ndimage import gaussian_filter

import fewlux

mi = pytest.importorskip("mitsuba")


def render(pixel_filter, paths, layers=None):
    mi.set_variant("scalar_rgb")
    box = mi.cornell_box()
    box["sensor"]["film"].update(width=48, height=48, rfilter={"type": pixel_filter})
    box["floor"]["bsdf"] = {
        "type": "diffuse",
        "reflectance": {"type": "checkerboard", "to_uv": mi.ScalarTransform3f().scale([4, 4])},
    }
    if layers:
        box["integrator"] = {"type": "aov", "aovs": layers}
    return np.array(mi.render(mi.load_dict(box), spp=paths, seed=paths))


def shown(radiance):
    return 255 * (radiance / (1 + radiance)) ** (1 / 2.2)


@pytest.fixture(scope="module", params=["box", "gaussian"])
def scene(request):
    layers = render(request.param, 16, "albedo:albedo,normal:sh_normal")
    return request.param, shown(render(request.param, 400)), layers[..., -6:-3], layers[..., -3:]


@pytest.mark.parametrize("paths", [1, 4, 16])
def test_it_beats_every_blur_and_keeps_the_light(scene, paths, score):
    pixel_filter, truth, *_ = scene
    noisy = render(pixel_filter, paths)
    clean = fewlux.denoise(noisy, domain="radiance")
    blurs = (gaussian_filter(shown(noisy), width, axes=(0, 1)) for width in (0.3, 0.5, 0.7, 1, 1.5))
    assert score(truth, shown(clean)) > max(score(truth, each) for each in blurs)
    assert clean.mean() == pytest.approx(noisy.mean(), rel=0.02)


def test_one_path_leaves_no_black_holes(scene):
    pixel_filter, truth, *_ = scene
    clean = shown(fewlux.denoise(render(pixel_filter, 1), domain="radiance"))
    lit = truth.mean(axis=2) > 50
    assert np.mean(clean.mean(axis=2)[lit] < 10) < 0.002


def test_guides_help_in_any_order_and_beside_a_depth(scene, score):
    pixel_filter, truth, albedo, normal = scene
    noisy, depth = render(pixel_filter, 4), np.broadcast_to(np.linspace(3, 900, 48), (48, 48))
    plain, guided, shuffled = (
        fewlux.denoise(noisy, domain="radiance", guides=guides)
        for guides in (None, [albedo, normal], [depth, normal, albedo])
    )
    assert score(truth, shown(guided)) > score(truth, shown(plain))
    np.testing.assert_array_equal(shuffled, guided)


def test_an_alpha_beside_the_colour_changes_nothing(scene):
    noisy = render(scene[0], 4)
    clean = fewlux.denoise(np.dstack([noisy, np.ones((48, 48), np.float32)]), domain="radiance")
    assert (clean[..., 3] == 1).all()
    assert np.abs(shown(clean[..., :3]) - shown(fewlux.denoise(noisy, domain="radiance"))).mean() < 2
