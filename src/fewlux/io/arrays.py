"""Arrays of numbers that are not images: a camera's readings, its patterns, a list of rows."""

import warnings
import zlib
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from fewlux.core.archive import read_npz, require_loadable
from fewlux.core.errors import InputError, naming
from fewlux.io.formats import npy
from fewlux.io.names import split_source
from fewlux.io.tables import TABLES, read_table


class MissingArrayError(InputError):
    """A file lacks an array that was asked for."""


def read_array(source: str, *, decimal: str | None = None, usual: str | None = None) -> np.ndarray:
    """The array in an ``.npy``, ``.npz``, ``.mat`` (to version 7.3) or text file, less its axes of length 1.

    Parameters
    ----------
    source
        ``FILE``, or ``FILE:NAME`` for one of several variables, or for some columns of a table.
    decimal
        A table's decimal mark, where it is ambiguous.
    usual
        The variable to take if the file has it, and `source` names none.
    """
    path, name = split_source(source)
    extension = path.suffix.lower()
    if not path.is_file():
        raise InputError(f"{source} does not exist or is not a file")
    with naming(source):
        if extension in TABLES:
            array = read_table(path, columns=name, decimal=decimal).values
        elif extension == ".npy" and name is None:
            array = npy.read(path).array
        elif extension in (".npz", ".mat"):
            variables = _variables(path)
            array = _only_or_named(variables, usual if name is None and usual in variables else name)
        else:
            raise InputError(
                f"give an .npy, or an .npz, .mat or table ({', '.join(TABLES)}) with an optional :NAME"
            )
        if array.dtype.kind not in "buif":
            raise InputError(f"it must hold real numbers, not {array.dtype}")
    return np.atleast_1d(array.squeeze())


def read_arrays(source: str, *names: str) -> list[np.ndarray]:
    """The arrays with these names in an ``.npz`` or ``.mat`` file."""
    if not Path(source).is_file():
        raise InputError(f"{source} does not exist or is not a file")
    with naming(source):
        arrays = dict(_numeric(_variables(Path(source), list(names))))
    if absent := [name for name in names if name not in arrays]:
        raise MissingArrayError(f"{source} has no array named {' or '.join(absent)}")
    return [_only_or_named(arrays, name) for name in names]


def _variables(path: Path, names: list[str] | None = None) -> Mapping[str, Any]:
    return read_npz(path, names) if path.suffix.lower() == ".npz" else _read_matlab(path, names)


def _read_matlab(path: Path, names: list[str] | None) -> dict[str, Any]:
    """Every variable, or those with these `names`."""
    import h5py
    from pymatreader import read_mat
    from scipy.io.matlab import MatReadError

    try:
        # Only version 7.3, which is HDF5, holds a variable of more than 2 GiB.
        if h5py.is_hdf5(path):
            with h5py.File(path) as file:
                require_loadable(sum(_bytes(file.get(name)) for name in names or file))
        # It warns of every MATLAB object in the file, wanted or not.
        with warnings.catch_warnings(action="ignore"):
            variables = read_mat(str(path), variable_names=names)
    except InputError:
        raise
    except (MatReadError, zlib.error, OSError, EOFError, ValueError, TypeError, IndexError) as error:
        raise InputError(f"it is truncated, damaged or not a .mat file of numbers ({error})") from error
    return {name: value for name, value in variables.items() if not name.startswith("__")}


def _bytes(node: Any) -> int:
    return sum(map(_bytes, node.values())) if isinstance(node, Mapping) else getattr(node, "nbytes", 0)


def _only_or_named(variables: Mapping[str, Any], name: str | None) -> np.ndarray:
    arrays = dict(_numeric(variables))
    if name is None and len(arrays) == 1:
        (name,) = arrays
    if name not in arrays:
        lack = "it holds several arrays" if name is None else f"it has no array {name!r}"
        raise InputError(
            f"{lack}; add one of :{', :'.join(arrays)} to its name" if arrays else "it holds no array"
        )
    array = arrays[name]
    if _is_sparse(array):
        from fewlux.sensing.checks import require_room

        require_room(*array.shape)
        return array.toarray()
    return np.asarray(array)


def _numeric(variables: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """The arrays among `variables`, with the fields of a MATLAB structure as ``structure.field``."""
    for name, value in variables.items():
        if isinstance(value, Mapping):
            yield from _numeric(value, f"{prefix}{name}.")
        elif _is_sparse(value) or (isinstance(value, np.ndarray) and value.ndim):
            yield prefix + name, value


def _is_sparse(value: object) -> bool:
    return hasattr(value, "toarray")
