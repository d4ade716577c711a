"""Tables of places in an image: samples to read, and the next places to measure to write."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from fewlux.core.errors import InputError, shape_text
from fewlux.core.files import FilePath, replacing
from fewlux.io.formats import npy
from fewlux.io.names import split_source
from fewlux.io.picture import Picture
from fewlux.io.tables import TABLES, Table, misfit_error, read_table

# A column's name may carry a unit, as in "X (um)", "x_px" or "stage_x".
POSITION = r"((stage|pos|position|pixel|px|scan|coord|galvo)[ _.-]?)?({})([ _.(\[/-].*|pos|position|coord)?"
X, Y = (re.compile(POSITION.format(word), re.IGNORECASE) for word in ("x|col|column", "y|row"))
BOOKKEEPING = re.compile(
    r"(|unnamed.*|#|no\.?|index|idx|id|t|time|timestamp)( ?[(\[].*|_[mun]?s)?", re.IGNORECASE
)


@dataclass(frozen=True)
class Points:
    """Samples, with `positions` as ``(y, x)`` and `values` as ``(n,)`` or ``(n, c)``.

    `columns` names x, y and the values as the file does. `lines` has the line of each sample, in a text file.
    """

    positions: np.ndarray
    values: np.ndarray
    columns: tuple[str, ...]
    lines: Sequence[int] | None

    def place(self, index: int) -> str:
        return f"row {index} (from 0)" if self.lines is None else f"line {self.lines[index]}"

    def describe(self) -> str:
        x, y, *values = self.columns
        shown = ", ".join(values) if len(values) <= 4 else f"{values[0]} to {values[-1]}"
        return f"{len(self.values):,} samples with x in column {x}, y in {y} and values in {shown}"


def is_text_table(source: str) -> bool:
    return split_source(source)[0].suffix.lower() in TABLES


def is_table(path: str) -> bool:
    """Whether an output is named as a table."""
    return Path(path).suffix.lower() in (*TABLES, ".npy")


def read_points(source: str, *, decimal: str | None = None) -> Points:
    """The samples in a text table or an ``.npy``.

    Columns are x, y and then values, unless a header names x and y. ``FILE:COLUMNS`` picks them in order.
    """
    path, chosen = split_source(source)
    if not path.is_file():
        raise InputError("it does not exist or is not a file")
    if is_text_table(source):
        table = read_table(path, columns=chosen, decimal=decimal)
    elif path.suffix.lower() == ".npy" and chosen is None:
        table = _array_table(npy.read(path).array)
    else:
        raise InputError(f"--shape is for a table of samples: .npy, or {', '.join(TABLES)} with any :COLUMNS")
    count = table.values.shape[1]
    names = None if chosen else _position_header(table)
    order = _by_name(names) if names else list(range(count))
    if len(order) < 3:
        raise InputError("it needs columns of x, y and at least one value")
    values = table.values[:, order[2] if len(order) == 3 else order[2:]]
    if not np.isfinite(values).any():
        raise InputError("none of its values is a number")
    if chosen and chosen.count(",") == count - 1:
        names = chosen.split(",")
    elif chosen and table.headers:
        names = table.headers[-1]
    columns = tuple(names[index] if names else str(index + 1) for index in order)
    return Points(table.values[:, [order[1], order[0]]].astype(float), values, columns, table.lines)


def _position_header(table: Table) -> Sequence[str] | None:
    """The header that names x or y. If only a line that fits no columns does, their order is unknown."""
    for names in reversed(table.headers):
        if any(X.fullmatch(name) or Y.fullmatch(name) for name in names):
            return names
    for number, words in reversed(table.misfits):
        if any(map(X.fullmatch, words)) and any(map(Y.fullmatch, words)):
            raise misfit_error(number)
    return None


def _array_table(array: np.ndarray) -> Table:
    names = array.dtype.names or ()
    if names and array.ndim == 1 and all(array[name].ndim == 1 for name in names):
        array = np.stack([array[name] for name in names], axis=1)
    if array.ndim != 2 or array.dtype.kind not in "buif":
        raise InputError(f"it is {shape_text(array.shape)} {array.dtype}, not a row of numbers a sample")
    if len(array) < array.shape[1] // 8:
        raise InputError(f"it is {shape_text(array.shape)}; transpose it, so that each sample is a row")
    return Table(array, [names] * bool(names))


def _by_name(names: Sequence[str]) -> list[int]:
    """The columns of x, y and the values. An index or a time beside named positions is no value."""
    x, y = ([index for index, name in enumerate(names) if axis.fullmatch(name)] for axis in (X, Y))
    if len(x) != 1 or len(y) != 1:
        raise InputError(f"cannot tell x and y among {', '.join(names)}; name them with FILE:X,Y,VALUES")
    others = [index for index in range(len(names)) if index not in x + y]
    return [*x, *y, *([index for index in others if not BOOKKEEPING.fullmatch(names[index])] or others[-1:])]


def write_points(path: FilePath, places: np.ndarray, names: Sequence[str]) -> None:
    """One row a place. Text gets a header, and as many digits as give each number back."""
    suffix = Path(path).suffix.lower()
    with replacing(path) as temporary:
        if suffix == ".npy":
            with npy.writing(temporary, Picture(places)) as put:
                put(places)
            return
        delimiter = "," if suffix == ".csv" else "\t"
        temporary.write_text(
            "".join(delimiter.join(map(str, row)) + "\n" for row in (names, *places.tolist()))
        )
