"""Masks and noise maps: files with a value for each pixel of the data, or of each of its frames."""

from dataclasses import replace

import numpy as np

from fewlux.cli.streaming import is_clip
from fewlux.core.axes import align
from fewlux.io import Picture, Source, open_source, outline_of


def open_map(path: str, data: Picture) -> np.ndarray | Source:
    """A map with its axes in the order of `data`: a `Source` if it follows a clip frame by frame."""
    axes = data.named_axes
    source = open_source(path, across=data.outer_axes or "c")
    follows = is_clip(data) and (source.outline.axes or "t")[0] != "y" and source.outline.array.ndim > 2
    follows = follows and len(source.outline.array) == len(data.array) and source.outline.axes != "cyx"
    if not follows:
        source = Source.of(source.read())
    own, channels = source.outline, _channels_in_use(source, data.channels)

    def plain(array: np.ndarray) -> np.ndarray:
        picture = replace(own, array=array)
        if own.axes and channels is not None:
            letters = own.axes.replace("c", "") if np.isscalar(channels) else own.axes
            picture = Picture(array[(slice(None),) * own.axes.index("c") + (channels,)], letters)
        return picture.in_order_of(axes)

    whole = plain(own.array)
    if not follows and own.axes and own.axes[0] == "t" and len(whole) == 1:
        whole = whole[0]
    align(whole, path, data.array.shape, axes)
    if not follows:
        return whole
    outline = outline_of(whole.shape, whole.dtype, None)
    return Source(outline, lambda: (plain(frame[np.newaxis])[0] for frame in source.frames()))


def _channels_in_use(source: Source, wanted: int) -> int | slice | None:
    """Paint programs and video encoders save grey as RGB and add an opaque alpha; this undoes both."""
    own = source.outline
    if not own.axes or "c" not in own.axes:
        return None
    top = np.iinfo(own.array.dtype).max if own.array.dtype.kind in "iu" else 1
    opaque, grey = own.metadata.alpha, True
    for block in [own.array] if source.in_memory else (frame[np.newaxis] for frame in source.frames()):
        planes = np.moveaxis(block, own.axes.index("c"), 0)
        opaque = opaque and bool((planes[-1] == top).all())
        grey = grey and bool((planes[: own.channels - own.metadata.alpha] == planes[0]).all())
        grey = grey and (opaque or not own.metadata.alpha or bool((planes[-1] == planes[0]).all()))
    if grey:
        return 0
    return slice(-1) if opaque and own.channels != wanted else None
