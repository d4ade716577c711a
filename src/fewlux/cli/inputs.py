"""Options whose values are files: masks and noise maps."""

from contextlib import suppress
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

    from fewlux.io import read

    picture = read(path)
    array, axes = picture.array, picture.axes
    if axes is None or not set(axes) <= set("yxc"):
        return array
    array = picture.still()
    opaque = np.iinfo(array.dtype).max if array.dtype.kind in "iu" else 1
    colours = array[..., :-1] if picture.metadata.alpha and (array[..., -1] == opaque).all() else array
    if colours.size and (colours == colours[..., :1]).all():
        array, axes = colours[..., 0], "yx"
    else:
        array, axes = (array if picture.channels == image.channels else colours), "yxc"
    order = [axes.index(letter) for letter in image.named_axes if letter in axes]
    return array.transpose(order) if len(order) == array.ndim else array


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
