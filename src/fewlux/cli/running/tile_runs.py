"""Running tasks from file to file a tile at a time, here or on a cluster, and going on after a kill."""

import pickle
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from functools import partial
from typing import Any

from fewlux.cli.terminal import complain, progress_bar
from fewlux.core.axes import from_planes
from fewlux.core.cleanup import cleaning_up
from fewlux.core.job import Job, start_job
from fewlux.core.lazy import Window, stacked, windows_of
from fewlux.tiling.task import Pending, Piece, release, run_sent
from fewlux.tiling.plan import each_tile, tile_edges
from fewlux.io import Picture
from fewlux.io.finished_tiles import FinishedTiles
from fewlux.io.writer import write_lazily

SURVEY_SHARE = 0.02


def run_in_tiles(
    parts: Sequence[Pending], output: str, result: Picture, scheduler: str | None, label: str
) -> tuple[list[Any], str]:
    """What each of `parts` settled, and a note on the tiles. `output` appears when every tile is done.

    Its outline is `result`, and it holds the one part, or else the parts one after another in time.
    """
    stores = [FinishedTiles(output) for _ in parts]
    failed = False

    def say_what_is_kept() -> None:
        if not failed and stores[0].folder.exists():
            complain(f"stopped; the same command goes on from the tiles in {stores[0].folder}")

    with cleaning_up(say_what_is_kept):
        try:
            settled = _make_parts(parts, stores, scheduler, label)
            arrays = list(map(_finished, parts, stores))
            whole = (
                arrays[0] if parts[0].axes == result.axes else stacked(arrays, result.named_axes.index("t"))
            )
            write_lazily(output, result, whole, stores[0].folder)
        except Exception:
            failed = True
            raise
        stores[0].remove()
    count, earlier = sum(len(store.paths) for store in stores), sum(len(store.found) for store in stores)
    note = f"{count} tile{'s' * (count > 1)}" + f", {earlier} from an earlier run" * (earlier > 0)
    return settled, note + f", on {scheduler}" * (scheduler is not None)


def _make_parts(
    parts: Sequence[Pending], stores: Sequence[FinishedTiles], scheduler: str | None, label: str
) -> list[Any]:
    with ExitStack() as stack:
        client = None
        if scheduler is not None:
            from fewlux.cli.running.cluster import connected

            client = stack.enter_context(connected(scheduler))
        progress = stack.enter_context(progress_bar(label))
        options = parts[0].options if client is None else {}
        job = stack.enter_context(start_job(progress=progress, **options))
        runs = zip(parts, stores, job.steps(len(parts)), strict=True)
        return [_make_tiles(part, store, client, step) for part, store, step in runs]


def _finished(part: Pending, store: FinishedTiles) -> Any:
    planes: Any = store.planes(part.task.shape[0], tile_edges(part.task.shape), part.task.dtype)
    return from_planes(planes, part.axes)


def _make_tiles(part: Pending, store: FinishedTiles, client: Any, job: Job) -> Any:
    task, inputs, options = part.task, part.inputs, part.options
    settled, job = task.survey(inputs, job.part(0, SURVEY_SHARE)), job.part(SURVEY_SHARE, 1)
    # The result is the same for any number of threads.
    shared = pickle.dumps((release(), {**options, "threads": None}))

    def unfinished(tile: Window) -> Piece | None:
        piece = task.cut(inputs, settled, tile)
        return None if store.has(tile, pickle.dumps((piece, shared))) else piece

    def make_here(tile: Window, step: Job) -> None:
        if piece := unfinished(tile):
            store.add(tile, piece(step))

    def to_send(tiles: list[Window]) -> Iterator[tuple[Window, bytes]]:
        for tile in tiles:
            if piece := unfinished(tile):
                yield tile, pickle.dumps(partial(run_sent, release(), piece, options))

    if client is None:
        each_tile(make_here, task.shape, job)
        return settled
    from fewlux.cli.running.cluster import results

    tiles = windows_of(tile_edges(task.shape))
    for done, (tile, planes) in enumerate(results(client, to_send(tiles)), 1):
        store.add(tile, planes)
        job.report((done + len(store.found)) / len(tiles))
    return settled
