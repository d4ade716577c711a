"""Writing a file so that a failure leaves nothing half done, and replaces nothing by surprise."""

import errno
import os
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from itertools import count
from pathlib import Path

from fewlux.core.cleanup import cleaning_up, unbroken
from fewlux.core.errors import InputError

FilePath = str | os.PathLike[str]

NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)

# One set for each `protecting` block that is open. Any thread may publish, so they belong to the process.
_protected: list[set[Path]] = []


def require_folder(path: FilePath) -> None:
    """Refuse an output path whose folder does not exist."""
    if not Path(path).parent.is_dir():
        raise InputError(f"the output folder {Path(path).parent} does not exist")


def extension_of(path: FilePath) -> str:
    """The extension as it is spelt, with both parts of one such as ``.ome.tif``."""
    name = Path(path)
    inner = Path(name.stem).suffix
    return inner + name.suffix if inner.lower() == ".ome" else name.suffix


@contextmanager
def temporary_path(folder: Path, ending: str = "") -> Iterator[Path]:
    """An unused name in `folder`. Whatever has that name when the block ends is removed."""
    path = folder / f".fewlux-{os.urandom(6).hex()}{ending}"
    with cleaning_up(partial(_remove, path)):
        yield path


def _remove(path: Path) -> None:
    if path.is_dir():
        shutil.rmtree(path, ignore_errors=True)
    else:
        path.unlink(missing_ok=True)


@contextmanager
def protecting(paths: Iterable[FilePath]) -> Iterator[None]:
    """Within the block, an output at one of `paths` replaces nothing.

    If something is in its place when the output is ready, the output gets an unused name nearby, and an
    `InputError` gives both names. An empty folder is in nobody's way.
    """
    places = set(map(_place, paths))
    with unbroken:
        _protected.append(places)
    try:
        yield
    finally:
        with unbroken:
            _protected.remove(places)


def is_protected(path: FilePath) -> bool:
    """Whether a `protecting` block covers `path`."""
    place = _place(path)
    with unbroken:
        return any(place in places for places in _protected)


def _place(path: FilePath) -> Path:
    """The last part is not resolved, since a link may appear there later."""
    return Path(path).parent.resolve() / Path(path).name


@contextmanager
def replacing(path: FilePath, scratch: Path | None = None) -> Iterator[Path]:
    """A temporary path with the same extension, which becomes `path` if the block succeeds.

    The block may make a file or a folder there. It lies in `scratch`, or else beside `path`.
    """
    require_folder(path)
    with temporary_path(scratch or Path(path).resolve().parent, extension_of(path)) as temporary:
        try:
            yield temporary
            publish(temporary, path)
        except OSError as error:
            # The system's message names no file, or one that the user has never heard of.
            if error.errno not in NO_ROOM and str(temporary) not in str(error):
                raise
            cause = error.strerror or str(error).removeprefix(f"cannot write {temporary}: ")
            raise OSError(f"cannot write {path}: {cause}") from error


def publish(new: Path, path: FilePath) -> None:
    """Give a finished file or folder its name."""
    target = Path(path).resolve()
    if is_protected(path):
        if not _move_if_free(new, target):
            raise set_aside(new, path)
    elif new.is_dir() and target.is_dir():
        _replace_folder(new, target)
    else:
        if target.is_file():
            # A private file stays private.
            with suppress(OSError):
                shutil.copymode(target, new)
        new.replace(target)


def publish_into(new: Path, path: FilePath) -> None:
    """Move the files of a finished folder into the folder `path`, which keeps its other files."""
    target, files = Path(path).resolve(), sorted(new.iterdir())
    with unbroken:
        if not is_protected(path):
            for file in files:
                file.replace(target / file.name)
            return
        for done, file in enumerate(files):
            if not _move_if_free(file, target / file.name):
                for moved in files[:done]:
                    (target / moved.name).rename(moved)
                raise set_aside(new, path)


def set_aside(new: Path, path: FilePath) -> InputError:
    """Move an output whose place is taken to an unused name nearby, and give the error that says so."""
    wanted = Path(path) if Path(path).name else Path(path).resolve()
    extension = extension_of(wanted)
    stem = wanted.name.removesuffix(extension)
    for number in count(1):
        nearby = wanted.with_name(f"{stem}-new{number if number > 1 else ''}{extension}")
        if not is_protected(nearby) and not nearby.exists() and _move_if_free(new, nearby):
            break
    return InputError(
        f"cannot write {path}: something else was put there during the work, and only --force replaces it; "
        f"the result is in {nearby}"
    )


def _move_if_free(new: Path, target: Path) -> bool:
    """Rename `new` unless `target` is taken. The file system decides that, in one step."""
    try:
        with unbroken:
            if new.is_dir():
                # A rename replaces neither a file nor a folder that holds anything.
                new.rename(target)
            else:
                _move_file(new, target)
    except OSError as error:
        if error.errno not in (errno.EEXIST, errno.ENOTEMPTY, errno.ENOTDIR):
            raise
        return False
    return True


def _move_file(new: Path, target: Path) -> None:
    """Raises `FileExistsError` where a rename would replace."""
    try:
        target.hardlink_to(new)
    except OSError:
        # FAT and some network disks have no links, so the name is claimed with an empty file.
        target.touch(exist_ok=False)
        new.replace(target)
    else:
        new.unlink()


def _replace_folder(new: Path, target: Path) -> None:
    """A rename replaces no folder that holds anything, so the earlier one is moved aside."""
    with temporary_path(target.parent, "-earlier") as earlier, unbroken:
        try:
            target.rename(earlier)
            new.rename(target)
        finally:
            if not target.exists():
                earlier.rename(target)
