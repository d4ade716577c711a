"""The fast Walsh-Hadamard transform, and the signed shuffles around it."""

import numpy as np

from fewlux.kernels.compile import kernel, subroutine


@kernel
def butterflies(values: np.ndarray, lanes: int) -> None:
    """Transform flat ``(length, lanes)`` values in place along the length: natural order, unscaled."""
    size = values.size
    stride = lanes
    while 4 * stride <= size:
        for start in range(0, size, 4 * stride):
            middle = start + 2 * stride
            _four_way(
                values[start : start + stride],
                values[start + stride : middle],
                values[middle : middle + stride],
                values[middle + stride : middle + 2 * stride],
            )
        stride *= 4
    if stride < size:
        first, second = values[:stride], values[stride:]
        for index in range(stride):
            first[index], second[index] = first[index] + second[index], first[index] - second[index]


@subroutine
def _four_way(first: np.ndarray, second: np.ndarray, third: np.ndarray, fourth: np.ndarray) -> None:
    for index in range(first.size):
        front_sum, front_gap = first[index] + second[index], first[index] - second[index]
        back_sum, back_gap = third[index] + fourth[index], third[index] - fourth[index]
        first[index] = front_sum + back_sum
        second[index] = front_gap + back_gap
        third[index] = front_sum - back_sum
        fourth[index] = front_gap - back_gap


@kernel
def gather(source: np.ndarray, places: np.ndarray, weights: np.ndarray, out: np.ndarray) -> None:
    """``out = source[places] * weights``, with unsigned `places`."""
    for index in range(places.size):
        out[index] = source[places[index]] * weights[index]
