"""What a task returns with ``full_output=True``."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

import fewlux
from fewlux.core.arrays import to_host
from fewlux.core.lazy import is_lazy
from fewlux.core.noise_model import NoiseModel


@dataclass(frozen=True)
class Result:
    """A reconstruction, what was found in the data, and how far to trust it. A notebook shows its image.

    Attributes
    ----------
    image : ndarray
        What the task returns without ``full_output``.
    noise : float
        The standard deviation of the noise that was assumed, in the data's units. Where it varies, this is
        its root mean square.
    uncertainty : ndarray of float32, or None
        The standard deviation of each value's error, in the data's units. `upscale` gives none.
    estimated_psnr : float or None
        The PSNR of `image` in dB, estimated with no ground truth. Its peak is the one that `compare` takes.
    estimated_error : float or None
        The root mean square error behind that estimate, in the data's units.
    noise_model : NoiseModel or None
        The model that was fitted or given. It is None where a map or counts say what the noise is.
    stuck_pixels : int
        How many values were impossible under that model, and were taken as missing.
    methods : mapping of str to float
        The share of the result that each candidate has, if the data chose between several.
    axes : str or None
        The axis letters of `image`, from `inpaint`, `denoise` and `upscale`.
    """

    image: np.ndarray
    noise: float
    uncertainty: np.ndarray | None = None
    estimated_psnr: float | None = None
    estimated_error: float | None = None
    noise_model: NoiseModel | None = None
    stuck_pixels: int = 0
    methods: Mapping[str, float] = field(default_factory=dict)
    axes: str | None = None

    def _repr_png_(self) -> bytes | None:
        # A DataArray is known by its dimensions, and holds its values as data.
        image = getattr(self.image, "data", None) if hasattr(self.image, "dims") else self.image
        if image is None or is_lazy(image):
            # Showing a result must not start to compute it.
            return None
        # Drawing lies in a layer above this one, and loads only when a notebook asks for it.
        return fewlux.io.Picture(to_host(image), self.axes)._repr_png_()
