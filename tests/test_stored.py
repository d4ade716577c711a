"""Files saved by a release open, whole, in every later one. The files in stored/ are never written again."""

from pathlib import Path

import numpy as np
import pytest

import fewlux

STORED = Path(__file__).with_name("stored")


def scene(shape):
    """What every stored measurement was taken of."""
    return np.cos(np.arange(np.prod(shape)).reshape(shape) / 7)


@pytest.mark.parametrize("path", sorted(STORED.glob("*/measurement-*.npz")), ids=lambda path: path.stem)
def test_a_stored_measurement_still_has_its_patterns(path):
    taken = fewlux.load(path)
    np.testing.assert_allclose(taken.sensing.forward(scene(taken.sensing.shape)), taken.values, atol=1e-3)


@pytest.mark.parametrize(("name", "method"), [("mixture", "auto"), ("ensemble", "subspace")])
def test_a_stored_prior_still_fills_pixels(grey, sampled, score, name, method):
    prior = STORED / "format-1" / f"{name}.npz"
    assert score(grey, fewlux.inpaint(grey, sampled(grey.shape, 0.6), method=method, prior=prior)) > 25


def test_stored_subdictionaries_still_enlarge(grey, score):
    small, prior = grey.reshape(48, 2, 56, 2).mean(axis=(1, 3)), STORED / "format-1" / "subdictionaries.npz"
    assert score(grey, fewlux.upscale(small, 2, method="asds", prior=prior)) > 22
