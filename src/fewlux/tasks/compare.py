"""Scoring an image against a reference."""

import math
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from fewlux.core.axes import LETTERS, resolve_axes, to_planes
from fewlux.core.errors import InputError, shape_text
from fewlux.core.numbers import real_array

# SSIM works on double-precision copies, so it is given bands of rows that stay in the CPU's cache.
BAND_PIXELS = 2**17
# SSIM's variances are differences of squares, which rounding swamps far from zero. At this many peaks from
# zero they are still exact, and its term for brightness is already 1.
FARTHEST = 1e4


@dataclass(frozen=True)
class Comparison:
    """How close an image is to its reference.

    Attributes
    ----------
    psnr
        In dB, over all values; for a video or a light field, the mean over its frames or views, less any that
        are identical. Infinite if all are.
    ssim
        The mean over channels and frames.
    data_range
        The peak that both were computed with.
    """

    psnr: float
    ssim: float
    data_range: float

    def __str__(self) -> str:
        return f"PSNR {self.psnr:.2f} dB, SSIM {self.ssim:.4f}"


def compare(
    reference: ArrayLike, image: ArrayLike, *, data_range: float | None = None, axes: str | None = None
) -> Comparison:
    """The PSNR and SSIM of `image`. Values are compared as they are, whatever their types.

    Parameters
    ----------
    reference, image : (y, x) or (y, x, c) array_like, or arrays with any `axes`
        Finite, and of one shape.
    data_range : float, optional
        The peak. By default it is 255 or 65,535 for a reference of 8 or 16 bits, and for any other the
        distance from its lowest value to its highest.
    axes : str, optional
        The axis letters of both, where they cannot be guessed.

    Returns
    -------
    Comparison
        Its ``psnr``, ``ssim`` and ``data_range``.

    References
    ----------
    Wang, Bovik, Sheikh and Simoncelli, "Image quality assessment: from error visibility to structural
    similarity", IEEE Transactions on Image Processing 13 (4), 2004. The window is theirs: 11x11, Gaussian.

    Examples
    --------
    >>> import numpy as np, fewlux
    >>> print(fewlux.compare(np.zeros((16, 16)), np.full((16, 16), 0.1), data_range=1))
    PSNR 20.00 dB, SSIM 0.0099
    """
    truth = _finite(reference, "the reference")
    peak = default_data_range(truth) if data_range is None else data_range
    return compare_parts([(truth, image)], peak, axes)


def compare_parts(parts: Iterable[tuple[ArrayLike, ArrayLike]], peak: float, axes: str | None) -> Comparison:
    """As `compare`, for a reference and an image that come a few frames at a time."""
    if not 0 < peak < math.inf:
        raise InputError(f"the data range must be a number above zero, not {peak!r}")
    by_frame, similarities = [], []
    for reference, image in parts:
        truth, other = _finite(reference, "the reference"), _finite(image, "the image")
        require_same_shape(truth.shape, other.shape)
        axes = resolve_axes(truth.shape, axes)
        truth, other = to_planes(truth, axes), to_planes(other, axes)
        order = [letter for letter in LETTERS if letter in axes + "c"]
        errors = np.empty(truth.shape[:-2])
        for at in np.ndindex(errors.shape):
            planes = np.ascontiguousarray(truth[at]), np.ascontiguousarray(other[at])
            errors[at] = _plane_error(*planes, peak)
            # The kernel's rounding would leave identical planes just short of 1.
            similarities.append(_plane_ssim(*planes, peak) if errors[at] else 1.0)
        # A volume is one image, whose slices are not scored apart.
        together = [index for index, letter in enumerate(order) if letter in "cz"]
        by_frame += errors.mean(axis=tuple(together), keepdims=True).ravel().tolist()
    psnr = np.mean(-10 * np.log10(list(filter(None, by_frame)))) if any(by_frame) else math.inf
    return Comparison(float(psnr), float(np.mean(similarities)), float(peak))


def require_same_shape(reference: tuple[int, ...], image: tuple[int, ...]) -> None:
    if reference != image:
        raise InputError(f"the image is {shape_text(image)}, but the reference is {shape_text(reference)}")


def default_data_range(reference: np.ndarray) -> float:
    """The range of an 8- or 16-bit type, or else of the values themselves; never zero."""
    if reference.dtype.kind in "iu" and reference.dtype.itemsize <= 2:
        return 256.0**reference.dtype.itemsize - 1
    lowest, highest = float(reference.min()), float(reference.max())
    return highest - lowest or abs(highest) or 1.0


def _finite(data: ArrayLike, name: str) -> np.ndarray:
    array = real_array(data, name)
    if array.dtype.kind == "f" and not np.isfinite(array).all():
        raise InputError(f"{name} holds NaN or infinity, which have no score")
    return array


def _in_peaks(values: np.ndarray, origin: np.ndarray | float, peak: float) -> np.ndarray:
    distances = np.subtract(values, origin, dtype=float)
    distances /= peak
    return distances


def _plane_error(truth: np.ndarray, other: np.ndarray, peak: float) -> float:
    errors = _in_peaks(other, truth, peak)
    return float(np.einsum("yx,yx->", errors, errors)) / errors.size


def _plane_ssim(truth: np.ndarray, other: np.ndarray, peak: float) -> float:
    from fewlux.kernels.similarity import WINDOW, mean_similarity

    if min(truth.shape) < WINDOW:
        padding = [(0, max(0, WINDOW - side)) for side in truth.shape]
        truth, other = np.pad(truth, padding, "symmetric"), np.pad(other, padding, "symmetric")
    windows, step = len(truth) - WINDOW + 1, max(WINDOW, BAND_PIXELS // truth.shape[1])
    nearest = float(np.clip(0.0, float(truth.min()), float(truth.max())))
    offset = nearest - np.clip(nearest, -FARTHEST * peak, FARTHEST * peak)
    total = 0.0
    for top in range(0, windows, step):
        rows = slice(top, top + step + WINDOW - 1)
        bands = (_in_peaks(each[rows], offset, peak) for each in (truth, other))
        total += min(step, windows - top) * mean_similarity(*bands)
    return total / windows
