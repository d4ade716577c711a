"""An incomplete image, served to a method one normalised tile at a time."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from fewlux.core.job import Job
from fewlux.core.lazy import Window
from fewlux.tiling.task import Inputs, Piece
from fewlux.tiling.plan import with_halo
from fewlux.methods.samples import Fitted, Survey
from fewlux.tasks.arguments.inputs import GUIDE
from fewlux.tasks.tiled.cells import WIDEST_HALO
from fewlux.tasks.tiled.excerpt import Excerpt, farthest_read
from fewlux.tasks.tiled.overview import Overview, PixelTask, Tally

STAGE_HALO = 48
# Each pass over patches builds on the last. With less than this, a still shows its seams against the whole.
SEAMLESS_HALO = 48

Fit = Callable[[Survey, Job], Fitted]
Check = Callable[[Overview], None]


@dataclass(frozen=True)
class LocalTask(PixelTask):
    """A task whose result has the image's shape, and which needs `halo` pixels round a tile."""

    halo: int

    def reach(self, tile: Window) -> Window:
        halo = max(self.halo, WIDEST_HALO if len(self.shape) == 3 else 0)
        return farthest_read(with_halo(tile, self.shape, halo), self.shape)

    def excerpt(self, inputs: Inputs, overview: Overview, tile: Window) -> Excerpt:
        window = with_halo(tile, self.shape, max(self.halo, overview.holes.halo))
        return Excerpt.around(window, self, inputs, overview)


@dataclass(frozen=True)
class Rebuilding(LocalTask):
    """The task of `inpaint` and `denoise`. `check` refuses an image that it or its method cannot take."""

    fit: Fit
    check: Check | None

    def settle(self, summaries: Sequence[Tally]) -> Overview:
        overview = super().settle(summaries)
        if self.check:
            self.check(overview)
        return overview

    def cut(self, inputs: Inputs, settled: Overview, tile: Window) -> Piece:
        return partial(
            _rebuilt, self.excerpt(inputs, settled, tile), self.fit, settled.survey, tile, self.dtype
        )


def _rebuilt(
    excerpt: Excerpt, fit: Fit, survey: Survey, tile: Window, dtype: np.dtype, job: Job
) -> np.ndarray:
    return excerpt.rebuilt(fit(survey, job), tile, dtype, job)


def rebuilding(
    fit: Fit,
    check: Check | None,
    inputs: Inputs,
    dtype: np.dtype,
    noise: float | str,
    radiance: bool,
    job: Job,
) -> Rebuilding:
    """A method's halo depends on the shape and the prior alone, so it is known before any value is."""
    shape = inputs["image"].shape
    halo = fit(Survey(shape[0], shape[1:-2], shared=True, rate=1, noisy=False), job).halo
    if halo and len(shape) == 3:
        halo = max(halo, SEAMLESS_HALO)
    if radiance or noise == "local" or any(name.startswith(GUIDE) for name in inputs):
        halo = max(halo, STAGE_HALO)
    return Rebuilding(shape, dtype, shape, noise, halo, fit, check, radiance=radiance)
