"""A task in the form that threads, a stream, a Dask graph and a cluster can all run."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import groupby
from typing import Any

import numpy as np

from fewlux.core.job import Job, start_job
from fewlux.core.lazy import Window, shape_of, within
from fewlux.tiling.plan import TilePlan

# Planes ``(c, ..., y, x)`` by name, which may be lazy. One with length 1 on an axis holds all along it.
Inputs = Mapping[str, Any]
Totals = Mapping[str, float]


@dataclass(frozen=True)
class TileResult:
    """The planes of a part of the result, their uncertainty if asked for, and what was counted there."""

    planes: np.ndarray
    uncertainty: np.ndarray | None = None
    totals: Totals = field(default_factory=dict)


# The work of one tile. It holds all that it needs, in memory, and can be pickled.
Piece = Callable[[Job], TileResult]


@dataclass(frozen=True)
class TiledTask(ABC):
    """One pass looks at the inputs block by block, and settles what holds for the whole. A second cuts out
    a piece of work for each tile of the result, which is planes of `dtype` with the shape of `plan`.

    A task holds none of the data, so it is cheap to send.
    """

    plan: TilePlan
    dtype: np.dtype
    with_uncertainty: bool

    @abstractmethod
    def blocks(self) -> list[Window]:
        """The windows of the inputs to look at, in the order of time."""

    @abstractmethod
    def look(self, inputs: Inputs, block: Window) -> Any:
        """A small summary of one block."""

    @abstractmethod
    def settle(self, summaries: Sequence[Any], job: Job) -> Any:
        """What holds for the whole. Values that cannot be used are refused here at the latest."""

    @abstractmethod
    def reach(self, tile: Window) -> Window:
        """A window of the inputs outside which `cut` never reads, whatever was settled."""

    @abstractmethod
    def cut(self, inputs: Inputs, settled: Any, tile: Window) -> Piece:
        """The work of `tile`."""

    def survey(self, inputs: Inputs, job: Job) -> Any:
        """The first pass, on the job's threads."""
        looking, settling = job.split(1, 3)
        return self.settle(list(looking.map(lambda block: self.look(inputs, block), self.blocks())), settling)

    def fill(
        self,
        inputs: Inputs,
        settled: Any,
        out: TileResult,
        job: Job,
        tiles: Sequence[Window] | None = None,
    ) -> Totals:
        """The second pass, on the job's threads. `out` spans the `tiles`, by default all of them."""
        tiles = self.plan.tiles if tiles is None else tiles
        span, totals = _span(tiles), {}

        def fill_tile(tile: Window, part: Job) -> None:
            result = self.cut(inputs, settled, tile)(part)
            out.planes[:, *within(tile, span)] = result.planes
            if out.uncertainty is not None:
                out.uncertainty[:, *within(tile, span)] = result.uncertainty
            totals[tuple(each.start for each in tile)] = result.totals

        self.plan.each(fill_tile, tiles, job)
        return added(totals[corner] for corner in sorted(totals))

    def stream(self, inputs: Inputs, settled: Any, job: Job) -> Iterator[TileResult]:
        """The second pass, a run of a sequence's frames at a time. Anything else comes whole."""
        runs = [list(run) for _, run in groupby(self.plan.tiles, lambda tile: tile[:-2])]
        for tiles, part in zip(runs, job.steps(len(runs)), strict=True):
            shape = (self.plan.shape[0], *shape_of(_span(tiles)))
            out = TileResult(
                np.empty(shape, self.dtype), np.empty(shape, np.float32) if self.with_uncertainty else None
            )
            yield TileResult(out.planes, out.uncertainty, self.fill(inputs, settled, out, part, tiles))


def _span(tiles: Sequence[Window]) -> Window:
    return tuple(slice(first.start, last.stop) for first, last in zip(tiles[0], tiles[-1], strict=True))


def added(totals: Iterable[Totals]) -> Totals:
    counter = Counter[str]()
    for each in totals:
        counter.update(each)
    return counter


def run_piece(piece: Piece, options: Mapping[str, Any]) -> TileResult:
    """Run `piece` as one of many that Dask has under way, so by default on one thread."""
    with start_job(**{**options, "threads": options["threads"] or 1}) as job:
        return piece(job)
