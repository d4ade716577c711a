"""The ``FILE:NAME`` form, which picks an image, a variable, a layer or some columns of a file."""

from collections.abc import Sequence
from pathlib import Path

from fewlux.core.errors import InputError

MOST_LISTED = 12


def split_source(source: str) -> tuple[Path, str | None]:
    """``FILE`` or ``FILE:NAME`` as the file and the name."""
    file, _, name = source.rpartition(":")
    if file and not Path(source).exists() and Path(file).exists():
        return Path(file), name
    return Path(source), None


def choose(path: Path, names: Sequence[str], wanted: str | None) -> int:
    """The index of the image that is `wanted`: by its name, a part of its path, or its number from 1."""
    if wanted is None and len(names) == 1:
        return 0
    if not names:
        raise InputError("it holds no image")
    if wanted is not None:
        word, folded = wanted.strip("/").casefold(), [name.casefold() for name in names]
        if folded.count(word) == 1:
            return folded.index(word)
        if word.isdecimal() and 1 <= int(word) <= len(names):
            return int(word) - 1
        found = [index for index, name in enumerate(folded) if f"/{word}/" in f"/{name}/"]
        if len(found) == 1:
            return found[0]
    labels = [
        name if name and names.count(name) == 1 else str(number) for number, name in enumerate(names, 1)
    ]
    listed = ", ".join(labels[:MOST_LISTED]) + ", ..." * (len(labels) > MOST_LISTED)
    cause = f"{wanted!r} names none of its images" if wanted else f"it holds {len(names)} separate images"
    raise InputError(f"{cause} ({listed}); name one, as in {path}:{labels[0]}")
