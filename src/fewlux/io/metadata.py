"""What a file says about its values, in terms that belong to no one format."""

from collections.abc import Callable, Iterable, Mapping, Sized
from dataclasses import asdict, dataclass, field, fields, is_dataclass, replace
from fractions import Fraction
from typing import Any

MICROMETRE, ANGSTROM = "\N{MICRO SIGN}m", "\N{LATIN CAPITAL LETTER A WITH RING ABOVE}"
METRES = {"m": 1.0, "inch": 0.0254, "cm": 1e-2, "mm": 1e-3, "nm": 1e-9, "pm": 1e-12}
METRES |= dict.fromkeys(("um", MICROMETRE, "\N{GREEK SMALL LETTER MU}m", "micron", "microns"), 1e-6)
METRES |= dict.fromkeys((ANGSTROM, "\N{ANGSTROM SIGN}", "angstrom"), 1e-10)
SECONDS = {"h": 3600.0, "min": 60.0, "s": 1.0, "sec": 1.0, "ms": 1e-3, "msec": 1e-3, "ns": 1e-9}
SECONDS |= dict.fromkeys(("us", "\N{MICRO SIGN}s", "\N{GREEK SMALL LETTER MU}s"), 1e-6)

# The entries of `Metadata.native` that describe values, and so are untrue of a map over them.
ABOUT_VALUES = ("channel_types", "imagej", "gdal", "display", "header")


@dataclass(frozen=True)
class Axis:
    """Evenly spaced samples: the `step` between them, and the place of the first, in `unit`."""

    step: float = 1.0
    start: float = 0.0
    unit: str = ""


@dataclass(frozen=True)
class Spectrum:
    """What the channels measure, such as ``"Energy loss"``, with the place of each one in `unit`."""

    name: str
    unit: str
    values: tuple[float, ...] = field(repr=False)

    @property
    def labels(self) -> tuple[str, ...]:
        """A name for each channel, such as ``"708 eV"``."""
        return tuple(f"{value:.7g} {self.unit}".strip() for value in self.values)


@dataclass(frozen=True)
class Channel:
    """A microscope's channel: the `colour` that shows it, as RRGGBB, and its wavelengths in nanometres."""

    colour: str = ""
    excitation: float | None = None
    emission: float | None = None


@dataclass(frozen=True)
class Metadata:
    """What a file holds besides its values.

    Attributes
    ----------
    format
        The name of the format that it came from, such as ``"PNG"``.
    alpha, premultiplied
        Whether the last channel is opacity, and whether the colours have been multiplied by it. The second
        is None if the file does not say.
    channel_names, channel_details, spectrum
        A name and a `Channel` for each channel, and their `Spectrum`, where the file has them.
    icc_profile
        The colour profile. It is carried along, never applied.
    pixel_size, origin, unit
        The height and width of a pixel, the y and x of the first pixel's centre, and their unit as the
        file spells it; it may have none.
    z_axis
        Where the slices of a volume lie.
    frame_rate, frame_times
        Frames a second, and where that varies, the time of each in seconds.
    no_data
        The value that the file declares to stand for a missing one.
    georeference
        A GeoTIFF's tags, by their numbers.
    video
        How a video file encoded its colours. Writing video restores it.
    file_names
        The files of the folder that it came from. Writing a folder uses them again.
    native
        What only `format` can express, such as an EXR's data window. Writing that format restores it.
    dropped
        Phrases for what the file held and this does not, such as ``"the thumbnail"``.
    """

    format: str = ""
    alpha: bool = False
    channel_names: tuple[str, ...] = ()
    icc_profile: bytes | None = field(default=None, repr=False)
    pixel_size: tuple[float, float] | None = None
    unit: str = ""
    frame_rate: Fraction | None = None
    frame_times: tuple[Fraction, ...] = field(default=(), repr=False)
    video: Mapping[str, Any] = field(default_factory=dict, repr=False)
    file_names: tuple[str, ...] = field(default=(), repr=False)
    native: Mapping[str, Any] = field(default_factory=dict, repr=False)
    premultiplied: bool | None = None
    channel_details: tuple[Channel, ...] = ()
    spectrum: Spectrum | None = None
    origin: tuple[float, float] | None = None
    z_axis: Axis | None = None
    no_data: float | None = None
    georeference: Mapping[int, Any] = field(default_factory=dict, repr=False)
    dropped: tuple[str, ...] = ()

    @property
    def channel_labels(self) -> tuple[str, ...]:
        """The channels' names, or else their places in the spectrum."""
        return self.channel_names or (self.spectrum.labels if self.spectrum else ())

    @property
    def denies_alpha(self) -> bool:
        """Whether the last channel is known not to be opacity, since the file would have said so."""
        is_described = self.format not in ("", "NumPy", "Zarr", "HDF5") or self.channel_names or self.spectrum
        return bool(is_described) and not self.alpha

    def geometry(self) -> "Metadata":
        """What is also true of a map over the image: all but how its values were stored and shown."""
        native = {name: value for name, value in self.native.items() if name not in ABOUT_VALUES}
        return replace(self, icc_profile=None, premultiplied=None, no_data=None, video={}, native=native)

    def resolution(self, unit: str | None = None) -> tuple[float, float] | None:
        """Pixels per `unit` (by default the file's own) across and down, or None if that is unknown."""
        if self.pixel_size is None or (unit and self.unit not in METRES):
            return None
        length = METRES[unit] / METRES[self.unit] if unit else 1.0
        return length / self.pixel_size[1], length / self.pixel_size[0]

    def held(self) -> set[str]:
        """The names of the attributes that say something."""
        values = {each.name: getattr(self, each.name) for each in fields(self)}
        said = {name: value for name, value in values.items() if value is not None and value is not False}
        return {name for name, value in said.items() if not isinstance(value, Sized) or len(value)}

    def dropping(self, *phrases: str) -> "Metadata":
        """The same, with more in `dropped`."""
        return replace(self, dropped=tuple(dict.fromkeys(self.dropped + phrases)))


def converted(length: float, unit: str, wanted: str) -> float:
    """A length in another unit, if both are known ones; otherwise as it is."""
    if unit not in METRES or wanted not in METRES or METRES[unit] == METRES[wanted]:
        return length
    # Powers of ten are not exact, and would leave 299.99999999999994.
    return float(f"{length * METRES[unit] / METRES[wanted]:.14g}")


def size_from_resolution(across: float | None, down: float | None) -> tuple[float, float] | None:
    """The height and width of a pixel, if the file's pixels per unit are real ones."""
    return (1 / down, 1 / across) if across and down and across > 0 and down > 0 else None


def rate_from_interval(seconds: float | None) -> Fraction | None:
    """Frames a second, if the time between frames is a real one."""
    return Fraction(1 / seconds).limit_denominator(10**6) if seconds and seconds > 0 else None


# Notes are metadata as JSON, for formats that have room for text but no field for the fact itself.
FROM_JSON: dict[str, Callable[[Any], Any]] = {
    "alpha": bool,
    "premultiplied": bool,
    "channel_names": lambda names: tuple(map(str, names)),
    "channel_details": lambda channels: tuple(Channel(**each) for each in channels),
    "spectrum": lambda own: Spectrum(own["name"], own["unit"], tuple(map(float, own["values"]))),
    "icc_profile": bytes.fromhex,
    "pixel_size": lambda size: (float(size[0]), float(size[1])),
    "origin": lambda place: (float(place[0]), float(place[1])),
    "unit": str,
    "z_axis": lambda own: Axis(**own),
    "frame_rate": Fraction,
    "frame_times": lambda times: tuple(map(Fraction, times)),
    "no_data": float,
    "georeference": lambda tags: {int(n): v if isinstance(v, str) else tuple(v) for n, v in tags.items()},
    "video": lambda tags: tags and tags | {"aspect": Fraction(tags["aspect"])},
}


def to_notes(metadata: Metadata, names: Iterable[str]) -> dict[str, Any]:
    """The attributes with these `names`, in types that JSON has."""
    return {name: _plain(getattr(metadata, name)) for name in sorted(names)}


def with_notes(metadata: Metadata, notes: Mapping[str, Any]) -> Metadata:
    """`metadata` with what `to_notes` wrote."""
    found = {name: parse(notes[name]) for name, parse in FROM_JSON.items() if notes.get(name) is not None}
    return replace(metadata, **found)


def _plain(value: Any) -> Any:
    if is_dataclass(value) and not isinstance(value, type):
        value = asdict(value)
    if isinstance(value, Mapping):
        return {str(name): _plain(each) for name, each in value.items()}
    if isinstance(value, tuple | list):
        return list(map(_plain, value))
    if isinstance(value, bytes):
        return value.hex()
    if value is None or isinstance(value, str | int):
        return value
    # JSON has no fraction, NaN or infinity.
    return float(value) if not isinstance(value, Fraction) and abs(value) < float("inf") else str(value)
