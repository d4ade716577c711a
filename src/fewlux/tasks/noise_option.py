"""The `noise` option, in whichever form it is given."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from fewlux.core.errors import InputError
from fewlux.core.lazy import is_lazy
from fewlux.core.noise_model import NoiseModel
from fewlux.core.numbers import real_data, result_type
from fewlux.tiling.task import Inputs

Noise = NoiseModel | ArrayLike | str | None


def is_poisson(noise: Noise) -> bool:
    return isinstance(noise, str) and noise.lower() == "poisson"


def noise_option(noise: Noise, *, counted: bool = False) -> tuple[NoiseModel | None, Any]:
    """The model, or None if it is to be fitted; and any map of standard deviations that multiplies it."""
    noise = "auto" if noise is None and counted else noise
    if isinstance(noise, NoiseModel):
        return noise, None
    if is_poisson(noise):
        return NoiseModel(gain=1), None
    if isinstance(noise, str):
        if noise.lower() != "auto":
            raise InputError(
                "noise must be a standard deviation, a map of them, a NoiseModel, 'poisson' or 'auto', "
                f"not {noise!r}"
            )
        return None, None
    sigma = real_data(0.0 if noise is None else noise, "noise")
    return (NoiseModel(1), sigma) if sigma.ndim or is_lazy(sigma) else (NoiseModel(sigma), None)


def output_type(dtype: DTypeLike | None, given: np.dtype, noise: Noise) -> np.dtype:
    """The mean of a count of photons is seldom a whole number."""
    return result_type(dtype, np.float32 if is_poisson(noise) and given.kind != "f" else given)


def noise_factors(part: Inputs) -> np.ndarray:
    """What a map and counts, among inputs that have been read, multiply the model's standard deviation by."""
    factors = part.get("noise", np.ones((1,) * part["image"].ndim))
    if "counts" not in part:
        return factors
    counts = part["counts"]
    counts = counts[:1] if (counts == counts[:1]).all() else counts
    return factors / np.sqrt(np.where(counts > 0, counts, 1), dtype=np.float32)
