"""Copying the nearest sample, for values that must not be blended, such as a render's IDs."""

from functools import lru_cache

import numpy as np

from fewlux.core.lazy import Window, cached_mosaic, whole
from fewlux.io.picture import require_readable_size
from fewlux.pipeline.planes import Planes, computed
from fewlux.pipeline.scan import Scan
from fewlux.tasks.inputs import read


def filled_nearest(scan: Scan) -> Planes:
    """The planes of `scan`, with each gap in a copied channel filled, from its own frame if possible."""
    shape, copied = scan.planes.shape, scan.layers.copied
    if not copied:
        return scan.planes
    from scipy.ndimage import distance_transform_edt

    require_readable_size((shape[0], *shape[-2:]))

    @lru_cache(maxsize=2)
    def frame(place: tuple[int, ...]) -> tuple[np.ndarray, np.ndarray]:
        window = (*(slice(at, at + 1) for at in place), *whole(shape[-2:]))
        values, known = (read(each, window).reshape(-1, *shape[-2:]) for each in (scan.planes, scan.measured))
        return values, known

    def filled(index: tuple[int, ...]) -> np.ndarray:
        place, mask = index[1:-2], None
        out = frame(place)[0].copy()
        for channel in copied:
            sampled = np.argwhere(scan.census.frames[channel])
            values, known = frame(tuple(sampled[np.square(sampled - place).sum(axis=1).argmin()].tolist()))
            if mask is None or not np.array_equal(mask, known[channel]):
                mask = known[channel]
                sources = distance_transform_edt(~mask, return_distances=False, return_indices=True)
            out[channel] = values[channel][*sources]
        return out.reshape(len(out), *[1] * len(place), *shape[-2:])

    edges = [[0, shape[0]], *(range(length + 1) for length in shape[1:-2]), [0, shape[-2]], [0, shape[-1]]]
    return cached_mosaic(edges, scan.planes.dtype, filled)


def enlarged_nearest(planes: Planes, sides: tuple[int, ...], scale: float, align: str) -> Planes:
    """`planes` with this height and width, each pixel from the one that it lies in."""
    sources = []
    for small, large in zip(planes.shape[-2:], sides, strict=True):
        centres = np.arange(large)
        places = centres / scale + 0.5 if align == "corner" else (centres + 0.5) / scale
        sources.append(np.minimum(places.astype(int), small - 1))

    def enlarged(window: Window) -> np.ndarray:
        rows, columns = sources[0][window[-2]], sources[1][window[-1]]
        part = read(planes, (*window[:-2], slice(rows[0], rows[-1] + 1), slice(columns[0], columns[-1] + 1)))
        return part.take(rows - rows[0], axis=-2).take(columns - columns[0], axis=-1)

    return computed((*planes.shape[:-2], *sides), planes.dtype, enlarged)
