"""NumPy's ``.npy``, which holds any array and says nothing of its axes. It never holds a pickle."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tokenize import TokenError
from typing import Any

import numpy as np

from fewlux.core.errors import InputError
from fewlux.core.lazy import LazyArray
from fewlux.io.failures import StrictFile
from fewlux.io.picture import Picture
from fewlux.io.source import Put, Source, flat_array, pieces_in_order


def read(path: Path) -> Picture:
    return open_source(path).read()


def open_source(path: Path) -> Source:
    try:
        # Mapping reads only the header, and refuses both a pickle and a file that is too short.
        mapped = np.lib.format.open_memmap(path, "r")
    except (ValueError, OverflowError, SyntaxError, TokenError) as error:
        raise InputError(f"it is truncated, damaged or not an array of numbers ({error})") from error
    order: Any = "C" if mapped.flags.c_contiguous else "F"
    return Source.stored_as(flat_array(path, mapped.offset, mapped.shape, mapped.dtype, order))


def kept(path: Path, picture: Picture) -> set[str]:
    return set()


@contextmanager
def writing(path: Path, outline: Picture) -> Iterator[Put]:
    header = {"descr": outline.array.dtype.str, "fortran_order": False, "shape": outline.array.shape}
    with StrictFile(path) as file:
        np.lib.format.write_array_header_1_0(file, header)
        yield file.write_values


def write_windows(path: Path, outline: Picture, array: LazyArray) -> None:
    with writing(path, outline) as put:
        for piece in pieces_in_order(array):
            put(piece)
