"""A task as a Dask graph: a node for each block that it looks at, one to settle, and one for each tile."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from itertools import pairwise
from typing import Any, NamedTuple

import dask
import dask.array as da
import numpy as np
from dask.core import get_dependencies, istask, subs
from dask.delayed import Delayed
from dask.highlevelgraph import HighLevelGraph
from dask.task_spec import Alias, DataNode, GraphNode, List, Task, TaskRef
from dask.tokenize import tokenize

from fewlux.core.job import start_job
from fewlux.core.lazy import Edges, LazyArray, Window, block_at, blocks_under, edges_of, is_dask, mosaic
from fewlux.tiling.task import Inputs, TiledTask, TileResult, added, run_piece

# A NumPy array that comes with Dask ones is cut to this size, so that no worker is sent all of it.
CHUNK_BYTES = 2**22


@dataclass(frozen=True)
class _Context:
    """What every node needs: the task, its options, and the edges and type of each input's chunks."""

    task: TiledTask
    options: Mapping[str, Any]
    layouts: Mapping[str, tuple[Edges, np.dtype]]

    def needs(self, window: Window) -> list[tuple[str, tuple[int, ...]]]:
        """The chunks under `window`, by input and index."""
        return [
            (name, index)
            for name, (edges, _) in self.layouts.items()
            for index in blocks_under(_on(edges, window), edges)
        ]

    def inputs(self, window: Window, chunks: list[np.ndarray]) -> dict[str, LazyArray]:
        held: dict[str, dict[tuple[int, ...], np.ndarray]] = {name: {} for name in self.layouts}
        for (name, index), chunk in zip(self.needs(window), chunks, strict=True):
            held[name][index] = chunk
        return {name: mosaic(*layout, held[name].__getitem__) for name, layout in self.layouts.items()}


def _on(edges: Edges, window: Window) -> Window:
    """`window` with every channel, on planes that may have length 1 on some axes."""
    parts = (slice(0, edges[0][-1]), *window)
    return tuple(part if axis[-1] > 1 else slice(0, 1) for part, axis in zip(parts, edges, strict=True))


def _look(context: _Context, block: Window, chunks: list[np.ndarray]) -> Any:
    # In a job BLAS has one thread, and so rounds as it does for an array in memory.
    with start_job(threads=1):
        return context.task.look(context.inputs(block, chunks), block)


def _settle(context: _Context, summaries: list[Any]) -> Any:
    with start_job(**{**context.options, "threads": 1}) as job:
        return context.task.settle(summaries, job)


def _fill(context: _Context, settled: Any, tile: Window, chunks: list[np.ndarray]) -> TileResult:
    return run_piece(
        context.task.cut(context.inputs(context.task.reach(tile), chunks), settled, tile), context.options
    )


def _after(awaited: Any, value: Any) -> Any:
    return value


def _is_shuffle(key: Any) -> bool:
    return isinstance(key, str) and key.startswith("shuffle-barrier")


def _again(graph: Mapping[Any, Any], settle: str) -> tuple[dict[Any, Any], dict[Any, Any]]:
    """A copy of the work in `graph` that waits for `settle`, and the new key of each node.

    Sharing chunks between the two passes would hold them all until the first one ends. Data that is held
    anyway is shared. Dask's own ``bind`` does not follow the links of sliced or rechunked arrays.
    """
    links = {key: get_dependencies(graph, key) for key in graph}
    keys = {
        key: (settle, number)
        for number, (key, node) in enumerate(graph.items())
        # What comes of a cluster's peer-to-peer rechunk can be had only once.
        if (links[key] or isinstance(node, Task | Alias) or istask(node))
        and not any(map(_is_shuffle, (key, *links[key])))
    }
    copies: dict[Any, Any] = {}
    for key, new in keys.items():
        node = graph[key]
        renamed: dict[Any, Any] = {link: keys[link] for link in links[key] if link in keys}
        if isinstance(node, GraphNode):
            copies[new] = (
                node.substitute(renamed, key=new) if renamed else Task(new, _after, TaskRef(settle), node)
            )
        else:
            for link, copy in renamed.items():
                node = subs(node, link, copy)
            copies[new] = node if renamed else (_after, settle, node)
    return copies, keys


class LazyResult(NamedTuple):
    """Dask arrays of the result's planes and their uncertainty, and what was settled and counted, delayed."""

    planes: Any
    uncertainty: Any
    settled: Any
    totals: Any


def as_dask(task: TiledTask, inputs: Inputs, options: Mapping[str, Any]) -> LazyResult:
    """Nothing is computed. `options` are those of `start_job`."""
    arrays = dict(zip(inputs, dask.optimize(*map(_chunked, inputs.values())), strict=True))
    layouts = {name: (edges_of(array.chunks), array.dtype) for name, array in arrays.items()}
    context = _Context(task, options, layouts)
    token = tokenize(context, {name: array.name for name, array in arrays.items()})
    named = partial("fewlux-{step}-{token}".format, token=token)
    given, settle, fill = named(step="context"), named(step="settle"), named(step="tile")

    def chunks(window: Window, renamed: Mapping[Any, Any]) -> List:
        keys = ((arrays[name].name, *index) for name, index in context.needs(window))
        return List(*(TaskRef(renamed.get(key, key)) for key in keys))

    blocks = {(named(step="look"), number): block for number, block in enumerate(task.blocks())}
    first: dict[Any, Any] = {given: DataNode(given, context)}
    first |= {
        key: Task(key, _look, TaskRef(given), block, chunks(block, {})) for key, block in blocks.items()
    }
    # A chain through the blocks has Dask take them in order, so that neighbours soon let go of shared chunks.
    chain: list[Any] = [given, *((named(step="order"), number) for number in range(len(blocks)))]
    for key, (before, link) in zip(blocks, pairwise(chain), strict=True):
        first[link] = Task(link, _after, TaskRef(key), TaskRef(before))
    first[settle] = Task(settle, _settle, TaskRef(chain[-1]), List(*map(TaskRef, blocks)))
    settled: Any = Delayed(settle, HighLevelGraph.from_collections(settle, first, list(arrays.values())))

    sources = {key: node for array in arrays.values() for key, node in array.__dask_graph__().items()}
    second, renamed = _again(sources, settle)
    edges = task.plan.edges
    indices = list(np.ndindex(*(len(axis) - 1 for axis in edges)))
    for index in indices:
        tile = block_at(index, edges)
        second[fill, *index] = Task(
            (fill, *index), _fill, TaskRef(given), TaskRef(settle), tile, chunks(task.reach(tile), renamed)
        )
    tiles = HighLevelGraph.from_collections(fill, second, [settled])

    def picked(part: str, last: dict[Any, Any]) -> HighLevelGraph:
        """The graph of one attribute of each tile's result, and of any nodes that come `last`."""
        name = named(step=part)
        layer: dict[Any, Any] = {
            (name, 0, *at): Task((name, 0, *at), getattr, TaskRef((fill, *at)), part) for at in indices
        }
        return HighLevelGraph({**tiles.layers, name: layer | last}, {**tiles.dependencies, name: {fill}})

    def array_of(part: str, dtype: np.dtype) -> da.Array:
        lengths = ((task.plan.shape[0],), *(tuple(np.diff(axis).tolist()) for axis in edges))
        return da.Array(
            picked(part, {}), named(step=part), lengths, meta=np.empty((0,) * len(lengths), dtype)
        )

    total = named(step="totals")
    summing = Task(total, added, List(*(TaskRef((total, 0, *index)) for index in indices)))
    uncertainty = array_of("uncertainty", np.dtype(np.float32)) if task.with_uncertainty else None
    totals = Delayed(total, picked("totals", {total: summing}))
    return LazyResult(array_of("planes", task.dtype), uncertainty, settled, totals)


def _chunked(planes: Any) -> Any:
    if is_dask(planes):
        return planes
    chunks = da.core.normalize_chunks("auto", planes.shape, CHUNK_BYTES, planes.dtype)
    return da.from_array(planes, chunks, name=False)
