"""A task with its inputs, ready to run in memory, to become a Dask graph, or to be run tile by tile."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from math import prod
from typing import Any

import numpy as np

from fewlux.core.axes import array_shape, from_planes, to_planes
from fewlux.core.errors import InputError, shape_text
from fewlux.core.job import Progress, start_job
from fewlux.core.lazy import is_dask
from fewlux.tasks.devices import delivered
from fewlux.tasks.result import Result
from fewlux.tiling.task import Inputs, TiledTask, TileResult, Totals

# The share of the time that the first pass and the fit are shown to take.
FITTING_SHARE = 0.1


@dataclass(frozen=True)
class Prepared:
    """`options` are those of `start_job`. What `task` settles has a `Result` with no image, as ``found``."""

    task: TiledTask
    inputs: Inputs
    axes: str
    options: Mapping[str, Any]

    def __post_init__(self) -> None:
        with start_job(**self.options):
            # Bad options are refused now, and not when a lazy result is computed.
            pass

    def outcome(self, progress: Progress | None, full_output: bool, from_gpu: bool) -> Any:
        """What a public function returns. It is lazy if any input is Dask's."""
        result = self._lazy(full_output) if any(map(is_dask, self.inputs.values())) else self.run(progress)
        return delivered(result if full_output else result.image, from_gpu)

    def run(self, progress: Progress | None = None) -> Result:
        image = self._empty(self.task.dtype)
        uncertainty = self._empty(np.dtype(np.float32)) if self.task.with_uncertainty else None
        out = TileResult(
            to_planes(image, self.axes), None if uncertainty is None else to_planes(uncertainty, self.axes)
        )
        with start_job(progress=progress, **self.options) as job:
            fitting, filling = job.split(FITTING_SHARE + self.task.with_uncertainty, 1 - FITTING_SHARE)
            settled = self.task.survey(self.inputs, fitting)
            totals = self.task.fill(self.inputs, settled, out, filling)
        return self.result(settled, totals, image, uncertainty)

    def result(self, settled: Any, totals: Totals, image: Any = None, uncertainty: Any = None) -> Result:
        """The figures of a run whose tiles have been filled."""
        return replace(_figures(self.task, settled, totals), image=image, uncertainty=uncertainty)

    def _empty(self, dtype: np.dtype) -> np.ndarray:
        shape = array_shape(self.task.plan.shape, self.axes)
        try:
            return np.empty(shape, dtype)
        except MemoryError as error:
            raise InputError(
                f"an output of {shape_text(shape)} {dtype} needs more memory than there is"
            ) from error

    def _lazy(self, full_output: bool) -> Result:
        """Its numbers are Dask arrays with no axes, and its other findings are delayed."""
        import dask
        import dask.array as da

        from fewlux.tiling.dask_graph import as_dask

        lazy = as_dask(self.task, self.inputs, self.options)
        image = from_planes(lazy.planes, self.axes)
        if not full_output:
            return Result(image, np.nan)
        found = lazy.settled.found
        result = Result(
            image,
            da.from_delayed(found.noise, (), float),
            noise_model=found.noise_model,
            methods=found.methods,
        )
        figures = dask.delayed(_figures)(self.task, lazy.settled, lazy.totals)
        result = replace(result, stuck_pixels=da.from_delayed(figures.stuck_pixels, (), int))
        if lazy.uncertainty is None:
            return result
        psnr, error = (
            da.from_delayed(each, (), float) for each in (figures.estimated_psnr, figures.estimated_error)
        )
        uncertainty = from_planes(lazy.uncertainty, self.axes)
        return replace(result, uncertainty=uncertainty, estimated_psnr=psnr, estimated_error=error)


def _figures(task: TiledTask, settled: Any, totals: Totals) -> Result:
    result = replace(settled.found, stuck_pixels=int(totals.get("stuck pixels", 0)))
    if not task.with_uncertainty:
        return result
    error = np.sqrt(totals["squared error"] / prod(task.plan.shape)) * settled.statistics.units.scale
    with np.errstate(divide="ignore"):
        return replace(
            result, estimated_error=float(error), estimated_psnr=float(20 * np.log10(settled.peak / error))
        )
