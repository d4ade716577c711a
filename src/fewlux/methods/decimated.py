"""What a method of `upscale` is given."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from fewlux.core.job import Job
from fewlux.sensing.downsampling import Downsampling
from fewlux.solvers.enlarging import enlarge
from fewlux.solvers.plug_in import Denoiser, half_quadratic

# A data step takes the noise to be this share of what it is, since the prior then removes the rest.
# Deblurring has a noisy sample at every pixel, and lets less through.
NOISE_WEIGHTS = {1: 0.62, 2: 0.43}
# Strong noise is harder to remove, so the share grows with it, up to the whole.
WEIGHT_GROWTH = 3.0


@dataclass(frozen=True)
class Decimated:
    """One tile: find the planes ``(c, ..., y, x)`` that `sensing` and white noise turned into `small`.

    A method's ``fit(summary, job)`` returns a function from this and a job to those planes. They extend
    past the outermost samples by all that those see, so nothing is assumed of what lies beyond a border.

    Attributes
    ----------
    small
        float32 planes of about 0 to 1, with any gaps filled. Channels are usually principal components.
    noise
        The noise's standard deviation; where it varies, `sensing` knows by how much.
    scale
        Pixels from one sample to the next.
    axes
        The rows that turned the channels into those of `small`.
    """

    sensing: Downsampling
    small: np.ndarray
    noise: float
    scale: float
    axes: np.ndarray

    @property
    def values(self) -> np.ndarray:
        return self.small.reshape(*self.small.shape[:-2], -1)

    @property
    def frames(self) -> int:
        return self.small[0, ..., 0, 0].size

    @property
    def sigma(self) -> np.ndarray:
        """The noise's deviation in each sample. A gap has the typical one."""
        relative = np.ones(self.small.size) if self.sensing.variances is None else self.sensing.variances
        return self.noise * np.sqrt(np.nan_to_num(relative, posinf=1), dtype=np.float32).reshape(
            self.small.shape
        )

    @property
    def weighted_noise(self) -> float:
        """The noise for a data step that a prior follows."""
        weight = float(np.interp(self.scale, list(NOISE_WEIGHTS), list(NOISE_WEIGHTS.values())))
        return self.noise * min(weight + WEIGHT_GROWTH * self.noise, 1)

    def planes(self) -> list["Decimated"]:
        """A problem of one plane for each channel of each frame."""
        planes, variances = self.small.reshape(-1, 1, *self.sensing.small), self.sensing.variances
        return [
            replace(
                self,
                sensing=self.sensing
                if variances is None
                else self.sensing.with_variances(variances[[index]]),
                small=plane,
            )
            for index, plane in enumerate(planes)
        ]

    def interpolated(self) -> np.ndarray:
        """The cubic through the samples."""
        return enlarge(self.small, self.sensing, self.scale)

    def fitted(self, estimate: np.ndarray, error: float) -> np.ndarray:
        """`estimate` after the data step, if its own error is white noise of the level `error`."""
        residual = self.values - self.sensing.forward(estimate)
        return estimate + self.sensing.correct(residual, (self.noise / error) ** 2)

    def split(self, start: np.ndarray, denoise: Denoiser, sigmas: list[float]) -> np.ndarray:
        """Half-quadratic splitting, which ends on a data step."""
        noise = self.weighted_noise
        clean = half_quadratic(self.sensing, self.values, denoise, sigmas, noise=noise, start=start)
        return self.fitted(clean, sigmas[-1])


Upscale = Callable[[Decimated, Job], np.ndarray]


def falling(first: float, last: float, noise: float, turns: int) -> list[float]:
    """Sigmas that fall geometrically, from `first` to `last` with `noise` added to both."""
    return np.geomspace(np.hypot(first, noise), np.hypot(last, noise), turns).tolist()
