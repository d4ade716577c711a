"""Tables of numbers in text, as spreadsheets and scripts save them. What is ambiguous is refused."""

import csv
import re
from dataclasses import dataclass
from pathlib import Path
from unicodedata import normalize

import numpy as np

from fewlux.core.errors import InputError

NOT_MEASURED = {"", "na", "n/a", "#n/a", "null", "none"}
LINES_THAT_SHOW_THE_STYLE = 50
# A spreadsheet's #N/A and #DIV/0! are cells, not comments.
COMMENT = re.compile(r"\s*#(?!N/A|[A-Z/0]+[!?])")
STARTS_WITH_A_NUMBER = re.compile(r'[\s"]*[-+]?[.,]?\d')
COMMA_NUMBER = re.compile(r"\s*([-+]?\d+(,\d+(e[-+]?\d+)?)?|nan)\s*", re.IGNORECASE)
TWO_NAMES = re.compile(r"[^,]*,\W*[^\W\d][^,]*")

Row = tuple[int, list[str]]


@dataclass(frozen=True)
class Table:
    """`values` is ``(rows, columns)``, with NaN for empty cells. `names` is empty if there is no header."""

    values: np.ndarray
    names: tuple[str, ...]


def read_table(path: Path, *, columns: str | None = None, decimal: str | None = None) -> Table:
    """The numbers below any title and header lines. Empty rows and lines that start with ``#`` are skipped.

    Parameters
    ----------
    path
        UTF-8 text with cells between commas, semicolons, tabs, bars or spaces.
    columns
        Only these, between commas: names in the header, or numbers from 1 and ranges such as ``2-9``.
    decimal
        The decimal mark, ``"."`` or ``","``, for a file that does not make it plain.
    """
    if decimal not in (None, ".", ","):
        raise InputError(f"the decimal mark must be . or , and not {decimal!r}")
    text = path.read_text("utf-8-sig", errors="replace")
    if "\0" in text:
        raise InputError("it is not UTF-8 text; save it as CSV UTF-8")
    lines = [
        (number, line)
        for number, line in enumerate(normalize("NFKC", text).replace("\N{MINUS SIGN}", "-").split("\n"), 1)
        if line.strip(" \t,;|\x1a") and not COMMENT.match(line)
    ]
    delimiter = _delimiter(lines, decimal)
    rows = [(number, _cells(line, delimiter, number)) for number, line in lines]
    if columns is not None:
        rows = _chosen(rows, columns)
    first = next((index for index, (_, cells) in enumerate(rows) if _is_numeric(cells)), None)
    if first is None:
        hint = f": line {rows[-1][0]} holds text, so choose the columns with FILE:COLUMNS" if rows else ""
        raise InputError(f"it has no row of numbers{hint}")
    if first > 1 and _spoiled(rows[first - 1][1], rows[first - 2][1]):
        first -= 1
    body = rows[first:]
    values = _numbers(body, decimal or _decimal_mark(body))
    names = rows[first - 1][1] if first else []
    used = [index for index in range(values.shape[1]) if any(cells[index] for _, cells in body)]
    return Table(values[:, used], tuple(names[index] for index in used) if len(names) > used[-1] else ())


def _delimiter(lines: list[tuple[int, str]], decimal: str | None) -> str:
    """What parts the cells of the last rows of numbers, since a title may hold anything."""
    numeric = [(number, line.strip()) for number, line in lines if STARTS_WITH_A_NUMBER.match(line)]
    last = (numeric or lines)[-LINES_THAT_SHOW_THE_STYLE:] + lines[-1:]
    sample = [re.sub(r'"[^"]*"', "0.0", line) for _, line in last]
    text = "\n".join(sample)
    for delimiter in "\t;|":
        if delimiter in text:
            return delimiter
    if decimal == "," or "," not in text or (re.search(r"\d,\d+ +[-+]?\d", text) and ":" not in text):
        return " "
    heading = lines[: len(lines) - len(numeric)]
    two_names = heading and TWO_NAMES.fullmatch(heading[-1][1])
    if decimal is None and not two_names and all(map(COMMA_NUMBER.fullmatch, sample)):
        number, line = next(each for each in reversed(last) if "," in each[1])
        raise InputError(f"line {number}: {line} is one number or two; give --decimal , or --decimal .")
    return ","


def _cells(line: str, delimiter: str, number: int) -> list[str]:
    try:
        cells = next(
            csv.reader(
                [line.strip() if delimiter == " " else line], delimiter=delimiter, skipinitialspace=True
            )
        )
    except csv.Error as error:
        raise InputError(f"line {number}: {error}") from error
    if " " not in line:
        return cells
    # Spaces that are left inside a number group its thousands.
    return [re.sub(r"(?<=\d) (?=\d{3}\b)", "", cell.strip()) for cell in cells]


def _chosen(rows: list[Row], columns: str) -> list[Row]:
    indices: list[int] = []
    widest = max((len(cells) for _, cells in rows), default=0)
    for column in map(str.strip, columns.split(",")):
        if (span := re.fullmatch(r"(\d+)(?:-(\d+))?", column)) and 1 <= int(span[1]) <= int(
            span[2] or span[1]
        ) <= widest:
            indices += range(int(span[1]) - 1, int(span[2] or span[1]))
            continue
        headers = ([cell.casefold() for cell in cells] for _, cells in rows[:LINES_THAT_SHOW_THE_STYLE])
        header = next((cells for cells in headers if column.casefold() in cells), None)
        if header is None:
            raise InputError(
                f"it has no column {column!r}; give a name in its header, or a number from 1 to {widest}"
            )
        indices.append(header.index(column.casefold()))
    return [(number, [cells[i] if i < len(cells) else "?" for i in indices]) for number, cells in rows]


def _is_numeric(cells: list[str]) -> bool:
    return any(cells) and all(map(_looks_numeric, cells))


def _looks_numeric(cell: str) -> bool:
    return cell.lower() in NOT_MEASURED or bool(
        re.fullmatch(r"[-+]?([\d.,]*\d[.,]?(e[-+]?\d+)?|nan|inf)", cell, re.I)
    )


def _spoiled(cells: list[str], above: list[str]) -> bool:
    """Whether a row under a header is a first row of numbers with a bad cell, and not more header."""
    return len(cells) == len(above) and any(re.search(r"\d[.,]\d+$|^#.*[!?]$", cell) for cell in cells)


def _decimal_mark(body: list[Row]) -> str:
    with_commas = [
        (number, cell) for number, cells in body if "," in "".join(cells) for cell in cells if "," in cell
    ]
    if with_commas and all(re.fullmatch(r"[-+]?[1-9]\d{0,2},\d{3}", cell) for _, cell in with_commas):
        number, cell = with_commas[0]
        raise InputError(
            f"line {number}: the comma in {cell} marks decimals or thousands; say --decimal , or --decimal ."
        )
    if not with_commas:
        return "."
    # Where both marks occur, the one that comes last in a cell is the decimal one.
    both = next((cell for _, cell in with_commas if "." in cell), None)
    return "." if both and both.rindex(".") > both.rindex(",") else ","


def _numbers(body: list[Row], decimal: str) -> np.ndarray:
    values = np.empty((len(body), len(body[0][1])))
    for row, (number, cells) in zip(values, body, strict=True):
        if len(cells) != len(row):
            raise InputError(f"line {number} has {len(cells)} cells, but line {body[0][0]} has {len(row)}")
        row[:] = [_number(cell, decimal, number) for cell in cells]
    if np.isnan(values).all():
        raise InputError("it has no row of numbers")
    return values


def _number(cell: str, decimal: str, line: int) -> float:
    grouping = "," if decimal == "." else "."
    if grouping not in cell or re.fullmatch(rf"[-+]?\d{{1,3}}([{grouping}]\d{{3}})+([{decimal}]\d*)?", cell):
        try:
            return float(cell.replace(grouping, "").replace(",", "."))
        except ValueError:
            if cell.lower() in NOT_MEASURED:
                return np.nan
    raise InputError(f"line {line}: {cell!r} is not a number with the decimal mark {decimal}")
