"""Running a task on arrays in memory, or putting it off for lazy ones."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from fewlux.core.axes import from_planes, to_planes
from fewlux.core.errors import InputError, shape_text
from fewlux.core.job import Job, Progress, start_job
from fewlux.core.lazy import is_dask, is_lazy
from fewlux.tiling.task import Inputs, Pending, TiledTask
from fewlux.tasks.load import open_prior
from fewlux.tasks.result import Result


def job_options(effort: str, prior: Any, seed: int, threads: int | None, gpu: bool) -> dict[str, Any]:
    """For `start_job`, here or on a worker, which may not see the prior's file."""
    return {"effort": effort, "prior": open_prior(prior), "seed": seed, "threads": threads, "gpu": gpu}


def run(
    task: TiledTask,
    inputs: Inputs,
    axes: str,
    options: Mapping[str, Any],
    progress: Progress | None,
    full_output: bool,
) -> Any:
    """What a task returns: an array, lazy if any input is, or with `full_output` a `Result`."""
    with start_job(progress=None if any_lazy(inputs) else progress, **options) as job:
        if any_lazy(inputs):
            return _put_off(task, inputs, axes, options, full_output)
        out, settled = run_now(task, inputs, axes, job)
    return Result(out, task.noise_level(settled)) if full_output else out


def any_lazy(inputs: Inputs) -> bool:
    return any(map(is_lazy, inputs.values()))


def _put_off(
    task: TiledTask, inputs: Inputs, axes: str, options: Mapping[str, Any], full_output: bool
) -> Any:
    """A Dask array, if any input is one. Arrays in files give the task itself, for a command to run."""
    pending = Pending(task, inputs, axes, options)
    if not any(map(is_dask, inputs.values())):
        return pending
    from fewlux.tasks.tiled.dask_graph import as_dask

    planes, level = as_dask(pending)
    return Result(from_planes(planes, axes), level) if full_output else from_planes(planes, axes)


def run_now(task: TiledTask, inputs: Inputs, axes: str, job: Job) -> tuple[np.ndarray, Any]:
    """The result, and what was settled."""
    shape = from_planes(np.broadcast_to(0, task.shape), axes).shape
    try:
        out = np.empty(shape, task.dtype)
    except MemoryError as error:
        raise InputError(
            f"an output of {shape_text(shape)} {task.dtype} needs more memory than there is"
        ) from error
    settled = task.survey(inputs, job.part(0, 0))
    task.fill(inputs, settled, to_planes(out, axes), job)
    return out, settled
