"""The named orders of Hadamard patterns, against the pictures of the patterns themselves."""

import numpy as np
import pytest
import scipy.linalg
from scipy.ndimage import label

import fewlux
from fewlux import InputError
from fewlux.sensing import HadamardRows

PLANAR = ["walsh-2d", "cake-cutting", "russian-doll"]


def pictures(shape, order, **options):
    operator = HadamardRows(shape, np.arange(np.prod(shape)), order=order, **options)
    return operator.adjoint(np.eye(operator.count))


@pytest.mark.parametrize("order", PLANAR)
def test_an_order_shows_every_pattern_once(order):
    shown = pictures((4, 8), order).reshape(32, 32)
    assert sorted(map(tuple, shown)) == sorted(map(tuple, scipy.linalg.hadamard(32)))


def test_cake_cutting_goes_by_the_number_of_pieces():
    pieces = [label(each > 0)[1] + label(each < 0)[1] for each in pictures((8, 16), "cake-cutting")]
    assert pieces == sorted(pieces)


def test_the_walsh_order_goes_by_sign_changes_down_and_across():
    shown = pictures((8, 8), "walsh-2d")
    changes = [np.count_nonzero(np.diff(each[0])) + np.count_nonzero(np.diff(each[:, 0])) for each in shown]
    assert changes == sorted(changes)


@pytest.mark.parametrize("side", [1, 2, 4, 8])
def test_each_russian_doll_gives_the_image_at_its_own_resolution(side):
    image, cell = np.random.default_rng(0).random((16, 16)), 16 // side
    taken = fewlux.measure(image, rate=side**2 / 256, order="russian-doll")
    binned = np.kron(image.reshape(side, cell, side, cell).mean(axis=(1, 3)), np.ones((cell, cell)))
    assert fewlux.recover(taken, method="zero-filled", noise=0) == pytest.approx(binned, abs=1e-5)


@pytest.mark.parametrize("order", PLANAR)
def test_column_major_patterns_are_those_of_the_transposed_image(order):
    assert np.array_equal(pictures((4, 8), order, column_major=True), pictures((8, 4), order).mT)


@pytest.mark.parametrize(
    ("options", "cause"),
    [({"order": "spiral"}, "cake-cutting"), ({"sensing": "gaussian", "order": "natural"}, "order goes with")],
)
def test_bad_input_is_named(options, cause):
    with pytest.raises(InputError, match=cause):
        fewlux.measure(np.ones((8, 8)), **options)
