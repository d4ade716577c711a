"""Coded snapshots: GAP-TV, and the default, which goes on from it with the non-local prior."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from fewlux.core.arrays import contiguous
from fewlux.core.job import Job
from fewlux.kernels.variation import denoise_variation
from fewlux.methods.defaults.recovery_stages import in_turn
from fewlux.priors.base import Prior
from fewlux.priors.groups import AcrossBands, Average, Groups
from fewlux.sensing import Snapshot
from fewlux.solvers.plug_in import plug_and_play_admm

GAP_ITERATIONS = 40
VARIATION_WEIGHT, VARIATION_STEPS = 0.1, 5
# The error that a step of GAP-TV expects, against which it weighs noise in the readings.
VARIATION_SIGMA = 0.15
# Under noise, the groups' sigma stays this far above it, and the data step allows for this share of it.
NOISE_FLOOR, NOISE_SHARE = 1.5, 0.4

_groups = partial(Groups, window=16, frames=8, steepness=2.5)
# Large groups find motion that the first estimate has smeared; then two shapes of patch take turns.
_OPENING = [_groups(6, 6, 128), _groups(8, 8, 128)]
_SHAPES = [_groups(8, 8, 64), _groups(5, 5, 64, depth=2)]
_WIDE = _groups(8, 8, 64, window=32), _groups(6, 6, 64, window=32, depth=2)
# For each effort: the stages, and their first and last sigma.
SCHEDULES: dict[str, tuple[Sequence[Prior], float, float]] = {
    "fast": ([_groups(6, 6, 24, frames=3)] * 5, 0.08, 0.04),
    "balanced": (_OPENING * 8 + _SHAPES * 12, 0.07, 0.008),
    "best": (_OPENING * 16 + [Average(_WIDE)] * 40, 0.07, 0.008),
}
# Behind a prism the frames are bands of one scene, in which nothing moves.
_BANDS = [AcrossBands(Groups(side, side, 48, steepness=2.5)) for side in (6, 8)]
BAND_SCHEDULES = {
    "fast": (_BANDS * 6, 0.08, 0.02),
    "balanced": (_BANDS * 30, 0.07, 0.008),
    "best": (_BANDS * 100, 0.07, 0.008),
}


def gap_tv(sensing: Snapshot, values: np.ndarray, noise: float, iterations: int, job: Job) -> np.ndarray:
    """``(c, frames, y, x)`` from ``(c, count)`` readings, with the total variation of each frame.

    Yuan, "Generalized alternating projection based total variation minimization for compressive sensing",
    2016.
    """

    def denoise(noisy: np.ndarray, *_: object) -> np.ndarray:
        noisy = contiguous(noisy)
        clean = np.empty_like(noisy)
        for index in np.ndindex(noisy.shape[:-2]):
            denoise_variation(noisy[index], np.float32(VARIATION_WEIGHT), VARIATION_STEPS, clean[index])
        return clean

    sigmas = [VARIATION_SIGMA] * iterations
    return plug_and_play_admm(
        sensing, values, denoise, sigmas, noise=noise, momentum=0, memory=1, progress=job.report
    )


def open_snapshot(
    sensing: Snapshot, values: np.ndarray, noise: float, stages: Sequence[Prior] | None, job: Job
) -> np.ndarray:
    """GAP-TV's estimate, refined by `stages`, or else by the low-rank groups of this effort."""
    usual, first, last = (BAND_SCHEDULES if sensing.shift else SCHEDULES)[job.effort]
    stages = stages or usual
    first, last = max(first, NOISE_FLOOR * noise), max(last, NOISE_FLOOR * noise)
    return plug_and_play_admm(
        sensing,
        values,
        in_turn(stages, job.part(0.05, 1)),
        np.geomspace(first, last, len(stages)).tolist(),
        noise=NOISE_SHARE * noise,
        start=gap_tv(sensing, values, noise, GAP_ITERATIONS // 2, job.part(0, 0.05)),
    )
