"""The tiles of a long job, kept on disk as they finish, so that it can go on after it is killed."""

import errno
import hashlib
import json
import os
import shutil
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

import numpy as np
from numpy.typing import DTypeLike

from fewlux.core.cleanup import cleaning_up
from fewlux.core.errors import InputError
from fewlux.core.files import FilePath, replacing
from fewlux.core.lazy import Edges, LazyArray, Window, block_at, mosaic
from fewlux.io.formats import npy
from fewlux.io.source import outline_of

LOCK = ".lock"


@contextmanager
def tile_folder(output: FilePath) -> Iterator[Path]:
    """The folder for the tiles of `output`, which one job has at a time.

    It stays only if the block fails or is stopped, and a tile is in it.
    """
    target = Path(output).resolve()
    folder = target.with_name(f"{target.name}.fewlux-tiles")
    folder.mkdir(parents=True, exist_ok=True)
    done = False

    def release() -> None:
        if sys.platform == "win32":
            # Windows removes no file that is open.
            lock.close()
        if done or not holds_tiles(folder):
            shutil.rmtree(folder, ignore_errors=True)

    with (folder / LOCK).open("ab") as lock:
        if not _acquire(lock):
            raise InputError(f"another job is making {output}; wait for it, or choose another output")
        with cleaning_up(release):
            yield folder
            done = True


def holds_tiles(folder: Path) -> bool:
    return any(folder.glob("[!.]*.json"))


def _acquire(file: BinaryIO) -> bool:
    """Lock `file` until it is closed. The system lets go if the process is killed."""
    try:
        if sys.platform == "win32":
            import msvcrt

            msvcrt.locking(file.fileno(), msvcrt.LK_NBLCK, 1)
        else:
            import fcntl

            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except OSError as error:
        # Some network disks have no locks, and the work must still be possible there.
        return error.errno not in (errno.EAGAIN, errno.EACCES)
    # The job before may have removed the folder since this file was opened.
    return os.fstat(file.fileno()).st_nlink > 0


class FinishedTiles:
    """A tile's files are named by a hash of all that went into it, so no other work can take it for its own.

    Each tile has the arrays of these `names`, and its totals.
    """

    def __init__(self, folder: Path, names: tuple[str, ...]) -> None:
        self.folder, self.names = folder, names
        self.stems: dict[tuple[int, ...], Path] = {}
        self.found: list[Window] = []

    def has(self, tile: Window, ingredients: bytes) -> bool:
        """Whether `tile` was made from these `ingredients` before. If not, `add` it."""
        self.stems[_corner(tile)] = self.folder / hashlib.sha256(ingredients).hexdigest()
        with suppress(OSError, EOFError, ValueError):
            self.totals(tile)
            for name in self.names:
                npy.open_source(self._path(tile, f"{name}.npy"))
            self.found.append(tile)
            return True
        return False

    def add(self, tile: Window, arrays: Mapping[str, np.ndarray], totals: Mapping[str, float]) -> None:
        for name, array in arrays.items():
            outline = outline_of(array.shape, array.dtype, None)
            with _lasting(self._path(tile, f"{name}.npy")) as path, npy.writing(path, outline) as put:
                put(array)
        with _lasting(self._path(tile, "json")) as path:
            path.write_text(json.dumps({name: float(total) for name, total in totals.items()}))

    def totals(self, tile: Window) -> dict[str, float]:
        return json.loads(self._path(tile, "json").read_text())

    def array(self, name: str, channels: int, edges: Edges, dtype: DTypeLike) -> LazyArray:
        """The whole of one array, whose tiles meet at `edges`."""

        def tile(index: tuple[int, ...]) -> np.ndarray:
            return np.load(self._path(block_at(index[1:], edges), f"{name}.npy"), "r")

        return mosaic([[0, channels], *edges], dtype, tile)

    def _path(self, tile: Window, ending: str) -> Path:
        return self.stems[_corner(tile)].with_suffix(f".{ending}")


@contextmanager
def _lasting(path: Path) -> Iterator[Path]:
    """As `replacing`, but the name cannot outlast the contents if the power fails."""
    with replacing(path) as temporary:
        yield temporary
        with temporary.open("r+b") as file:
            os.fsync(file)


def _corner(tile: Window) -> tuple[int, ...]:
    return tuple(part.start for part in tile)
