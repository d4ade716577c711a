"""Blurring and then decimating: what makes a small image of a large one."""

from copy import copy
from functools import cached_property
from math import ceil
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from scipy import fft

from fewlux.sensing.base import Sensing
from fewlux.sensing.checks import checked_shape
from fewlux.sensing.footprints import Degradation, Profile
from fewlux.sensing.least_squares import energy, ratio

# Directions that are weaker than this, relative to a constant image, hold only float32's rounding.
LEAST_GAIN = 1e-9
MOST_ITERATIONS = 100
TOLERANCE = 1e-3


def _padded(profile: Profile, centres: np.ndarray, length: int, margin: int) -> np.ndarray:
    return profile.matrix(centres + margin, length + 2 * margin).astype(np.float32)


def _folded(padded: np.ndarray, margins: tuple[int, ...]) -> np.ndarray:
    """The adjoint of replicating the borders of ``(n, y, x)`` images."""
    for axis, margin in enumerate(margins, 1):
        starts = np.r_[0, margin + 1 : padded.shape[axis] - margin]
        padded = np.add.reduceat(padded, starts, axis)
    return padded


class Downsampling(Sensing):
    """A blur with replicated borders, sampled on a coarser lattice. It reads the small image by rows.

    Parameters
    ----------
    shape
        The large image's ``(y, x)``. It need not divide by `scale`.
    scale
        From 1, which only blurs, to 16. It need not be whole.
    blur, kernel
        The standard deviation of a Gaussian, or a point spread function about its middle, in the large
        image's pixels. With neither, it is a cubic between those of a bicubic and a box resize.
    align
        ``"centre"``: both images cover one area. ``"corner"``: their first pixels have one centre.

    Examples
    --------
    >>> import numpy as np
    >>> from fewlux.sensing.downsampling import Downsampling
    >>> sensing = Downsampling((2, 6), 2, kernel=np.ones((2, 2)))
    >>> sensing.forward(np.arange(12).reshape(2, 6)).reshape(sensing.small)
    array([[3.5, 5.5, 7.5]], dtype=float32)
    """

    small: tuple[int, int]
    centres: tuple[np.ndarray, np.ndarray]
    down: np.ndarray
    across: np.ndarray
    kernel: np.ndarray | None
    margins: tuple[int, ...]
    variances: np.ndarray | None = None

    def __init__(
        self,
        shape: ArrayLike,
        scale: float,
        *,
        blur: float | None = None,
        kernel: ArrayLike | None = None,
        align: str = "centre",
    ) -> None:
        degradation, large = Degradation(scale, blur, kernel, align), checked_shape(shape)
        degradation.require_fit(large)
        counts = (
            max(round(side / scale), 1) if degradation.centred else ceil(side / scale) for side in large
        )
        self._build(degradation, large, *map(degradation.centres, counts, large))

    @classmethod
    def at(cls, degradation: Degradation, shape: tuple[int, ...], y: np.ndarray, x: np.ndarray) -> Self:
        """The operator whose samples lie on the rows `y` and the columns `x` of an image of `shape`."""
        sensing = cls.__new__(cls)
        sensing._build(degradation, shape, y, x)
        return sensing

    def _build(self, degradation: Degradation, shape: tuple[int, ...], y: np.ndarray, x: np.ndarray) -> None:
        down, across, kernel = degradation.factors()
        margins = (0, 0) if kernel is None else tuple(side // 2 + 2 for side in kernel.shape)
        self._set(shape=shape, small=(len(y), len(x)), count=len(y) * len(x), centres=(y, x))
        self._set(kernel=kernel, margins=margins)
        self._set(
            down=_padded(down, y, shape[0], margins[0]), across=_padded(across, x, shape[1], margins[1])
        )

    def with_variances(self, variances: np.ndarray) -> Self:
        """The same, but `correct` scales its damping by each reading's variance, and skips infinite ones.

        `variances` is ``(n, count)``, for the `n` images that `correct` will be given.
        """
        uneven = copy(self)
        uneven._set(variances=variances)
        return uneven

    @cached_property
    def _transfer(self) -> tuple[np.ndarray, list[int]]:
        """The spectrum of a kernel that is not separable, and the size of its transform."""
        assert self.kernel is not None
        size = [fft.next_fast_len(matrix.shape[1], True) for matrix in (self.down, self.across)]
        return _centred_spectrum(self.kernel, np.array(self.kernel.shape) // 2, size), size

    def _forward(self, images: np.ndarray) -> np.ndarray:
        planes = images.reshape(-1, *self.shape)
        if self.kernel is not None:
            planes = _filtered(np.pad(planes, [(m, m) for m in (0, *self.margins)], "edge"), *self._transfer)
        return (self.down @ planes @ self.across.T).reshape(len(images), -1)

    def _adjoint(self, readings: np.ndarray) -> np.ndarray:
        planes = self.down.T @ (readings.reshape(-1, *self.small) @ self.across)
        if self.kernel is not None:
            spectrum, size = self._transfer
            planes = _folded(_filtered(planes, spectrum.conj(), size), self.margins)
        return planes.reshape(len(readings), -1)

    def power(self, size: ArrayLike) -> np.ndarray:
        """The power that white noise has in the small image, at the frequencies of a real FFT of `size`."""
        middle, impulse = np.array(self.small) // 2, np.zeros(self.small, np.float32)
        impulse[*middle] = 1
        echo = self.forward(self.adjoint(impulse.ravel())).reshape(self.small)
        return np.abs(_centred_spectrum(echo, middle, np.asarray(size).tolist()))

    @cached_property
    def _eigenvectors(self) -> tuple[np.ndarray, ...]:
        """``A Aᵀ`` is a Kronecker product: the eigenvectors of its two factors, and all its eigenvalues."""
        (rows, down), (columns, across) = (
            np.linalg.eigh(matrix.astype(float) @ matrix.T) for matrix in (self.down, self.across)
        )
        return tuple(array.astype(np.float32) for array in (down, across, np.abs(np.outer(rows, columns))))

    @cached_property
    def _circulant(self) -> tuple[np.ndarray, list[int]]:
        size = [
            fft.next_fast_len(side + 2 * m, True) for side, m in zip(self.small, self.margins, strict=True)
        ]
        return self.power(size), size

    def _solve(self, residual: np.ndarray, damping: float) -> np.ndarray:
        """``(A Aᵀ + damping I)⁻¹ residual``: exact for a separable blur, and otherwise away from borders."""
        planes = residual.reshape(-1, *self.small)
        if self.kernel is not None:
            gains, size = self._circulant
            return _filtered(planes, 1 / (gains + damping + 1e-4 * gains.max()), size).reshape(residual.shape)
        down, across, gains = self._eigenvectors
        return (down @ (down.T @ planes @ across / (gains + damping)) @ across.T).reshape(residual.shape)

    def _correct(self, residual: np.ndarray, damping: float) -> np.ndarray:
        damping = max(damping, LEAST_GAIN * self.count / self.size)
        if self.kernel is None and self.variances is None:
            return self._adjoint(self._solve(residual, damping))
        return self._adjoint(self._solve_iteratively(residual, damping))

    def _solve_iteratively(self, residual: np.ndarray, damping: float) -> np.ndarray:
        """Conjugate gradients, with `_solve` as the preconditioner. Stopping early shortens the step."""
        variances = np.ones(1, np.float32) if self.variances is None else self.variances
        known = np.isfinite(variances)
        dampings = np.where(known, variances, 0) * np.float32(damping)
        left, solution, direction = residual * known, np.zeros_like(residual), np.zeros_like(residual)
        steepness, enough = np.zeros((len(left), 1), np.float32), TOLERANCE**2 * energy(left)
        for _ in range(MOST_ITERATIONS):
            if (energy(left) <= enough).all():
                break
            slope = self._solve(left, damping) * known
            previous, steepness = steepness, np.vecdot(left, slope)[:, None]
            direction = slope + ratio(steepness, previous) * direction
            response = self._forward(self._adjoint(direction)) * known + dampings * direction
            step = ratio(steepness, np.vecdot(direction, response)[:, None])
            solution += step * direction
            left -= step * response
        return solution


def _centred_spectrum(taps: np.ndarray, middle: np.ndarray, size: list[int]) -> np.ndarray:
    wrapped = np.zeros(size, np.float32)
    places = (
        (np.arange(side) - m) % length for side, m, length in zip(taps.shape, middle, size, strict=True)
    )
    np.add.at(wrapped, np.ix_(*places), taps)
    return fft.rfft2(wrapped)


def _filtered(planes: np.ndarray, spectrum: np.ndarray, size: list[int]) -> np.ndarray:
    return fft.irfft2(fft.rfft2(planes, size) * spectrum, size)[:, : planes.shape[1], : planes.shape[2]]
