"""Where the samples of a small image lie on a large one, and the weights that each gives to its pixels."""

from collections.abc import Callable
from dataclasses import dataclass
from math import ceil
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from fewlux.core.errors import InputError, shape_text
from fewlux.core.numbers import real_array

MOST_SCALE = 16
MOST_BLUR = 30
MOST_KERNEL_SIDE = 255
GAUSSIAN_REACH = 4
# The width of the default cubic, in scales. At 1 it is a bicubic resize's, and oversharpens a box's.
RESIZE_WIDTH = 0.9
# A kernel is separable if all but this share of it is one column times one row.
SEPARABLE_WITHIN = 1e-6


@dataclass(frozen=True)
class Profile:
    """A sample's weight on a pixel at an offset from it, along one axis. It is zero past `reach`."""

    weight: Callable[[np.ndarray], np.ndarray]
    reach: float

    def matrix(self, centres: np.ndarray, length: int) -> np.ndarray:
        """A row for each sample, which sums to 1, over `length` pixels whose ends are replicated."""
        places = np.floor(centres - self.reach).astype(int)[:, None] + np.arange(ceil(2 * self.reach) + 2)
        offsets = places - centres[:, None]
        weights = np.where(np.abs(offsets) <= self.reach, self.weight(offsets), 0)
        matrix = np.zeros((len(centres), length))
        np.add.at(matrix, (np.arange(len(centres))[:, None], places.clip(0, length - 1)), weights)
        return matrix / matrix.sum(axis=1, keepdims=True)


def cubic(width: float = 1.0) -> Profile:
    """Keys's cubic, which interpolates at a `width` of 1, and is an ordinary resize's filter at its scale."""

    def weight(offsets: np.ndarray) -> np.ndarray:
        x = np.minimum(np.abs(offsets) / width, 2)
        return np.where(x < 1, (1.5 * x - 2.5) * x**2 + 1, ((2.5 - 0.5 * x) * x - 4) * x + 2)

    return Profile(weight, 2 * width)


def _gaussian(sigma: float) -> Profile:
    def weight(offsets: np.ndarray) -> np.ndarray:
        # Relative to the nearest pixel, so that a narrow one does not vanish between two.
        return np.exp(((offsets**2).min(axis=-1, keepdims=True) - offsets**2) / (2 * sigma**2))

    return Profile(weight, max(GAUSSIAN_REACH * sigma + 0.5, 1))


def _taps(taps: np.ndarray) -> Profile:
    """Convolution with `taps` about their middle. A sample between two pixels interpolates the result."""
    middle = (len(taps) - 1) / 2
    return Profile(
        lambda offsets: cubic().weight(offsets[..., None] + np.arange(len(taps)) - middle) @ taps, middle + 2
    )


def _checked_kernel(kernel: ArrayLike) -> np.ndarray:
    array = real_array(kernel, "the kernel").astype(float)
    if array.ndim != 2 or max(array.shape) > MOST_KERNEL_SIDE:
        raise InputError(
            f"the kernel is {shape_text(array.shape)}; it needs two axes, of up to {MOST_KERNEL_SIDE} each"
        )
    if not np.isfinite(array).all():
        raise InputError("the kernel holds NaN or infinity")
    if abs(array.sum()) <= 1e-6 * np.abs(array).sum():
        raise InputError("the kernel sums to zero, so it is no blur: it would erase the image's brightness")
    return array / array.sum()


def _checked_number(name: str, value: Any, least: float, most: float) -> float:
    if isinstance(value, bool) or not isinstance(value, Real) or not least <= float(value) <= most:
        raise InputError(f"{name} must be a number from {least} to {most}, not {value!r}")
    return float(value)


class Degradation:
    """A blur, and the lattice of samples that is taken after it. `Downsampling` describes the parameters."""

    def __init__(
        self, scale: float, blur: float | None = None, kernel: ArrayLike | None = None, align: str = "centre"
    ) -> None:
        self.scale = _checked_number("scale", scale, 1, MOST_SCALE)
        if str(align).lower() not in ("centre", "center", "corner"):
            raise InputError(f"align must be centre or corner, not {align!r}")
        if blur is not None and kernel is not None:
            raise InputError("give blur or kernel, not both")
        self.guessed = blur is None and kernel is None
        self.centred = align.lower() != "corner"
        self.blur = None if blur is None else _checked_number("blur", blur, 0, MOST_BLUR)
        self.kernel = None if kernel is None else _checked_kernel(kernel)

    def require_fit(self, large: tuple[int, ...]) -> None:
        if self.kernel is not None and np.greater(self.kernel.shape, large).any():
            raise InputError(
                f"the kernel of {shape_text(self.kernel.shape)} outgrows the image, "
                f"which is {shape_text(large)} at full size"
            )

    def centres(self, samples: int, pixels: int) -> np.ndarray:
        """Where each of `samples` lies along an axis of `pixels`, whose own centres are the whole numbers."""
        if self.centred:
            return (np.arange(samples) + 0.5) * (pixels / samples) - 0.5
        return np.arange(samples) * self.scale

    def factors(self) -> tuple[Profile, Profile, np.ndarray | None]:
        """The profiles down and across, and a kernel of odd sides to convolve with first, if one is left."""
        if self.kernel is None:
            width = max(RESIZE_WIDTH * self.scale, 1) if self.guessed else 1
            profile = _gaussian(self.blur) if self.blur else cubic(width)
            return profile, profile, None
        down, across = self.kernel.sum(axis=1), self.kernel.sum(axis=0)
        if np.linalg.norm(self.kernel - np.outer(down, across)) < SEPARABLE_WITHIN * np.linalg.norm(
            self.kernel
        ):
            return _taps(down), _taps(across), None
        # An even side gains a zero at its end, and the taps move its middle back by that half pixel.
        growth = [1 - side % 2 for side in self.kernel.shape]
        rows, columns = (_taps(np.r_[np.zeros(more), 1]) for more in growth)
        return rows, columns, np.pad(self.kernel, [(0, more) for more in growth])

    @property
    def reach(self) -> int:
        """How many pixels a sample sees on each side."""
        down, across, kernel = self.factors()
        return ceil(max(down.reach, across.reach)) + (0 if kernel is None else max(kernel.shape) // 2)
