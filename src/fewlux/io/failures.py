"""Noticing that a file could not be read or written, and saying so in one line that names it."""

import io
import logging
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from fewlux.core.errors import InputError
from fewlux.core.files import FilePath

# A library's message may quote the file's bytes at any length.
LONGEST_CAUSE = 200


@contextmanager
def failing_to(action: str, path: FilePath, temporary: Path | None = None) -> Iterator[None]:
    """Say which file an error is about. A failed write stays an `OSError`."""
    try:
        yield
    except (InputError, OSError) as error:
        if str(error).startswith(f"cannot {action} {path}: "):
            raise
        cause = str(getattr(error, "strerror", None) or error).replace(str(temporary or path), str(path))
        kind = OSError if action == "write" and isinstance(error, OSError) else InputError
        raise kind(f"cannot {action} {path}: {cause}") from error


@contextmanager
def decoding(complaint: str, logger: str = "fewlux") -> Iterator[None]:
    """Turn whatever a library raises, or logs as an error, into an `InputError` with this `complaint`.

    Decoders raise errors of every kind, and some log what they had to skip and return the rest. Nothing
    that this thread sends to `logger` is shown.
    """
    thread, errors = threading.get_ident(), []

    def hold_back(record: logging.LogRecord) -> bool:
        if record.thread == thread and record.levelno >= logging.ERROR:
            errors.append(record.getMessage())
        return record.thread != thread

    logging.getLogger(logger).addFilter(hold_back)
    try:
        yield
    except (InputError, MemoryError):
        raise
    except Exception as error:
        raise _complaint(complaint, str(error) or type(error).__name__) from error
    finally:
        logging.getLogger(logger).removeFilter(hold_back)
    if errors:
        raise _complaint(complaint, errors[0])


def _complaint(complaint: str, cause: str) -> InputError:
    return InputError(f"{complaint} ({' '.join(cause[:LONGEST_CAUSE].split())})")


class StrictFile(io.BufferedWriter):
    """Hides its descriptor from ``ndarray.tofile``, which misses a disk that fills in its last block."""

    def __init__(self, path: Path) -> None:
        super().__init__(io.FileIO(path, "w"))

    def fileno(self) -> int:
        raise io.UnsupportedOperation("fileno")

    def write_values(self, array: np.ndarray) -> None:
        self.write(np.ascontiguousarray(array).data)
