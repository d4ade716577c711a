"""What the names of the files in a folder say of their order: a sequence, or a grid of views."""

import math
import re
from collections.abc import Sequence
from itertools import pairwise, product
from pathlib import Path

from fewlux.core.errors import InputError

NUMBER = re.compile(r"\d+")
ROW_AND_COLUMN = re.compile(r"view_(\d+)_(\d+)")
VIEW_NAME = re.compile(r"(?:cam|camera|view)[-_ ]?\d+$", re.IGNORECASE)


def natural_order(path: Path) -> tuple[list[int | str], str]:
    parts = re.split(r"(\d+)", path.name.casefold())
    return [int(part) if part.isdecimal() else part for part in parts], path.name


def arrange(paths: Sequence[Path], views: bool | None) -> tuple[list[Path], tuple[int, ...]]:
    """The files that belong together, and their count, or their rows and columns if they are views.

    `paths` are in natural order. `views` says whether they are views, or is None to go by their names.
    """
    # An image without a number, among those with one, is a preview or the like.
    numbered = [path for path in paths if NUMBER.search(path.stem)]
    if len(numbered) < 2:
        if views is None and len(paths) > 1:
            raise InputError("its images are not numbered; name the axes to take them in alphabetical order")
        return list(paths), _square(len(paths)) if views else (len(paths),)
    _require_one_series(numbered)
    if views and all(places := [ROW_AND_COLUMN.fullmatch(path.stem) for path in numbered]):
        # These are our own names, in which a single row still has two numbers.
        rows, across = ([int(place[axis]) for place in places if place] for axis in (1, 2))
        return numbered, _rows_and_columns(numbered, rows, across)
    columns = zip(*([int(digits) for digits in NUMBER.findall(path.stem)] for path in numbered), strict=False)
    first, *others = [column for column in columns if len(set(column)) > 1] or [(0,) * len(numbered)]
    if len(set(first)) == len(first):
        return numbered, _counted(numbered, first, views)
    _require_distinct(numbered, list(zip(first, *others, strict=True)))
    if views is False:
        return numbered, (len(numbered),)
    return numbered, _rows_and_columns(numbered, first, others[0])


def _require_one_series(paths: Sequence[Path]) -> None:
    series = {NUMBER.split(path.stem)[0].casefold(): path.name for path in reversed(paths)}
    if len(series) > 1:
        *_, other, one = series.values()
        raise InputError(f"{one} and {other} belong to different series; keep one series in a folder")


def _require_distinct(paths: Sequence[Path], places: Sequence[object]) -> None:
    seen: dict[object, Path] = {}
    for path, place in zip(paths, places, strict=True):
        if seen.setdefault(place, path) != path:
            raise InputError(f"{seen[place].name} and {path.name} have the same number")


def _counted(paths: Sequence[Path], numbers: Sequence[int], views: bool | None) -> tuple[int, ...]:
    """The shape of files that have one number each."""
    if views is None and VIEW_NAME.search(paths[0].stem):
        views = True
    side = math.isqrt(len(numbers))
    # Without other evidence, two pairs are likelier to be five frames that have lost one.
    if views is not False and side > (1 if views else 2) and _is_cut_from_a_grid(numbers, side):
        return side, side
    steps = [later - earlier for earlier, later in pairwise(numbers)]
    usual = min(steps) if len(steps) > 1 else 1
    for index, step in enumerate(steps):
        if step != usual:
            raise InputError(
                f"there is a gap in the numbering: {numbers[index] + usual} is missing "
                f"between {paths[index].name} and {paths[index + 1].name}"
            )
    return _square(len(paths)) if views else (len(paths),)


def _is_cut_from_a_grid(numbers: Sequence[int], side: int) -> bool:
    """Whether `numbers` are a square of views that kept their numbers from a wider grid."""
    width = numbers[side] - numbers[0]
    square = [numbers[0] + row * width + column for row, column in product(range(side), repeat=2)]
    return width > side and list(numbers) == square


def _square(count: int) -> tuple[int, int]:
    side = math.isqrt(count)
    if side**2 != count:
        raise InputError(
            f"its {count} views fit no square grid; put the row and column in each name, "
            "as in view_03_04.png, or name the axes if they are frames"
        )
    return side, side


def _rows_and_columns(paths: Sequence[Path], rows: Sequence[int], columns: Sequence[int]) -> tuple[int, int]:
    places = list(zip(rows, columns, strict=True))
    _require_distinct(paths, places)
    down, across = _evenly_spaced(rows), _evenly_spaced(columns)
    present = set(places)
    for row, column in product(down[: len(places) + 1], across[: len(places) + 1]):
        if (row, column) not in present:
            raise InputError(
                f"its {len(paths)} views fit no grid: row {row}, column {column} is missing, going by names "
                f"like {paths[0].name}; name the axes if they are frames"
            )
    return len(down), len(across)


def _evenly_spaced(numbers: Sequence[int]) -> range:
    lowest = min(numbers)
    return range(lowest, max(numbers) + 1, math.gcd(*(number - lowest for number in numbers)) or 1)
