"""xarray's `DataArray` as the input and the result of a task. Only one that is given loads xarray."""

import inspect
import sys
from collections.abc import Callable, Hashable, Mapping
from dataclasses import replace
from functools import wraps
from typing import Any, ParamSpec, TypeVar

import numpy as np

from fewlux.core.axes import resolve_axes
from fewlux.core.errors import InputError
from fewlux.tasks.result import Result

NAMES = {
    "y": "y row rows height lat latitude",
    "x": "x col cols column columns width lon longitude",
    "z": "z depth slice slices plane planes",
    "t": "t time frame frames",
    "c": "c channel channels band bands energy wavelength wavenumber colour color rgb rgba",
    "u": "u",
    "v": "v",
}
LETTERS = {name: letter for letter, names in NAMES.items() for name in names.split()}
MAPS = ("known", "missing", "noise", "counts")

Options = ParamSpec("Options")
Outcome = TypeVar("Outcome")


def is_labelled(array: object) -> bool:
    """Nobody can hold a `DataArray` without having imported xarray."""
    return isinstance(array, getattr(sys.modules.get("xarray"), "DataArray", ()))


def axes_of(array: Any, axes: str | None) -> str:
    """The letters of a `DataArray`'s dimensions: `axes` if given, or else what their names say."""
    letters = "".join(LETTERS.get(str(name).lower(), "?") for name in array.dims)
    if axes is not None or set(letters) <= {"?"}:
        # Names such as dim_0 say nothing, so the shape decides, as it does for a plain array.
        return resolve_axes(array.shape, axes)
    if "?" in letters or len(set(letters)) < len(letters) or not {"y", "x"} <= set(letters):
        raise InputError(
            f"cannot tell the axes of the dimensions {_listed(array.dims)}; rename them to y, x, z, time "
            "and channel, or give a letter for each with axes, as in 'tyx' or 'yxc'"
        )
    return letters


def labelled(task: Callable[Options, Outcome]) -> Callable[Options, Outcome]:
    """Let `task`, whose first parameter is an image, take `DataArray` objects and label what it returns."""
    signature = inspect.signature(task)
    first = next(iter(signature.parameters))

    @wraps(task)
    def run(*positional: Options.args, **named: Options.kwargs) -> Outcome:
        call = signature.bind(*positional, **named)
        given, image = call.arguments, call.arguments[first]
        if is_labelled(image):
            given["axes"] = axes_of(image, given.get("axes"))
            given.update(_lined_up(image, given))
        given.update({name: _plain(value) for name, value in given.items()})

        outcome: Any = task(*call.args, **call.kwargs)
        if isinstance(outcome, Result):
            outcome = replace(outcome, axes=resolve_axes(outcome.image.shape, given.get("axes")))
        return _with_labels(outcome, image, given) if is_labelled(image) else outcome

    return run


def _listed(dimensions: Any) -> str:
    return f"({', '.join(map(str, dimensions))})"


def _plain(value: Any) -> Any:
    """A `DataArray`'s own array, which stays lazy if it is Dask's. Guides may be a list of them."""
    if isinstance(value, list | tuple) and any(map(is_labelled, value)):
        return [_plain(each) for each in value]
    return value.data if is_labelled(value) else value


def _lined_up(image: Any, given: Mapping[str, Any]) -> dict[str, Any]:
    """Those masks, maps, guides and kernels that have labels, with their axes in the order of the image's."""
    letters = dict(zip(image.dims, given["axes"], strict=True))
    lined_up = {
        name: _map(image, letters, given[name], name) for name in MAPS if is_labelled(given.get(name))
    }
    if (guides := given.get("guides")) is not None:
        listed = guides if isinstance(guides, list | tuple) else [guides]
        lined_up["guides"] = [_guide(image, letters, each) if is_labelled(each) else each for each in listed]
    kernel: Any = given.get("kernel")
    if is_labelled(kernel) and kernel.ndim == 2:
        own = "".join(letters.get(name, "?") for name in kernel.dims)
        lined_up["kernel"] = kernel.T if axes_of(kernel, None if "?" in own else own) == "xy" else kernel
    return lined_up


def _require_same_grid(image: Any, other: Any, name: str, dimensions: list[Hashable]) -> None:
    for each in dimensions:
        if each not in image.dims:
            raise InputError(f"{name} has the dimension {each!r}, but the image has {_listed(image.dims)}")
        if other.sizes[each] != image.sizes[each]:
            raise InputError(
                f"{name} has {other.sizes[each]} values along {each!r}, but the image has {image.sizes[each]}"
            )
        indexed = each in image.indexes and each in other.indexes
        if indexed and not image.indexes[each].equals(other.indexes[each]):
            raise InputError(f"{name} has other coordinates along {each!r} than the image; use reindex_like")


def _map(image: Any, letters: Mapping[Hashable, str], given: Any, name: str) -> Any:
    """A mask or a map, with the image's axes, or those less c, or just y and x."""
    _require_same_grid(image, given, name, list(given.dims))
    if not given.ndim:
        return given
    own = {letters[each] for each in given.dims}
    wanted = "yx" if own <= set("yx") else own | set(letters.values()) - {"c"}
    return given.variable.set_dims(
        {each: image.sizes[each] for each in image.dims if letters[each] in wanted}
    ).data


def _guide(image: Any, letters: Mapping[Hashable, str], guide: Any) -> Any:
    """A guide has channels of its own. They go where the image has its channels, or last."""
    channels = [each for each in guide.dims if letters.get(each, "c") == "c"][-1:]
    _require_same_grid(image, guide, "a guide", [each for each in guide.dims if each not in channels])
    order = [each for each in image.dims if letters[each] != "c"]
    place = [*letters.values(), "c"].index("c")
    order[place:place] = channels
    sizes = {**image.sizes, **guide.sizes}
    return guide.variable.set_dims({each: sizes[each] for each in order}).data


def _with_labels(outcome: Any, image: Any, given: Mapping[str, Any]) -> Any:
    """Each picture in `outcome`, with the dimensions, coordinates, name and attributes of `image`."""
    if isinstance(outcome, Result):
        pictures = (_with_labels(each, image, given) for each in (outcome.image, outcome.uncertainty))
        return replace(outcome, image=next(pictures), uncertainty=next(pictures))
    if getattr(outcome, "ndim", 0) < 2:
        return outcome
    import xarray

    letters = dict(zip(image.dims, given["axes"], strict=True))
    # The pixels that `suggest` chooses have no channels.
    kept = [each for each in image.dims if outcome.ndim == image.ndim or letters[each] != "c"]
    coordinates = {name: each.variable for name, each in image.coords.items() if set(each.dims) <= set(kept)}
    for dimension, length in zip(kept, outcome.shape, strict=True):
        if letters[dimension] in "yx" and given.get("scale", 1) != 1:
            places = _places(image.sizes[dimension], length, given["scale"], given.get("align", "centre"))
            moved = {name: _resampled(each, dimension, places) for name, each in coordinates.items()}
            coordinates = {name: each for name, each in moved.items() if each is not None}
    return xarray.DataArray(outcome, coordinates, kept, image.name, image.attrs)


def _places(few: int, many: int, scale: float, align: str) -> np.ndarray:
    """Where the centres of `many` upscaled pixels lie among the `few`, whose own are the whole numbers."""
    if align.lower() == "corner":
        return np.arange(many) / scale
    return (np.arange(many) + 0.5) * few / many - 0.5


def _resampled(coordinate: Any, dimension: Hashable, places: np.ndarray) -> Any:
    """A coordinate at the `places` along `dimension`, or None if one value gives no step to go by."""
    import xarray

    if dimension not in coordinate.dims:
        return coordinate
    variable, last = coordinate.to_base_variable(), coordinate.sizes[dimension] - 1
    if variable.dtype.kind not in "iufmM":
        return variable.isel({dimension: places.round().astype(int).clip(0, last)})
    if not last:
        return None
    variable = variable.astype(float) if variable.dtype.kind in "iuf" else variable
    before = np.floor(places).astype(int).clip(0, last - 1)
    low, high = variable.isel({dimension: before}), variable.isel({dimension: before + 1})
    between = low + (high - low) * xarray.Variable(dimension, places - before)
    return xarray.Variable(between.dims, between.data, coordinate.attrs)
