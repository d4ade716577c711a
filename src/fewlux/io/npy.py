"""NumPy's ``.npy``, which holds any array and says nothing of its axes. It never holds a pickle."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tokenize import TokenError

import numpy as np

from fewlux.core.errors import InputError
from fewlux.io.picture import Picture, require_readable_size
from fewlux.io.source import Put, Source, outline_of
from fewlux.io.strict import StrictFile


def read(path: Path) -> Picture:
    return open_source(path).read()


def open_source(path: Path) -> Source:
    try:
        # Mapping reads only the header, and refuses both a pickle and a file that is too short.
        mapped = np.lib.format.open_memmap(path, "r")
    except (ValueError, OverflowError, SyntaxError, TokenError) as error:
        raise InputError(f"it is truncated, damaged or not an array of numbers ({error})") from error
    if mapped.ndim < 3 or not mapped.flags.c_contiguous:
        require_readable_size(mapped.shape)
        return Source.of(Picture(np.array(mapped, order="C")))

    def frames() -> Iterator[np.ndarray]:
        # A map for each frame, since the pages of one that lives on stay resident.
        return (np.array(np.lib.format.open_memmap(path, "r")[index]) for index in range(len(mapped)))

    return Source(outline_of(mapped.shape, mapped.dtype, None), frames)


@contextmanager
def writing(path: Path, outline: Picture) -> Iterator[Put]:
    header = {"descr": outline.array.dtype.str, "fortran_order": False, "shape": outline.array.shape}
    with StrictFile(path) as file:
        np.lib.format.write_array_header_1_0(file, header)
        yield file.write_values
