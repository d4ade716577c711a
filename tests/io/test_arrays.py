"""Readings as users save them."""

import h5py
import numpy as np
import pytest
import scipy.io
import scipy.sparse

from fewlux import InputError
from fewlux.io.arrays import read_array

TABLE = np.array([[1.5, -20], [0.25, np.nan], [1234.5, 4e-7]])


def read_text(tmp_path, text, columns="", **options):
    (tmp_path / "t.CSV").write_bytes(text.encode())
    return read_array(f"{tmp_path / 't.CSV'}{columns}", **options)


@pytest.mark.parametrize(
    "text",
    [
        "1.5,-20\n0.25,nan\n1234.5,4e-7",
        "\ufeffred,green\r\n1.5,-20\r\n0.25,\r\n1234.5,4E-07\r\n",
        "Run 5, Tuesday; lamp on\n\nred,green\n1.5,-20\n,\n\n0.25,NA\n1234.5,4e-7\n\n",
        "red\tgreen\n1.5\t-20\n0.25\t\n1234.5\t4e-7\n",
        "rot;grün\n1,5;-20\n0,25;#N/A\n1.234,5;4E-07\n",
        '"1,5","-20"\n"0,25",""\n"1234,5","4e-7"\n',
        '1.5, -20,\n0.25, NaN,\n"1,234.5", 4e-7,\n',
        "a;b\n1,5;-20\n0,25;\n1\xa0234,5;4e-7\n",
        "# saved by a script\n  1.5e+00  -2e1\n  .25   nan\n 1234.5 4e-7\n",
    ],
)
def test_tables_in_any_style_read_the_same(text, tmp_path):
    np.testing.assert_array_equal(read_text(tmp_path, text), TABLE)


@pytest.mark.parametrize("columns", [":2-3", ":red,Green", ":2,green"])
def test_columns_can_be_chosen(columns, tmp_path):
    text = "time,red,green\n9:00,1.5,-20\n9:01,0.25,\n9:02,1234.5,4e-7\n"
    np.testing.assert_array_equal(read_text(tmp_path, text, columns), TABLE)


def test_the_decimal_mark_settles_one_column_or_two(tmp_path):
    assert read_text(tmp_path, "1,5\n2,25\n", decimal=",").tolist() == [1.5, 2.25]
    assert read_text(tmp_path, "1,5\n2,25\n", decimal=".").tolist() == [[1, 5], [2, 25]]
    assert read_text(tmp_path, "a,b\n1,5\n2,25\n").tolist() == [[1, 5], [2, 25]]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("volts\n1,5\n2,25\n", "line 3: 2,25 is one number or two"),
        ("1,234;5\n2,500;6\n", "line 1: the comma in 1,234"),
        ("1.5\n\noops\n2.5\n", "line 3: 'oops'"),
        ("1.5;2\n2,5;3\n", "line 1: '1.5'"),
        ("1.5,2\n3\n", "line 2 has 1 cells"),
        ("red,green\n#DIV/0!,1\n1.5,2\n", "line 2: '#DIV/0!'"),
        ("only words\n", "no row of numbers"),
        ("", "no row of numbers"),
    ],
)
def test_what_is_unclear_is_named(text, cause, tmp_path):
    with pytest.raises(InputError, match=cause):
        read_text(tmp_path, text)


def test_binary_formats_read_the_same(tmp_path):
    np.save(tmp_path / "a.npy", TABLE)
    np.savez(tmp_path / "a.npz", y=TABLE, other=np.ones(3))
    scipy.io.savemat(tmp_path / "v5.mat", {"run": {"y": TABLE}, "note": "text", "gain": 2})
    scipy.io.savemat(tmp_path / "sparse.mat", {"y": scipy.sparse.csc_array(TABLE)})
    with h5py.File(tmp_path / "v73.mat", "w", userblock_size=512) as file:
        file.create_dataset("y", data=TABLE.T).attrs["MATLAB_class"] = np.bytes_("double")
    with (tmp_path / "v73.mat").open("r+b") as file:
        file.write(b"MATLAB 7.3 MAT-file".ljust(124) + b"\x00\x02IM")
    for name in ("a.npy", "a.npz:y", "v5.mat", "v5.mat:run.y", "sparse.mat", "v73.mat"):
        np.testing.assert_array_equal(read_array(f"{tmp_path}/{name}"), TABLE)
    with pytest.raises(InputError, match="several arrays; add one of :y, :other"):
        read_array(f"{tmp_path}/a.npz")
    for name in ("a.npy", "a.npz", "v5.mat", "v73.mat"):
        (tmp_path / name).write_bytes((tmp_path / name).read_bytes()[:150])
        with pytest.raises(InputError, match="truncated"):
            read_array(f"{tmp_path}/{name}")
