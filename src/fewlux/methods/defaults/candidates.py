"""The unlike estimates of a tile's missing pixels that the default blends. Some start from others."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from fewlux.core.job import Job
from fewlux.core.neighbourhoods import local_mean, spacing
from fewlux.core.observation import Observation
from fewlux.methods.base import Summary
from fewlux.priors.interpolation import interpolate, interpolated, share_brightness
from fewlux.priors.network import Network

# How many ways the network sees the image turned.
TURNS = {"fast": 1, "balanced": 1, "best": 2}
# A channel's contrast is evened in steps of this factor, which leaves a photograph's colours as they are.
CONTRAST_STEP = 8.0


def by_network(network: Network, seen: Observation, linear: np.ndarray, turns: int, job: Job) -> np.ndarray:
    """The network's correction of the `linear` estimate, in the mean over some `turns` of the image."""
    contrasts = np.array([plane[..., ::4, ::4].std() for plane in linear]).reshape(
        -1, *[1] * (linear.ndim - 1)
    )
    steps = np.trunc(np.log((contrasts + 1e-12) / (contrasts.max() + 1e-12)) / np.log(CONTRAST_STEP))
    gains = (CONTRAST_STEP ** -steps.clip(-6)).astype(np.float32)
    first = linear * gains
    if len(seen.known) > 1 and (seen.known != seen.known[:1]).any():
        first = share_brightness(first, seen.known, job.quiet)
    sigma = np.zeros((1, *linear.shape[1:]), np.float32)
    if not seen.exact:
        variance = interpolate(np.where(seen.known, seen.variance, 0), seen.known, job.quiet)
        sigma = np.sqrt((variance * np.square(gains)).mean(axis=0, keepdims=True))

    estimate = network.inpaint(first, seen.known, sigma, turns, job) / gains
    # A flat channel, as an opaque alpha is, takes no detail from the others.
    estimate = np.where(contrasts > 0, estimate, linear)
    return np.where(seen.variance == 0, seen.values, estimate)


@dataclass(frozen=True)
class Candidates:
    """Each is worked out when it is first asked for. With no `prior`, patches do without the network.

    They take most of the time, so they alone report progress.
    """

    seen: Observation
    prior: Network | None
    summary: Summary
    job: Job

    @cached_property
    def delaunay(self) -> np.ndarray:
        return interpolated(self.seen, self.job.quiet)

    @cached_property
    def smooth(self) -> np.ndarray:
        """The safe answer where the samples are too far apart, or too noisy, to follow the detail."""
        # Where no sample is near, the linear estimate stands in for them.
        weights = np.where(self.seen.known, np.float32(1), np.float32(1e-3))
        return local_mean(self.delaunay, weights, spacing(self.seen.known))

    @cached_property
    def network(self) -> np.ndarray:
        assert self.prior is not None
        return by_network(self.prior, self.seen, self.delaunay, TURNS[self.job.effort], self.job.quiet)

    @cached_property
    def patches(self) -> np.ndarray:
        # Imported here, since its kernels take a while to load.
        from fewlux.methods.defaults.gmm import GMM, refined

        summary = replace(self.summary, noisy=not self.seen.exact)
        if self.prior is None:
            return GMM().fit(summary, self.job)(self.seen, self.job)
        return refined(summary, self.network, self.seen, self.job)

    @cached_property
    def unfiltered(self) -> "Candidates":
        """The same with the samples taken as exact, in case detail was mistaken for noise."""
        exact = Observation(self.seen.values, np.where(self.seen.known, np.float32(0), np.inf))
        return replace(self, seen=exact, job=self.job.quiet)

    @cached_property
    def _kriged(self) -> tuple[np.ndarray, np.ndarray]:
        from fewlux.priors.kriging import krige

        return krige(self.seen, self.job.quiet)

    @cached_property
    def kriging(self) -> np.ndarray:
        return self._kriged[0]

    @cached_property
    def _aperiodic(self) -> "Candidates":
        rest = np.where(self.seen.known, self.seen.values - self._kriged[1], 0)
        return replace(self, seen=replace(self.seen, values=rest))

    @cached_property
    def lattice(self) -> np.ndarray:
        """What repeats, with its defects, on a smooth ground."""
        return self._kriged[1] + self._aperiodic.smooth

    @cached_property
    def lattice_and_network(self) -> np.ndarray:
        return self._kriged[1] + self._aperiodic.network
