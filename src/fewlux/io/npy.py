"""NumPy's ``.npy``, which holds any array and says nothing of its axes. It never holds a pickle."""

from pathlib import Path
from tokenize import TokenError

import numpy as np

from fewlux.core.errors import InputError
from fewlux.io.picture import Picture, require_readable_size
from fewlux.io.strict import StrictFile


def read(path: Path) -> Picture:
    try:
        # Mapping reads only the header, and refuses both a pickle and a file that is too short.
        mapped = np.lib.format.open_memmap(path, "r")
    except (ValueError, OverflowError, SyntaxError, TokenError) as error:
        raise InputError(f"it is truncated, damaged or not an array of numbers ({error})") from error
    require_readable_size(mapped.shape)
    return Picture(np.array(mapped, order="C"))


def write(path: Path, picture: Picture) -> None:
    with StrictFile(path) as file:
        np.save(file, picture.array, allow_pickle=False)
