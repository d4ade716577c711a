"""The versioned ``.npz`` archive that holds priors and measurements. It never holds a pickle."""

import zipfile
import zlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from fewlux.core.errors import InputError
from fewlux.core.files import FilePath, replacing

FORMAT_VERSION = 1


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


def load_archive(path: FilePath) -> Archive:
    try:
        with Path(path).open("rb") as stream, np.lib.npyio.NpzFile(stream) as file:
            archive = Archive(path, {name: np.asarray(file[name]) for name in file.files})
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror or error}") from error
    except (zipfile.BadZipFile, zlib.error, EOFError, ValueError) as error:
        raise InputError(f"{path} is truncated, damaged or not a fewlux file ({error})") from error
    version = archive["format_version"]
    if version.shape or version.dtype.kind not in "iu":
        raise InputError(f"{path} is damaged: its format version is not a whole number")
    if version > FORMAT_VERSION:
        raise InputError(f"{path} is from a newer fewlux (format {version}, not {FORMAT_VERSION}): upgrade")
    return archive
