"""The strips and tiles of a TIFF, read and written a few at a time.

tifffile offers windows only through Zarr, which is an extra. Its decoder does the work here too.
"""

from collections.abc import Iterator
from math import prod
from pathlib import Path
from typing import Any

import numpy as np

from fewlux.core.lazy import LazyArray, block_at, cached_mosaic, even_edges, mosaic, windows_of
from fewlux.io.picture import require_readable_size
from fewlux.io.source import flat_array

TILE_SIDE = 512
# Thin strips and small tiles are decoded together, up to this many rows or columns.
LEAST_BLOCK = 64


def _long_axes(shape: tuple[int, ...]) -> list[int]:
    return [length for length in shape if length > 1]


def stored_series(series: Any) -> LazyArray | None:
    """The values of a tifffile series, which outlive its file object; None for a rare layout."""
    key = series.keyframe
    if series.transform is not None:
        return None
    if series.dataoffset is not None:
        # This also covers ImageJ, which lists only the first page of a large stack.
        dtype = np.dtype(key.parent.byteorder + series.dtype.char)
        return flat_array(Path(key.parent.filehandle.path), series.dataoffset, series.shape, dtype)
    lengths, own = _long_axes(series.shape), _long_axes(key.shaped)
    outer = lengths[: len(lengths) - len(own)]
    if outer + own != lengths or prod(outer) != len(series.pages):
        return None
    array = _pages(series, outer)
    array = array[tuple(slice(None) if length > 1 else 0 for length in array.shape)]
    return array[tuple(slice(None) if length > 1 else None for length in series.shape)]


def _pages(series: Any, outer: list[int]) -> LazyArray:
    """The pages, each with tifffile's five axes: separate samples, depth, y, x and samples of one pixel."""
    key = series.keyframe
    require_readable_size(key.chunks)
    decode, shape, blank = key.decode, (*outer, *key.shaped), key.nodata
    pages = [
        (Path(page.parent.filehandle.path), page.dataoffsets, page.databytecounts, page.jpegtables)
        for page in series.pages
    ]
    sides = (
        (key.tiledepth, key.tilelength, key.tilewidth) if key.is_tiled else (1, key.rowsperstrip, shape[-2])
    )
    edges = even_edges(shape, (*[1] * len(outer), 1, *sides, shape[-1]))
    counts = [len(axis) - 1 for axis in edges]
    header, dtype = key.jpegheader, series.dtype

    def segment(index: tuple[int, ...]) -> np.ndarray:
        page, number = divmod(int(np.ravel_multi_index(index, counts)), prod(counts[len(outer) :]))
        path, offsets, sizes, tables = pages[page]
        with path.open("rb") as file:
            file.seek(offsets[number])
            data = file.read(sizes[number]) if offsets[number] and sizes[number] else None
        values, _, size = decode(data, number, jpegtables=tables, jpegheader=header)
        return (np.full(size, blank, dtype) if values is None else values)[(None,) * (len(outer) + 1)]

    segments = mosaic(edges, dtype, segment)
    together = [-(-LEAST_BLOCK // side) * side for side in sides[1:]]
    blocks = even_edges(shape, (*[1] * len(outer), 1, sides[0], *together, shape[-1]))
    return cached_mosaic(blocks, dtype, lambda index: segments.read(block_at(index, blocks)))


def tile_side(length: int) -> int:
    """The side that leaves least padding. TIFF wants a multiple of 16."""
    return -(-length // (-(-length // TILE_SIDE) * 16)) * 16


def tiles_in_order(array: LazyArray, sides: tuple[int, ...], samples: bool) -> Iterator[np.ndarray]:
    """The tiles of each page, row by row. With `samples`, the last axis is that of a pixel's values."""
    pixel = array.shape[-1:] if samples else ()
    block = (*[1] * (array.ndim - 2 - samples), *sides, *pixel)
    for window in windows_of(even_edges(array.shape, block)):
        tile = array.read(window)
        yield tile.reshape(tile.shape[array.ndim - 2 - samples :])
