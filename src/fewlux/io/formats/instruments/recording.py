"""An image as any of the readers gives it, and the axes and metadata that follow from that."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from fractions import Fraction
from typing import Any

import numpy as np

from fewlux.core.lazy import LazyArray
from fewlux.io.metadata import METRES, SECONDS, Axis, Metadata, Spectrum, converted, rate_from_interval

# Patterns for the name of an axis. The first that fits gives its letter.
NAMES = {
    "x": r"(.*[ _])?x([ _]?(axis|pos\w*|\d))?|width|columns?",
    "y": r"(.*[ _])?y([ _]?(axis|pos\w*|\d))?|height|rows?",
    "z": r"(.*[ _])?z([ _]?(axis|pos\w*|\d))?|depth|slices?",
    "t": r"t|times?|frames?",
    "c": r"c|\N{GREEK SMALL LETTER LAMDA}|.*(channel|band|energy|wavelength|wavenumber|raman|frequency).*",
}
SPECTRAL_UNITS = ("eV", "keV", "meV", "1/cm", "cm-1", "cm^-1")


@dataclass(frozen=True)
class Dimension:
    """One axis of a recording. `places` has that of each sample in `unit`, if the file gives them.

    `letter` is ours for it, if the reader knows more than its name says.
    """

    name: str = ""
    unit: str = ""
    places: tuple[float, ...] = ()
    letter: str = ""

    @classmethod
    def even(cls, name: str, unit: str, count: int, step: float | None, start: float = 0.0) -> "Dimension":
        """Of `count` samples. A `step` of None or 0 means that it is not calibrated."""
        return cls(name, unit, tuple((start + step * np.arange(count)).tolist())) if step else cls(name)

    def axis(self) -> Axis | None:
        """Its step and start, if the samples are evenly spaced. Lengths in metres become micrometres."""
        if len(self.places) < 2:
            return None
        step = (self.places[-1] - self.places[0]) / (len(self.places) - 1)
        # A stage is never quite where it was sent.
        if not step or not np.allclose(np.diff(self.places), step, rtol=0.05, atol=0):
            return None
        if not self.unit and (step, self.places[0]) == (1, 0):
            return None
        unit = "um" if self.unit == "m" else self.unit
        step = converted(float(f"{step:.12g}"), self.unit, unit)
        return Axis(step, converted(self.places[0], self.unit, unit), unit)


@dataclass(frozen=True)
class Recording:
    """An array with a `Dimension` for each axis. One that is not `is_main` is read only if it is named."""

    name: str
    array: LazyArray
    dimensions: Sequence[Dimension]
    metadata: Metadata = field(default_factory=Metadata)
    is_main: bool = True

    def at(self, axis: int, index: int) -> "Recording":
        """The part with this `index` along `axis`, without that axis."""
        dimensions = [*self.dimensions[:axis], *self.dimensions[axis + 1 :]]
        return replace(self, array=self.array[(slice(None),) * axis + (index,)], dimensions=dimensions)

    def channel(self, index: int) -> "Recording":
        """One of the channels that have names."""
        own, one = self.metadata, slice(index, index + 1)
        metadata = replace(
            own, channel_names=own.channel_names[one], channel_details=own.channel_details[one]
        )
        letters = list(map(_letter, self.dimensions))
        return replace(self.at(letters.index("c"), index), metadata=metadata) if "c" in letters else self


def lazy(array: Any) -> LazyArray:
    """An array of NumPy or Dask. Dask works on the calling thread, since its arrays hold open files."""

    def read(window: tuple[slice, ...]) -> np.ndarray:
        part = array[window]
        return np.array(part) if isinstance(part, np.ndarray) else part.compute(scheduler="synchronous")

    return LazyArray(tuple(map(int, array.shape)), array.dtype, read)


def described(recording: Recording) -> tuple[LazyArray, str | None, Metadata]:
    """The values, less any axis of length 1, with our letters for their axes and their metadata."""
    for axis in reversed(range(recording.array.ndim)):
        if recording.array.shape[axis] == 1:
            recording = recording.at(axis, 0)
    array, dimensions, metadata = recording.array, list(recording.dimensions), recording.metadata
    letters = list(map(_letter, dimensions))
    if len(letters) == 2 and "c" in letters:
        # Spectra along a line are an image of one row.
        line = 1 - letters.index("c")
        letters[line] = "x"
        array, dimensions, letters = array[None], [dimensions[line], *dimensions], ["y", *letters]
    axes = _axes(letters) if any(letters) or len(letters) == 2 else None
    if axes is None:
        is_calibrated = any(each.axis() for each in dimensions)
        return array, None, metadata.dropping("the scales of the axes") if is_calibrated else metadata
    return array, axes, _calibrated(metadata, dict(zip(axes, dimensions, strict=True)))


def _letter(dimension: Dimension) -> str:
    """Our letter for an axis, or nothing if neither its unit nor its name says."""
    if dimension.unit in SPECTRAL_UNITS:
        return "c"
    if dimension.unit in SECONDS:
        return "t"
    named = (letter for letter, pattern in NAMES.items() if re.fullmatch(pattern, dimension.name.lower()))
    return next(named, dimension.letter)


def _axes(letters: list[str]) -> str | None:
    """A letter for every axis, unless that would be a guess, as it is for the four of a 4D-STEM scan."""
    if not letters.count("y") == letters.count("x") == 1:
        # The last two axes in space are the image, as in a microscope's xz scan.
        spatial = [index for index, letter in enumerate(letters) if letter in ("", "z", "y", "x")]
        if len(spatial) < 2:
            # A line that is scanned again and again is an image too.
            return "yx" if len(letters) == 2 else None
        letters = ["" if index in spatial else letter for index, letter in enumerate(letters)]
        letters[spatial[-2]], letters[spatial[-1]] = "y", "x"
    if letters.count("") == 1:
        letters = [letter or ("c" if letters[-1] == "" else "z") for letter in letters]
    axes = "".join(letters)
    return axes if len(set(axes)) == len(letters) else None


def _calibrated(metadata: Metadata, dimensions: dict[str, Dimension]) -> Metadata:
    y, x, z, t, c = (dimensions.get(letter, Dimension()) for letter in "yxztc")
    metadata = _with_pixel_size(replace(metadata, z_axis=z.axis()), y, x)
    if z.unit and z.places and not z.axis():
        metadata = metadata.dropping("the uneven spacing of the slices")
    if t.unit in SECONDS and len(t.places) > 1:
        seconds = np.multiply(t.places, SECONDS[t.unit])
        metadata = replace(metadata, frame_rate=rate_from_interval(np.diff(seconds).mean()))
        if not t.axis():
            metadata = replace(metadata, frame_times=tuple(Fraction(f"{time:.6f}") for time in seconds))
    if c.places and (c.unit or c.places != tuple(range(len(c.places)))):
        unit = "nm" if c.unit == "m" else c.unit
        places = tuple(converted(place, c.unit, unit) for place in c.places)
        metadata = replace(metadata, spectrum=Spectrum(c.name, unit, places))
    return metadata


def _with_pixel_size(metadata: Metadata, rows: Dimension, columns: Dimension) -> Metadata:
    y, x = rows.axis(), columns.axis()
    if y is None or x is None or (y.unit != x.unit and not {y.unit, x.unit} <= METRES.keys()):
        has_a_scale = y or x or rows.unit or columns.unit
        return metadata.dropping("the scales of the axes") if has_a_scale else metadata
    size = abs(converted(y.step, y.unit, x.unit)), abs(x.step)
    metadata = replace(metadata, pixel_size=size, unit=x.unit)
    if min(y.step, x.step) < 0:
        return metadata.dropping("the origin and direction of the axes")
    origin = converted(y.start, y.unit, x.unit), x.start
    return replace(metadata, origin=origin if any(origin) else None)
