"""From a layer to a task's array and axes, and from its result to layers that lie over that one."""

from typing import Any

import numpy as np
from napari.layers import Image, Layer

from fewlux.core.axes import resolve_axes
from fewlux.core.errors import InputError
from fewlux.io import Metadata, outline_of, rescaled
from fewlux.tasks.result import Result


def values_of(layer: Layer) -> Any:
    """The layer's array, at its full resolution. It may be lazy."""
    return layer.data[0] if layer.multiscale else layer.data


def axes_of(layer: Image, typed: str) -> str:
    """The `typed` letters, or else the layer as napari shows it: a stack is a volume."""
    if not typed.strip() and layer.ndim > 3:
        raise InputError(f"{layer.name} has {layer.ndim} axes; type a letter for each, such as tcyx or czyx")
    letters = typed.strip() or "zyx"[-layer.ndim :] + "c" * layer.rgb
    return resolve_axes(values_of(layer).shape, letters)


def _placement(source: Image, result: Result) -> dict[str, Any]:
    """The transforms under which the result covers the field that `source` does, whatever its size."""
    letters, shape = str(result.axes), values_of(source).shape
    unit_pixels = outline_of(shape, "uint8", letters, Metadata(pixel_size=(1, 1), origin=(0, 0)))
    large = rescaled(unit_pixels, result.image.shape, 1)

    step, shift = np.ones(source.ndim), np.zeros(source.ndim)
    sides = [letters.index(letter) for letter in "yx"]
    step[sides], shift[sides] = large.pixel_size, large.origin
    translate = source.affine.inverse(np.array(source.data_to_world(shift)))
    kept = {name: getattr(source, name) for name in ("rotate", "shear", "affine", "axis_labels", "units")}
    return {"scale": source.scale * step, "translate": translate, **kept}


def result_layers(source: Image, result: Result, suffix: str) -> list[Image]:
    """A hidden layer of any uncertainty, and then the image, displayed as `source` is."""
    placement = _placement(source, result)
    findings = {name: getattr(result, name) for name in ("noise", "noise_model", "estimated_psnr")}
    look = {
        name: getattr(source, name) for name in ("rgb", "colormap", "contrast_limits", "gamma", "blending")
    }
    image = Image(result.image, name=f"{source.name} {suffix}", metadata=findings, **look, **placement)
    if result.uncertainty is None:
        return [image]
    # A deviation is not a colour, so the three channels of one are shown as their root mean square.
    deviation = np.sqrt(np.square(result.uncertainty).mean(axis=-1)) if source.rgb else result.uncertainty
    name = f"{source.name} uncertainty"
    return [Image(deviation, name=name, rgb=False, colormap="inferno", visible=False, **placement), image]
