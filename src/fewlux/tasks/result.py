"""What a task returns with ``full_output=True``."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Result:
    """A rebuilt image and how far to trust it.

    Attributes
    ----------
    image
        What the task returns without ``full_output``.
    noise
        The standard deviation of the noise that was assumed, in the data's units; the root mean square
        where it varies.
    uncertainty
        The standard deviation of each value's error, as float32 in the data's units. `inpaint` gives it.
    estimated_psnr
        The PSNR of `image` in dB, estimated with no ground truth. `inpaint` gives it.
    """

    image: np.ndarray
    noise: float
    uncertainty: np.ndarray | None = None
    estimated_psnr: float | None = None
