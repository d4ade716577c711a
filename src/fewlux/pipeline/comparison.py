"""Scoring files against a reference. A clip is never held whole."""

import json
import math
import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from fewlux import io
from fewlux.core.errors import InputError, naming
from fewlux.core.files import FilePath
from fewlux.io import Picture, Source
from fewlux.io.passes import channels_named, finished_layer, matching, with_channels
from fewlux.io.viewing.preview import Sheet
from fewlux.pipeline.guards import guarding
from fewlux.pipeline.options import paths_in
from fewlux.pipeline.planes import is_clip
from fewlux.tasks.compare import Comparison, compare_parts, default_data_range, require_same_shape


@dataclass(frozen=True)
class Scores:
    """How close some files are to a reference. ``print`` gives the command's lines.

    Attributes
    ----------
    reference : str
    layer : str or None
        The layer that was scored, if not all channels were.
    data_range : float
        The peak that the scores were computed with.
    results : list of (str, Comparison)
        Each file, with its ``psnr`` and ``ssim``.
    """

    reference: str
    layer: str | None
    data_range: float
    results: list[tuple[str, Comparison]]

    def __str__(self) -> str:
        scored = self.reference + f":{self.layer}" * bool(self.layer)
        lines = [f"{path}: {score}" for path, score in self.results]
        return "\n".join([*lines, f"against {scored}, with a data range of {self.data_range:g}"])

    def to_json(self) -> str:
        """JSON has no infinity, so the PSNR of identical images is null."""
        results = [
            {"file": path, "psnr": score.psnr if math.isfinite(score.psnr) else None, "ssim": score.ssim}
            for path, score in self.results
        ]
        return json.dumps({"reference": self.reference, "data_range": self.data_range, "results": results})


def compare_files(
    reference: FilePath,
    files: FilePath | Sequence[FilePath],
    *,
    data_range: float | None = None,
    layer: str | None = None,
    picture: FilePath | None = None,
    axes: str | None = None,
    force: bool = False,
) -> Scores:
    """Give the PSNR and SSIM of files against a reference, as ``fewlux compare`` does.

    Parameters
    ----------
    reference : path
        The true image, video or light field.
    files : path or sequence of paths
        Those to score. They are lined up with it by their axes' names.
    data_range : float, optional
        As for `fewlux.compare`.
    layer : str, optional
        Score only this layer or channel. A render with AOVs is scored by its finished picture.
    picture : path, optional
        Also draw them side by side, or as strips of frames or views.
    axes, force
        As for `inpaint_file`.

    Returns
    -------
    Scores

    Examples
    --------
    >>> from fewlux import pipeline
    >>> print(pipeline.compare_files("truth.mkv", ["first.mkv", "second.mkv"]))  # doctest: +SKIP
    """
    paths = paths_in(files)
    with guarding([picture], [reference, *paths], force):
        truth = io.open_source(reference, axes=axes)
        with naming(reference):
            layer = layer or finished_layer(truth.outline)
            truth = _layer_of(truth, layer)
            peak = _peak_of(truth, data_range)
        if picture is not None:
            io.check_writable(picture, (1, 1, 3), "uint8")
            sheet = Sheet(truth)
            sheet.add(f"{Path(reference).name}\nreference", truth)
        results = []
        for path in paths:
            other = io.open_source(path, axes=axes, across=truth.outline.outer_axes)
            with naming(path):
                other = _layer_of(other, layer, truth.outline)
                require_same_shape(truth.outline.array.shape, other.outline.array.shape)
                score = compare_parts(
                    zip(_parts(truth), _parts(other), strict=True), peak, truth.outline.axes
                )
            results.append((path, score))
            if picture is not None:
                sheet.add(f"{Path(path).name}\n{score}", other)
        if picture is not None:
            io.write(picture, sheet.draw())
    return Scores(os.fspath(reference), layer, float(peak), results)


def _layer_of(source: Source, layer: str | None, like: Picture | None = None) -> Source:
    """The channels that `layer` names, on the axes of `like`. A file with no others need not name them."""
    own = source.outline
    if layer is not None and (like is None or own.channels != like.channels or matching(own, layer)):
        source = with_channels(source, channels_named(own, layer))
    if like is not None and source.outline.axes != like.named_axes:
        if own.axes is None and source.outline.array.shape == like.array.shape:
            return replace(source, outline=replace(source.outline, axes=like.axes))
        whole = source.read()
        array = whole.in_order_of(like.named_axes)
        require_same_shape(like.array.shape, array.shape)
        return Source.of(replace(whole, array=array, axes=like.axes))
    return source if is_clip(source.outline.named_axes) else Source.of(source.read())


def _parts(source: Source) -> Iterator[np.ndarray]:
    if is_clip(source.outline.named_axes):
        return (frame[np.newaxis] for frame in source.frames())
    return iter([source.read().array])


def _peak_of(truth: Source, data_range: float | None) -> float:
    """The data range, once the reference is known to be finite."""
    dtype = truth.outline.array.dtype
    needed = dtype.kind not in "iu" or dtype.itemsize > 2
    extremes = np.array([(part.min(), part.max()) for part in _parts(truth)] if needed else [0], dtype)
    if not np.isfinite(extremes).all():
        advice = "; choose a --layer without them" * (len(truth.outline.metadata.channel_names) > 1)
        raise InputError(f"the reference holds NaN or infinity, which have no score{advice}")
    return default_data_range(extremes) if data_range is None else data_range
