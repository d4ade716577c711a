"""What every prior offers: the removal of Gaussian noise of a known strength."""

from dataclasses import dataclass
from typing import Protocol, runtime_checkable

import numpy as np

from fewlux.core.job import Job


@dataclass(frozen=True)
class Noisy:
    """Planes of about 0 to 1, with Gaussian noise.

    Attributes
    ----------
    planes : (c, ..., y, x) ndarray of float32
        The channels are usually principal components, the strongest first.
    variance : ndarray or float
        That of the noise. It broadcasts to `planes`.
    guide : (1 or c, ..., y, x) ndarray, optional
        A cleaner estimate, in which to look for similar patches.
    turn : int
        Counts a solver's iterations, so that each can shift its patches or turn the image another way.
    spectrum : (c, 15) ndarray, optional
        The noise's power in each band, over its variance, if it is not white.
    """

    planes: np.ndarray
    variance: np.ndarray | float
    guide: np.ndarray | None = None
    turn: int = 0
    spectrum: np.ndarray | None = None


@runtime_checkable
class Prior(Protocol):
    """A denoiser. The mixture, low-rank groups, the network and a user's function are all priors."""

    def denoise(self, noisy: Noisy, job: Job) -> np.ndarray:
        """Clean planes of the same shape."""
