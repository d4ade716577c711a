"""Doing the same to many files."""

import os
import re
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from fewlux import io
from fewlux.core.errors import InputError
from fewlux.core.files import FilePath, require_folder
from fewlux.core.numbers import result_type
from fewlux.io.formats.table import TIFF, ZARR, format_of, names_folder
from fewlux.io.names import split_source
from fewlux.pipeline.guards import check_outputs, results_folder
from fewlux.pipeline.options import MAPS, check_task_options, files_among, for_input, paths_in, stem_of
from fewlux.pipeline.outcomes import FAILURES, Failure, Written

# The options that name more outputs, and the extension of those in a folder.
EXTRAS = {"uncertainty": ".tif", "report": ".html", "save_noise": ".npz"}


@dataclass(frozen=True)
class _Call:
    source: str
    output: str
    options: Mapping[str, Any]

    @property
    def outputs(self) -> list[FilePath]:
        return [self.output, *(self.options[name] for name in EXTRAS if self.options.get(name) is not None)]


def process_files(
    work: Callable[..., Written],
    sources: Sequence[FilePath],
    output: FilePath,
    *,
    format: str | None = None,
    on_done: Callable[[Written | Failure], object] | None = None,
    **options: Any,
) -> list[Written | Failure]:
    """Do the same to each of several files, as a command does. One that fails does not stop the rest.

    Every output is checked before any work.

    Parameters
    ----------
    work : callable
        `inpaint_file`, `denoise_file`, `upscale_file`, `suggest_file`, `measure_file` or `recover_file`.
    sources : sequence of paths
        The inputs.
    output : path
        A folder, which is made if it is new, and where each result takes its input's name. With one input
        it may be the result itself, and an error is then raised and not returned.
    format : str, optional
        The results' extension. By default it is their input's, where that format is lossless.
    on_done : callable, optional
        Called with each outcome as it comes.
    **options
        Those of `work`. ``{name}`` in the path of a mask, a map or a guide is each input's name, less its
        extension. ``uncertainty``, ``report`` and ``save_noise`` name folders if `output` does.

    Returns
    -------
    list of Written or Failure
        One for each input, in order.

    Examples
    --------
    >>> from glob import glob
    >>> from fewlux import pipeline
    >>> scans, work = glob("scans/*.tif"), pipeline.inpaint_file
    >>> pipeline.process_files(work, scans, "filled", known="masks/{name}.png")  # doctest: +SKIP
    """
    task, names, output = work.__name__.removesuffix("_file"), paths_in(sources), os.fspath(output)
    notify = on_done or (lambda outcome: None)
    if len(names) == 1 and not (_is_folder(output) and _makes_one_file(task, names[0], options)):
        if format is not None:
            raise InputError("--format is for results that go into a folder under their inputs' names")
        notify(written := work(names[0], output, **_own_options(names[0], options)))
        return [written]

    check_task_options(task, options)
    folders = {name: os.fspath(options[name]) for name in EXTRAS if options.get(name) is not None}
    outcomes: list[Written | Failure] = []
    with ExitStack() as stack:
        for option, folder in {"-o": output, **{f"--{name}": path for name, path in folders.items()}}.items():
            _require_folder_name(option.replace("_", "-"), folder)
            stack.enter_context(results_folder(folder))
        calls = []
        for source in names:
            extension = _extension(task, source, options) if format is None else f".{format.lstrip('.')}"
            extras = {name: _inside(folder, source, EXTRAS[name]) for name, folder in folders.items()}
            calls.append(
                _Call(source, _inside(output, source, extension), _own_options(source, options) | extras)
            )
        _check(calls, force=options.get("force", False))
        for call in calls:
            outcomes.append(_attempt(work, call))
            notify(outcomes[-1])
    return outcomes


def _own_options(source: str, options: Mapping[str, Any]) -> dict[str, Any]:
    return {name: for_input(value, source) if name in MAPS else value for name, value in options.items()}


def _attempt(work: Callable[..., Written], call: _Call) -> Written | Failure:
    try:
        return work(call.source, call.output, **call.options)
    except FAILURES as error:
        # Its frames would keep the input's arrays in memory.
        error.__cause__ = error.__context__ = None
        return Failure(call.source, error.with_traceback(None))


def _check(calls: Sequence[_Call], *, force: bool) -> None:
    makers: dict[str, _Call] = {}
    for call in calls:
        # Many file systems take names that differ only in case for one.
        if (other := makers.setdefault(call.output.casefold(), call)) is not call:
            raise InputError(f"{other.source} and {call.source} would both be written to {call.output}")
    inputs = {path for call in calls for path in (call.source, *files_among(call.options))}
    check_outputs([path for call in calls for path in call.outputs], inputs, force=force)


def _inside(folder: str, source: str, extension: str) -> str:
    """The place in `folder` of a result. One of several images in a file adds its own name to the file's."""
    (path, image), stem = split_source(source), stem_of(source)
    if image and (format := format_of(path)) and (format is TIFF or format.is_instrument):
        base, mark, rest = stem.partition(".ome")
        stem = f"{base}-{re.sub(r'[^0-9A-Za-z]+', '-', image).strip('-')}{mark}{rest}"
    return str(Path(folder, stem)) + (extension or "/")


def _extension(task: str, source: str, options: Mapping[str, Any]) -> str:
    """That of a result in the output folder. It is empty for a folder of frames."""
    is_table, format = options.get("shape") is not None, format_of(source)
    if task == "measure":
        return ".npz"
    if task == "suggest":
        return ".csv" if is_table else ".png" if format and not format.streams else ".tif"
    if options.get("for_viewing"):
        return ".png" if _makes_one_file(task, source, options) else ".tif"
    if task == "recover" or is_table:
        return ".tif"
    dtype = options.get("dtype")
    return io.result_extension(source, None if dtype is None else result_type(dtype, dtype).name)


def _makes_one_file(task: str, source: str, options: Mapping[str, Any]) -> bool:
    """Whether the result is a still, so that a folder can only be where to put it."""
    axes, format = options.get("axes"), format_of(source)
    if task == "measure" or options.get("shape") is not None:
        return True
    try:
        if task == "recover":
            from fewlux.pipeline.compressive import open_measurement

            taken = open_measurement(
                source,
                options.get("camera"),
                for_input(options.get("mask"), source),
                options.get("shift", 0),
                options.get("bayer"),
                axes,
            )
            return set(taken.axes(axes)) <= set("yxc")
        if Path(source).is_file() and not (format and format.streams):
            return True
        return not io.open_source(source, axes=axes).outline.outer_axes
    except InputError:
        # The work itself will name the cause.
        return False


def _is_folder(path: str) -> bool:
    return names_folder(path) and (path.endswith("/") or Path(path).is_dir())


def _require_folder_name(option: str, path: str) -> None:
    is_folder = Path(path).is_dir() and format_of(path) is not ZARR
    if not is_folder and (Path(path).exists() or not names_folder(path)):
        raise InputError(f"for several inputs {option} names a folder, and {path} is a file's name")
    require_folder(path)
