"""``fewlux upscale``."""

import time
from dataclasses import replace
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

import fewlux
from fewlux.cli import options
from fewlux.cli.inputs import describe_noise, naming, read_noise
from fewlux.cli.outputs import check_holds, check_outputs, describe
from fewlux.cli.terminal import closing_line
from fewlux.core.errors import InputError

if TYPE_CHECKING:
    import numpy as np

    from fewlux.io import Picture


def upscale(
    source: options.Input,
    output: options.Output,
    scale: Annotated[float, Option(metavar="N", help="How many times larger, from 1 (deblur only) to 16.")],
    blur: Annotated[
        float | None, Option(metavar="SIGMA", help="The width of the Gaussian blur, in output pixels.")
    ] = None,
    kernel: Annotated[
        str | None, Option(metavar="FILE", help="The blur as a small grey image or array, in output pixels.")
    ] = None,
    align: Annotated[
        str, Option(metavar="WHERE", help="centre, as after a resize, or corner, as after every Nth pixel.")
    ] = "centre",
    method: options.Method = "auto",
    effort: options.Effort = "balanced",
    noise: options.Noise = "auto",
    axes: options.Axes = None,
    dtype: options.Dtype = None,
    prior: options.Prior = None,
    threads: options.Threads = None,
    device: options.Device = "cpu",
    seed: options.Seed = 0,
    force: options.Force = False,
) -> None:
    """Enlarge or deblur an image or video."""
    from fewlux.cli.streaming import stream
    from fewlux.tasks.load import open_prior

    started = time.perf_counter()
    check_outputs([output], (source, kernel, noise, prior), force=force)
    small = fewlux.io.open_source(source, axes=axes)
    result = check_holds(output, _enlarged(small.outline, scale), dtype)
    model = {"blur": blur, "kernel": None if kernel is None else _read_kernel(kernel), "align": align}
    shared = {"method": method, "effort": effort, "dtype": dtype, "threads": threads, "device": device}
    settings: dict[str, Any] = {
        "axes": result.axes,
        "prior": open_prior(prior),
        "seed": seed,
        **model,
        **shared,
    }
    levels = []

    def enlarge(data: Any, level: Any, progress: Any) -> Any:
        outcome = fewlux.upscale(data, scale, noise=level, progress=progress, full_output=True, **settings)
        levels.append(outcome.noise)
        return outcome.image

    stream(enlarge, (small, read_noise(noise, small.outline)), output, result, "upscaling")
    blurred = (
        f"kernel {kernel}" if kernel else "blur of an ordinary resize" if blur is None else f"blur {blur:g}"
    )
    assumed = f"{blurred}, {align} aligned", describe_noise(noise, sum(levels) / len(levels))
    closing_line(output, started, describe(output, result), *assumed, f"method {method}, effort {effort}")


def _enlarged(small: "Picture", scale: float) -> "Picture":
    """The outline of the result, whose pixels are smaller by the scale."""
    from fewlux.tasks.upscale import enlarged_shape

    size, axes = small.metadata.pixel_size, small.named_axes
    shape = enlarged_shape(small.array.shape, axes, scale)
    metadata = replace(small.metadata, pixel_size=size and (size[0] / scale, size[1] / scale))
    return fewlux.io.outline_of(shape, small.array.dtype, axes, metadata)


def _read_kernel(path: str) -> "np.ndarray":
    picture = fewlux.read(path)
    with naming(path):
        channels = picture.still()
        colours = channels[..., : channels.shape[2] - picture.metadata.alpha]
        if (colours != colours[..., :1]).any() and colours.shape[2] > 1:
            raise InputError("the kernel is in colour; it must be grey, since all channels share it")
    return colours[..., 0]
