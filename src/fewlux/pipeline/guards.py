"""Checking where results will go before the work, and keeping them from replacing anything during it."""

import os
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from fewlux.core.cleanup import cleaning_up
from fewlux.core.errors import InputError
from fewlux.core.files import FilePath, protecting, require_folder
from fewlux.io.formats.table import ZARR, format_of, names_folder
from fewlux.io.names import split_source
from fewlux.io.threads import limiting_threads
from fewlux.pipeline.outcomes import Written


@contextmanager
def guarding(
    outputs: Iterable[FilePath | None],
    inputs: Iterable[FilePath | None],
    force: bool,
    threads: int | None = None,
) -> Iterator[Callable[..., Written]]:
    """The block in which `outputs` are made. None is an option that is not used.

    It gives the function ``written(facts, result=None)``, which makes what the call returns.
    """
    started, paths = time.perf_counter(), tuple(os.fspath(path) for path in outputs if path is not None)
    check_outputs(paths, inputs, force=force)

    def written(facts: Mapping[str, str], result: Any = None) -> Written:
        said = {subject: text for subject, text in facts.items() if text}
        figures = result and replace(result, image=None, uncertainty=None)
        return Written(paths, time.perf_counter() - started, said, figures)

    with ExitStack() as stack:
        stack.enter_context(protecting(() if force else paths))
        if threads is not None:
            # A task limits its own threads. This limits those that read and write.
            stack.enter_context(limiting_threads(threads))
        yield written


def check_outputs(outputs: Iterable[FilePath], inputs: Iterable[FilePath | None], *, force: bool) -> None:
    """Refuse outputs that cannot be made, or that would destroy something."""
    named = (split_source(os.fspath(path))[0] for path in inputs if path)
    sources = {path.resolve() for path in named if path.exists()}
    identities, holders = set(map(_identity, sources)), {path.parent for path in sources if path.is_file()}
    taken = set()
    for output in outputs:
        require_folder(output)
        target = Path(output).resolve()
        if target in taken:
            raise InputError(f"{output} is named for two outputs")
        taken.add(target)
        if target.parent in sources and format_of(output):
            raise InputError(f"the output {output} is inside an input folder; choose another place")
        if stores := [path for path in target.parents if path in sources and format_of(path) is ZARR]:
            raise InputError(
                f"the output {output} is inside the input {stores[0].name}; choose another place"
            )
        if target.exists():
            is_store = format_of(output) is ZARR and target.is_dir()
            if names_folder(output) and not target.is_dir():
                raise InputError(f"the output {output} names a folder, but a file of that name exists")
            if not (names_folder(output) or is_store or target.is_file()):
                raise InputError(f"the output {output} is a folder or a device, not a file")
            if _identity(target) in identities:
                raise InputError(f"the output {output} is also an input; choose another name")
            if target in holders or (is_store and any(target in path.parents for path in sources)):
                raise InputError(f"the output folder {output} holds an input; choose another folder")
            if not force and (target.is_file() or any(target.iterdir())):
                raise InputError(f"{output} exists; add --force to replace it")
        _require_permission(output, target if target.is_dir() and names_folder(output) else target.parent)


def _identity(path: Path) -> tuple[int, int]:
    """What all the names of one file share."""
    status = path.stat()
    return status.st_dev, status.st_ino


def _require_permission(output: FilePath, folder: Path) -> None:
    try:
        tempfile.TemporaryFile(dir=folder).close()
    except OSError as error:
        raise InputError(f"cannot write {output}: {error.strerror}") from error


def require_extension(path: FilePath | None, what: str, *extensions: str) -> None:
    if path is not None and Path(path).suffix.lower() not in extensions:
        raise InputError(f"{what} must end in {' or '.join(extensions)}, and {path} does not")


@contextmanager
def results_folder(path: FilePath) -> Iterator[None]:
    """Make a folder if it is new. It goes again if nothing is put in it."""
    folder = Path(path)
    is_new = not folder.is_dir()

    def remove_if_unused() -> None:
        if is_new:
            with suppress(OSError):
                folder.rmdir()

    with cleaning_up(remove_if_unused):
        folder.mkdir(parents=True, exist_ok=True)
        yield
