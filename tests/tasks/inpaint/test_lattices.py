"""Scenes that are not photographs, for which held-back samples must choose the method."""

import numpy as np
import pytest
from scipy.ndimage import gaussian_filter

import fewlux
from fewlux.methods.defaults.inpainting import PERIODIC

SIDE = 144


def lattice(middle=1.0):
    """Hexagonal columns of atoms. The one in the `middle` has that height."""
    y, x = np.indices((SIDE, SIDE)) - SIDE // 2
    waves = sum(
        np.cos(0.62 * (y * np.sin(angle) + x * np.cos(angle))) for angle in 0.3 + np.arange(3) * np.pi / 3
    )
    return np.exp(waves - 3) * np.where(np.hypot(y, x) < 5.5, middle, 1)


def error(estimate, truth):
    return np.sqrt(np.mean((estimate - truth) ** 2))


def test_a_lattice_comes_from_a_few_samples(sampled):
    truth, known = lattice(), sampled((SIDE, SIDE), 0.06)
    result = fewlux.inpaint(truth, known, full_output=True)
    assert error(result.image, truth) < 0.3 * error(fewlux.inpaint(truth, known, method="patches"), truth)
    assert sum(result.methods.get(name, 0) for name in PERIODIC) > 0.8


def test_kriging_finds_a_wave_between_its_bins(sampled):
    wave = np.sin(np.add.outer(0.41 * np.arange(80), 0.77 * np.arange(90)))
    assert error(fewlux.inpaint(wave, sampled(wave.shape, 0.08), method="kriging"), wave) < 0.03


@pytest.mark.parametrize(("middle", "least"), [(0, 0.7), (1.5, 0.4)])
def test_a_defect_survives(middle, least):
    truth, spot = lattice(middle), np.s_[70:75, 70:75]
    masks = np.random.default_rng(0).random((3, SIDE, SIDE)) < 0.1
    found = np.mean([fewlux.inpaint(truth, known)[spot].mean() for known in masks])
    assert (found / lattice()[spot].mean() - 1) / (middle - 1) > least


def test_a_photograph_is_not_taken_for_a_lattice(grey, sampled):
    methods = fewlux.inpaint(grey, sampled(grey.shape, 0.2), effort="fast", full_output=True).methods
    assert not methods.keys() & PERIODIC
    assert sum(methods.values()) == pytest.approx(1)


@pytest.mark.parametrize("step", [4, 7])
def test_regular_rows_are_neither_made_worse_nor_trusted(step):
    truth, known = lattice(), np.indices((SIDE, SIDE))[0] % step == 0
    result = fewlux.inpaint(truth, known, full_output=True)
    actual = error(result.image, truth)
    assert actual < 1.03 * error(fewlux.inpaint(truth, known, method="delaunay"), truth)
    assert result.estimated_error > 0.7 * actual
    assert np.mean((np.abs(result.image - truth) < 1.645 * result.uncertainty)[~known]) > 0.75


def test_rows_that_differ_more_than_their_own_pixels_do_are_not_trusted_either(grey):
    truth = gaussian_filter(grey * 1.0, (0.5, 6))
    result = fewlux.inpaint(truth, np.indices(truth.shape)[0] % 4 == 0, effort="fast", full_output=True)
    assert result.estimated_error > 0.2 * error(result.image, truth)


def test_far_from_the_samples_there_are_no_streaks(grey):
    image = np.pad(grey * 1.0, ((0, 0), (0, 80)), constant_values=np.nan)
    far = fewlux.inpaint(image, effort="fast")[:, -20:]
    assert np.abs(np.diff(far, axis=0)).mean() < 0.35 * np.abs(np.diff(image[:, 111])).mean()


def test_asking_for_noise_to_be_found_does_no_harm_where_there_is_none(grey):
    """With some masks, the fit takes the lattice for noise of a twentieth of its range."""
    for truth in (grey, 255 * lattice()):
        masks = np.random.default_rng(0).random((3, *truth.shape)) < 0.15
        plain, found = (
            np.array([fewlux.inpaint(truth, known, noise=noise, dtype=float) for known in masks])
            for noise in (None, "auto")
        )
        assert error(found, truth) < 1.05 * error(plain, truth) + 0.1


def test_clustered_points_stay_near_their_range():
    random = np.random.default_rng(0)
    positions = (random.uniform(5, 58, (30, 1, 2)) + random.normal(0, 0.5, (30, 30, 2))).reshape(-1, 2)
    image = fewlux.inpaint_points(positions, positions[:, 0] // 1 % 2, (64, 64), effort="fast")
    assert np.abs(image - 0.5).max() < 0.61


def test_a_line_hop_can_be_followed():
    path = fewlux.suggest(np.full((60, 50), np.nan), count=300, path="line-hop")
    rows = np.argwhere(path.T)[:, 1].reshape(50, 6)
    assert np.abs(np.diff(rows, axis=0)).max() == 1
    assert (rows // 10 == np.arange(6)).all()
