"""A bounded sample of an image of any size, on which its noise model and its method are fitted."""

from math import ceil, prod

import numpy as np

from fewlux.core.lazy import Window, shape_of, windows_of

SIDE, FRAMES = 256, 8
MOST_PIXELS, MOST_VALUES = 2**20, 2**23
# A block that is due less than this many crops gives one by chance.
LEAST_DUE = 0.25


def _windows(shape: tuple[int, ...]) -> list[Window]:
    """Planes of `shape` in about equal parts, each with every channel and view, and a few frames."""
    outer = (min(FRAMES, shape[1]),) if len(shape) == 4 else shape[1:-2]
    pixels = min(SIDE**2, MOST_PIXELS / 4 / prod(outer), MOST_VALUES / 4 / prod(outer) / shape[0])
    side = max(pixels**0.5, 16)
    parts = (
        max(1, round(length / step)) for length, step in zip(shape[1:], (*outer, side, side), strict=True)
    )
    edges = zip(shape[1:], parts, strict=True)
    return windows_of([np.linspace(0, length, count + 1, dtype=int).tolist() for length, count in edges])


def choose_crops(planes: np.ndarray, known: np.ndarray, block: Window, share: float) -> list[Window]:
    """Windows of a block that is a `share` of the image, in random order. Those of a small image cover it.

    A window that has a channel with no sample is passed over. So is a blank one, unless the whole image is.
    """
    windows = _windows(planes.shape)
    random = np.random.default_rng([part.start for part in block])
    due = share * min(MOST_PIXELS, MOST_VALUES / len(planes)) / prod(shape_of(windows[0]))
    wanted = ceil(due) if random.random() < due / LEAST_DUE else 0
    chosen: list[Window] = []
    blank: list[Window] = []
    for index in random.permutation(len(windows)):
        if len(chosen) == wanted:
            break
        values, masks = planes[:, *windows[index]], known[:, *windows[index]]
        samples = (plane[at] for plane, at in zip(values, np.broadcast_to(masks, values.shape), strict=True))
        if all(mask.any() for mask in masks):
            is_varied = any((some != some[0]).any() for some in samples)
            (chosen if is_varied else blank).append(windows[index])
    return chosen or (blank[:1] if share == 1 else [])
