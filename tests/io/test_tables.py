"""Where a table's heading ends and its numbers begin."""

from pathlib import Path

import pytest
from numpy.testing import assert_array_equal

from fewlux import InputError
from fewlux.io.arrays import read_array
from fewlux.io.points import read_points
from fewlux.io.tables import read_table


def read(text):
    Path("a.csv").write_text(text)
    return read_table(Path("a.csv"))


@pytest.mark.parametrize(
    "text",
    [
        "reading\nabout 2.5\n3.5\n4.5\n",
        "\nabout 2.5\n3.5\n4.5\n",
        "row\nabout 2\n3\n4\n",
        "reading\nOverflow\n3.5\n4.5\n",
        "\nabout 1,-1,1\n1,1,-1\n",
        "a,b,c\n1,x,1\n1,1,-1\n",
    ],
)
def test_a_bad_first_row_is_not_taken_for_a_heading(text):
    with pytest.raises(InputError, match=r"^line 2"):
        read(text)


@pytest.mark.parametrize(
    ("text", "values"),
    [
        ("Channel 1\n3\n4\n", [[3], [4]]),
        ("Scan\nChannel 1\n3.5\n4.5\n", [[3.5], [4.5]]),
        ("Operator,Ada\nGain,3\n1.5,2\n3,4\n", [[1.5, 2], [3, 4]]),
        ("1,so; so,2\n3,ok,4\n5,ok,6\n", [[1, 2], [3, 4], [5, 6]]),
        ("nm,450,500\n1,2,3\n", [[1, 2, 3]]),
        ("a,state,b\n1,ok,2\n3,,4\n5,re-done,6\n7,ok,8\n", [[1, 2], [3, 4], [5, 6], [7, 8]]),
    ],
)
def test_headings_and_notes_are_passed_over(text, values):
    assert_array_equal(read(text).values, values)


def test_a_column_that_turns_to_words_is_no_note():
    with pytest.raises(InputError, match="line 2: 'dead'"):
        read("1,2,3\n" + "1,2,dead\n" * 200)


def test_each_row_knows_its_line():
    assert list(read("title\n\nx;y\n1,5;2\n# pause\n\n3,5;4\n").lines) == [4, 7]


SAMPLES = [(7, 2, 1.5), (3, 9, 2.5), (4, 1, -3.0)]


def save(header, row):
    rows = (row.format(x=x, y=y, v=v, n=n) for n, (x, y, v) in enumerate(SAMPLES, 1))
    Path("a.txt").write_text("\n".join([header, *rows]), "utf-8")


@pytest.mark.parametrize(
    ("header", "row"),
    [
        ("Y (um)  X (um)  V (nm)", "{y} {x} {v}"),
        ("Y (um) X (um) V (arb. units)", "{y} {x} {v}"),
        ("y [\N{MICRO SIGN}m] x [\N{MICRO SIGN}m] v [mV]", "{y}\t{x}\t{v}"),
        ("y / um x / um v / mV", "{y} {x} {v}"),
        ("% y x V", "{y} {x} {v}"),
        ("% Model: plate\n% Nodes: 3\n% y      x      V (K) @ t=0", "{y}   {x}   {v}"),
        ("%y,x,v", "{y},{x},{v}"),
        ("# y (um) x (um) v (mV)", "{y},{x},{v}"),
        ("# columns: y x v", "{y} {x} {v}"),
        ('"y" "x" "v"', '"{n}" {y} {x} {v}'),
        ('"y"\t"x"\t"v"', '"{n}0"\t{y}\t{x}\t{v}'),
        ('"y","x","v"', '"spot{n}",{y},{x},{v}'),
        ("y x v", "{n} {y} {x} {v}"),
        ('"","y","x","v"', '"{n}","{y}","{x}","{v}"'),
        ("y,x,v", "{y},{x},{v},"),
        ("y,x,v,", "{y},{x},{v}"),
        ("when,y,x,v", "2024-05-01T12:00:0{n}.25Z,{y},{x},{v}"),
        ("y;x;when;v", "{y};{x};01.05.2024 12:00:0{n};{v}"),
        ("when y x v", "2024-05-01 12:00:0{n} {y} {x} {v}"),
        ("date time y x v", "2024-05-01 12:00:0{n} {y} {x} {v}"),
        ("y,x,v,day", "{y},{x},{v},2024-05-0{n}"),
    ],
)
def test_names_find_their_columns(header, row):
    save(header, row)
    points = read_points("a.txt")
    assert_array_equal(points.positions, [(y, x) for x, y, _ in SAMPLES])
    assert_array_equal(points.values, [v for *_, v in SAMPLES])
    assert_array_equal(read_array("a.txt:x,y"), [(x, y) for x, y, _ in SAMPLES])
    assert_array_equal(read_array("a.txt"), [(y, x, v) for x, y, v in SAMPLES])


@pytest.mark.parametrize(
    ("header", "row"),
    [
        ("y um x um v mV", "{y} {x} {v}"),
        ("// y x v", "{y} {x} {v}"),
        ("y,x,v", "{n}0,{y},{x},{v}"),
        ("y,x,v,note", "{y},{x},{v}"),
        ("# y x", "{y} {x} {v}"),
    ],
)
def test_a_header_that_fits_no_columns_is_named(header, row):
    save(header, row)
    for reading in (lambda: read_points("a.txt"), lambda: read_array("a.txt:x")):
        with pytest.raises(InputError, match="line 1: the header does not have one name for each column"):
            reading()
    assert read_points("a.txt:1,2,3").values.size == 3


def test_times_are_passed_over_without_a_header_and_under_wavelengths():
    assert_array_equal(read("2024-05-01T12:00:00,1.5\n2024-05-01T12:00:01,2.5\n").values, [[1.5], [2.5]])
    assert_array_equal(read("time,450,500\n12:00,1,2\n12:01,3,4\n").values, [[1, 2], [3, 4]])


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("a,b\n1,2 mV\n3,4 mV\n", "line 2: '2 mV' is not a number"),
        ('1.5,"see 3, 4"\n2.5,ok\n', "line 1: 'see 3, 4' is not a number"),
        ("time,v\n12:00,2\n12:01,4\nTotal,6\n", "line 4 sums up"),
        ("a state b\n1 ok 2\n3 see 7 4\n5 ok 6\n", "line 3 has 4 cells"),
    ],
)
def test_no_value_is_dropped_or_shifted(text, cause):
    with pytest.raises(InputError, match=cause):
        read(text)
