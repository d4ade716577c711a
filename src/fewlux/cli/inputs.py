"""The files that commands read beside an image: masks and noise maps."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING

from fewlux.core.errors import InputError

if TYPE_CHECKING:
    import numpy as np

    from fewlux.io import Picture


def read_map(path: str, image: "Picture") -> "np.ndarray":
    """A file of one value for each pixel or channel of `image`, with its axes in the image's order.

    Paint programs save a grey picture as RGB and add an opaque alpha; both are undone.
    """
    import numpy as np

    from fewlux.io import Picture, read

    picture = read(path)
    if picture.axes in ("yxc", "cyx"):
        array = picture.still()
        opaque = np.iinfo(array.dtype).max if array.dtype.kind in "iu" else 1
        colours = array[..., :-1] if picture.metadata.alpha and (array[..., -1] == opaque).all() else array
        if (colours == colours[..., :1]).all():
            picture = Picture(colours[..., 0], "yx")
        elif picture.channels != image.channels:
            picture = Picture(colours, "yxc")
    return picture.in_order_of(image.named_axes)


def read_noise(noise: str | None, image: "Picture") -> "float | str | np.ndarray | None":
    """What ``--noise`` stands for."""
    if noise is None:
        return None
    if noise.lower() in ("auto", "poisson"):
        return noise.lower()
    with suppress(ValueError):
        return float(noise)
    if not Path(noise).exists():
        raise InputError(f"--noise takes a number, auto, poisson or a file, and {noise} is none of them")
    return read_map(noise, image)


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
