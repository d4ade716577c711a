"""What can be seen at any pixel of a result that bears on its error."""

from collections.abc import Iterator
from functools import partial

import numpy as np
from scipy.ndimage import distance_transform_edt, gaussian_filter, uniform_filter

FARTHEST = 48
# How the log variance of the error usually follows each feature, in their order.
EXPECTED_SLOPES = np.array([0.0, 0.3, 0.3, 0.2, 0.1, 0.8, 1.0, 0.0, 0.0, 0.0])
FLAT = 1e-7

_blur = partial(gaussian_filter, axes=(-2, -1))
_widely = partial(uniform_filter, size=FARTHEST, axes=(-2, -1))


def _distances(known: np.ndarray) -> np.ndarray:
    apart = np.full(known.shape, FARTHEST, np.float32)
    for index in map(tuple, np.argwhere(known.any(axis=(-2, -1)))):
        apart[index] = distance_transform_edt(~known[index])
    return np.clip(apart, 0.5, FARTHEST)


def _slope_energy(estimate: np.ndarray, axis: int) -> np.ndarray:
    lines = np.moveaxis(estimate, axis, 0)
    squares = np.square(np.diff(lines, axis=0, prepend=lines[:1], append=lines[-1:]))
    return np.moveaxis(squares[1:] + squares[:-1], 0, axis)


def error_features(estimate: np.ndarray, known: np.ndarray) -> Iterator[np.ndarray]:
    """Logarithms of contrast, and of how near and dense the samples are. Each broadcasts to `estimate`."""
    yield np.ones(1, np.float32)
    own = _slope_energy(estimate, -2) + _slope_energy(estimate, -1)
    # In a sequence the errors lie where it changes.
    changes = _slope_energy(estimate, 1) if estimate.ndim == 4 and estimate.shape[1] > 1 else own
    energy, share = changes.mean(axis=0), known.mean(axis=0, dtype=np.float32)
    contrasts = [np.log(_blur(energy, width) + FLAT) for width in (1, 2.5, 6)]
    yield from contrasts
    yield np.log(_blur(own, 2.5) + FLAT)
    # Inside a gap the result is smooth whatever was there, so the contrast round the gap counts too.
    around, apart = (
        np.abs(_widely(_widely(energy * share))) / (np.abs(_widely(_widely(share))) + 1e-6),
        _distances(known),
    )
    yield (np.log(around + FLAT) - contrasts[1]) * (1 - np.exp(-np.square(apart / 4)))
    yield np.log(apart)
    yield np.log(apart.min(axis=0))
    for width in (1, 2):
        yield np.log(_blur(share, width) + 0.01)
