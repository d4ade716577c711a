"""Writing a file so that a failure leaves nothing half done."""

import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from os import PathLike
from pathlib import Path

from fewlux.core.errors import InputError

FilePath = str | PathLike[str]


def require_folder(path: FilePath) -> None:
    """Refuse an output path whose folder does not exist."""
    if not Path(path).parent.is_dir():
        raise InputError(f"the output folder {Path(path).parent} does not exist")


@contextmanager
def replacing(path: FilePath) -> Iterator[Path]:
    """A temporary path with the same extension, which becomes `path` if the block succeeds."""
    require_folder(path)
    target = Path(path).resolve()
    temporary = target.with_name(f".fewlux-{secrets.token_hex(6)}{Path(path).suffix}")
    try:
        yield temporary
        temporary.replace(target)
    finally:
        temporary.unlink(missing_ok=True)
