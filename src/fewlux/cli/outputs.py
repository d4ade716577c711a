"""Checking where results will go, before the work."""

import tempfile
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

from fewlux.core.errors import InputError, shape_text
from fewlux.core.files import FilePath, require_folder

if TYPE_CHECKING:
    from fewlux.io import Picture


def check_outputs(
    outputs: Iterable[FilePath | None], inputs: Iterable[FilePath | None], *, force: bool
) -> None:
    """Refuse outputs that cannot be made, or that would destroy something. None is an unused option."""
    sources = [Path(path) for path in inputs if path]
    taken = set()
    for output in (path for path in outputs if path is not None):
        require_folder(output)
        target = Path(output).resolve()
        if target in taken:
            raise InputError(f"{output} is named for two outputs")
        taken.add(target)
        if target.exists():
            if not target.is_file():
                raise InputError(f"the output {output} is a folder or a device, not a file")
            if any(source.exists() and target.samefile(source) for source in sources):
                raise InputError(f"the output {output} is also an input; choose another name")
            if not force:
                raise InputError(f"{output} exists; add --force to replace it")
        try:
            tempfile.TemporaryFile(dir=target.parent).close()
        except OSError as error:
            raise InputError(f"cannot write {output}: {error.strerror}") from error


def require_extension(path: str, what: str, *extensions: str) -> None:
    if Path(path).suffix.lower() not in extensions:
        raise InputError(f"{what} must end in {' or '.join(extensions)}, and {path} does not")


def check_holds(output: str, like: "Picture", dtype: str | None) -> None:
    """Refuse an output whose format cannot hold a result shaped like the input, in `dtype` or its type."""
    from fewlux.core.numbers import result_type
    from fewlux.io import check_writable

    wanted = result_type(dtype, like.array.dtype)
    check_writable(output, like.array.shape, wanted, axes=like.named_axes, metadata=like.metadata)


def describe(output: str, picture: "Picture") -> str:
    """The shape, axes and type of what was written, for the closing line."""
    from fewlux.io.formats import format_of

    format = format_of(output)
    loss = f", as lossy {format.name}" if format and format.lossy else ""
    return f"{shape_text(picture.array.shape)} ({picture.named_axes}) {picture.array.dtype}{loss}"
