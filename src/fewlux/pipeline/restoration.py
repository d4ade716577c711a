"""Inpainting and denoising, from a file to a file."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, Unpack

import numpy as np
from numpy.typing import DTypeLike

from fewlux.core.errors import InputError
from fewlux.core.files import FilePath
from fewlux.core.job import Progress
from fewlux.core.lazy import Window
from fewlux.core.noise_model import NoiseModel
from fewlux.io import open_source
from fewlux.pipeline.executors import in_memory
from fewlux.pipeline.guards import guarding
from fewlux.pipeline.nearest import filled_nearest
from fewlux.pipeline.options import Names, TaskOptions, check_task_options, files_among
from fewlux.pipeline.outcomes import Written
from fewlux.pipeline.outputs import Outputs
from fewlux.pipeline.planes import Planes, computed
from fewlux.pipeline.points import draw_table, table_layout
from fewlux.pipeline.reconstruction import Reconstruction, choose_executor, choose_type
from fewlux.pipeline.scan import Marks, Scan, open_scan
from fewlux.tasks.inputs import read
from fewlux.tasks.restoration import prepare_restoration
from fewlux.tasks.result import Result


def inpaint_file(
    source: FilePath,
    output: FilePath,
    *,
    known: FilePath | None = None,
    missing: FilePath | None = None,
    missing_value: float | None = None,
    counts: FilePath | None = None,
    guides: Names = None,
    domain: str | None = None,
    blend: Names = None,
    nearest: Names = None,
    keep: Names = None,
    shape: Sequence[int] | None = None,
    extent: Sequence[float] | None = None,
    decimal: str | None = None,
    noise: float | NoiseModel | FilePath | None = None,
    uncertainty: FilePath | None = None,
    report: FilePath | None = None,
    for_viewing: bool = False,
    axes: str | None = None,
    dtype: DTypeLike | None = None,
    scheduler: str | None = None,
    force: bool = False,
    progress: Progress | None = None,
    **options: Unpack[TaskOptions],
) -> Written:
    """Fill in the missing pixels of a file, or draw a table of samples, as ``fewlux inpaint`` does.

    A clip streams, a large image goes tile by tile, and a render's AOVs take the nearest sample.

    Parameters
    ----------
    source, output : path
        An image, video, stack, folder or table, and the file or folder to write.
    known, missing : path, optional
        A mask, white where values are known or where they are missing. NaN, infinity and the file's own
        no-data value are always missing.
    missing_value : float, optional
        A pixel is missing where all its channels equal this.
    counts, guides : str or path, optional
        Channels of `source`, or files, that hold what `fewlux.inpaint` takes under these names.
    domain : {"linear", "radiance"}, optional
        By default, colour in EXR and HDR files is radiance.
    blend, nearest, keep : str or sequence of str, optional
        Layers to treat as pictures, to give the nearest sample, or to leave as they are.
    shape, extent, decimal : optional
        For a table of x, y and values: the image's height and width, its left, right, top and bottom edges,
        and the table's decimal mark.
    noise : float, "auto", "poisson", NoiseModel or path, optional
        A file holds a map of standard deviations, or a saved model. Without it, samples are exact.
    uncertainty, report : path, optional
        Also write each value's standard deviation, and an HTML page that shows the result.
    for_viewing : bool
        Stretch the result to 8 bits, to look at.
    axes, dtype : optional
        The axes of `source`, if it does not say, and the type of the result.
    scheduler : str, optional
        The address of a Dask cluster, to run the tiles on.
    force : bool
        Replace outputs that exist. An input is never replaced.
    progress : callable, optional
        Called with the fraction done.
    **options
        ``method``, ``effort``, ``prior``, ``threads``, ``device`` and ``seed``, as for `fewlux.inpaint`.

    Returns
    -------
    Written
        The paths, and what was found and assumed.

    Examples
    --------
    >>> from fewlux import pipeline
    >>> print(pipeline.inpaint_file("scan.tif", "filled.tif", known="mask.png"))  # doctest: +SKIP
    """
    marks = Marks(known, missing, missing_value, counts, guides, domain, blend, nearest, keep, noise)
    layout = table_layout(source, shape, extent, decimal, marks, axes)
    if layout is not None and scheduler is not None:
        raise InputError("a table of samples is drawn on one machine; leave out --scheduler")
    outputs = Outputs(output, uncertainty, report, for_viewing=for_viewing)
    check_task_options("inpaint", options)
    inputs = source, *files_among(vars(marks) | options)
    with guarding(outputs.paths, inputs, force, options.get("threads")) as written:
        if layout is not None:
            return written(*draw_table(source, layout, marks, outputs, dtype, options, progress))
        return written(
            *_restore("inpaint", source, marks, outputs, axes, dtype, scheduler, options, progress)
        )


def denoise_file(
    source: FilePath,
    output: FilePath,
    *,
    counts: FilePath | None = None,
    guides: Names = None,
    domain: str | None = None,
    blend: Names = None,
    keep: Names = None,
    noise: float | NoiseModel | FilePath | None = "auto",
    save_noise: FilePath | None = None,
    uncertainty: FilePath | None = None,
    report: FilePath | None = None,
    for_viewing: bool = False,
    axes: str | None = None,
    dtype: DTypeLike | None = None,
    scheduler: str | None = None,
    force: bool = False,
    progress: Progress | None = None,
    **options: Unpack[TaskOptions],
) -> Written:
    """Remove the noise from a file, as ``fewlux denoise`` does.

    A render's AOVs, and pixels that the file declares to hold no data, come out as they went in.

    Parameters
    ----------
    source, output : path
        An image, video, stack or folder, and the file or folder to write.
    noise : float, "auto", "poisson", NoiseModel or path
        By default a model is fitted to the data. A file holds a map of standard deviations, or a saved model.
    save_noise : path, optional
        Also write the noise model, as ``.npz``, to use as `noise` for other files from the same detector.
    dtype : dtype, optional
        By default the input's type. Counts of photons, and a signal of only a few levels, get floats if the
        output's format holds them.
    counts, guides, domain, blend, keep, uncertainty, report, for_viewing, axes, scheduler, force, progress
        As for `inpaint_file`.
    **options
        ``method``, ``effort``, ``prior``, ``threads``, ``device`` and ``seed``, as for `fewlux.denoise`.

    Returns
    -------
    Written
        The paths, and what was found and assumed.

    Examples
    --------
    >>> from fewlux import pipeline
    >>> written = pipeline.denoise_file("cells.nd2", "clean.ome.tif")  # doctest: +SKIP
    >>> print(written.result.noise_model)  # doctest: +SKIP
    """
    noise = "auto" if noise is None else noise
    marks = Marks(counts=counts, guides=guides, domain=domain, blend=blend, keep=keep, noise=noise)
    outputs = Outputs(output, uncertainty, report, save_noise, for_viewing)
    check_task_options("denoise", options)
    inputs = source, *files_among(vars(marks) | options)
    with guarding(outputs.paths, inputs, force, options.get("threads")) as written:
        return written(
            *_restore("denoise", source, marks, outputs, axes, dtype, scheduler, options, progress)
        )


def _restore(
    task: str,
    source: FilePath,
    marks: Marks,
    outputs: Outputs,
    axes: str | None,
    dtype: DTypeLike | None,
    scheduler: str | None,
    options: Mapping[str, Any],
    progress: Progress | None,
) -> tuple[dict[str, str], Result]:
    data = open_source(source, axes=axes)
    outputs.check(data.outline, dtype)
    execute = choose_executor(data, data.outline, outputs.image, scheduler)
    scan = open_scan(data, marks, lazy=execute is not in_memory)
    scan = _for_inpainting(scan) if task == "inpaint" else _for_denoising(scan, outputs)

    denoises = marks.noise is not None or marks.counts is not None
    blended = [channel for layer in scan.layers.blended for channel in layer.channels]
    outline = outputs.outline(data.outline, choose_type(scan, outputs, dtype, denoises=denoises), blended)
    # Inpainting has nothing to do in a layer without a gap, unless counts say that it is noisy.
    cleans_all = task == "denoise" or marks.counts is not None
    layers = [layer for layer in scan.layers.blended if cleans_all or not scan.is_complete(layer)]
    reconstruction = Reconstruction(
        scan,
        outline,
        partial(prepare_restoration, task, with_uncertainty=outputs.need_uncertainty, **options),
        {layer: (scan.values(layer), scan.maps(layer)) for layer in layers},
        unblended=filled_nearest(scan) if task == "inpaint" else scan.planes,
        untouched=scan.void if task == "denoise" else None if denoises else _hidden_samples(scan),
    )
    return reconstruction.write(source, outputs, execute, options, progress)


def _for_inpainting(scan: Scan) -> Scan:
    scan.require_samples()
    scan.require_gaps()
    return scan


def _for_denoising(scan: Scan, outputs: Outputs) -> Scan:
    """`scan`, in which the AOVs of data are kept."""
    if not scan.layers.blended:
        raise InputError(
            "it holds only data passes, which are left as they are; name any to clean with --blend"
        )
    if outputs.noise_model is not None and (scan.counts is not None or np.ndim(scan.noise)):
        raise InputError("--save-noise needs one model for the whole image, so neither counts nor a map")
    scan = replace(scan, layers=replace(scan.layers, nearest=()))
    scan.require_samples()
    return scan


def _hidden_samples(scan: Scan) -> Planes | None:
    """Exact samples come back bit for bit, even those that no other pixel was allowed to learn from."""

    def hidden(window: Window) -> np.ndarray:
        return read(scan.measured, window) & ~read(scan.usable, window)

    return computed(scan.planes.shape, bool, hidden) if scan.hides_colour else None
