"""A coded snapshot: several frames, each through a mask of its own, summed into one exposure."""

from collections.abc import Mapping, Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from fewlux.core.arrays import kept_beside, namespace
from fewlux.core.errors import InputError, require_whole, shape_text
from fewlux.core.numbers import real_array
from fewlux.sensing.base import Sensing, scattered
from fewlux.sensing.checks import checked_shape, frozen

# A pixel that gathers less than this share of the top gain is lost in float32 rounding.
WEAKEST_GAIN = 1e-10
BAYER_PATTERNS = ("rggb", "bggr", "grbg", "gbrg")


class Snapshot(Sensing):
    """One exposure of ``(frames, y, x)``: moments, views or spectral bands.

    Readings are the sensor's pixels, row by row. Those that never open read nothing, and do no harm.

    Parameters
    ----------
    masks
        ``(frames, y, x)``: how much of each pixel of each frame reaches the sensor, on any scale.
    shift
        A prism moves each frame this many pixels to the right of the one before, so the sensor is
        ``shift * (frames - 1)`` pixels wider than a frame.
    bayer
        The colours of the sensor's first two by two pixels, such as ``"rggb"``. The operator then takes a
        red, a green and a blue plane for each mask in turn, and `fewlux.recover` returns colour frames.

    Examples
    --------
    >>> from fewlux.sensing import Snapshot
    >>> Snapshot([[[1, 0]], [[1, 1]]], shift=1).forward([[[1, 2]], [[10, 20]]])
    array([ 1., 10., 20.], dtype=float32)
    """

    portable = True

    masks: np.ndarray
    shift: int
    bayer: str | None
    lengths: tuple[int, ...]
    sensor: tuple[int, ...]
    row_gains: np.ndarray
    is_approximate: bool = False
    _filters: np.ndarray
    _places: np.ndarray | None

    def __init__(self, masks: ArrayLike, *, shift: int = 0, bayer: str | None = None) -> None:
        array = real_array(masks, "masks")
        if array.ndim != 3:
            raise InputError(f"masks must be frames x height x width, not {shape_text(array.shape)}")
        require_whole("shift", shift, 0, array.shape[2])
        bayer = None if bayer is None else str(bayer).lower()
        if bayer is not None and (shift or bayer not in BAYER_PATTERNS):
            raise InputError(f"bayer must be one of {', '.join(BAYER_PATTERNS)}, and goes with no shift")
        self._build(array, int(shift), bayer, (len(array),))

    def _build(self, masks: np.ndarray, shift: int, bayer: str | None, lengths: tuple[int, ...]) -> Self:
        """The exposures take `lengths` of the masks in turn, and lie one below another on the sensor."""
        frames, height, width = masks.shape
        sensor = checked_shape((len(lengths) * height, width + shift * (max(lengths) - 1)), "the sensor")
        filters = masks = frozen(masks, np.float32)
        if not np.isfinite(masks).all():
            raise InputError("the masks hold NaN or infinity")
        if bayer:
            cell = np.reshape(list(bayer), (2, 2)) == np.reshape(list("rgb"), (3, 1, 1))
            mosaic = np.tile(cell, (height // 2 + 1, width // 2 + 1))[:, :height, :width]
            filters = (masks[:, np.newaxis] * mosaic).reshape(3 * frames, height, width)
        self._set(masks=masks, shift=shift, bayer=bayer, lengths=lengths, sensor=sensor)
        self._set(shape=filters.shape, _filters=filters, _places=None)
        gains = self._forward(filters.reshape(1, -1))[0]
        if not gains.any():
            raise InputError("the masks never open, so they measure nothing")
        self._set(count=len(gains), row_gains=gains)
        return self

    @classmethod
    def joined(cls, parts: "Sequence[Snapshot]") -> Self:
        """One operator for exposures of one camera that follow each other, with their readings in turn."""
        masks, lengths = np.concatenate([part.masks for part in parts]), [len(part.masks) for part in parts]
        return object.__new__(cls)._build(masks, parts[0].shift, parts[0].bayer, tuple(lengths))

    def with_masks(self, masks: np.ndarray, is_approximate: bool = False) -> "Snapshot":
        """The same camera with all its readings, and other masks, which may be only an estimate."""
        other = self._copy()
        other._set(is_approximate=self.is_approximate or is_approximate)
        return other._build(masks, self.shift, self.bayer, self.lengths)

    def _copy(self) -> "Snapshot":
        """Without what was cached."""
        other = object.__new__(Snapshot)
        other._set(**{name: getattr(self, name) for name in (*Snapshot.__annotations__, "shape")})
        return other

    @property
    def bands(self) -> int:
        """How many planes that follow each other show one moment."""
        return len(self.masks) if self.shift else 3 if self.bayer else 1

    @classmethod
    def random(cls, shape: ArrayLike, *, shift: int = 0, bayer: str | None = None, seed: int = 0) -> Self:
        """Masks that open half the pixels. Behind a prism, one mask serves every band."""
        lengths = checked_shape(shape, axes=3)
        masks = np.random.default_rng(seed).random((1 if shift else lengths[0], *lengths[1:])) < 0.5
        masks[0, 0, 0] |= not masks.any()
        return cls(np.broadcast_to(masks, lengths), shift=shift, bayer=bayer)

    def _landings(self, exposures: np.ndarray) -> list[np.ndarray]:
        """The part of ``(n, *sensor)`` that each frame falls on."""
        planes, height, width = self.shape
        return [
            exposures[:, number * height :, index * self.shift :][:, :height, :width]
            for number, length in enumerate(self.lengths)
            for index in range(length * planes // len(self.masks))
        ]

    def on_sensor(self, readings: np.ndarray) -> np.ndarray:
        """``(n, count)`` readings as ``(n, *sensor)``, with zeros for the pixels that are left out."""
        if self._places is not None:
            readings = scattered(readings, self._places, self.sensor[0] * self.sensor[1])
        return readings.reshape(-1, *self.sensor)

    def _forward(self, images: np.ndarray) -> np.ndarray:
        exposures = namespace(images).zeros((len(images), *self.sensor), np.float32)
        frames = images.reshape(-1, *self.shape).swapaxes(0, 1)
        for landing, frame, mask in zip(
            self._landings(exposures), frames, kept_beside(images, self._filters), strict=True
        ):
            landing += frame * mask
        readings = exposures.reshape(len(images), -1)
        return readings if self._places is None else readings.take(kept_beside(images, self._places), axis=1)

    def _adjoint(self, readings: np.ndarray) -> np.ndarray:
        images = namespace(readings).empty((len(readings), *self.shape), np.float32)
        for index, landing in enumerate(self._landings(self.on_sensor(readings))):
            np.multiply(landing, kept_beside(images, self._filters)[index], out=images[:, index])
        return images.reshape(len(readings), -1)

    def _correct(self, residual: np.ndarray, damping: float) -> np.ndarray:
        gains = kept_beside(residual, self.row_gains) + np.float32(damping)
        return self._adjoint(residual / np.where(gains > 0, gains, np.inf))

    def keep(self, kept: np.ndarray) -> "Snapshot":
        fewer = self._copy()
        places = np.flatnonzero(kept) if self._places is None else self._places[kept]
        fewer._set(_places=places, count=len(places), row_gains=self.row_gains[kept])
        return fewer

    def scaled(self, factors: np.ndarray | float) -> Sensing:
        if np.ndim(factors):
            return super().scaled(factors)
        whole = self.with_masks(self.masks * np.float32(factors))
        return whole if self._places is None else whole.keep(np.isin(np.arange(whole.count), self._places))

    def orthogonalised(self, values: np.ndarray) -> tuple[Sensing, np.ndarray]:
        opens = self.row_gains > WEAKEST_GAIN * self.row_gains.max()
        if not opens.any():
            raise InputError("the masks never open at the pixels that have readings")
        return (self, values) if opens.all() else (self.keep(opens), values[..., opens])

    def to_arrays(self) -> dict[str, Any]:
        binary = self.masks.astype(bool)
        arrays = {"masks": binary if np.array_equal(binary, self.masks) else self.masks, "shift": self.shift}
        return arrays | ({"bayer": self.bayer} if self.bayer else {})

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray]) -> Self:
        shift: Any = arrays["shift"][()]
        return cls(arrays["masks"], shift=shift, bayer=str(arrays.get("bayer", "")) or None)
