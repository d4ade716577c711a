"""Readings together with the operator that took them, and their file."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from fewlux.core.archive import Archive, save_archive
from fewlux.core.errors import InputError, shape_text
from fewlux.core.files import FilePath
from fewlux.core.numbers import real_array, result_type
from fewlux.sensing.base import Sensing
from fewlux.sensing.checks import frozen
from fewlux.sensing.fourier import Fourier
from fewlux.sensing.gaussian import Gaussian, WaveletGaussian
from fewlux.sensing.hadamard import HadamardRows, ScrambledHadamard
from fewlux.sensing.linear import as_sensing
from fewlux.sensing.patterns import Patterns
from fewlux.sensing.pixels import Pixels

# The names are part of the file format.
SAVED_OPERATORS: dict[str, type[Sensing]] = {
    "scrambled-hadamard": ScrambledHadamard,
    "hadamard-rows": HadamardRows,
    "gaussian": Gaussian,
    "wavelet-gaussian": WaveletGaussian,
    "fourier": Fourier,
    "patterns": Patterns,
    "pixels": Pixels,
}


@dataclass(frozen=True, eq=False, init=False)
class Measurement:
    """What a camera recorded.

    Parameters
    ----------
    values
        ``(count,)`` readings, or ``(count, channels)`` with one column a colour or wavelength. Patterns shown
        block by block may also have a row for each block. NaN, infinite and masked readings are left out.
    sensing
        An operator from `fewlux.sensing`, or a PyLops operator that knows the image's shape.
    image_type
        The number type of the image, if the camera is simulated. The command writes a PNG in it.

    Examples
    --------
    >>> import fewlux
    >>> sensing = fewlux.sensing.Patterns([[1, 1, 0, 0], [0, 1, 0, 1]], (2, 2))
    >>> fewlux.Measurement([3, 6], sensing).rate
    0.5
    """

    values: np.ndarray
    sensing: Sensing
    image_type: str | None

    def __init__(self, values: ArrayLike, sensing: Any, *, image_type: str | None = None) -> None:
        operator = as_sensing(sensing)
        if len(operator.shape) != 2:
            raise InputError("give the image's shape with fewlux.sensing.Linear(operator, (height, width))")
        readings = _readings(values, operator)
        if readings.ndim > 2 or len(readings) != operator.count:
            raise InputError(
                f"there are {shape_text(readings.shape)} values, but the patterns take {operator.count} "
                f"readings{_advice(readings.shape, operator.count)}"
            )
        empty = ~np.isfinite(readings).any(axis=0)
        if empty.any():
            where = f" in column {empty.argmax() + 1}" if readings.ndim == 2 else ""
            raise InputError(f"every reading{where} is NaN or infinite")
        object.__setattr__(self, "values", frozen(readings, float))
        object.__setattr__(self, "sensing", operator)
        object.__setattr__(self, "image_type", image_type and result_type(image_type, image_type).name)

    @classmethod
    def from_pairs(cls, values: ArrayLike, sensing: Sensing) -> Self:
        """A measurement from alternating positive and negative readings. Steady ambient light cancels.

        `sensing` lists either both patterns of each pair or only the positive one.
        """
        readings = _readings(values, sensing)
        if len(readings) % 2:
            raise InputError(f"pairs need an even number of readings, not {len(readings)}")
        pairs = len(readings) // 2
        differential = sensing.paired(pairs)
        if differential.count != pairs:
            raise InputError(f"there are {pairs} pairs of readings, but {sensing.count} patterns")
        with np.errstate(invalid="ignore"):
            return cls(readings[::2] - readings[1::2], differential)

    @property
    def rate(self) -> float:
        """Readings for each pixel of the measured area."""
        return self.sensing.rate

    @property
    def missing(self) -> int:
        """How many values are left out."""
        return int(np.count_nonzero(~np.isfinite(self.values)))

    def axes(self, wanted: str | None = None) -> str:
        """The axes of the image: ``"yx"`` or ``"yxc"``, or those in the `wanted` order."""
        natural = "yxc"[: self.values.ndim + 1]
        letters = natural if wanted is None else str(wanted).lower()
        if sorted(letters) != sorted(natural):
            raise InputError(f"axes {wanted!r} must be {natural!r} in some order")
        return letters

    def save(self, path: FilePath) -> None:
        """Write an ``.npz`` that `fewlux.load` reads. It holds the patterns themselves, not their seed."""
        arrays = self.sensing.to_arrays() | ({"image_type": self.image_type} if self.image_type else {})
        name = next(name for name, kind in SAVED_OPERATORS.items() if isinstance(self.sensing, kind))
        save_archive(path, "measurement", {"values": self.values, "sensing": name, **arrays})

    @classmethod
    def from_archive(cls, archive: Archive) -> Self:
        """The measurement that `save` wrote."""
        if archive.kind != "measurement":
            raise InputError(f"{archive.path} is a fewlux {archive.kind} file, not a measurement")
        name = str(archive["sensing"])
        if name not in SAVED_OPERATORS:
            raise InputError(f"{archive.path} uses {name!r} sensing, which this fewlux lacks: upgrade")
        try:
            image_type = str(archive.get("image_type", "")) or None
            return cls(archive["values"], SAVED_OPERATORS[name].from_arrays(archive), image_type=image_type)
        except (ValueError, TypeError) as error:
            raise InputError(f"{archive.path} is damaged: {error}") from error


def _readings(values: ArrayLike, sensing: Sensing) -> np.ndarray:
    readings = np.where(np.ma.getmask(values), np.nan, real_array(values, "values").astype(float))
    if isinstance(sensing, Patterns):
        blocks, patterns = len(sensing.positions), len(sensing.matrix)
        if (
            readings.shape[:2] in ((blocks, patterns), (blocks, 2 * patterns))
            and len(readings) < sensing.count
        ):
            return readings.reshape(-1, *readings.shape[2:])
    return np.atleast_1d(readings)


def _advice(shape: tuple[int, ...], count: int) -> str:
    if shape[0] == 2 * count:
        return "; if they alternate positive and negative, say that they are pairs"
    if shape[0] == count + 1:
        return "; if the first row is a header of numbers, skip it"
    return "; each reading needs a row, and each channel a column" if count in shape else ""
