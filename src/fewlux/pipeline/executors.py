"""Running the tasks of one input in memory, or as a stream of frames. `resuming` runs them onto disk.

All three run the same tiles, so they give the same values.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from fewlux.core.job import Job, Progress, start_job
from fewlux.core.lazy import LazyArray, Window
from fewlux.pipeline.planes import Planes
from fewlux.tasks.result import Result
from fewlux.tasks.running import FITTING_SHARE, Prepared
from fewlux.tiling.task import TileResult, Totals, added


@dataclass(frozen=True)
class Estimate:
    """The planes that a task gives. Its `figures` are known once they have all been read."""

    planes: Planes
    uncertainty: Planes | None
    figures: Callable[[], Result]


@dataclass(frozen=True)
class Run:
    """An estimate for each task. Tiles on disk have a `folder`, and a `note` for the closing line."""

    estimates: list[Estimate]
    folder: Path | None = None
    note: str = ""


Executor = Callable[[Sequence[Prepared], Progress | None], AbstractContextManager[Run]]


@contextmanager
def in_memory(tasks: Sequence[Prepared], progress: Progress | None) -> Iterator[Run]:
    steps = Job(progress=progress).steps(len(tasks))
    results = [task.run(step.report) for task, step in zip(tasks, steps, strict=True)]
    yield Run([Estimate(each.image, each.uncertainty, partial(replace, each)) for each in results])


@contextmanager
def streamed(tasks: Sequence[Prepared], progress: Progress | None) -> Iterator[Run]:
    """The estimates are to be read side by side, a frame at a time and in order."""
    with start_job(progress=progress, **(tasks[0].options if tasks else {})) as job:
        shares = [0.0] * len(tasks)

        def report(index: int, done: float) -> None:
            shares[index] = done
            job.report(sum(shares) / len(shares))

        parts = (replace(job, progress=partial(report, index)) for index in range(len(tasks)))
        yield Run([_Stream(task, part).estimate() for task, part in zip(tasks, parts, strict=True)])


class _Stream:
    """A task's result, of which only the latest run of frames is held."""

    def __init__(self, prepared: Prepared, job: Job) -> None:
        fitting, filling = job.split(FITTING_SHARE, 1 - FITTING_SHARE)
        self.prepared = prepared
        self.settled = prepared.task.survey(prepared.inputs, fitting)
        self.runs = prepared.task.stream(prepared.inputs, self.settled, filling)
        self.run: TileResult | None = None
        self.frames = range(0)
        self.totals: Totals = {}

    def estimate(self) -> Estimate:
        task = self.prepared.task
        planes = LazyArray(task.plan.shape, task.dtype, partial(self._read, "planes"))
        uncertainty = LazyArray(task.plan.shape, np.float32, partial(self._read, "uncertainty"))
        return Estimate(planes, uncertainty if task.with_uncertainty else None, self._figures)

    def _read(self, name: str, window: Window) -> Any:
        frame = window[1].start
        while frame >= self.frames.stop:
            # The last run is let go before the next is made.
            self.run = None
            self.run = next(self.runs)
            self.frames = range(self.frames.stop, self.frames.stop + self.run.planes.shape[1])
            self.totals = added([self.totals, self.run.totals])
        return getattr(self.run, name)[window[0], self.frames.index(frame), np.newaxis, *window[2:]]

    def _figures(self) -> Result:
        return self.prepared.result(self.settled, self.totals)
