"""What commands share in reading their input."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING

from fewlux.core.errors import InputError

if TYPE_CHECKING:
    import numpy as np

    from fewlux.io import Picture, Source


def read_noise(noise: str | None, image: "Picture") -> "float | str | np.ndarray | Source | None":
    """What ``--noise`` stands for."""
    from fewlux.cli.maps import open_map

    if noise is None:
        return None
    if noise.lower() in ("auto", "poisson"):
        return noise.lower()
    with suppress(ValueError):
        return float(noise)
    if not Path(noise).exists():
        raise InputError(f"--noise takes a number, auto, poisson or a file, and {noise} is none of them")
    return open_map(noise, image)


def describe_noise(noise: str | None, level: object) -> str:
    """What was assumed about noise, for the closing line. `level` is the estimate, if one was asked for."""
    if noise is None:
        return "samples taken as exact"
    return f"noise estimated at {level:.3g}" if noise.lower() == "auto" else f"noise {noise}"


@contextmanager
def naming(path: str) -> Iterator[None]:
    """Say which of several files an error is about."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{path}: {error}") from error
