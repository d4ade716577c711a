"""A table of samples as a command's input."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from fewlux.cli.inputs.marking import Marking
from fewlux.cli.outputs import check_holds
from fewlux.core.errors import InputError, naming
from fewlux.io import Metadata, Picture, outline_of
from fewlux.io.formats.table import format_of
from fewlux.io.points import Points, is_text_table, read_points
from fewlux.tasks.positions import Bins, Grid

# The share of the values' range that a result may lose by being float32.
LARGEST_ROUNDING = 1e-5


@dataclass(frozen=True)
class Layout:
    """The image that tables are samples of."""

    grid: Grid
    decimal: str | None

    def read(self, source: str) -> Points:
        with naming(source):
            table = read_points(source, decimal=self.decimal)
            self.grid.to_pixels(table.positions, table.place)
        return table

    def binned(self, table: Points) -> np.ndarray:
        """The mean of the samples in each pixel, or NaN."""
        return Bins.of(self.grid, table.positions, table.values).image()

    def outline(self, table: Points, dtype: np.dtype | str = "float64") -> Picture:
        metadata = Metadata(pixel_size=self.grid.pixel_size)
        shape = (*self.grid.shape, *table.values.shape[1:])
        return outline_of(shape, dtype, "yxc"[: len(shape)], metadata)

    def check_holds(self, output: str, table: Points, dtype: str | None) -> Picture:
        """The outline of the result. Text has no type, so it gets one that suits its values and `output`."""
        values, format = table.values[np.isfinite(table.values)], format_of(output)
        with np.errstate(all="ignore"):
            close = np.abs(values.astype(np.float32) - values).max() <= LARGEST_ROUNDING * np.ptp(values)
            whole = [name for name in ("uint8", "uint16") if (values.astype(name) == values).all()]
        choices = [*["float64"] * (not close), "float32", *whole]
        if values.dtype != np.float64:
            choices.insert(0, values.dtype.name)
        chosen = next((name for name in choices if format and name in format.types), choices[0])
        return check_holds(output, self.outline(table, chosen), dtype)


def table_layout(
    sources: Sequence[str],
    shape: tuple[int, int] | None,
    extent: tuple[float, float, float, float] | None,
    decimal: str | None,
    marking: Marking,
    axes: str | None,
) -> Layout | None:
    """The layout of the inputs if they are tables, which ``--shape`` says."""
    if shape is None:
        if table := next(filter(is_text_table, sources), None):
            raise InputError(f"{table} is a table of samples; give the image's size with --shape H W")
        if extent is not None or decimal is not None:
            raise InputError("--extent and --decimal go with a table of samples and its --shape")
        return None
    if axes is not None or replace(marking, domain=None, guides=None) != Marking():
        raise InputError("--shape is for tables of samples, which have no axes, masks, counts or layers")
    return Layout(Grid(shape, extent), decimal)
