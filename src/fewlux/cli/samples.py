"""The data that `inpaint` and `denoise` work on, with what one pass over it shows of the whole."""

from dataclasses import dataclass
from typing import Any

import numpy as np

import fewlux
from fewlux.cli.gaps import windows_with_samples
from fewlux.cli.streaming import Window, is_clip, plan, run_windows
from fewlux.core.axes import from_planes
from fewlux.core.errors import InputError
from fewlux.io import Source
from fewlux.tasks.masks import known_planes, require_samples
from fewlux.tasks.noise import MOST_FRAMES


@dataclass(frozen=True)
class Marks:
    """How missing values are marked, besides by NaN and infinity: by a mask, or by a value."""

    mask: np.ndarray | Source | None = None
    mask_is_known: bool = True
    value: float | None = None

    def known(self, data: np.ndarray, mask: np.ndarray | None, axes: str) -> np.ndarray:
        """Boolean planes of what is known of `data`, given the part of the mask that goes with it."""
        if self.value is None:
            known, missing = (mask, None) if self.mask_is_known else (None, mask)
            return known_planes(data, known, missing, axes)
        with np.errstate(over="ignore"):
            equal = np.isnan(data) if np.isnan(self.value) else data == self.value
        return known_planes(data, None, equal.all(axis=axes.index("c")) if "c" in axes else equal, axes)


@dataclass(frozen=True)
class Samples:
    """A source and its marks.

    Attributes
    ----------
    share
        The share of all values that is known.
    windows
        The windows to work through.
    sampled_frames
        The frames of a clip in which anything is known.
    """

    source: Source
    marks: Marks
    share: float
    windows: list[Window]
    sampled_frames: np.ndarray

    @classmethod
    def survey(cls, source: Source, marks: Marks) -> "Samples":
        """Go through `source` once, so that a bad mask anywhere is found before the work."""
        outline, axes = source.outline, source.outline.named_axes
        parts = [Window(window.kept, window.kept) for window in plan(outline)]

        def count(data: np.ndarray, mask: np.ndarray | None, progress: object) -> list[Any]:
            known = marks.known(data, mask, axes)
            shares = known.reshape(*known.shape[:2], -1).mean(axis=2)
            return [
                np.broadcast_to(shares, (outline.channels, known.shape[1])),
                0 if mask is None else mask.max(),
            ]

        counted = (block for _, block in run_windows(count, (source, marks.mask), parts, None))
        by_part, tops = zip(*counted, strict=True)
        if len(set(tops) - {0}) > 1:
            levels = ", ".join(f"{top:g}" for top in sorted(set(tops)))
            raise InputError(f"the mask's upper level changes from frame to frame ({levels}); a mask has two")
        shares = np.concatenate(by_part, axis=1)
        present = shares > 0
        require_samples(present)
        windows = windows_with_samples(present) if is_clip(outline) else parts
        return cls(source, marks, float(shares.mean()), windows, np.flatnonzero(present.any(axis=0)))

    def known(self, data: np.ndarray, mask: np.ndarray | None) -> np.ndarray:
        """What is known of a window, on the data's own axes."""
        axes = self.source.outline.named_axes
        return from_planes(self.marks.known(data, mask, axes), axes)

    def settle(self, noise: Any) -> Any:
        """`noise`, with ``"auto"`` replaced by one estimate for the whole, from frames spread over a clip."""
        if not (isinstance(noise, str) and noise == "auto"):
            return noise
        windows = self.windows
        if len(windows) > 1:
            frames = self.sampled_frames[:: -(-len(self.sampled_frames) // MOST_FRAMES)]
            windows = [Window(range(frame, frame + 1), range(frame, frame + 1)) for frame in frames]

        def take(data: np.ndarray, mask: np.ndarray | None, progress: object) -> list[np.ndarray]:
            return [data, np.broadcast_to(self.known(data, mask), data.shape)]

        blocks = (block for _, block in run_windows(take, (self.source, self.marks.mask), windows, None))
        data, known = map(np.concatenate, zip(*blocks, strict=True))
        return fewlux.estimate_noise(data, known, axes=self.source.outline.named_axes)
