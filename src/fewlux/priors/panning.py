"""Video stabilisation by whole pixels, so that patches follow a pan of any speed."""

from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np
from scipy import fft

from fewlux.core.arrays import beside, namespace, to_host
from fewlux.core.observation import Observation

# A patch reaches this many frames past its first, and is at most this wide.
REACH, WIDEST = 4, 8
# A new motion must leave less than this share of the difference that the last one does, or none.
STEADINESS = 0.85
# Frames must share two thirds of each side.
FASTEST = 1 / 3


def _difference(frame: np.ndarray, later: np.ndarray, shift: np.ndarray) -> float:
    """The mean absolute difference where the frames overlap, if the scene has moved by `shift`."""
    before, after = (
        tuple(slice(max(each, 0), side + min(each, 0)) for each, side in zip(move, frame.shape, strict=True))
        for move in (-shift, shift)
    )
    return float(np.abs(later[after] - frame[before]).mean())


def _likeliest_shift(frame: np.ndarray, later: np.ndarray) -> np.ndarray:
    """The peak of a phase correlation. It is only half whitened, since the finest detail is guesswork."""
    taper = np.outer(*(np.hanning(side + 2)[1:-1] for side in frame.shape)).astype(np.float32)
    first, second = (fft.rfft2((each - each.mean()) * taper) for each in (frame, later))
    cross = second * first.conj()
    correlation = fft.irfft2(cross / np.sqrt(np.abs(cross) + 1e-12), frame.shape)
    down, across = (np.arange(-int(FASTEST * side), int(FASTEST * side) + 1) for side in frame.shape)
    y, x = np.unravel_index(correlation[np.ix_(down, across)].argmax(), (len(down), len(across)))
    return np.array([down[y], across[x]])


def scene_path(frames: np.ndarray, sampled: np.ndarray) -> np.ndarray:
    """``(t, 2)``: the whole pixels by which most of the scene has moved, judged by the `sampled` frames."""
    still = np.zeros(2, int)
    velocities, velocity = np.zeros((len(frames), 2), int), still
    for earlier, later in pairwise(np.flatnonzero(sampled)):
        pair, span = (frames[earlier], frames[later]), later - earlier
        # What motion is left must be steady, above all in a gap, so velocities are whole and lasting.
        if (np.abs(span * velocity) > FASTEST * np.array(frames.shape[1:])).any():
            velocity = still
        for other in (still, np.trunc(_likeliest_shift(*pair) / span).astype(int)):
            if _difference(*pair, span * other) < STEADINESS * _difference(*pair, span * velocity):
                velocity = other
        velocities[earlier + 1 : later + 1] = velocity
    return velocities.cumsum(axis=0)


@dataclass(frozen=True)
class Panorama:
    """Planes of `shape` in which the scene stands still, with each frame of `size` at one of `corners`.

    Frames wrap round its edges, so it need be only a little larger than they are, however long the pan.
    """

    corners: np.ndarray
    size: tuple[int, ...]
    shape: tuple[int, ...]
    sampled: np.ndarray

    @classmethod
    def of(cls, pilot: np.ndarray, known: np.ndarray) -> "Panorama | None":
        """For an estimate of a ``(c, t, y, x)`` clip, unless it stands still already."""
        sampled = to_host(known.any(axis=(0, 2, 3)))
        path = scene_path(to_host(pilot.mean(axis=0)), sampled)
        if not path.any():
            return None
        # No patch may hold both what a frame's one edge has just left and what its other comes to.
        travel = np.max([np.ptp(path[start : start + REACH + 1], axis=0) for start in range(len(path))], 0)
        margins = np.minimum(travel + WIDEST, np.ptp(path, axis=0))
        size = pilot.shape[2:]
        return cls(path.max(axis=0) - path, size, tuple((size + margins).tolist()), sampled)

    def _rolled(self, planes: np.ndarray, sign: int) -> np.ndarray:
        frames = zip(planes.swapaxes(0, 1), (sign * self.corners).tolist(), strict=True)
        return np.stack([np.roll(frame, corner, (1, 2)) for frame, corner in frames], axis=1)

    def _placed(self, planes: np.ndarray, fill: float) -> np.ndarray:
        wider = namespace(planes).full((*planes.shape[:2], *self.shape), fill, np.float32)
        wider[..., : self.size[0], : self.size[1]] = planes
        return self._rolled(wider, 1)

    def samples(self, samples: Observation) -> Observation:
        values, variance = self._placed(samples.values, 0), self._placed(samples.variance, np.inf)
        return replace(samples, values=values, variance=variance, guides=None)

    def pilot(self, pilot: np.ndarray) -> np.ndarray:
        """What a frame does not show is taken from the nearest frames that do."""
        planes = self._placed(pilot, float(pilot.mean()))
        sampled = beside(pilot, self.sampled)[:, None, None]
        seen = self._placed(np.broadcast_to(sampled, pilot[:1].shape), 0)[0] > 0
        for _ in range(REACH):
            before, after = np.zeros_like(seen), np.zeros_like(seen)
            before[1:], after[:-1] = seen[:-1], seen[1:]
            t, y, x = np.nonzero(~seen & (before | after))
            earlier, later = (np.where(before[t, y, x], t - 1, t + 1), np.where(after[t, y, x], t + 1, t - 1))
            planes[:, t, y, x] = (planes[:, earlier, y, x] + planes[:, later, y, x]) / 2
            seen[t, y, x] = True
        return planes

    def frames(self, planes: np.ndarray) -> np.ndarray:
        """The clip that `planes` of the panorama hold."""
        return self._rolled(planes, -1)[..., : self.size[0], : self.size[1]]
