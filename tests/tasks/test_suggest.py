import numpy as np
import pytest
from scipy.spatial import KDTree

import fewlux


def nearest(chosen):
    places = np.argwhere(chosen)
    return KDTree(places).query(places, 2)[0][:, 1]


def test_the_start_is_blue_noise():
    blank = np.full((120, 150), np.nan)
    first = fewlux.suggest(blank, count=720)
    assert (first.dtype, first.shape, first.sum()) == (bool, blank.shape, 720)
    # 720 samples lie 5 apart; independent ones would have neighbours at 1, and a flat spectrum.
    assert nearest(first).min() > 3
    power = np.abs(np.fft.fft2(first - first.mean())) ** 2 / 720
    frequency = np.hypot(*np.meshgrid(np.fft.fftfreq(150), np.fft.fftfreq(120)))
    assert power[frequency < 0.08].mean() < 0.15
    assert power.max() < 72
    assert np.array_equal(first, fewlux.suggest(np.zeros((120, 150, 3)), np.zeros((120, 150)), count=720))
    assert not np.array_equal(first, fewlux.suggest(blank, count=720, seed=1))


@pytest.mark.parametrize("effort", ["balanced", "best"])
def test_five_rounds_beat_random_samples(grey, sampled, score, effort):
    known, count = np.zeros(grey.shape, bool), grey.size // 25
    for _ in range(5):
        wanted = fewlux.suggest(grey * known, known, count=count, effort=effort)
        assert wanted.sum() == count
        assert not (wanted & known).any()
        known |= wanted
    chosen, random = (fewlux.inpaint(grey, mask, effort="fast") for mask in (known, sampled(grey.shape, 0.2)))
    assert score(grey, chosen) > score(grey, random) + 3


def test_what_is_stored_under_a_missing_pixel_has_no_effect(colour, sampled):
    known = sampled(colour.shape[:2], 0.1)
    expected = fewlux.suggest(colour, known, count=300)
    assert np.array_equal(fewlux.suggest(np.where(known[..., None], colour, np.nan), count=300), expected)
    planar = fewlux.suggest(colour.transpose(2, 1, 0), missing=~known.T, count=300, axes="cxy", threads=1)
    assert np.array_equal(planar, expected.T)


def test_a_wide_hole_is_explored_though_it_looks_flat(grey, sampled):
    scene, known = np.pad(grey, ((0, 0), (100, 0))), sampled((96, 212), 0.2)
    known[20:80, 20:80] = False
    assert fewlux.suggest(scene, known, count=100)[35:65, 35:65].any()


def test_with_counts_noisy_pixels_are_chosen_again():
    noisy = 5 + np.random.default_rng(0).normal(size=(64, 64)) * (np.arange(64) < 32)
    wanted = fewlux.suggest(noisy, counts=np.full((64, 64), 0.25), count=500, domain="radiance")
    assert wanted[:, :34].sum() == 500


def test_texture_that_a_guide_holds_is_not_sampled(grey, sampled):
    scene, known = np.hstack([grey, grey]), sampled((96, 224), 0.2)
    wanted = fewlux.suggest(scene, known, count=800, guides=np.hstack([grey, 0 * grey]))
    assert wanted[:, 112:].sum() > 3 * wanted[:, :112].sum()


def test_a_clip_spreads_its_samples_over_its_frames(grey, sampled):
    clip, known = np.stack([grey] * 3), sampled((3, *grey.shape), 0.1)
    known[1] = False
    wanted = fewlux.suggest(clip, known, count=2000, axes="tyx")
    assert wanted.sum() == 2000
    assert wanted.sum(axis=(1, 2)).min() > 100


@pytest.mark.parametrize("shape", [(1, 1), (1, 7), (9, 8)])
def test_every_missing_pixel_can_be_asked_for_and_no_more(shape):
    known = np.arange(np.prod(shape)).reshape(shape) % 3 == 1
    left = int((~known).sum())
    assert np.array_equal(fewlux.suggest(np.ones(shape), known, count=left), ~known)
    assert not fewlux.suggest(np.ones(shape), known, count=0).any()
    with pytest.raises(fewlux.InputError, match=f"has {left} missing pixels"):
        fewlux.suggest(np.ones(shape), known, count=left + 1)
