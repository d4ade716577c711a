"""Super-resolution and deconvolution, from a file to a file."""

import os
from functools import partial
from pathlib import Path
from typing import Unpack

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from fewlux import io
from fewlux.core.axes import planes_shape
from fewlux.core.errors import InputError, naming
from fewlux.core.files import FilePath
from fewlux.core.job import Progress
from fewlux.core.noise_model import NoiseModel
from fewlux.io.points import is_text_table
from fewlux.io.tables import read_table
from fewlux.pipeline.executors import in_memory
from fewlux.pipeline.guards import guarding
from fewlux.pipeline.nearest import enlarged_nearest
from fewlux.pipeline.options import Names, TaskOptions, check_task_options, files_among
from fewlux.pipeline.outcomes import Written
from fewlux.pipeline.outputs import Outputs
from fewlux.pipeline.reconstruction import Reconstruction, choose_executor, choose_type
from fewlux.pipeline.scan import Marks, open_scan
from fewlux.tasks.super_resolution import enlarged_shape, prepare_super_resolution


def upscale_file(
    source: FilePath,
    output: FilePath,
    *,
    scale: float,
    blur: float | None = None,
    kernel: FilePath | ArrayLike | None = None,
    align: str = "centre",
    domain: str | None = None,
    blend: Names = None,
    nearest: Names = None,
    noise: float | NoiseModel | FilePath | None = "auto",
    for_viewing: bool = False,
    axes: str | None = None,
    dtype: DTypeLike | None = None,
    scheduler: str | None = None,
    force: bool = False,
    progress: Progress | None = None,
    **options: Unpack[TaskOptions],
) -> Written:
    """Enlarge or deconvolve a file, as ``fewlux upscale`` does.

    The result keeps the field of view and every origin. A render's AOVs, and pixels that the file declares to
    hold no data, are repeated and not blended.

    Parameters
    ----------
    source, output : path
        An image, video, stack or folder, and the file or folder to write.
    scale, blur, align
        As for `fewlux.upscale`.
    kernel : path or (y, x) array_like, optional
        The point spread function in the result's pixels, as a small grey image or a table.
    domain, blend, nearest, noise, for_viewing, axes, dtype, scheduler, force, progress
        As for `inpaint_file`, but the noise is estimated by default.
    **options
        ``method``, ``effort``, ``prior``, ``threads``, ``device`` and ``seed``, as for `fewlux.upscale`.

    Returns
    -------
    Written
        The paths, and what was found and assumed.

    Examples
    --------
    >>> from fewlux import pipeline
    >>> print(pipeline.upscale_file("map.tif", "large.tif", scale=2))  # doctest: +SKIP
    """
    marks = Marks(domain=domain, blend=blend, nearest=nearest, noise="auto" if noise is None else noise)
    outputs, align = Outputs(output, for_viewing=for_viewing), str(align).lower()
    check_task_options("upscale", options)
    inputs = source, *files_among({"noise": noise, "kernel": kernel, **options})
    with guarding(outputs.paths, inputs, force, options.get("threads")) as written:
        spread = _read_kernel(os.fspath(kernel)) if isinstance(kernel, str | os.PathLike) else kernel
        small = io.open_source(source, axes=axes)
        large = _enlarged_outline(small.outline, scale, align)
        outputs.check(large, dtype)
        execute = choose_executor(small, large, output, scheduler)
        scan = open_scan(small, marks, lazy=execute is not in_memory)
        scan.require_samples()

        blended = [channel for layer in scan.layers.blended for channel in layer.channels]
        outline = outputs.outline(large, choose_type(scan, outputs, dtype, denoises=False), blended)
        sides = planes_shape(large.array.shape, large.named_axes)[-2:]
        repeated = partial(enlarged_nearest, sides=sides, scale=scale, align=align)
        reconstruction = Reconstruction(
            scan,
            outline,
            partial(prepare_super_resolution, scale=scale, blur=blur, kernel=spread, align=align, **options),
            {each: (scan.values_or_nan(each), scan.maps(each, mask=False)) for each in scan.layers.blended},
            unblended=repeated(scan.planes),
            untouched=None if scan.void is None else repeated(scan.void),
        )
        facts, result = reconstruction.write(source, outputs, execute, options, progress)
        if str(options.get("method")).lower() == "bicubic":
            # Interpolation neither looks for noise nor removes it.
            del facts["noise"]
        return written(facts | {"blur": f"{_describe_blur(blur, kernel)}, {align} aligned"}, result)


def _enlarged_outline(small: io.Picture, scale: float, align: str) -> io.Picture:
    shape = enlarged_shape(small.array.shape, small.named_axes, scale)
    return io.outline_of(shape, small.array.dtype, small.named_axes, io.rescaled(small, shape, scale, align))


def _describe_blur(blur: float | None, kernel: object) -> str:
    if kernel is not None:
        return f"kernel {kernel if isinstance(kernel, str | os.PathLike) else 'as given'}"
    return "blur of an ordinary resize" if blur is None else f"blur {blur:g}"


def _read_kernel(path: str) -> np.ndarray:
    if is_text_table(path):
        with naming(path):
            return read_table(Path(path)).values
    picture = io.read(path)
    with naming(path):
        channels = picture.still()
        colours = channels[..., : channels.shape[2] - picture.metadata.alpha]
        if (colours != colours[..., :1]).any() and colours.shape[2] > 1:
            raise InputError("the kernel is in colour; it must be grey, since all channels share it")
    return colours[..., 0]
