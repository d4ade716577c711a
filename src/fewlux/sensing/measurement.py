"""Readings together with the operator that took them, and their file."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from fractions import Fraction
from math import prod
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from fewlux.core.archive import Archive, save_archive
from fewlux.core.arrays import beside, on_host, to_host
from fewlux.core.errors import InputError, shape_text
from fewlux.core.files import FilePath
from fewlux.core.numbers import real_array, result_type
from fewlux.sensing.base import Sensing
from fewlux.sensing.checks import checked_shape, frozen
from fewlux.sensing.linear import as_sensing
from fewlux.sensing.patterns import Patterns
from fewlux.sensing.saved import UnknownSensingError, build, describe
from fewlux.sensing.series import Series
from fewlux.sensing.snapshot import Snapshot


@dataclass(frozen=True, eq=False, init=False)
class Measurement:
    """What a camera recorded.

    Parameters
    ----------
    values
        ``(count,)`` readings, or ``(count, channels)`` with one column a colour or wavelength. Patterns shown
        block by block may also have a row for each block, a series a row for each frame, and snapshots the
        sensor's shape. NaN, infinite and masked readings are left out. If they are a CuPy array, `recover`
        returns one.
    sensing
        An operator from `fewlux.sensing`, or a PyLops operator that knows the image's shape.
    image_type
        The number type of the image, if the camera is simulated. The command writes a PNG in it.
    outer
        What the frames of a `Series` or a `Snapshot` are: ``"t"`` (the default), ``"z"``, ``"c"`` for
        spectral bands, or a grid of views such as ``{"u": 3, "v": 3}``.
    frame_rate
        Frames a second, for the command to write a video with.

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
    outer: Mapping[str, int]
    frame_rate: Fraction | None
    from_gpu: bool = field(init=False)

    def __init__(
        self,
        values: ArrayLike,
        sensing: Any,
        *,
        image_type: str | None = None,
        outer: str | Mapping[str, int] | None = None,
        frame_rate: Fraction | float | None = None,
    ) -> None:
        operator = Series([sensing]) if isinstance(sensing, Snapshot) else as_sensing(sensing)
        if len(operator.shape) != 2 and not isinstance(operator, Series):
            raise InputError("give the image's shape with fewlux.sensing.Linear(operator, (height, width))")
        readings = _readings(values, operator)
        if readings.ndim > 2 or len(readings) != operator.count:
            raise InputError(
                f"there are {shape_text(readings.shape)} values, but the patterns take {operator.count} "
                f"readings{_advice(readings.shape, operator.count)}"
            )
        spans = operator.spans if isinstance(operator, Series) else [slice(None)]
        for number, span in enumerate(spans, 1):
            empty = ~np.isfinite(readings[span]).any(axis=0)
            if empty.any():
                where = f" in column {empty.argmax() + 1}" if readings.ndim == 2 else ""
                where += f" of exposure {number}" * (len(spans) > 1)
                raise InputError(f"every reading{where} is NaN or infinite")
        if frame_rate is not None and not 0 < frame_rate < np.inf:
            raise InputError(f"frame_rate must be above 0, not {frame_rate}")
        object.__setattr__(self, "frame_rate", frame_rate and Fraction(frame_rate).limit_denominator())
        if has_bayer(operator) and readings.ndim == 2:
            raise InputError("a Bayer sensor gives one reading at each pixel, and no channels")
        object.__setattr__(self, "outer", _outer(outer, operator, readings.ndim == 2))
        object.__setattr__(self, "values", frozen(readings, float))
        object.__setattr__(self, "from_gpu", not on_host(values))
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
            return cls(beside(values, readings[::2] - readings[1::2]), differential)

    @property
    def rate(self) -> float:
        """Readings for each pixel of the measured area."""
        return self.sensing.rate

    @property
    def missing(self) -> int:
        """How many values are left out."""
        return int(np.count_nonzero(~np.isfinite(self.values)))

    @property
    def sizes(self) -> dict[str, int]:
        """The length of each axis of the image, in the usual order."""
        sizes = {
            **self.outer,
            **({"c": 3} if has_bayer(self.sensing) else {}),
            **dict(zip("yxc", self.sensing.shape[-2:] + self.values.shape[1:], strict=False)),
        }
        return {letter: sizes[letter] for letter in "tuvzyxc" if letter in sizes}

    def axes(self, wanted: str | None = None) -> str:
        """The axes of the image, such as ``"yx"`` or ``"tyxc"``, or those in the `wanted` order."""
        natural = "".join(self.sizes)
        letters = natural if wanted is None else str(wanted).lower()
        if sorted(letters) != sorted(natural):
            raise InputError(f"axes {wanted!r} must be {natural!r} in some order")
        return letters

    def save(self, path: FilePath) -> None:
        """Write an ``.npz`` that `fewlux.load` reads. It holds the patterns themselves, not their seed."""
        arrays = describe(self.sensing) | ({"image_type": self.image_type} if self.image_type else {})
        if self.outer:
            arrays |= {"outer_axes": "".join(self.outer), "outer_shape": list(self.outer.values())}
        if self.frame_rate:
            arrays |= {"frame_rate": self.frame_rate.as_integer_ratio()}
        save_archive(path, "measurement", {"values": self.values, **arrays})

    @classmethod
    def from_archive(cls, archive: Archive) -> Self:
        """The measurement that `save` wrote."""
        if archive.kind != "measurement":
            raise InputError(f"{archive.path} is a fewlux {archive.kind} file, not a measurement")
        try:
            options: dict[str, Any] = {"image_type": str(archive.get("image_type", "")) or None}
            if "outer_axes" in archive:
                lengths = archive["outer_shape"].tolist()
                options["outer"] = dict(zip(str(archive["outer_axes"]), lengths, strict=True))
            if "frame_rate" in archive:
                options["frame_rate"] = Fraction(*archive["frame_rate"].tolist())
            return cls(archive["values"], build(archive), **options)
        except UnknownSensingError:
            raise
        except (ValueError, TypeError, ZeroDivisionError) as error:
            raise InputError(f"{archive.path} is damaged: {error}") from error


def has_bayer(sensing: Sensing) -> bool:
    """Whether each frame of a series is three planes of colour."""
    parts = sensing.parts if isinstance(sensing, Series) else (sensing,)
    kinds = {isinstance(part, Snapshot) and part.bayer is not None for part in parts}
    if len(kinds) > 1:
        raise InputError("a series cannot mix Bayer snapshots with others")
    return kinds.pop()


def _outer(outer: str | Mapping[str, int] | None, sensing: Sensing, has_columns: bool) -> dict[str, int]:
    if len(sensing.shape) == 2:
        if outer:
            raise InputError("outer names the frames of a sequence, but the operator takes one image")
        return {}
    frames = sensing.shape[0]
    if has_bayer(sensing):
        frames, has_columns = frames // 3, True
    sizes = dict(outer) if isinstance(outer, Mapping) else {str(outer or "t").lower(): frames}
    if list(sizes) not in (["t"], ["z"], ["u"], ["v"], ["c"], ["u", "v"]) or (has_columns and "c" in sizes):
        raise InputError(
            f"the frames lie along t, z, u and v, or c for readings in one column, not {''.join(sizes)!r}"
        )
    if prod(checked_shape(list(sizes.values()), "outer", axes=None)) != frames:
        raise InputError(
            f"outer is {shape_text(list(sizes.values()))}, but the operator takes {frames} frames"
        )
    return sizes


def _readings(values: ArrayLike, sensing: Sensing) -> np.ndarray:
    values = to_host(values)
    readings = np.where(np.ma.getmask(values), np.nan, real_array(values, "values").astype(float))
    if isinstance(sensing, Patterns):
        blocks, patterns = len(sensing.positions), len(sensing.matrix)
        if (
            readings.shape[:2] in ((blocks, patterns), (blocks, 2 * patterns))
            and len(readings) < sensing.count
        ):
            return readings.reshape(-1, *readings.shape[2:])
    if isinstance(sensing, Series):
        part, parts = sensing.parts[0], len(sensing.parts)
        own = part.sensor if isinstance(part, Snapshot) else (part.count,)
        for layout in ((parts, *own), own)[: 1 + (parts == 1)]:
            if readings.shape[: len(layout)] == layout:
                return readings.reshape(-1, *readings.shape[len(layout) :])
    return np.atleast_1d(readings)


def _advice(shape: tuple[int, ...], count: int) -> str:
    if shape[0] == 2 * count:
        return "; if they alternate positive and negative, say that they are pairs"
    if shape[0] == count + 1:
        return "; if the first row is a header of numbers, skip it"
    return "; each reading needs a row, and each channel a column" if count in shape else ""
