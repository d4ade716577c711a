"""A real camera's files and conventions, as `fewlux recover` is told them."""

import re
from dataclasses import dataclass, fields
from math import prod
from typing import TYPE_CHECKING

import fewlux
from fewlux.core.errors import InputError, naming

if TYPE_CHECKING:
    import numpy as np

    from fewlux.sensing import Measurement, Sensing

ONLY_WITH = {"order": "rows", "binary": "rows", "block": "patterns", "positions": "block"}


@dataclass(frozen=True)
class Camera:
    """Each field is the option of the same name."""

    shape: str | None
    patterns: str | None
    rows: str | None
    order: str | None
    binary: bool
    block: str | None
    positions: str | None
    pairs: bool
    column_major: bool
    one_based: bool
    transposed: bool
    decimal: str | None
    skip_rows: int

    def measurement(self, source: str, shift: int, axes: str | None) -> "Measurement":
        """What `source` holds: a whole measurement if no option is given, or else this camera's readings."""
        if not any(getattr(self, field.name) for field in fields(self)):
            return _saved(source, shift, axes)
        if shift:
            raise InputError("--shift goes with a file of meas and mask, not with --shape and its options")
        if self.shape is None or (self.patterns is None) == (self.rows is None):
            raise InputError("a camera's readings need --shape, and either --patterns or --rows")
        for option, needed in ONLY_WITH.items():
            if getattr(self, option) and getattr(self, needed) is None:
                raise InputError(f"--{option} needs --{needed}")
        values, shape = self._values(source), _lengths("--shape", self.shape)
        if self.block is not None and self.positions is None:
            # Laying out millions of blocks takes long, and a slip in --shape would be found only then.
            blocks = prod(
                side // max(own, 1) for side, own in zip(shape, _lengths("--block", self.block), strict=True)
            )
            if blocks > values.size:
                raise InputError(f"--shape {self.shape} has more blocks than {source} has readings")
        sensing = self._sensing(shape)
        with naming(source):
            return (fewlux.Measurement.from_pairs if self.pairs else fewlux.Measurement)(values, sensing)

    def conventions(self) -> str:
        """What was assumed, for the closing line."""
        if self.shape is None:
            return ""
        kind = f"Hadamard rows in {self.order or 'natural'} order" if self.rows else "patterns"
        start = f" from {int(self.one_based)}" * bool(self.rows)
        return f"{kind}{start}, {'column' if self.column_major else 'row'}-major{', in pairs' * self.pairs}"

    def _values(self, source: str) -> "np.ndarray":
        import numpy as np

        from fewlux.io.arrays import read_array
        from fewlux.io.names import split_source
        from fewlux.io.tables import TABLES

        values = read_array(source, decimal=self.decimal)[self.skip_rows :].squeeze()
        path, columns = split_source(source)
        whole_table = path.suffix.lower() in TABLES and columns is None
        if whole_table and values.ndim == 2 and len(values) > 8 and (np.diff(values[:, 0]) > 0).all():
            raise InputError(
                f"{source}: the first column only rises, like an index or a time; name the columns of "
                f"readings, as in {source}:2{f'-{values.shape[1]}' * (values.shape[1] > 2)}"
            )
        return values

    def _sensing(self, shape: tuple[int, int]) -> "Sensing":
        import numpy as np

        from fewlux.io.arrays import read_array

        if self.patterns is None:
            return fewlux.sensing.HadamardRows(
                shape,
                self._indices(str(self.rows)),
                order=(self.order or "natural").lower(),
                column_major=self.column_major,
                binary=self.binary,
            )
        matrix = np.atleast_2d(read_array(self.patterns, decimal=self.decimal))
        return fewlux.sensing.Patterns(
            np.moveaxis(matrix, -1, 0) if self.transposed else matrix,
            shape,
            block=None if self.block is None else _lengths("--block", self.block),
            positions=None if self.positions is None else np.atleast_2d(self._indices(self.positions)),
            column_major=self.column_major,
        )

    def _indices(self, source: str) -> "np.ndarray":
        from fewlux.io.arrays import read_array

        indices = read_array(source, decimal=self.decimal or ".").astype(float)
        if self.one_based and (indices == 0).any():
            raise InputError(f"{source} holds a 0, so its indices are not --one-based")
        return indices - self.one_based


def _saved(source: str, shift: int, axes: str | None) -> "Measurement":
    from fewlux.core.archive import load_archive
    from fewlux.io.arrays import MissingArrayError
    from fewlux.io.snapshots import read_snapshots

    advice = "for readings, give --shape, and --patterns or --rows"
    if not source.lower().endswith((".npz", ".mat")):
        raise InputError(f"{source} is not from `fewlux measure`; {advice}")
    try:
        return read_snapshots(source, shift=shift, outer=re.sub("[yx]", "", (axes or "").lower()))
    except MissingArrayError as error:
        if source.lower().endswith(".mat"):
            raise InputError(f"{error}, as coded snapshots do; {advice}") from error
    if shift:
        raise InputError(f"--shift goes with a file of meas and mask, and {source} is not one")
    return fewlux.Measurement.from_archive(load_archive(source))


def _lengths(option: str, text: str) -> tuple[int, int]:
    match = re.fullmatch(r"\s*(\d{1,9})(?:\s*[x, ]\s*(\d{1,9}))?\s*", text, re.IGNORECASE)
    if match is None:
        raise InputError(f"{option} takes HEIGHTxWIDTH, such as 64x128, not {text!r}")
    return int(match[1]), int(match[2] or match[1])
