"""How far to trust the guess that a small image was antialiased."""

from collections.abc import Iterable
from dataclasses import replace
from functools import partial

import numpy as np
from scipy import ndimage

from fewlux.core.channels import rotate
from fewlux.core.job import Job
from fewlux.core.observation import Observation
from fewlux.methods.base import Summary
from fewlux.methods.decimated import Decimated, Upscale
from fewlux.noise.bands import BLOCK, TRANSFORM, to_blocks

# The hedge at the least, where the image does not say, and at the most.
LEAST, USUAL, MOST = 0.1, 0.2, 0.8
# The best hedge, fitted to the log of the finest band's power over a middle one's on five kinds of resize.
AT_NO_FALL, SLOPE = 0.77, 0.55
PEAK_ROOM = 3.0


def hedged(upscale: Upscale, summary: Summary) -> Upscale:
    """`upscale`, blended with plain interpolation if the blur is only a guess."""
    if summary.degradation is None or not summary.degradation.guessed:
        return upscale
    return partial(_blended, upscale, _hedge(summary.crops()))


def _blended(upscale: Upscale, plain: float, problem: Decimated, job: Job) -> np.ndarray:
    large = upscale(problem, job)
    return without_ringing(large + np.float32(plain) * (problem.interpolated() - large), problem)


def as_judged(large: np.ndarray, problem: Decimated) -> Decimated:
    """The problem with the samples that the guessed blur takes of `large`.

    A data step then undoes as much blur as `large` did. Samples that differ only by their noise are kept.
    """
    change = problem.sensing.forward(large).reshape(problem.small.shape) - problem.small
    power = ndimage.uniform_filter(change**2, BLOCK + 1, axes=(-2, -1)).clip(1e-12)
    return replace(problem, small=problem.small + change * (1 - problem.sigma**2 / power).clip(0))


def without_ringing(large: np.ndarray, problem: Decimated) -> np.ndarray:
    """`large`, held to overshoot no more than a cubic beside a flat region."""
    planes = large, problem.interpolated(), problem.small
    large, cubic, small = (rotate(problem.axes.T, each) for each in planes)
    lowest, highest = -_ceiling(problem, -small), _ceiling(problem, small)
    return rotate(problem.axes, large.clip(np.minimum(lowest, cubic), np.maximum(highest, cubic)))


def _ceiling(problem: Decimated, small: np.ndarray) -> np.ndarray:
    """How high each pixel may go. A peak may be sharpened, but what rises from a plateau is ringing."""
    top = ndimage.maximum_filter(small, 7, axes=(-2, -1))
    plateau = ndimage.maximum_filter(ndimage.minimum_filter(small, 3, axes=(-2, -1)), 7, axes=(-2, -1))
    ceiling = top + PEAK_ROOM * (top - plateau)
    for axis, centres, length in zip((-2, -1), problem.sensing.centres, problem.sensing.shape, strict=True):
        ceiling = ceiling.take(
            np.searchsorted(centres, np.arange(length) - problem.scale / 2), axis, mode="clip"
        )
    return ceiling


def _hedge(crops: Iterable[Observation]) -> float:
    """The share of the result that should be plain interpolation, which undoes no blur.

    An antialiased image has little power at its finest frequencies. One that was point-sampled or sharpened
    has much, and to deblur it would make that worse.
    """
    powers, variances = [np.empty((0, BLOCK**2), np.float32)], []
    for crop in crops:
        blocks = to_blocks(crop.values)[:, to_blocks(crop.known).all(axis=(0, 2))]
        powers.append(np.square(blocks[:, np.ptp(blocks, axis=2).any(axis=0)] @ TRANSFORM).mean(axis=0))
        variances.append(crop.variance[crop.known].mean())
    power = np.concatenate(powers)
    if not len(power):
        return USUAL
    band = np.maximum(*np.indices((BLOCK, BLOCK))).ravel()
    # A few strong edges must not speak for the whole.
    contrast = power[:, band > 0].sum(axis=1)
    spectrum = np.average(
        power, axis=0, weights=1 / (contrast + 0.3 * contrast.clip(max=np.quantile(contrast, 0.9)).mean())
    )
    picture = np.maximum(spectrum - np.mean(variances), 1e-12)
    finest, middle = (picture[band == each].sum() for each in (BLOCK - 1, BLOCK // 2))
    judged = np.clip(AT_NO_FALL + SLOPE * np.log(finest / middle), LEAST, MOST)
    # Interpolation keeps noise, so where that is most of the finest band the hedge stays low.
    clean = np.clip(2 * finest / max(spectrum[band == BLOCK - 1].sum(), 1e-12) - 1, 0, 1)
    return float(min(judged, USUAL + clean * (MOST - USUAL)))
