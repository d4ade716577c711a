"""What becomes of each channel of a file: a render's pictures are each blended alone, and its AOVs never."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from fewlux.core.errors import InputError
from fewlux.io import Picture
from fewlux.io.passes import LINEAR_FORMATS, Kind, channels_named, names_of, passes_of, title

MOST_NAMED = 12
# The depth that Blender gives the sky.
FAR = 1e10


@dataclass(frozen=True)
class Layer:
    """Channels that are rebuilt together.

    Attributes
    ----------
    bounded
        The result stays within the range of the samples, as alpha must.
    data
        It is an AOV such as depth, in which infinity is a value and not a gap.
    """

    name: str
    channels: tuple[int, ...]
    domain: str = "linear"
    bounded: bool = False
    data: bool = False


@dataclass(frozen=True)
class Layers:
    """The fate of each of `count` channels. Those that are neither `blended` nor `nearest` are kept."""

    count: int
    blended: tuple[Layer, ...]
    nearest: tuple[int, ...] = ()

    @property
    def whole(self) -> bool:
        """Whether it is one picture and nothing else."""
        plain = (each for each in self.blended if not (each.bounded or each.data))
        return any(len(each.channels) == self.count for each in plain)

    @property
    def worked(self) -> list[int]:
        """The channels that are not kept, with those of the finished picture first."""
        return [*(channel for layer in self.blended for channel in layer.channels), *self.nearest]

    @property
    def blended_data(self) -> list[int]:
        return [channel for layer in self.blended if layer.data for channel in layer.channels]

    @property
    def copied(self) -> list[int]:
        """The channels that need the nearest sample: as their value, or to see where they are infinite."""
        return [*self.nearest, *self.blended_data]

    def describe(self, picture: Picture) -> str:
        """Which channels were which, for the closing line."""
        is_plain = self.whole and self.blended[0].domain == "linear"
        if is_plain and picture.metadata.format not in LINEAR_FORMATS:
            return ""
        groups: dict[str, list[str]] = {}
        for layer in self.blended:
            groups.setdefault(f"blended as {layer.domain}", []).append(layer.name)
        worked = set(self.worked)
        for each in passes_of(picture):
            nearest = [channel for channel in each.channels if channel in self.nearest]
            kept = [channel for channel in each.channels if channel not in worked]
            for fate, channels in (("from the nearest sample", nearest), ("untouched", kept)):
                if channels:
                    groups.setdefault(fate, []).append(title(names_of(picture), channels))
        return "; ".join(f"{_listed(names)} {fate}" for fate, names in groups.items())


def _listed(names: Sequence[str]) -> str:
    more = len(names) - MOST_NAMED
    return ", ".join(names[:MOST_NAMED]) + f" and {more} more" * (more > 0)


def choose_layers(
    picture: Picture,
    domain: str | None,
    asked: Mapping[str, Sequence[str]],
    kept: Iterable[int],
    *,
    alpha_apart: bool = False,
) -> Layers:
    """Colour and alpha are blended, and AOVs of data take the nearest sample, unless they are all there is.

    `asked` has the names that were given to ``blend``, ``nearest`` and ``keep``.
    """
    roles, names = dict.fromkeys(kept, "keep"), names_of(picture)
    for role, wanted in asked.items():
        for channel in (channel for name in wanted for channel in channels_named(picture, name)):
            if roles.setdefault(channel, role) != role:
                raise InputError(f"--{role} names {names[channel]}, which has another use")
    passes, pictures = passes_of(picture), {Kind.COLOUR, Kind.ALPHA}
    if not any(each.kind == Kind.COLOUR for each in passes):
        pictures.add(Kind.MEASURE)
    for each in passes:
        for channel in each.channels:
            roles.setdefault(channel, "blend" if each.kind in pictures else "nearest")
    if set(roles.values()) == {"keep"}:
        raise InputError("no channel is left to work on")

    usual = "radiance" if picture.metadata.format in LINEAR_FORMATS else "linear"
    domains = {Kind.COLOUR: domain or usual, Kind.ALPHA: "linear"}
    blended = [
        Layer(
            title(names, channels),
            channels,
            domains.get(each.kind, domain or "linear").lower(),
            bounded=each.kind == Kind.ALPHA,
            data=each.kind not in domains,
        )
        for each in passes
        if (channels := tuple(channel for channel in each.channels if roles[channel] == "blend"))
    ]
    alpha_apart = alpha_apart or picture.metadata.format == "EXR"
    if len(blended) > 1 and blended[0].domain == "linear" and not alpha_apart:
        channels = blended[0].channels + blended[1].channels
        blended = [Layer(title(names, channels), channels)]
    nearest = tuple(channel for channel in sorted(roles) if roles[channel] == "nearest")
    return Layers(picture.channels, tuple(blended), nearest)


def is_far(values: np.ndarray) -> np.ndarray:
    """Where a depth sees the sky."""
    return np.isinf(values) | (values == np.float32(FAR))
