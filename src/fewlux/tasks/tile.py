"""A window of the inputs, in memory, and its way to an `Observation` and back to the data's units."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from fewlux.core.job import Job
from fewlux.core.lazy import Window, whole, within
from fewlux.core.numbers import cast
from fewlux.core.observation import Observation
from fewlux.core.rounding import round_keeping_sums
from fewlux.core.tones import BRIGHTEST
from fewlux.core.units import WILD
from fewlux.noise.impossible import flat_regions, stuck_pixels
from fewlux.noise.variance import variance_map
from fewlux.priors.interpolation import interpolate
from fewlux.tasks.holes import CELL, Anchors
from fewlux.tasks.inputs import known_in, read_all, read_guides
from fewlux.tasks.noise_option import noise_factors
from fewlux.tasks.statistics import ImageStatistics
from fewlux.tiling.plan import TILE_FRAMES, widen
from fewlux.tiling.task import Inputs

# A run of missing frames is bridged from both its ends, if they are this near.
MOST_BRIDGED = 2 * TILE_FRAMES


def _bridging(inputs: Inputs, window: Window, shape: tuple[int, ...]) -> Window:
    """`window` of a sequence, with the frames out to each channel's nearest sampled one on either side."""

    def end(frames: range) -> int:
        waiting, last = np.array([True]), frames[0]
        for frame in frames:
            sampled = known_in(read_all(inputs, (slice(frame, frame + 1), *window[1:]))).any(axis=(1, 2, 3))
            last, waiting = frame if (waiting & sampled).any() else last, waiting & ~sampled
            if not waiting.any():
                break
        return last

    near, own = widen(window, shape, 0, MOST_BRIDGED)[0], window[0]
    first, last = end(range(own.start, near.start - 1, -1)), end(range(own.stop - 1, near.stop))
    return (slice(first, last + 1), *window[1:])


def farthest_read(window: Window, shape: tuple[int, ...]) -> Window:
    """The most that a tile round `window` can need."""
    return window if len(shape) == 3 else widen(window, shape, CELL, MOST_BRIDGED)


@dataclass(frozen=True)
class Tile:
    """The values of the window `seen`, in the data's units. `factors` multiply the noise's deviation."""

    seen: Window
    planes: np.ndarray
    known: np.ndarray
    factors: np.ndarray
    guides: np.ndarray | None
    statistics: ImageStatistics
    anchors: Anchors | None = None

    @classmethod
    def read(cls, inputs: Inputs, window: Window, statistics: ImageStatistics) -> "Tile":
        part = read_all(inputs, window)
        planes = part["image"]
        known = np.broadcast_to(known_in(part), (statistics.masks, *planes.shape[1:]))
        return cls(window, planes, known, noise_factors(part), read_guides(inputs, window), statistics)

    @classmethod
    def of_crop(cls, crop: Inputs, statistics: ImageStatistics) -> "Tile":
        return cls.read(crop, whole(crop["image"].shape[1:]), statistics)

    @classmethod
    def around(cls, window: Window, inputs: Inputs, statistics: ImageStatistics) -> "Tile":
        """It holds `window`, and a sample or an anchor in every channel."""
        shape = inputs["image"].shape
        for more in (0, CELL):
            seen = widen(window, shape, more, 0)
            tile = cls.read(inputs, _bridging(inputs, seen, shape) if len(shape) == 4 else seen, statistics)
            starved = not all(plane.any() for plane in tile.known)
            if len(shape) == 3 or not starved:
                break
        # Other frames and views know better than an anchor does.
        anchored = len(shape) == 3 or starved
        return replace(tile, anchors=statistics.holes.anchors(tile.seen, shape)) if anchored else tile

    @cached_property
    def _limits(self) -> tuple[float, float]:
        """The values that a method is trusted with. The curve for radiance tames all that it is given."""
        units = self.statistics.units
        return (
            (-BRIGHTEST * units.scale, BRIGHTEST * units.scale)
            if self.statistics.radiance
            else units.tame_range
        )

    @cached_property
    def _values(self) -> np.ndarray:
        with np.errstate(invalid="ignore", over="ignore"):
            units = self.statistics.units
            values = units.remove(self.planes).clip(*units.remove(np.array(self._limits)))
        return values if self.known.all() else np.where(self.known, values, 0)

    @cached_property
    def stuck(self) -> np.ndarray:
        """Under a map or counts, and in radiance, a lone bright value may be just what the noise is."""
        statistics = self.statistics
        if statistics.exact or statistics.radiance or statistics.relative or self.factors.size > 1:
            return np.broadcast_to(False, self.planes.shape)
        return stuck_pixels(self._values, self.known, statistics.noise.in_units(statistics.units))

    @cached_property
    def observation(self) -> Observation:
        statistics, values, known = self.statistics, self._values.copy(), self.known
        for index in map(tuple, np.argwhere(self.stuck.any(axis=(-2, -1)))):
            sound = np.broadcast_to(known, values.shape)[index] & ~self.stuck[index]
            filled = interpolate(values[index][None], sound[None], Job())[0]
            np.copyto(values[index], filled, where=self.stuck[index])

        noise = statistics.noise if statistics.relative else statistics.noise.in_units(statistics.units)
        variance = np.where(known, self._variance(values), np.float32(np.inf))
        if len(statistics.factors) > 1:
            # The noise differs between the channels, if only elsewhere.
            variance = np.broadcast_to(variance, values.shape).copy()
        if self.anchors is not None:
            needed = ~np.isnan(self.anchors.values)
            channel, *outer, row, column = np.nonzero(needed)
            place = *outer, self.anchors.rows[row], self.anchors.columns[column]
            values[channel, *place] = statistics.units.remove(self.anchors.values[needed])
            variance[channel % len(variance), *place] = 0
        return Observation(values, variance, noise, self.guides, statistics.radiance, statistics.relative)

    def _variance(self, values: np.ndarray) -> np.ndarray:
        statistics = self.statistics
        if statistics.relative:
            return np.square(self.factors, dtype=np.float32)
        if self.factors.size > 1 and not statistics.noise.gain.any():
            # A map may hold any units, which single precision might not survive.
            level = statistics.noise.read_noise.reshape(-1, *[1] * (values.ndim - 1)) / statistics.units.scale
            return np.square((self.factors * level).clip(0, WILD**3), dtype=np.float32)
        noise = statistics.noise.in_units(statistics.units)
        variance = variance_map(noise, values, self.known) * np.square(self.factors, dtype=np.float32)
        if statistics.fitted and not noise.exact and not noise.gain.any() and self.known.all():
            variance = variance * ~flat_regions(self.planes)
        return np.minimum(variance, np.float32(WILD**6))

    def excess(self, job: Job) -> tuple[float, np.ndarray] | None:
        """What wild values have beyond their limits, interpolated linearly, as a factor and planes."""
        if self.statistics.radiance or np.abs(self._values).max() < WILD:
            return None
        samples = np.where(self.known & ~self.stuck, self.planes, self.statistics.units.offset).astype(float)
        beyond = samples - samples.clip(*self._limits)
        factor = float(np.abs(beyond).max()) or 1.0
        return factor, interpolate((beyond / factor).astype(np.float32), self.known, job)

    def restored(self, estimate: np.ndarray, window: Window, dtype: np.dtype, job: Job) -> np.ndarray:
        """`window` of the `estimate`, in the data's units. Exact samples come back untouched."""
        kept = (slice(None), *within(window, self.seen))
        values = self.statistics.units.restore(estimate[kept])
        if excess := self.excess(job):
            values += excess[0] * excess[1][kept].astype(float)
        exact = (self.known & (self.observation.variance == 0))[kept]
        np.copyto(values, self.planes[kept], where=exact)
        out = round_keeping_sums(values, dtype, (window[-2].start, window[-1].start))
        if self.planes.dtype.itemsize >= 8 and self.planes.dtype != float:
            # Double precision does not hold every value of so wide a type.
            np.copyto(out, cast(np.where(exact, self.planes[kept], 0), dtype), where=exact)
        return out
