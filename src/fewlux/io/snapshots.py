"""The files in which coded snapshots are shared: ``meas`` and ``mask``, with frames along the last axis."""

import os
from typing import TYPE_CHECKING

import numpy as np

from fewlux.core.errors import InputError, naming, require_whole, shape_text
from fewlux.core.files import FilePath

if TYPE_CHECKING:
    from fewlux.sensing import Measurement


def read_snapshots(
    path: FilePath,
    *,
    mask: FilePath | None = None,
    shift: int = 0,
    bayer: str | None = None,
    outer: str | None = None,
) -> "Measurement":
    """Open a ``.mat`` or ``.npz`` file of coded snapshots, for `fewlux.recover`.

    Parameters
    ----------
    path
        It holds ``meas``, height x width (x snapshots), and ``mask``, height x width x frames.
    mask
        A file of its own for the mask. Each of the two files then holds one array, of any name, or has it
        under its usual name, or is given as ``FILE:NAME``.
    shift
        The pixels by which a prism moves each band. ``mask`` may then be one plane for all the bands, or as
        wide as the sensor with the bands' planes already moved.
    bayer
        The colour pattern of a Bayer sensor, such as ``"rggb"``.
    outer
        What the frames are: by default ``"t"``, or ``"c"`` with a `shift`.

    Returns
    -------
    Measurement
        Its values are the exposures, and its sensing is a series of `fewlux.sensing.Snapshot`.

    Examples
    --------
    >>> import fewlux
    >>> clip = fewlux.recover(fewlux.io.read_snapshots("traffic.mat"))  # doctest: +SKIP
    """
    # These load the compiled kernels, which reading a picture has no need of.
    from fewlux.io.arrays import read_array, read_arrays
    from fewlux.sensing import Measurement, Series, Snapshot

    require_whole("shift", shift, 0)
    if mask is None:
        arrays = read_arrays(os.fspath(path), "meas", "mask")
    else:
        arrays = [read_array(os.fspath(path), usual="meas"), read_array(os.fspath(mask), usual="mask")]
    exposures, masks = map(np.atleast_3d, arrays)
    with naming(path):
        if exposures.ndim > 3 or masks.ndim > 3:
            raise InputError("meas and mask may have three axes at most: height, width and frames")
        exposures, masks = np.moveaxis(exposures, -1, 0), np.moveaxis(masks, -1, 0)
        snapshot = Snapshot(_before_the_prism(masks, exposures.shape[2], shift), shift=shift, bayer=bayer)
        if snapshot.sensor != exposures.shape[1:]:
            raise InputError(
                f"meas is {shape_text(exposures.shape[1:])}, but mask with a shift of {shift} makes "
                f"exposures of {shape_text(snapshot.sensor)}"
            )
        series = Series([snapshot] * len(exposures))
        return Measurement(exposures, series, outer=outer or ("c" if shift else "t"))


def _before_the_prism(masks: np.ndarray, sensor_width: int, shift: int) -> np.ndarray:
    frames, height, width = masks.shape
    if shift and frames == 1 and sensor_width > width:
        return np.broadcast_to(masks, ((sensor_width - width) // shift + 1, height, width))
    if shift and width == sensor_width > shift * (frames - 1):
        width -= shift * (frames - 1)
        return np.array([mask[:, band * shift :][:, :width] for band, mask in enumerate(masks)])
    return masks
