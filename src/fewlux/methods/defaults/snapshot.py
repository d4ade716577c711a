"""Coded snapshots: GAP-TV, and the default, which goes on from it with the non-local prior."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from fewlux.core.arrays import contiguous, to_host
from fewlux.core.job import Job
from fewlux.kernels.variation import denoise_variation
from fewlux.methods.defaults.recovery_stages import in_turn
from fewlux.priors.base import Noisy, Prior
from fewlux.priors.groups import AcrossBands, Groups
from fewlux.sensing import Snapshot
from fewlux.solvers.plug_in import plug_and_play_admm

GAP_ITERATIONS = 40
VARIATION_WEIGHT, VARIATION_STEPS = 0.1, 5
# The error that a step of GAP-TV expects, against which it weighs noise in the readings.
VARIATION_SIGMA = 0.15
# Under noise, the groups' sigma stays this far above it, and the data step allows for this share of it.
NOISE_FLOOR, NOISE_SHARE = 1.5, 0.4
# Behind a prism, the weight of total variation falls between these, but stays above the masks' error.
FIRST_WEIGHT, LAST_WEIGHT, WEIGHT_OVER_NOISE = 0.06, 0.01, 1.5
SMOOTH_TURNS, POLISHING_TURNS = 60, 15
SMOOTH_MOMENTUM, SMOOTH_DAMPING = 0.8, 0.3
MOST_DULLNESS = 10

_groups = partial(Groups, window=16, frames=8, steepness=2.5, every=2)
# Large groups find motion that the first estimate has smeared; then shapes of patch take turns.
_OPENING = [_groups(6, 6, 128), _groups(8, 8, 128)]
_SHAPES = [_groups(8, 8, 64), _groups(5, 5, 64, depth=2)]
_WIDE = [_groups(8, 8, 64, window=32, frames=11), _groups(6, 6, 64, window=32, frames=11, depth=2)]
# For each effort: the stages, and their first and last sigma.
SCHEDULES: dict[str, tuple[Sequence[Prior], float, float]] = {
    "fast": ([_groups(6, 6, 48), _groups(4, 4, 48, depth=2)] * 3, 0.1, 0.04),
    "balanced": (_OPENING * 8 + _SHAPES * 12, 0.07, 0.008),
    "best": (_OPENING * 16 + _WIDE * 40, 0.07, 0.008),
}
# Behind a prism the frames are bands of one scene, in which nothing moves.
_BANDS = [Groups(side, side, 48, steepness=2.5) for side in (6, 8)]
BAND_SCHEDULES = {
    "fast": (_BANDS * 6, 0.08, 0.02),
    "balanced": (_BANDS * 30, 0.07, 0.008),
    "best": (_BANDS * 100, 0.07, 0.008),
}


@dataclass(frozen=True)
class _Variation:
    """Chambolle's denoiser on each frame. Its weight is sigma, and grows by `growth` with each channel."""

    growth: float = 0.0

    def denoise(self, noisy: Noisy, job: Job) -> np.ndarray:
        planes, sigma = contiguous(noisy.planes), float(np.asarray(to_host(noisy.variance)).flat[0]) ** 0.5
        clean = np.empty_like(planes)
        for index in np.ndindex(planes.shape[:-2]):
            weight = np.float32(sigma * (1 + self.growth * index[0]))
            denoise_variation(planes[index], weight, VARIATION_STEPS, clean[index])
        return clean


def gap_tv(sensing: Snapshot, values: np.ndarray, noise: float, iterations: int, job: Job) -> np.ndarray:
    """``(c, frames, y, x)`` from ``(c, count)`` readings, with the total variation of each frame.

    Yuan, "Generalized alternating projection based total variation minimization for compressive sensing",
    2016. Behind a Bayer filter, it is that of brightness and two colour differences.
    """
    prior = AcrossBands(_Variation(1.0), 3) if sensing.bayer else _Variation()

    def denoise(noisy: np.ndarray, *_: object) -> np.ndarray:
        return prior.denoise(Noisy(noisy, VARIATION_WEIGHT**2), job.quiet)

    sigmas = [VARIATION_SIGMA] * iterations
    return plug_and_play_admm(
        sensing, values, denoise, sigmas, noise=noise, momentum=0, memory=1, progress=job.report
    )


def smooth_scene(
    sensing: Snapshot, values: np.ndarray, weights: np.ndarray, start: np.ndarray | None, job: Job
) -> np.ndarray:
    """A scene whose spectrum's cosine components have little total variation, by a turn for each weight.

    It never fits the readings closely, so errors in the masks leave no pattern in it.
    """
    prior = AcrossBands(_Variation(1 / 8), sensing.bands)
    scene = earlier = np.zeros_like(sensing.adjoint(values)) if start is None else start
    for weight, part in zip(weights.tolist(), job.steps(len(weights)), strict=True):
        ahead = scene + SMOOTH_MOMENTUM * (scene - earlier)
        noisy = ahead + sensing.correct(values - sensing.forward(ahead), SMOOTH_DAMPING)
        earlier, scene = scene, prior.denoise(Noisy(noisy, weight**2), part)
    return scene


def _starting_turns(sensing: Snapshot) -> int:
    """Frames are told apart more slowly through masks of less contrast than black and white."""
    dullness = float(sensing.masks.mean() ** 2 / (sensing.masks.var() + 1e-30))
    return round(GAP_ITERATIONS / 2 * min(max(sensing.bands * dullness, 1), MOST_DULLNESS))


def open_snapshot(
    sensing: Snapshot, values: np.ndarray, noise: float, stages: Sequence[Prior] | None, job: Job
) -> np.ndarray:
    """An estimate by total variation, refined by `stages`, or else by the low-rank groups of this effort."""
    starting, refining, polishing = job.split(2, 37, 1)
    usual, first, last = (BAND_SCHEDULES if sensing.shift else SCHEDULES)[job.effort]
    is_usual = not stages
    stages = stages or usual
    if sensing.bayer or (sensing.shift and is_usual):
        stages = [AcrossBands(stage, sensing.bands, cosines=is_usual) for stage in stages]
    least_weight = WEIGHT_OVER_NOISE * noise * sensing.is_approximate
    if sensing.shift:
        weights = np.geomspace(FIRST_WEIGHT, LAST_WEIGHT, SMOOTH_TURNS).clip(min=least_weight)
        start = smooth_scene(sensing, values, weights, None, starting)
    else:
        start = gap_tv(sensing, values, noise, _starting_turns(sensing), starting)
    first, last = max(first, NOISE_FLOOR * noise), max(last, NOISE_FLOOR * noise)
    planes = plug_and_play_admm(
        sensing,
        values,
        in_turn(stages, refining),
        np.geomspace(first, last, len(stages)).tolist(),
        noise=NOISE_SHARE * noise,
        start=start,
    )
    if sensing.shift and is_usual and least_weight:
        # With so few readings for each value, groups take errors in the masks for texture.
        return smooth_scene(sensing, values, np.full(POLISHING_TURNS, least_weight), planes, polishing)
    return planes
