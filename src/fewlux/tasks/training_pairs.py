"""Two noisy shots of one scene, as the denoiser sees each of them when it runs."""

from collections.abc import Iterator

import numpy as np

from fewlux.core.errors import InputError, shape_text
from fewlux.core.job import Job
from fewlux.core.lazy import Window
from fewlux.core.noise_model import BANDS
from fewlux.core.observation import Observation
from fewlux.methods.components import denoise_components
from fewlux.priors.base import Noisy
from fewlux.priors.interpolation import interpolated
from fewlux.tasks.statistics import FirstPass
from fewlux.tasks.tile import Tile
from fewlux.tiling.task import Inputs
from fewlux.training.own_examples import Piece


class _Listener:
    """A prior that changes nothing, and keeps what it is given."""

    def __init__(self) -> None:
        self.heard: list[Noisy] = []

    def denoise(self, noisy: Noisy, job: Job) -> np.ndarray:
        self.heard.append(noisy)
        return noisy.planes


class Pair:
    """Both shots have the units and the noise model that `denoise` finds in the first."""

    def __init__(self, first: Inputs, second: Inputs) -> None:
        shape = first["image"].shape
        if second["image"].shape != shape:
            sizes = (shape_text(each["image"].shape) for each in (first, second))
            raise InputError(f"its two shots differ in size: {' and '.join(sizes)} (channels first)")
        if np.array_equal(first["image"], second["image"], equal_nan=True):
            raise InputError("its two shots are the same, and each needs noise of its own")
        first_pass = FirstPass(shape, None)
        self.statistics = first_pass.settle([first_pass.look(first, each) for each in first_pass.blocks()])[0]
        self.shots = first, second
        if self.statistics.exact:
            raise InputError("no noise was found in its first shot")

    def cut(self, window: Window) -> Iterator[Piece]:
        """Each shot in turn is the input, and the other the target."""
        tiles = [Tile.read(shot, window, self.statistics) for shot in self.shots]
        if all(plane.any() for tile in tiles for plane in tile.known):
            first, second = (tile.observation for tile in tiles)
            yield from _pieces(first, second)
            yield from _pieces(second, first)


def _pieces(shot: Observation, other: Observation) -> Iterator[Piece]:
    listener = _Listener()
    denoise_components(listener, shot, Job())
    channels = interpolated(shot, Job()).reshape(len(shot.values), -1).astype(float)
    for noisy in listener.heard:
        components = noisy.planes.reshape(len(noisy.planes), -1)
        # The other shot needs the mix of channels that made these components.
        mix = np.linalg.lstsq(channels.T, components.T, rcond=1e-5)[0].T
        target = np.where(other.known.all(axis=0), np.tensordot(mix, other.values, 1), np.nan)
        sigma = np.broadcast_to(np.sqrt(noisy.variance), target.shape)
        planes = np.array([noisy.planes, sigma, target], np.float32).reshape(3, -1, *target.shape[-2:])
        spectrum = np.ones((len(target), BANDS)) if noisy.spectrum is None else noisy.spectrum
        for first in range(0, len(target), 3):
            yield Piece(planes[:, first : first + 3], spectrum[first : first + 3])
