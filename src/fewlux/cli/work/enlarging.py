"""The work of `fewlux upscale` on one input."""

from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

import fewlux
from fewlux.cli.inputs.layers import check_holds_layers, describe_layers
from fewlux.cli.inputs.marking import Marking
from fewlux.cli.inputs.noise import describe_noise, read_noise
from fewlux.cli.outputs import describe
from fewlux.cli.running.streaming import stream
from fewlux.core.errors import InputError, naming
from fewlux.core.numbers import cast_keeping_infinity
from fewlux.io import Picture, Source
from fewlux.io.points import is_text_table
from fewlux.io.tables import read_table
from fewlux.tasks.nearest import enlarge_nearest
from fewlux.tasks.upscale import enlarged_shape


def enlarge_image(
    small: Source,
    output: str,
    marking: Marking,
    noise: str | None,
    dtype: str | None,
    settings: dict[str, Any],
) -> list[str]:
    """Write the result, and say what it is and what was assumed."""
    marks, _ = marking.open(small.outline)
    layers, scale, levels = marks.layers, settings["scale"], []
    result = check_holds_layers(output, enlarged_outline(small.outline, scale), layers, dtype)
    if any(blend.domain != "linear" for blend in layers.blended):
        layers = marking.survey(small, marks).layers
    enlarge = partial(
        fewlux.upscale, axes=layers.axes, dtype=result.array.dtype, full_output=True, **settings
    )

    def work(data: Any, level: Any, progress: Any) -> Any:
        def unblended() -> Any:
            values = cast_keeping_infinity(data, result.array.dtype)
            return enlarge_nearest(values, scale, settings["align"], layers.axes)

        outcome = layers.apply(enlarge, data, unblended, {"noise": level}, progress)
        levels.append(outcome.noise)
        return outcome.image

    stream(work, (small, read_noise(noise, small.outline)), output, result, "upscaling")
    return [
        describe(output, result),
        describe_layers(small.outline, layers),
        describe_noise(noise, sum(levels) / len(levels)),
    ]


def enlarged_outline(small: Picture, scale: float) -> Picture:
    """The outline of the result, whose pixels are smaller by the scale."""

    size, axes = small.metadata.pixel_size, small.named_axes
    shape = enlarged_shape(small.array.shape, axes, scale)
    metadata = replace(small.metadata, pixel_size=size and (size[0] / scale, size[1] / scale))
    if metadata.format == "EXR":
        from fewlux.io.formats import exr

        metadata = exr.enlarged(metadata, scale)
    return fewlux.io.outline_of(shape, small.array.dtype, axes, metadata)


def read_kernel(path: str) -> np.ndarray:

    if is_text_table(path):
        with naming(path):
            return read_table(Path(path)).values
    picture = fewlux.read(path)
    with naming(path):
        channels = picture.still()
        colours = channels[..., : channels.shape[2] - picture.metadata.alpha]
        if (colours != colours[..., :1]).any() and colours.shape[2] > 1:
            raise InputError("the kernel is in colour; it must be grey, since all channels share it")
    return colours[..., 0]
