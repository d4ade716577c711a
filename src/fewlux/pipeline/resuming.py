"""Running tasks a tile at a time onto disk, here or on a cluster, and going on after a kill."""

import os
import pickle
import warnings
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np

from fewlux.core.cleanup import cleaning_up
from fewlux.core.files import FilePath
from fewlux.core.job import Job, Progress, start_job
from fewlux.core.lazy import Window
from fewlux.io.finished_tiles import FinishedTiles, holds_tiles, tile_folder
from fewlux.pipeline.executors import Estimate, Run
from fewlux.pipeline.outcomes import counted
from fewlux.tasks.running import Prepared
from fewlux.tiling.task import Piece, TileResult, added

SURVEY_SHARE = 0.02


@contextmanager
def in_tiles(
    output: FilePath, scheduler: str | None, tasks: Sequence[Prepared], progress: Progress | None
) -> Iterator[Run]:
    """Make every tile that an earlier run did not. They are removed once the block has written `output`."""
    with tile_folder(output) as folder, _saying_what_is_kept(folder):
        stores = [FinishedTiles(folder, _names(task)) for task in tasks]
        with ExitStack() as stack:
            client = None
            if scheduler is not None:
                from fewlux.pipeline.cluster import connected

                client = stack.enter_context(connected(scheduler))
            options = tasks[0].options if tasks else {}
            job = stack.enter_context(start_job(progress=progress, **options))
            runs = zip(tasks, stores, job.steps(len(tasks)), strict=True)
            estimates = [_make_tiles(task, store, client, step) for task, store, step in runs]
        earlier = sum(len(store.found) for store in stores)
        note = counted(sum(len(store.stems) for store in stores), "tile")
        note += f", {earlier} from an earlier run" * (earlier > 0) + f", on {scheduler}" * bool(scheduler)
        yield Run(estimates, folder, note)


def _names(prepared: Prepared) -> tuple[str, ...]:
    """The arrays of a `TileResult` that the task gives."""
    return ("planes", "uncertainty") if prepared.task.with_uncertainty else ("planes",)


@contextmanager
def _saying_what_is_kept(folder: Path) -> Iterator[None]:
    """Warn if the block is stopped, as by Ctrl-C or a signal."""
    ended = False

    def say() -> None:
        if not ended and holds_tiles(folder):
            warnings.warn(f"stopped; the same command goes on from the tiles in {folder}", stacklevel=1)

    with cleaning_up(say):
        try:
            yield
        except Exception:
            ended = True
            raise
        ended = True


def _make_tiles(prepared: Prepared, store: FinishedTiles, client: Any, job: Job) -> Estimate:
    task, inputs, plan = prepared.task, prepared.inputs, prepared.task.plan
    surveying, filling = job.split(SURVEY_SHARE, 1 - SURVEY_SHARE)
    settled, tiles = task.survey(inputs, surveying), plan.tiles
    # The result is the same for any number of threads.
    shared = version("fewlux"), {**prepared.options, "threads": None}

    def unfinished(tile: Window) -> Piece | None:
        piece = task.cut(inputs, settled, tile)
        return None if store.has(tile, _ingredients(piece, shared)) else piece

    def keep(tile: Window, result: TileResult) -> None:
        store.add(tile, {name: getattr(result, name) for name in store.names}, result.totals)

    def make_here(tile: Window, step: Job) -> None:
        if piece := unfinished(tile):
            keep(tile, piece(step))

    if client is None:
        plan.each(make_here, tiles, filling)
    else:
        from fewlux.pipeline.cluster import results

        pieces = ((tile, piece) for tile in tiles if (piece := unfinished(tile)))
        for done, (tile, result) in enumerate(results(client, pieces, prepared.options), 1):
            keep(tile, result)
            filling.report((done + len(store.found)) / len(tiles))

    planes = store.array("planes", plan.shape[0], plan.edges, task.dtype)
    uncertainty = store.array("uncertainty", plan.shape[0], plan.edges, np.float32)
    figures = partial(prepared.result, settled, added(map(store.totals, tiles)))
    return Estimate(planes, uncertainty if task.with_uncertainty else None, figures)


def _ingredients(*parts: object) -> bytes:
    try:
        return pickle.dumps(parts)
    except (pickle.PicklingError, AttributeError, TypeError):
        # A user's own function may have no name to be saved by. Its tiles are then always made anew.
        return os.urandom(32)
