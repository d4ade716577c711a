"""`inpaint_points`, against scenes that are known at every position."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.interpolate import griddata
from scipy.spatial.distance import cdist

import fewlux
from fewlux.kernels.kriging import LENGTH, NEIGHBOURS, kriging_weights

SHAPE = (48, 56)
PIXELS = np.moveaxis(np.indices(SHAPE), 0, -1)


def scene(positions):
    """Rings that grow finer outwards, and a slanted edge."""
    y, x = np.moveaxis(positions, -1, 0)
    return 100 + 50 * np.cos(((y - 20) ** 2 + (x - 25) ** 2) / 70) + 40 * np.tanh(0.8 * x - 0.5 * y - 12)


def scattered(rate):
    return np.random.default_rng(0).uniform(-0.5, np.subtract(SHAPE, 0.5), (int(rate * np.prod(SHAPE)), 2))


def lissajous(rate):
    turn = np.linspace(0, 2 * np.pi, int(rate * np.prod(SHAPE)), endpoint=False)
    return (1 + np.column_stack([np.sin(13 * turn), np.sin(14 * turn + 0.3)])) / 2 * np.subtract(SHAPE, 1)


def error(image):
    return np.sqrt(np.mean(np.square(image - scene(PIXELS))[3:-3, 3:-3]))


def snapped(positions, values):
    rows, columns = np.clip(np.rint(positions), 0, np.subtract(SHAPE, 1)).astype(int).T
    sums, counts = np.zeros(SHAPE), np.zeros(SHAPE)
    np.add.at(sums, (rows, columns), values)
    np.add.at(counts, (rows, columns), 1)
    return np.divide(sums, counts, out=np.full(SHAPE, np.nan), where=counts > 0)


@pytest.mark.parametrize("positions", [scattered(0.25), scattered(1), scattered(3), lissajous(0.5)], ids=len)
def test_it_beats_snapping_and_griddata(positions):
    values = scene(positions)
    rivals = [griddata(positions, values, PIXELS, kind, values.mean()) for kind in ("linear", "cubic")]
    rivals.append(fewlux.inpaint(snapped(positions, values)))
    assert error(fewlux.inpaint_points(positions, values, SHAPE)) < 0.85 * min(map(error, rivals))


@pytest.mark.parametrize("noise", [None, 8])
def test_pixel_centres_give_what_inpaint_gives(colour, sampled, noise):
    image = colour[:40, :50]
    known = sampled(image.shape[:2], 0.3)
    found = fewlux.inpaint_points(np.argwhere(known), image[known], known.shape, effort="fast", noise=noise)
    assert_array_equal(found, fewlux.inpaint(image, known, effort="fast", noise=noise), strict=True)


def test_evenly_spread_samples_near_their_centres_lose_no_detail(grey):
    known = fewlux.suggest(np.full(grey.shape, np.nan), count=grey.size // 3)
    positions = np.random.default_rng(0).normal(np.argwhere(known), 0.001)
    found = fewlux.inpaint_points(positions, grey[known], grey.shape, effort="fast")
    assert np.abs(found - grey.astype(float))[known].mean() < 0.1
    assert fewlux.compare(fewlux.inpaint(grey, known, effort="fast"), found).psnr > 40


def test_repeats_are_averaged_in_any_order():
    positions = scattered(0.3)
    values, order = scene(positions), np.random.default_rng(1).permutation(2 * len(positions))
    twice = np.concatenate([positions, positions])[order], np.concatenate([values - 9, values + 9])[order]
    once = fewlux.inpaint_points(positions, values, SHAPE, method="delaunay")
    assert_allclose(fewlux.inpaint_points(*twice, SHAPE, method="delaunay"), once, atol=0.5)


@pytest.mark.parametrize("rate", [0.4, 4])
def test_noise_is_not_amplified_and_is_removed_if_asked(rate):
    positions = scattered(rate)
    values = np.random.default_rng(1).normal(scene(positions), 15)
    plain = error(fewlux.inpaint_points(positions, values, SHAPE, effort="fast"))
    assert plain < 1.03 * error(fewlux.inpaint(snapped(positions, values), effort="fast"))
    for noise in (15, "auto"):
        assert (
            error(fewlux.inpaint_points(positions, values, SHAPE, effort="fast", noise=noise)) < 0.95 * plain
        )


@pytest.mark.parametrize("rate", [0.4, 12])
def test_photon_counts(rate):
    positions = scattered(rate)
    counts = np.random.default_rng(1).poisson(scene(positions) / 10)
    plain, clean = (
        fewlux.inpaint_points(positions, counts, SHAPE, effort="fast", noise=noise, dtype=float)
        for noise in (None, "poisson")
    )
    assert error(10 * clean) < 0.92 * error(10 * plain)


def test_units_of_position_and_value_and_threads_change_nothing():
    positions = scattered(0.5)
    values, options = scene(positions), {"method": "delaunay"}
    plain = fewlux.inpaint_points(positions, values, SHAPE, threads=1, **options)
    assert_array_equal(fewlux.inpaint_points(positions, values, SHAPE, threads=3, **options), plain)
    stage = (positions + 0.5) * (-0.25, 0.5) + (3, 100)
    assert_allclose(
        fewlux.inpaint_points(stage, values, SHAPE, extent=(100, 128, 3, -9), **options), plain, atol=1e-3
    )
    for scale, offset in ((1e-9, 0), (1, 1e9)):
        found = fewlux.inpaint_points(positions, values * scale + offset, SHAPE, **options)
        assert_allclose((found - offset) / scale, plain, atol=0.01)


def test_values_that_were_not_measured_spread_nowhere():
    positions = scattered(1)
    values = np.column_stack([scene(positions), np.full(len(positions), 7.0)])
    values[::9, 0], values[::11, 1] = np.nan, np.inf
    image = fewlux.inpaint_points(positions, values, SHAPE, effort="fast")
    assert error(image[..., 0]) < 4
    assert_allclose(image[..., 1], 7, atol=0.2)


def test_radiance_is_never_negative_and_a_firefly_stays_put():
    positions = scattered(0.6)
    values = np.where(np.hypot(*(positions - 20).T) < 6, 1e4, 0.1)
    values[np.hypot(*(positions - (35, 45)).T).argmin()] = 1e5
    image = fewlux.inpaint_points(positions, values, SHAPE, domain="radiance", effort="fast")
    assert image.min() > 0.02
    assert np.count_nonzero(image[28:, 36:] > 1) == 1


@pytest.mark.parametrize(("shape", "count"), [((1, 1), 3), ((1, 9), 4), ((20, 20), 1), ((3, 2), 500)])
def test_tiny_problems(shape, count):
    positions = np.random.default_rng(0).uniform(-0.5, np.subtract(shape, 0.5), (count, 2))
    positions[0] = np.subtract(shape, 0.5)
    assert_allclose(
        fewlux.inpaint_points(positions, np.full(count, 2.5), shape), np.full(shape, 2.5), rtol=1e-5
    )


@pytest.mark.parametrize("rate", [0.2, 1])
def test_the_estimated_psnr_is_near_the_true_one(grey, rate):
    from scipy.ndimage import map_coordinates

    positions = np.random.default_rng(0).uniform(0, np.subtract(grey.shape, 1), (int(rate * grey.size), 2))
    values = map_coordinates(grey.astype(float), positions.T, mode="reflect")
    result = fewlux.inpaint_points(
        positions, values, grey.shape, dtype="uint8", effort="fast", full_output=True
    )
    # It leaves out what the last correction gains, and so is cautious where samples are dense.
    assert -3.5 < result.estimated_psnr - fewlux.compare(grey, result.image).psnr < 2.5


@pytest.mark.parametrize(
    ("positions", "values", "options", "cause"),
    [
        ([[1, 2], [3, 9.6]], [1, 2], {}, "position 1: x 9.6, y 3 is outside the shape 8x10"),
        ([[1, np.nan]], [1], {}, "position 0: x nan"),
        ([[1, 2]], [1], {"extent": (0, 1, 0, 1)}, "x runs from 0 to 1"),
        ([[1, 2]], [1], {"extent": (0, 0, 0, 1)}, "edges that differ"),
        ([1, 2], [1], {}, "positions must be Nx2"),
        ([[1, 2]], [1, 2], {}, "values must be N or NxC"),
        ([[1.5, 2]], [np.nan], {}, "no pixel is known"),
        ([[1, 2]], [1], {"shape": (8, 10, 3)}, "a height and a width"),
        ([[1, 2]], [1], {"shape": (0, 10)}, "height must be"),
        ([[1, 2]], [1], {"shape": (10**5, 10**5)}, "past the limit"),
    ],
)
def test_bad_input_is_named(positions, values, options, cause):
    with pytest.raises(fewlux.InputError, match=cause):
        fewlux.inpaint_points(positions, values, **{"shape": (8, 10)} | options)


def test_the_weights_solve_the_dense_system():
    random = np.random.default_rng(0)
    positions = random.uniform(-0.5, 2.5, (30, 2))
    pixels = np.rint(positions).astype(int) @ (3, 1)
    positions, starts = positions[np.argsort(pixels)], np.searchsorted(np.sort(pixels), range(10))
    target, noise = np.array([[1.2, 0.9]]), random.uniform(0.01, 0.1, 30)
    samples, weights = np.zeros((1, NEIGHBOURS), int), np.zeros((1, NEIGHBOURS))
    kriging_weights(target, np.array([-1]), positions, noise, starts, 3, 2.0, samples, weights)

    def covariance(some, others):
        distance = cdist(some, others) / LENGTH
        return 2 + (1 + distance + distance**2 / 3) * np.exp(-distance)

    nearest = np.argsort(cdist(target, positions)[0])[:NEIGHBOURS]
    near = positions[nearest]
    assert_array_equal(samples[0], nearest)
    assert_allclose(
        weights.T, np.linalg.solve(covariance(near, near) + np.diag(noise[nearest]), covariance(near, target))
    )
