"""The `noise` option of `recover`, and readings whose noise differs from one to the next."""

import numpy as np

from fewlux.core.arrays import to_host
from fewlux.core.errors import InputError, shape_text
from fewlux.core.noise_model import NoiseModel
from fewlux.sensing import Measurement
from fewlux.tasks.noise_option import Noise, is_poisson, noise_option

# Weighing readings costs an operator its quick data step, and gains nothing if their levels are this close.
EVEN_SPREAD = 1.5
# No reading counts for more than one with this share of the usual noise.
LEAST_LEVEL = 0.05


def reading_levels(noise: Noise, taken: Measurement) -> tuple[np.ndarray | None, NoiseModel | None]:
    """The noise's standard deviation in each of the ``(c, count)`` readings, and any model that gave it.

    Both are None if the noise is to be estimated.
    """
    values = np.atleast_2d(taken.values.T)
    model, factors = noise_option(to_host(noise))
    if model is None:
        return None, None
    if factors is not None:
        return _lined_up(np.asarray(factors, float), taken), None
    model.require_channels(len(values))
    if is_poisson(noise) and (values < 0).any():
        raise InputError(
            "noise 'poisson' needs counts, but some readings are negative; for pairs, use 'auto'"
        )
    return np.sqrt(model.variance(_expected(values, model))), model


def _lined_up(levels: np.ndarray, taken: Measurement) -> np.ndarray:
    shape = taken.values.shape
    for_each_channel = levels.size == taken.values.size and levels.shape[-1] == shape[-1]
    if levels.size != shape[0] and not for_each_channel:
        raise InputError(
            f"there are {shape_text(levels.shape)} noise levels for {shape_text(shape)} readings"
        )
    values = np.atleast_2d(taken.values.T)
    levels = np.broadcast_to(levels.reshape(shape[0], -1).T, values.shape)
    used = levels[np.isfinite(values)]
    if not (np.isfinite(used).all() and used.min() >= 0):
        raise InputError("noise must be finite, and zero or more")
    return levels


def _expected(values: np.ndarray, model: NoiseModel) -> np.ndarray:
    """Each reading, drawn towards the mean by the noise's share of their spread.

    A count that fell short by chance would otherwise pass for a more exact one.
    """
    readings = np.ma.masked_invalid(values)
    means, spreads = readings.mean(axis=1, keepdims=True), readings.var(axis=1, keepdims=True)
    trusted = np.clip(1 - model.variance(means.data) / (spreads.data + 1e-300), 0, 1)
    return means.data + trusted * (readings - means).filled(0)


def whitening(levels: np.ndarray) -> tuple[np.ndarray | None, float]:
    """A weight for each reading that gives them all one level of noise, if any is needed, and that level."""
    own = np.sqrt(np.mean(levels**2, axis=0))
    usual = float(np.sqrt(np.mean(own**2)))
    low, high = np.quantile(own, (0.02, 0.98))
    if high <= EVEN_SPREAD * low and own.max() <= 3 * high:
        return None, usual
    level = float(np.median(own)) or usual
    return (level / np.maximum(own, LEAST_LEVEL * level)).astype(np.float32), level
