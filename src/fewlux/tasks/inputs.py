"""The arrays that a task is given, lined up as planes and read a window at a time."""

from typing import Any

import numpy as np

from fewlux.core.axes import align, to_planes
from fewlux.core.errors import InputError
from fewlux.core.lazy import Window, is_dask, shape_of
from fewlux.core.numbers import real_data
from fewlux.tiling.task import Inputs
from fewlux.tasks.arguments.render_options import Guides, guide_planes

MAPS = {
    "known": "the known mask",
    "missing": "the missing mask",
    "noise": "the noise map",
    "counts": "counts",
}
GUIDE = "guide"


def gather(image: Any, axes: str, guides: Guides = None, **maps: Any) -> Inputs:
    """`image`, its `guides`, and those of the `MAPS` that are given. No value is looked at."""
    array = real_data(image, "the image")
    inputs = {"image": to_planes(array, axes)}
    if np.ma.isMaskedArray(image):
        inputs["masked"] = to_planes(np.ma.getmaskarray(image), axes)
    elif is_dask(image) and np.ma.isMaskedArray(image._meta):
        inputs["masked"] = to_planes(image.map_blocks(np.ma.getmaskarray, meta=np.empty(0, bool)), axes)
    if maps.get("known") is not None and maps.get("missing") is not None:
        raise InputError("give known or missing, not both")
    for name, given in maps.items():
        if given is not None:
            values = real_data(given, MAPS[name])
            one_for_all = name == "noise" and not values.ndim
            aligned = values[(None,) * inputs["image"].ndim] if one_for_all else None
            inputs[name] = align(values, MAPS[name], array.shape, axes) if aligned is None else aligned
    steering = guide_planes(guides, array.shape, axes)
    return inputs | {f"{GUIDE} {number}": planes for number, planes in enumerate(steering)}


def read(planes: Any, window: Window) -> np.ndarray:
    """A window of one input, with its own channels."""
    own = (part if length > 1 else slice(None) for part, length in zip(window, planes.shape[1:], strict=True))
    return np.broadcast_to(np.asarray(planes[:, *own]), (len(planes), *shape_of(window)))


def read_all(inputs: Inputs, window: Window) -> dict[str, np.ndarray]:
    """A window of each input but the guides."""
    return {name: read(planes, window) for name, planes in inputs.items() if not name.startswith(GUIDE)}


def read_guides(inputs: Inputs, window: Window) -> np.ndarray | None:
    guides = [read(planes, window) for name, planes in inputs.items() if name.startswith(GUIDE)]
    return np.concatenate(guides) if guides else None
