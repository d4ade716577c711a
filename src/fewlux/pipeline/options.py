"""The options that calls on files share."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, TypedDict

from fewlux.core.files import FilePath
from fewlux.core.job import start_job
from fewlux.io.formats.table import format_of
from fewlux.io.names import split_source
from fewlux.methods.table import METHODS, choose_method

# One name, several, or several between commas.
Names = FilePath | Sequence[FilePath] | None

# The options that may name a file of their own for each of several inputs, and the others that name files.
MAPS = ("known", "missing", "counts", "guides", "noise", "mask")
SHARED_FILES = ("prior", "kernel")


class TaskOptions(TypedDict, total=False):
    """They go on to the function on arrays, such as `fewlux.inpaint`."""

    method: Any
    effort: str
    prior: Any
    threads: int | None
    device: str | None
    seed: int


def paths_in(given: Names) -> list[str]:
    """One path or several, as they are spelt."""
    return [os.fspath(path) for path in ([given] if isinstance(given, str | os.PathLike) else given or ())]


def listed(names: Names) -> list[str]:
    """Each of the `names`. A file may have commas in its own."""
    parts = (
        part for name in paths_in(names) for part in ([name] if Path(name).exists() else name.split(","))
    )
    return [part.strip() for part in parts if part.strip()]


def stem_of(source: FilePath) -> str:
    """The name of an input, less its extension."""
    path = split_source(os.fspath(source))[0]
    return path.resolve().name if path.is_dir() and not format_of(path) else path.stem


def for_input(option: Any, source: FilePath) -> Any:
    """The value of one of the `MAPS` for one input: ``{name}`` in a path is that input's name."""
    if isinstance(option, list | tuple):
        return [for_input(each, source) for each in option]
    return (
        os.fspath(option).replace("{name}", stem_of(source))
        if isinstance(option, str | os.PathLike)
        else option
    )


def files_among(options: Mapping[str, Any]) -> list[str]:
    """The files that `options` may name, which no output is to replace."""
    values = [options.get(name) for name in (*MAPS, *SHARED_FILES) if name != "guides"]
    values += listed(options.get("guides")) + getattr(options.get("camera"), "files", [])
    return [os.fspath(value) for value in values if isinstance(value, str | os.PathLike)]


def check_task_options(task: str, options: Mapping[str, Any]) -> None:
    """Refuse bad `TaskOptions` before any file is read, and once however many follow."""
    from fewlux.tasks.load import open_prior

    with start_job(**{name: options[name] for name in ("effort", "threads", "seed") if name in options}):
        if any(entry.task == task for entry in METHODS):
            choose_method(task, options.get("method", "auto"), open_prior(options.get("prior")), gpu=False)
