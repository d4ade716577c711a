"""Tables of numbers in text, as spreadsheets and scripts save them. What is ambiguous is refused."""

import csv
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import filterfalse
from pathlib import Path
from unicodedata import normalize

import numpy as np

from fewlux.core.errors import InputError

TABLES = (".csv", ".tsv", ".txt", ".dat")
MOST_BYTES = 2**30
# The style of a table is taken from this many lines at either end.
SAMPLE = 50

NOT_MEASURED = {"", "na", "n/a", "#n/a", "null", "none"}
NUMBER = re.compile(r"[-+]?([\d.,]*\d[.,]?(e[-+]?\d+)?|nan|inf)", re.IGNORECASE)
TIME = re.compile(r"\d+[-/]\w+[-/]\d+|\d\d?\.\d\d?\.\d{4}|\d+:\d\d|\d{8}T\d")
# What instruments and spreadsheets write where a reading failed.
FAILED_READING = re.compile(
    r"#.*[!?]|\?+|err(or)?|fail(ed)?|invalid|missing|over ?(flow|load|range)|ovf|ovld|saturated|timeout",
    re.IGNORECASE,
)
# A spreadsheet's #N/A and #DIV/0! are cells, not comments.
COMMENT = re.compile(r"\s*(%+|#+(?!N/A|[A-Z/0]+[!?]))\s*(\w+: )?")

# A line's number, from 1, and its text.
Line = tuple[int, str]


@dataclass(frozen=True)
class Table:
    """A table's numbers, and the text above them.

    Attributes
    ----------
    values : (rows, columns) ndarray
        NaN stands for an empty cell.
    headers
        Each line above the numbers that has a cell for every column: names, but also units or a title.
    lines
        The number of each row's line, from 1, if the table is text.
    misfits
        The words of each other line above the numbers, by its number.
    """

    values: np.ndarray
    headers: Sequence[Sequence[str]] = ()
    lines: Sequence[int] | None = None
    misfits: Sequence[tuple[int, Sequence[str]]] = ()


def read_table(path: Path, *, columns: str | None = None, decimal: str | None = None) -> Table:
    """Read the numbers below any title and header lines.

    Empty rows, lines that start with ``#`` or ``%``, row names and columns of words or times are skipped.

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
    lines = _lines(path)
    rows = [line for line in lines if not COMMENT.match(line[1])]
    delimiter = _delimiter(rows, decimal)
    sample = [_cells(line, delimiter) for line in rows[:SAMPLE] + rows[SAMPLE:][-SAMPLE:]]
    sample = [cells for cells in sample if any(map(NUMBER.fullmatch, cells))]
    if not sample:
        raise InputError("it has no row of numbers")
    if re.match(r"(?i)\W*(total|sum|mean|average)\b", rows[-1][1]):
        raise InputError(f"line {rows[-1][0]} sums up the others; delete it, or start it with #")
    by_column = list(zip(*(cells for cells in sample if len(cells) == len(sample[-1])), strict=True))
    body = rows[_first_row(rows, delimiter, by_column) :]

    width = len(_cells(body[0], delimiter))
    filled = max(index + 1 for index, column in enumerate(by_column) if any(column))
    has_row_names = _are_row_names(body[:SAMPLE], delimiter)
    headers, misfits = [], []
    for line in lines[: lines.index(body[0])]:
        if names := _header(line, delimiter, range(min(filled, width), width + 1), has_row_names):
            headers.append(names)
        else:
            misfits.append((line[0], _words(line[1])))

    if columns is None:
        notes = {index for index, column in enumerate(by_column) if _holds_notes(column)}
        first = 1 if has_row_names and headers and not headers[-1][0] else 0
        used = [index for index in range(first, width) if index not in notes]
    else:
        used = [index for name in columns.split(",") for index in _indices(name, width, headers, misfits)]
    values, used = _numbers(body, delimiter, used, decimal)
    if np.isnan(values).all():
        raise InputError("it has no row of numbers")
    headers = [[names[index] for index in used] for names in headers]
    return Table(values, headers, [number for number, _ in body], misfits)


def misfit_error(number: int) -> InputError:
    """The error for names that are needed, in a line that has too many or too few of them."""
    return InputError(
        f"line {number}: the header does not have one name for each column; "
        "mend it, or give the columns by number, as in FILE:2,1,3"
    )


def _lines(path: Path) -> list[Line]:
    """The lines that are not empty."""
    if (size := path.stat().st_size) > MOST_BYTES:
        raise InputError(
            f"it is {size / 2**30:,.1f} GiB, and a table may be {MOST_BYTES >> 30} GiB; save it as .npy"
        )
    text = path.read_text("utf-8-sig", errors="replace")
    if "\0" in text:
        raise InputError("it is not UTF-8 text; save it as CSV UTF-8")
    text = normalize("NFKC", text).replace("\N{MINUS SIGN}", "-")
    return [(number, line) for number, line in enumerate(text.split("\n"), 1) if line.strip(" \t,;|\x1a")]


def _delimiter(rows: list[Line], decimal: str | None) -> str:
    """What parts the cells of the last rows of numbers, since a title may hold anything."""
    numeric = [line for line in rows[-SAMPLE:] if re.match(r'[\s"]*[-+]?[.,]?\d', line[1])]
    last = numeric + rows[-1:]
    text = re.sub(r'"[^"\n]*"', "0.0", "\n".join(line.strip() for _, line in last))
    for delimiter in "\t;|":
        # One in a note here and there parts nothing.
        if 2 * sum(delimiter in line for line in text.split("\n")) >= len(last) > 0:
            return delimiter
    if decimal == "," or "," not in text or re.search(r"(?m)(^| )[-+]?\d+,\d+ +[-+]?\d", text):
        return " "
    has_two_names = any(re.fullmatch(r"[^,]*,\W*[^\W\d][^,]*", line) for _, line in rows[:SAMPLE])
    if not (decimal or has_two_names) and re.fullmatch(
        r"(?i)(\s*([-+]?\d++(,\d++(e[-+]?\d++)?)?|nan))++", text
    ):
        number, line = next(line for line in reversed(last) if "," in line[1])
        raise InputError(
            f"line {number}: {line.strip()} is one number or two; give --decimal , or --decimal ."
        )
    return ","


def _cells(line: Line, delimiter: str) -> list[str]:
    number, text = line
    if delimiter == " ":
        # A date and its time of day are one cell.
        text = re.sub(r"(\d[-/.]\w+[-/.]\d+) (?=\d+:\d\d)", r"\1T", text.strip())
    try:
        cells = next(csv.reader([text], delimiter=delimiter, skipinitialspace=True))
    except csv.Error as error:
        raise InputError(f"line {number}: {error}") from error
    # Spaces that are left inside a number group its thousands.
    return [re.sub(r"(?<=\d) (?=\d{3}\b)", "", cell.strip()) for cell in cells] if " " in text else cells


def _is_reading(cell: str) -> bool:
    return cell.lower() in NOT_MEASURED or bool(NUMBER.fullmatch(cell))


def _holds_notes(column: Sequence[str]) -> bool:
    """Times, or words. A number with a unit, or a failed reading, is not passed over."""
    words = [cell for cell in column if not _is_reading(cell)]
    doubtful = (cell for cell in words if re.search(r"\d", cell) or FAILED_READING.fullmatch(cell))
    return bool(words) and not any(map(NUMBER.fullmatch, column)) and all(map(TIME.match, doubtful))


def _first_row(rows: list[Line], delimiter: str, by_column: Sequence[Sequence[str]]) -> int:
    """The index of the first row that has numbers and times where the last rows do."""
    notes = {index for index, column in enumerate(by_column) if not any(map(NUMBER.fullmatch, column))}
    timed = {index for index, column in enumerate(by_column) if TIME.match(column[-1])}
    heading: list[list[str]] = [[], []]
    for line in rows:
        own = {at: cell for at, cell in enumerate(_cells(line, delimiter)) if at not in notes - timed}
        cells = ["0" if at in timed and TIME.match(cell) else cell for at, cell in own.items()]
        if all(map(_is_reading, cells)) and any(own[at] for at in own.keys() - timed):
            break
        heading.append(cells)
    else:
        raise InputError(f"it has no row of numbers: line {rows[-1][0]} holds text among its numbers")
    first, word = len(heading) - 2, next(filterfalse(_is_reading, " ".join(heading[-1]).split()), None)
    if word and _may_be_data(heading[-1], heading[-2], cells):
        raise InputError(f"line {rows[first - 1][0]}: {word!r} is not a number; start a heading with #")
    return first


def _may_be_data(cells: list[str], above: list[str], below: list[str]) -> bool:
    """Whether the line above the first row of numbers is more like a row with a bad cell than a heading."""
    words, width = " ".join(cells).split(), len(below)
    numbers = list(filter(NUMBER.fullmatch, words))
    has_decimals, decimals_below = (bool(re.search("[.,]", "".join(row))) for row in (numbers, below))
    if len(words) - 1 == len(numbers) == width:
        # "Channel 1" over one column is a name, unless there is another and the values are whole too.
        return has_decimals == decimals_below and (has_decimals or bool(above) or width > 2)
    if len(cells) != width:
        return False
    if all(_is_reading(cell) or FAILED_READING.fullmatch(cell) for cell in cells):
        return True
    # Two cells may be a setting and its value, and a header may name columns by wavelength.
    under_names = len(above) == width and (has_decimals or (width > 2 and bool(numbers)))
    return under_names or (width > 2 and bool(NUMBER.fullmatch(cells[0])))


def _are_row_names(body: list[Line], delimiter: str) -> bool:
    """Whether the first column may name the rows: it alone is quoted, or it counts them."""
    firsts = [_cells(line, delimiter)[0] for line in body]
    is_quoted = all(text.lstrip().startswith('"') and text.count('"') == 2 for _, text in body)
    return is_quoted or any(firsts == [str(n + start) for n in range(len(body))] for start in (0, 1))


def _words(text: str) -> list[str]:
    """The words of a line. A unit in brackets stays with the word before it."""
    return re.findall(r'[^\s,;|"]+(?:\s+(?:[(\[][^)\]]*[)\]]|/\s*\S+))?', COMMENT.sub("", text, count=1))


def _header(line: Line, delimiter: str, widths: range, has_row_names: bool) -> list[str] | None:
    """A name for each column, if the line has them. Empty columns at the end need none."""
    mark = COMMENT.match(line[1])
    text = line[1][mark.end() :] if mark else line[1]
    # A script may part the names in another way than the numbers.
    splits = [re.split(r"\s{2,}|\t", text.replace('"', "").strip()), _words(text)]
    splits.append(_words(re.sub(r"(?i)\bdate\s+time\b", "time", text)))
    if delimiter != " " or '"' in text:
        splits.insert(0, _cells((line[0], text or " "), delimiter))
    # R gives its row names no place in the header.
    for names in splits + [["", *names] for names in splits if has_row_names]:
        if len(names) >= widths[0] and not any(names[widths[-1] :]):
            return (names + [""] * widths[-1])[: widths[-1]]
    return None


def _indices(
    column: str, width: int, headers: Sequence[Sequence[str]], misfits: Sequence[tuple[int, Sequence[str]]]
) -> range:
    """The columns that a number from 1, a range or a name stands for."""
    span = re.fullmatch(r"(\d+)(?:-(\d+))?", column.strip())
    if span and 1 <= int(span[1]) <= int(span[2] or span[1]) <= width:
        return range(int(span[1]) - 1, int(span[2] or span[1]))
    wanted = re.compile(re.escape(normalize("NFKC", column).strip()) + r"(\s*[(\[/].*)?", re.IGNORECASE)
    # Of a title and a header that hold the word, the header is the later.
    for names in reversed(headers):
        if found := [index for index, name in enumerate(names) if wanted.fullmatch(name)]:
            best = min(found, key=lambda index: len(names[index]))
            return range(best, best + 1)
    if found := [number for number, words in misfits if any(map(wanted.fullmatch, words))]:
        raise misfit_error(found[-1])
    raise InputError(f"it has no column {column!r}; give a name in its header, or a number from 1 to {width}")


def _numbers(
    body: list[Line], delimiter: str, used: list[int], decimal: str | None
) -> tuple[np.ndarray, list[int]]:
    """The values in the columns `used`, less those that are empty throughout, and which are left."""
    texts, plain = [text for _, text in body], delimiter.strip(" ") or None
    if decimal != "," and {len(text.split(plain)) for text in texts} == {len(_cells(body[0], delimiter))}:
        # This is ten times as fast, if every cell is written as Python would.
        with suppress(ValueError):
            return np.loadtxt(texts, comments=None, delimiter=plain, usecols=used, ndmin=2), used
    rows = [(line[0], _cells(line, delimiter)) for line in body]
    for number, cells in rows:
        if len(cells) != len(rows[0][1]):
            raise InputError(
                f"line {number} has {len(cells)} cells, but line {rows[0][0]} has {len(rows[0][1])}"
            )
    used = [index for index in used if any(cells[index] for _, cells in rows)]
    picked = [(number, cells[index]) for number, cells in rows for index in used]
    decimal = decimal or _decimal_mark([(n, cell) for n, cell in picked if "," in cell and _is_reading(cell)])
    values = np.array([_number(cell, decimal, number) for number, cell in picked])
    return values.reshape(len(rows), len(used)), used


def _decimal_mark(with_commas: list[tuple[int, str]]) -> str:
    if not with_commas:
        return "."
    if all(re.fullmatch(r"[-+]?[1-9]\d{0,2},\d{3}", cell) for _, cell in with_commas):
        number, cell = with_commas[0]
        raise InputError(
            f"line {number}: the comma in {cell} marks decimals or thousands; say --decimal , or --decimal ."
        )
    # Where both marks occur, the one that comes last in a cell is the decimal one.
    return "." if any(re.search(r",.*\.", cell) for _, cell in with_commas) else ","


def _number(cell: str, decimal: str, line: int) -> float:
    if cell.lower() in NOT_MEASURED:
        return np.nan
    grouping = "," if decimal == "." else "."
    if grouping not in cell or re.fullmatch(rf"[-+]?\d{{1,3}}([{grouping}]\d{{3}})+([{decimal}]\d*)?", cell):
        with suppress(ValueError):
            return float(cell.replace(grouping, "").replace(",", "."))
    raise InputError(f"line {line}: {cell!r} is not a number with the decimal mark {decimal}")
