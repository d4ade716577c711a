"""A real compressive camera's files and conventions."""

import os
import re
from dataclasses import dataclass
from math import prod

import numpy as np

from fewlux import sensing
from fewlux.core.errors import InputError, naming
from fewlux.core.files import FilePath
from fewlux.io.arrays import read_array
from fewlux.io.names import split_source
from fewlux.io.tables import TABLES, read_table

ONLY_WITH = {"order": "rows", "binary": "rows", "block": "patterns", "positions": "block"}
ROW_AND_COLUMN = r"(?i)(?<![a-z])(rows?|y)(?![a-z])", r"(?i)(?<![a-z])(col(umn)?s?|x)(?![a-z])"


@dataclass(frozen=True)
class Camera:
    """How a single-pixel or block camera took its readings, for `recover_file`.

    Each file is ``.npy``, ``.npz``, ``.mat`` or a table, and ``FILE:NAME`` picks a variable or some columns.

    Parameters
    ----------
    shape : (2,) tuple of int, or "HxW"
        The size of the image.
    patterns : path, optional
        The patterns that were shown, one a row.
    rows : path, optional
        Or the Hadamard row of each reading.
    order : str, optional
        How `rows` are numbered: "natural" (the default), "sequency", "walsh-2d", "cake-cutting" or
        "russian-doll".
    binary : bool
        The rows were shown as 0 and 1, and not as -1 and 1.
    block : (2,) tuple of int, or "HxW", optional
        The patterns were shown block by block.
    positions : path, optional
        The row and column of each block, if they did not go row by row.
    pairs : bool
        Readings alternate between each pattern and its negative.
    column_major, one_based : bool
        Patterns fill the image by columns, and indices count from 1, as in MATLAB.
    transposed : bool
        `patterns` has one pattern a column, or is height x width x patterns.
    decimal : {".", ","}, optional
        The decimal mark in tables.
    skip_rows : int
        Leave out this many rows of numbers before the readings, such as a row of wavelengths.

    Examples
    --------
    >>> from fewlux import pipeline
    >>> print(pipeline.Camera((64, 64), rows="rows.csv", order="sequency", pairs=True))
    Hadamard rows in sequency order from 0, row-major, in pairs
    """

    shape: tuple[int, int] | str | None = None
    patterns: FilePath | None = None
    rows: FilePath | None = None
    order: str | None = None
    binary: bool = False
    block: tuple[int, int] | str | None = None
    positions: FilePath | None = None
    pairs: bool = False
    column_major: bool = False
    one_based: bool = False
    transposed: bool = False
    decimal: str | None = None
    skip_rows: int = 0

    def __post_init__(self) -> None:
        if self.shape is None or (self.patterns is None) == (self.rows is None):
            raise InputError("a camera's readings need --shape, and either --patterns or --rows")
        for option, needed in ONLY_WITH.items():
            if getattr(self, option) and getattr(self, needed) is None:
                raise InputError(f"--{option} needs --{needed}")

    def __str__(self) -> str:
        rows = f"Hadamard rows in {self.order or 'natural'} order from {int(self.one_based)}"
        layout = "column-major" if self.column_major else "row-major"
        return f"{rows if self.rows else 'patterns'}, {layout}{', in pairs' * self.pairs}"

    @property
    def files(self) -> list[FilePath]:
        return [path for path in (self.patterns, self.rows, self.positions) if path is not None]

    def measurement(self, source: FilePath) -> sensing.Measurement:
        """The readings in `source`, with this camera's sensing operator."""
        values, shape = self._values(os.fspath(source)), _lengths("--shape", self.shape)
        block = None if self.block is None else _lengths("--block", self.block)
        # Laying out millions of blocks takes long, and a slip in the shape would be found only then.
        if block is not None and self.positions is None:
            blocks = prod(side // max(own, 1) for side, own in zip(shape, block, strict=True))
            if blocks > values.size:
                raise InputError(f"--shape {self.shape} has more blocks than {source} has readings")
        operator = self._hadamard(shape) if self.patterns is None else self._patterns(shape, block)
        with naming(source):
            return (sensing.Measurement.from_pairs if self.pairs else sensing.Measurement)(values, operator)

    def _values(self, source: str) -> np.ndarray:
        values = read_array(source, decimal=self.decimal)[self.skip_rows :].squeeze()
        path, columns = split_source(source)
        whole_table = path.suffix.lower() in TABLES and columns is None
        if whole_table and values.ndim == 2 and len(values) > 8 and (np.diff(values[:, 0]) > 0).all():
            raise InputError(
                f"{source}: the first column only rises, like an index or a time; name the columns of "
                f"readings, as in {source}:2{f'-{values.shape[1]}' * (values.shape[1] > 2)}"
            )
        return values

    def _hadamard(self, shape: tuple[int, int]) -> sensing.Sensing:
        rows, order = self._indices(str(self.rows)), (self.order or "natural").lower()
        return sensing.HadamardRows(
            shape, rows, order=order, column_major=self.column_major, binary=self.binary
        )

    def _patterns(self, shape: tuple[int, int], block: tuple[int, int] | None) -> sensing.Sensing:
        matrix = np.atleast_2d(read_array(str(self.patterns), decimal=self.decimal))
        return sensing.Patterns(
            np.moveaxis(matrix, -1, 0) if self.transposed else matrix,
            shape,
            block=block,
            positions=None if self.positions is None else self._positions(str(self.positions)),
            column_major=self.column_major,
        )

    def _positions(self, source: str) -> np.ndarray:
        """A header that names the rows and the columns says which is which."""
        positions, (path, columns) = np.atleast_2d(self._indices(source)), split_source(source)
        if path.suffix.lower() not in TABLES or columns is not None:
            return positions
        for names in reversed(read_table(path, decimal=self.decimal or ".").headers):
            found = [
                [at for at, name in enumerate(names) if re.search(axis, name)] for axis in ROW_AND_COLUMN
            ]
            if all(len(each) == 1 for each in found) and found[0] != found[1]:
                return positions[:, np.ravel(found)]
        return positions

    def _indices(self, source: str) -> np.ndarray:
        indices = read_array(source, decimal=self.decimal or ".").astype(float)
        if self.one_based and (indices == 0).any():
            raise InputError(f"{source} holds a 0, so its indices are not --one-based")
        return indices - self.one_based


def _lengths(option: str, given: object) -> tuple[int, int]:
    text = "x".join(map(str, given)) if isinstance(given, tuple | list) else str(given)
    match = re.fullmatch(r"\s*(\d{1,9})(?:\s*[x, ]\s*(\d{1,9}))?\s*", text, re.IGNORECASE)
    if match is None:
        raise InputError(f"{option} takes HEIGHTxWIDTH, such as 64x128, not {given!r}")
    return int(match[1]), int(match[2] or match[1])
