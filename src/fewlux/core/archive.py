"""The versioned ``.npz`` archive that holds priors and measurements. It never holds a pickle."""

import zipfile
import zlib
from collections.abc import Collection, Mapping
from math import prod
from pathlib import Path
from tokenize import TokenError
from typing import IO, Any

import numpy as np

from fewlux.core.errors import InputError, naming
from fewlux.core.files import FilePath, replacing

FORMAT_VERSION = 1
MOST_BYTES = 2**34
SHIPPED = Path(__file__).parents[1] / "trained"


class Archive(dict[str, np.ndarray]):
    """The arrays of one file. Asking for one that it lacks is bad input, not a `KeyError`."""

    def __init__(self, path: FilePath, arrays: Mapping[str, np.ndarray]) -> None:
        super().__init__(arrays)
        self.path = path

    def __missing__(self, name: str) -> np.ndarray:
        raise InputError(f"{self.path} is not a complete fewlux file: it has no {name!r}")

    @property
    def kind(self) -> str:
        return str(self["kind"])


def save_archive(path: FilePath, kind: str, arrays: Mapping[str, Any]) -> None:
    with replacing(path) as temporary, temporary.open("wb") as file:
        np.savez(file, allow_pickle=False, format_version=FORMAT_VERSION, kind=kind, **arrays)


def require_loadable(size: int) -> None:
    """Refuse a file's arrays, of `size` bytes in all, before they are read."""
    if size > MOST_BYTES:
        raise InputError(f"its arrays take {size / 2**30:,.1f} GiB, and the limit is {MOST_BYTES >> 30} GiB")


def read_npz(
    path: FilePath, names: Collection[str] | None = None, kind: str = "an .npz file of numbers"
) -> dict[str, np.ndarray]:
    """Every array of an ``.npz`` file, or those with these `names`. An error calls it not `kind`."""
    try:
        with zipfile.ZipFile(path) as file:
            entries = {
                entry.removesuffix(".npy"): entry for entry in file.namelist() if entry.endswith(".npy")
            }
            entries = {name: entry for name, entry in entries.items() if names is None or name in names}
            require_loadable(sum(_claimed_bytes(file.open(entry)) for entry in entries.values()))
            return {name: np.lib.format.read_array(file.open(entry)) for name, entry in entries.items()}
    except InputError:
        raise
    except (zipfile.BadZipFile, zlib.error, EOFError, ValueError, RuntimeError, TokenError) as error:
        raise InputError(f"it is truncated, damaged or not {kind} ({error})") from error


def _claimed_bytes(entry: IO[bytes]) -> int:
    """NumPy makes room for what a header claims before it finds that the values are not there."""
    npy = np.lib.format
    with entry:
        read_header = (
            npy.read_array_header_1_0 if npy.read_magic(entry) == (1, 0) else npy.read_array_header_2_0
        )
        shape, _, dtype = read_header(entry)
    return prod(shape) * dtype.itemsize


def load_archive(path: FilePath) -> Archive:
    try:
        with naming(path):
            archive = Archive(path, read_npz(path, kind="a fewlux file"))
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror or error}") from error
    version = archive["format_version"]
    if version.shape or version.dtype.kind not in "iu":
        raise InputError(f"{path} is damaged: its format version is not a whole number")
    if version > FORMAT_VERSION:
        raise InputError(f"{path} is from a newer fewlux (format {version}, not {FORMAT_VERSION}): upgrade")
    return archive


def load_shipped(name: str) -> Archive:
    """One of the priors that come with the package."""
    return load_archive(SHIPPED / f"{name}.npz")
