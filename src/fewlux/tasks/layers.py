"""Running a task over a render: each picture in it on its own, and no data pass blended."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from fewlux.core.axes import from_planes, to_planes
from fewlux.core.job import Job, Progress
from fewlux.core.numbers import cast
from fewlux.methods.stages.radiance import knee_of
from fewlux.tasks.arguments.masks import require_samples
from fewlux.tasks.result import Result

# The depth that Blender gives the sky.
FAR = 1e10
MOST_SURVEYED = 100_000

# Takes a picture, then its maps and `progress` by name.
Task = Callable[..., Result]


@dataclass(frozen=True)
class Blend:
    """Channels that are rebuilt together.

    Attributes
    ----------
    bounded
        The result stays within the range of the samples, as alpha must.
    data
        It is a data pass, in which infinity is a value and not a gap.
    """

    name: str
    channels: tuple[int, ...]
    domain: str = "linear"
    bounded: bool = False
    data: bool = False


@dataclass(frozen=True)
class Layers:
    """What becomes of each of the `count` channels of data on `axes`. Those in neither list are kept."""

    axes: str
    count: int
    blended: tuple[Blend, ...]
    nearest: tuple[int, ...] = ()

    @property
    def whole(self) -> bool:
        """Whether it is one picture and nothing else."""
        return any(
            len(each.channels) == self.count and not (each.bounded or each.data) for each in self.blended
        )

    @property
    def worked(self) -> tuple[int, ...]:
        return (*(channel for blend in self.blended for channel in blend.channels), *self.nearest)

    @property
    def copied(self) -> tuple[int, ...]:
        """The channels that need the nearest sample: as their value, or to see where they are infinite."""
        return (
            *self.nearest,
            *(channel for blend in self.blended if blend.data for channel in blend.channels),
        )

    def take(self, array: Any, channels: Sequence[int]) -> Any:
        """Those channels of the data, or of a map that has its channels. Anything else is as it was."""
        if not isinstance(array, np.ndarray) or array.ndim != len(self.axes):
            return array
        if tuple(channels) == tuple(range(self.count)):
            return array
        axis = self.axes.index("c")
        return array.take(channels, axis) if array.shape[axis] == self.count else array

    def known(self, data: np.ndarray, measured: np.ndarray | None) -> np.ndarray:
        """Planes of what is known, given those of what was `measured`, if anything but NaN says so."""
        planes = to_planes(data, self.axes)
        if measured is None:
            first = list(self.blended[0].channels if self.blended else self.nearest)
            measured = ~np.isnan(planes[first]).all(axis=0)
        known, copied = np.isfinite(planes), list(self.copied)
        if not known.all():
            known[copied] = ~np.isnan(planes[copied])
        elif measured.size == known[0].size:
            return measured.reshape(known[:1].shape)
        known = np.ascontiguousarray(known)
        known &= measured
        known[np.setdiff1d(range(self.count), self.worked)] = known[self.worked[0]]
        return known[:1] if (known == known[:1]).all() else known

    def linear_where_signed(self, data: np.ndarray, known: np.ndarray) -> "Layers":
        """These layers, with the domain that the tasks take for any whose samples cannot be light."""

        def checked(blend: Blend) -> Blend:
            values = self.take(data, blend.channels)
            values = values[np.broadcast_to(self.take(known, blend.channels), values.shape)]
            if not values.size:
                return blend
            survey = values[:: 1 + values.size // MOST_SURVEYED]
            return replace(blend, domain="linear") if knee_of(survey) is None else blend

        return replace(
            self, blended=tuple(each if each.domain == "linear" else checked(each) for each in self.blended)
        )

    def inputs(
        self, blend: Blend, data: np.ndarray, maps: Mapping[str, Any]
    ) -> tuple[np.ndarray, dict[str, Any]]:
        """A layer's values, and its options: its part of the `maps` that are given, and any other domain."""
        values = self.take(data, blend.channels)
        options = {name: self.take(each, blend.channels) for name, each in maps.items() if each is not None}
        if blend.data and values.dtype.kind == "f":
            values = np.where(_is_far(values), np.nan, values)
        if blend.bounded and isinstance(options.get("noise"), str):
            # Alpha is no count of photons, even where the colour is.
            options["noise"] = "auto"
        return values, options if blend.domain == "linear" else options | {"domain": blend.domain}

    def apply(
        self,
        task: Task,
        data: np.ndarray,
        unblended: Callable[[], np.ndarray],
        maps: Mapping[str, Any],
        progress: Progress,
        *,
        assess: bool = False,
    ) -> Result:
        """Run `task` on each blended layer, with its part of the `maps`. The rest is as in `unblended`.

        The noise level and the estimated PSNR are those of the first layer. To `assess` is to gather the
        uncertainty, which is NaN for a value that was copied from a neighbour.
        """
        if self.whole:
            values, options = self.inputs(self.blended[0], data, maps)
            return task(values, progress=progress, **options)
        image, uncertainty, outcomes = unblended(), None, []
        out = to_planes(image, self.axes)
        if assess:
            uncertainty = np.where(maps["known"], np.zeros(image.shape, np.float32), np.nan)
            to_planes(uncertainty, self.axes)[np.setdiff1d(range(self.count), self.worked)] = 0
        for blend, part in zip(self.blended, Job(progress=progress).steps(len(self.blended)), strict=True):
            channels = list(blend.channels)
            result = self._blend(task, blend, *self.inputs(blend, data, maps), part.report)
            estimate = cast(to_planes(result.image, self.axes), out.dtype)
            out[channels] = (
                np.where(_is_far(out[channels]), out[channels], estimate) if blend.data else estimate
            )
            if uncertainty is not None:
                spread = 0 if result.uncertainty is None else to_planes(result.uncertainty, self.axes)
                to_planes(uncertainty, self.axes)[channels] = spread
            outcomes.append((result.noise, result.estimated_psnr))
        noise, psnr = outcomes[0] if outcomes else (0.0, np.nan)
        return Result(image, noise, uncertainty, psnr)

    def _blend(
        self, task: Task, blend: Blend, values: np.ndarray, maps: dict[str, Any], progress: Progress
    ) -> Result:
        """One layer's result. That of a flat layer, as many are, is one pixel."""
        planes, usable = (
            to_planes(each, self.axes) for each in (values, np.isfinite(values) & maps.get("known", True))
        )
        if blend.data and not usable.any():
            return Result(np.full((1,) * values.ndim, np.nan), 0.0, None, np.nan)
        require_samples(usable)
        limits = np.array(
            [(plane[at].min(), plane[at].max()) for plane, at in zip(planes, usable, strict=True)]
        )
        low, high = (from_planes(each.reshape(-1, *(1,) * (planes.ndim - 1)), self.axes) for each in limits.T)
        if (low == high).all():
            return Result(low, 0.0, None, np.inf)
        result = task(values, progress=progress, **maps)
        return replace(result, image=np.clip(result.image, low, high)) if blend.bounded else result


def _is_far(values: np.ndarray) -> np.ndarray:
    return np.isinf(values) | (values == np.float32(FAR))
