"""Choosing the part of a result that its report shows."""

from collections.abc import Mapping, Sequence

import numpy as np

from fewlux.core.files import FilePath
from fewlux.core.lazy import Window, whole
from fewlux.io import Picture
from fewlux.io.viewing.preview import LONGEST_SIDE, POSITIONS
from fewlux.pipeline.planes import letters_of
from fewlux.tasks.result import Result

MOST_SHOWN_PIXELS = 2**24


def shown_window(shape: tuple[int, ...]) -> Window:
    """The middle frame or view of planes of `shape`; or the middle of that, if it is too large to hold."""
    outer = (slice(length // 2, length // 2 + 1) for length in shape[1:-2])
    if shape[-2] * shape[-1] <= MOST_SHOWN_PIXELS:
        return (*outer, *whole(shape[-2:]))
    margins = [(side, max(0, side - LONGEST_SIDE) // 2) for side in shape[-2:]]
    return (*outer, *(slice(margin, min(side, margin + LONGEST_SIDE)) for side, margin in margins))


def write_page(
    path: FilePath,
    outline: Picture,
    shape: tuple[int, ...],
    shown: Sequence[np.ndarray],
    result: Result,
    settings: Mapping[str, object],
) -> None:
    """`shown` has that window of the image and its uncertainty, and then of any samples and their mask."""
    from fewlux.io.viewing.report import write_report

    window, outer = shown_window(shape), letters_of(outline.named_axes)[1:-2]
    places = [f"{POSITIONS[letter]} {part.start}" for letter, part in zip(outer, window, strict=False)]
    if window[-2:] != whole(shape[-2:]):
        spans = zip(("rows", "columns"), window[-2:], strict=True)
        places += [f"{name} {part.start} to {part.stop - 1}" for name, part in spans]
    stills = [np.moveaxis(planes.reshape(len(planes), *planes.shape[-2:]), 0, -1) for planes in shown]
    image, uncertainty, *samples = (Picture(still, "yxc", outline.metadata) for still in stills[:3])
    write_report(
        path,
        title=", ".join([str(settings["input"]), *places]),
        samples=samples[0] if samples else None,
        known=stills[3] if samples else True,
        result=image,
        uncertainty=uncertainty,
        estimated_psnr=result.estimated_psnr,
        estimated_error=result.estimated_error,
        settings={name: value for name, value in settings.items() if value not in (None, "")},
    )
