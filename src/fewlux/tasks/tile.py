"""A window of an incomplete image, in memory, with all that a method needs to rebuild it."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from fewlux.core.arrays import beside, to_host
from fewlux.core.job import Job
from fewlux.core.lazy import Window, within
from fewlux.core.numbers import cast
from fewlux.tiling.task import Inputs
from fewlux.tiling.plan import TILE_FRAMES, widen
from fewlux.core.units import WIDEST_OUTLIER, Units
from fewlux.kernels.devices import from_gpu, to_gpu
from fewlux.methods.samples import Apply, Fitted, Samples
from fewlux.tasks.arguments.inputs import read_all, read_guides
from fewlux.tasks.arguments.masks import known_in
from fewlux.tasks.arguments.noise_model import NoiseModel
from fewlux.tasks.tiled.cells import CELL, Anchors
from fewlux.tasks.tiled.overview import Overview, Surveyor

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
    """The most that an excerpt round `window` can need."""
    return window if len(shape) == 3 else widen(window, shape, CELL, MOST_BRIDGED)


def _suits_gpu(dtype: np.dtype) -> bool:
    return dtype.isnative and dtype.itemsize <= 8


def _on_gpu(apply: Apply, samples: Samples, job: Job) -> np.ndarray:
    return to_host(apply(Samples(to_gpu(samples.values), to_gpu(samples.variance)), job))


@dataclass(frozen=True)
class Excerpt:
    """The values of the window `seen`, and the `units` of the whole image."""

    seen: Window
    planes: np.ndarray
    known: np.ndarray
    noise: NoiseModel
    units: Units
    radiance: bool
    guides: np.ndarray | None
    anchors: Anchors | None

    @classmethod
    def around(cls, window: Window, task: Surveyor, inputs: Inputs, overview: Overview) -> "Excerpt":
        """It holds `window`, and a sample or an anchor in every channel."""
        shape = task.source
        for more in (0, CELL):
            seen = widen(window, shape, more, 0)
            seen = _bridging(inputs, seen, shape) if len(shape) == 4 else seen
            part = read_all(inputs, seen)
            known = np.broadcast_to(known_in(part), (overview.masks, *part["image"].shape[1:]))
            starved = not all(plane.any() for plane in known)
            if len(shape) == 3 or not starved:
                break
        # Other frames and views know better than an anchor does.
        anchored = len(shape) == 3 or starved
        anchors = overview.holes.anchors(seen, shape) if anchored else None
        noise = NoiseModel.of(task.settled_noise(overview), part)
        if not overview.survey.shared and overview.masks == 1:
            # The noise differs between the channels, if only elsewhere.
            noise = replace(noise, sigma=np.broadcast_to(noise.sigma, (shape[0], *noise.sigma.shape[1:])))
        units, guides = overview.units, read_guides(inputs, seen)
        return cls(seen, part["image"], known, noise, units, overview.radiance, guides, anchors)

    @property
    def stable_units(self) -> Units:
        """Those of values that have been through the noise's `stabilise`."""
        if not self.noise.poisson:
            return self.units
        low, high = self.noise.stabilise(self.units.restore(np.array([0, 1])))
        return Units(low, high - low)

    def samples(self) -> Samples:
        known, noise, units = self.known, self.noise, self.stable_units
        values = np.where(known, units.remove(noise.stabilise(np.where(known, self.planes, 0))), 0)
        sigma = noise.sigma / np.float64(1 if noise.relative else units.scale)
        variance = np.where(known, np.square(sigma.clip(0, WIDEST_OUTLIER), dtype=np.float32), np.inf)
        if self.anchors is not None:
            needed = ~np.isnan(self.anchors.values)
            channel, *outer, row, column = np.nonzero(needed)
            place = *outer, self.anchors.rows[row], self.anchors.columns[column]
            values[channel, *place] = beside(
                values, units.remove(noise.stabilise(self.anchors.values[needed]))
            )
            variance[channel % len(variance), *place] = 0
        if self.guides is None:
            return Samples(values, variance)
        from fewlux.methods.stages.guides import GuidedSamples

        return GuidedSamples(values, variance, self.guides)

    def rebuilt(self, fitted: Fitted, window: Window, dtype: np.dtype, job: Job) -> np.ndarray:
        """`window`, in the data's units. Exact samples come back untouched."""
        if not job.gpu:
            return self._rebuilt(fitted.apply, window, dtype, job)
        if self._has_stages or not all(map(_suits_gpu, (dtype, self.planes.dtype, self.noise.sigma.dtype))):
            return self._rebuilt(partial(_on_gpu, fitted.apply), window, dtype, job)
        # Changing a frame's units on the host would take longer than the GPU takes to rebuild it.
        noise = replace(self.noise, sigma=to_gpu(self.noise.sigma))
        moved = replace(self, planes=to_gpu(self.planes), known=to_gpu(self.known), noise=noise)
        return from_gpu(moved._rebuilt(fitted.apply, window, dtype, job), self.planes)

    def _rebuilt(self, apply: Apply, window: Window, dtype: np.dtype, job: Job) -> np.ndarray:
        kept = (slice(None), *within(window, self.seen))
        estimate = self._staged(apply)(self.samples(), job)[kept]
        estimate = self.noise.restore(self.stable_units.restore(estimate))
        exact = (self.known & (self.noise.sigma == 0))[kept]
        return np.where(exact, cast(np.where(exact, self.planes[kept], 0), dtype), cast(estimate, dtype))

    @property
    def _has_stages(self) -> bool:
        return self.noise.relative or self.guides is not None or self.radiance

    def _staged(self, apply: Apply) -> Apply:
        """`apply`, inside the stages that the image needs, innermost first."""
        if not self._has_stages:
            return apply
        from fewlux.methods import guides, local_noise, radiance

        apply = partial(local_noise.with_local_noise, apply) if self.noise.relative else apply
        apply = apply if self.guides is None else partial(guides.with_guides, apply)
        return partial(radiance.in_radiance, apply, self.noise.relative) if self.radiance else apply
