"""Compressive sensing, from an image's file to a measurement's and back."""

import os
import re
from contextlib import suppress
from dataclasses import replace
from typing import Any, Unpack

import numpy as np
from numpy.typing import DTypeLike

import fewlux
from fewlux import io
from fewlux.core.archive import load_archive
from fewlux.core.axes import to_planes
from fewlux.core.errors import InputError, naming, shape_text
from fewlux.core.files import FilePath
from fewlux.core.job import Progress
from fewlux.core.noise_model import NoiseModel
from fewlux.io.arrays import MissingArrayError, read_array
from fewlux.io.carried import carried_metadata, save_measurement
from fewlux.io.names import split_source
from fewlux.io.passes import finished_layer, without_data_passes
from fewlux.pipeline.camera import Camera
from fewlux.pipeline.guards import guarding, require_extension
from fewlux.pipeline.options import TaskOptions, check_task_options, files_among
from fewlux.pipeline.outcomes import Written, describe_noise, findings
from fewlux.pipeline.outputs import Outputs
from fewlux.sensing import Measurement


def measure_file(
    source: FilePath,
    output: FilePath,
    *,
    sensing: str = "hadamard",
    axes: str | None = None,
    force: bool = False,
    **options: Any,
) -> Written:
    """Simulate a compressive camera on a file, as ``fewlux measure`` does.

    Parameters
    ----------
    source : path
        An image, video, stack or folder. Of a render, only the finished picture is measured.
    output : path
        An ``.npz`` file, for `recover_file` or `fewlux.load`. It carries the image's metadata.
    sensing : str
        As for `fewlux.measure`.
    axes, force
        As for `inpaint_file`.
    **options
        ``rate``, ``block``, ``order``, ``frames``, ``shift``, ``bayer``, ``snr_db`` and ``seed``.

    Returns
    -------
    Written
        The path, and what was measured.

    Examples
    --------
    >>> from fewlux import pipeline
    >>> print(pipeline.measure_file("photo.png", "taken.npz", rate=0.1))  # doctest: +SKIP
    """
    require_extension(output, "a measurement", ".npz")
    with guarding([output], [source], force) as written:
        data = io.open_source(source, axes=axes)
        with naming(source):
            picture, layer = without_data_passes(data).read(), finished_layer(data.outline)
        taken = fewlux.measure(picture.array, sensing, axes=picture.named_axes, **options)
        save_measurement(output, replace(taken, frame_rate=picture.metadata.frame_rate), picture.metadata)
        pixels, snr = shape_text(taken.sensing.shape), options.get("snr_db")
        return written(
            {
                "readings": f"{shape_text(taken.values.shape)} {sensing} readings of {pixels} pixels",
                "order": f"in {options['order']} order" if options.get("order") else "",
                "layers": f"only the layer {layer}" if layer else "",
                "rate": f"rate {taken.rate:.3g}",
                "noise": "no noise" if snr is None else f"noise at {snr:g} dB",
                "seed": f"seed {options.get('seed', 0)}",
            }
        )


def recover_file(
    source: FilePath,
    output: FilePath,
    *,
    camera: Camera | None = None,
    mask: FilePath | None = None,
    shift: int = 0,
    bayer: str | None = None,
    noise: float | NoiseModel | FilePath = "auto",
    bounds: tuple[float | None, float | None] | None = None,
    uncertainty: FilePath | None = None,
    report: FilePath | None = None,
    for_viewing: bool = False,
    axes: str | None = None,
    dtype: DTypeLike | None = None,
    force: bool = False,
    progress: Progress | None = None,
    **options: Unpack[TaskOptions],
) -> Written:
    """Rebuild an image or a sequence from a file of compressive measurements, as ``fewlux recover`` does.

    Parameters
    ----------
    source : path
        A file from `measure_file`, coded snapshots as ``meas`` and ``mask``, or the readings of a `camera`.
    output : path
        The file or folder to write.
    camera : Camera, optional
        The patterns and conventions of a real camera.
    mask, shift : optional
        For coded snapshots: a file of its own for the mask, and the pixels by which a prism moves each band.
    bayer : str, optional
        For coded snapshots in colour: the sensor's pattern, such as ``"rggb"``.
    noise : float, "auto", "poisson", NoiseModel or path
        A file holds the standard deviation of each reading, or a saved model.
    bounds : (2,) tuple of float or None, optional
        The least and the greatest value that the image can have, such as ``(0, None)``.
    axes, dtype : optional
        The result's axes and type. That is float32; or if the format has no floats, the measured image's.
    uncertainty, report, for_viewing, force, progress
        As for `inpaint_file`.
    **options
        ``method``, ``effort``, ``prior``, ``threads``, ``device`` and ``seed``, as for `fewlux.recover`.

    Returns
    -------
    Written
        The paths, and what was found and assumed.

    Examples
    --------
    >>> from fewlux import pipeline
    >>> camera = pipeline.Camera((64, 64), rows="rows.csv", binary=True)
    >>> print(pipeline.recover_file("readings.csv", "image.tif", camera=camera))  # doctest: +SKIP
    """
    # Imported here, since `measure_file` needs none of the solvers.
    from fewlux.tasks.recover import recovered

    outputs = Outputs(output, uncertainty, report, for_viewing=for_viewing)
    check_task_options("recover", options)
    inputs = source, *files_among({"camera": camera, "mask": mask, "noise": noise, **options})
    with guarding(outputs.paths, inputs, force, options.get("threads")) as written:
        taken = open_measurement(source, camera, mask, shift, bayer, axes)
        outline = _outline(taken, taken.axes(axes), carried_metadata(source), outputs, dtype)
        letters = outline.named_axes
        result = recovered(
            taken,
            noise=_open_noise(noise),
            bounds=bounds,
            axes=letters,
            dtype=outline.array.dtype,
            progress=progress,
            with_uncertainty=outputs.need_uncertainty,
            **options,
        )
        doubt = result.uncertainty
        planes = to_planes(result.image, letters), None if doubt is None else to_planes(doubt, letters)
        shown = outputs.write(outline, *planes)

        readings = f"{taken.sensing.count} readings (rate {taken.rate:.3g})"
        facts = {
            "image": outputs.describe(outline),
            "readings": readings + f", {taken.missing} NaN left out" * bool(taken.missing),
            "camera": str(camera or ""),
            "noise": describe_noise(noise, result),
            **findings(result, options),
        }
        given = {"bounds": bounds, "prior": options.get("prior"), "seed": options.get("seed")}
        outputs.write_findings(outline, shown, result, {"input": source, "output": output} | facts | given)
        return written(facts, result)


def open_measurement(
    source: FilePath,
    camera: Camera | None,
    mask: FilePath | None,
    shift: int,
    bayer: str | None,
    axes: str | None,
) -> Measurement:
    """The readings of a `camera`, or else coded snapshots, or else what `measure_file` wrote."""
    if camera is not None:
        if shift or bayer or mask is not None:
            raise InputError("--shift, --bayer and --mask go with coded snapshots, not with --shape")
        return camera.measurement(source)
    name, advice = os.fspath(source).lower(), "for readings, give --shape, and --patterns or --rows"
    if mask is None and not name.endswith((".npz", ".mat")):
        raise InputError(f"{source} is not from `fewlux measure`; {advice}")
    try:
        return io.read_snapshots(
            source,
            mask=mask,
            shift=shift,
            bayer=bayer,
            outer=re.sub("[yxc]" if bayer else "[yx]", "", (axes or "").lower()),
        )
    except MissingArrayError as error:
        if name.endswith(".mat"):
            raise InputError(
                f"{error}, as coded snapshots do; for a mask in another file, give --mask; {advice}"
            ) from error
    if shift or bayer:
        raise InputError(
            f"--{'shift' if shift else 'bayer'} goes with a file of meas and mask, and {source} is not one"
        )
    return Measurement.from_archive(load_archive(source))


def _open_noise(noise: Any) -> Any:
    if not isinstance(noise, str | os.PathLike):
        return noise
    text = os.fspath(noise)
    with suppress(ValueError):
        return float(text)
    if text.lower() in ("auto", "poisson") or not split_source(text)[0].is_file():
        return text
    with suppress(InputError):
        if isinstance(model := fewlux.load(text), NoiseModel):
            return model
    return read_array(text)


def _outline(
    taken: Measurement, axes: str, metadata: io.Metadata, outputs: Outputs, dtype: DTypeLike | None
) -> io.Picture:
    shape = tuple(taken.sizes[letter] for letter in axes)
    like = io.outline_of(shape, np.float32, axes, replace(metadata, frame_rate=taken.frame_rate))
    try:
        return outputs.outline(like, dtype)
    except InputError:
        if dtype is not None or taken.image_type is None:
            raise
        return outputs.outline(like, taken.image_type)
