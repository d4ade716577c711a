"""The number types that tasks accept and return."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from fewlux.core.arrays import to_host
from fewlux.core.errors import InputError, shape_text
from fewlux.core.lazy import is_lazy


def real_array(data: ArrayLike, name: str) -> np.ndarray:
    """`data` as a plain array of real numbers that is not empty."""
    return real_data(np.asarray(to_host(data)), name)


def real_data(data: Any, name: str) -> Any:
    """As `real_array`, but a lazy array stays lazy."""
    array: Any = data if is_lazy(data) else np.asarray(to_host(data))
    if np.isnan(array.size):
        raise InputError(f"{name} has chunks of unknown size; call its compute_chunk_sizes() first")
    if array.dtype.kind not in "buif":
        raise InputError(f"{name} must hold real numbers, not {array.dtype}")
    if not array.size:
        raise InputError(f"{name} is empty: it is {shape_text(array.shape)}")
    return array


def result_type(dtype: DTypeLike | None, default: DTypeLike) -> np.dtype:
    """The type that the `dtype` option asks for."""
    try:
        chosen = np.dtype(default if dtype is None else dtype)
    except TypeError:
        chosen = np.dtype(object)
    if chosen.kind not in "buif":
        raise InputError(f"dtype must be a real number type such as uint8, uint16 or float32, not {dtype!r}")
    return chosen


def cast(values: np.ndarray, dtype: np.dtype) -> np.ndarray:
    """`values` as `dtype`: integers are rounded, and everything is held to the type's range."""
    if np.can_cast(values.dtype, dtype):
        return values.astype(dtype, copy=False)
    if dtype.kind == "b":
        return values >= 0.5
    if dtype.kind == "f":
        largest = float(np.finfo(dtype).max)
        return np.clip(values.astype(np.result_type(values.dtype, np.float32)), -largest, largest).astype(
            dtype
        )
    limits = np.iinfo(dtype)
    if values.dtype.kind != "f":
        own = np.iinfo(values.dtype)
        return np.clip(values, max(limits.min, own.min), min(limits.max, own.max)).astype(dtype)
    wide = values.astype(np.result_type(values.dtype, dtype, np.float32), copy=False)
    # The top of a 64-bit range rounds up to a float that lies outside it.
    top = limits.max if dtype.itemsize < 8 else np.nextafter(float(limits.max), 0)
    return np.clip(np.rint(wide), limits.min, top).astype(dtype)


def cast_keeping_infinity(values: np.ndarray, dtype: np.dtype) -> np.ndarray:
    """As `cast`, for data in which infinity is a value, as it is in a depth pass."""
    held = cast(values, dtype)
    if dtype.kind == "f" and held is not values:
        np.copyto(held, values, "unsafe", np.isinf(values))
    return held
