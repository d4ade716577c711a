"""Finding the GPU, and moving arrays to it and back."""

from importlib.util import find_spec
from typing import Any

import numpy as np

from fewlux.core.errors import InputError, missing_extra


def open_gpu() -> Any:
    """CuPy, if it has a GPU to make its arrays on."""
    if not (find_spec("cupy") and find_spec("numba_cuda")):
        raise missing_extra("device 'cuda' needs CuPy and numba-cuda", "cuda")
    try:
        import cupy

        cupy.cuda.runtime.getDeviceCount()
    except (ImportError, RuntimeError) as error:
        cause = str(error).strip("=\n ").partition("\n")[0]
        raise InputError(f"device 'cuda' found no usable NVIDIA GPU: {cause}") from error
    return cupy


def _memory_order(array: np.ndarray) -> tuple[list[int], list[int]]:
    """The axes from the outermost in memory to the innermost, and the way back."""
    order = np.argsort(-np.abs(array.strides), kind="stable")
    return order.tolist(), np.argsort(order).tolist()


def to_gpu(array: np.ndarray) -> np.ndarray:
    """A copy on the GPU, laid out as `array` is: a frame is quicker to send than to transpose."""
    order, back = _memory_order(array)
    return open_gpu().asarray(np.ascontiguousarray(array.transpose(order))).transpose(back)
