"""Missing pixels from a Gaussian mixture that is refitted to the image and to similar patches."""

from dataclasses import dataclass, replace
from functools import partial
from typing import ClassVar

import numpy as np

from fewlux.core.channels import principal_axes, rotate
from fewlux.core.job import Job
from fewlux.core.observation import Apply, Observation
from fewlux.kernels.canvas import from_canvas, to_canvas
from fewlux.kernels.conditional import MOST_JOINT
from fewlux.methods.base import Summary
from fewlux.methods.components import denoise_components
from fewlux.methods.defaults.gmm_schedules import plan, plan_refinement
from fewlux.methods.stages.device import on_device
from fewlux.methods.stages.photons import with_even_noise
from fewlux.priors.interpolation import interpolate, interpolated
from fewlux.priors.mixture import Mixture
from fewlux.priors.mixture_fill import Evidence, Pass, fill_pass
from fewlux.priors.panning import Panorama
from fewlux.priors.store import choose_prior, shipped
from fewlux.priors.wnnm import WNNM

SWEEP_ROUNDS = {"fast": 2, "balanced": 4, "best": 8}
SPECTRUM_ROUNDS = {"fast": 6, "balanced": 12, "best": 30}
# With fewer known bands than this in a pixel, neighbouring pixels say more than its own spectrum.
BANDS_FOR_A_SPECTRUM = 2.5
# What is left of the samples' noise after filling, as a share of its variance.
LEFTOVER_NOISE = 0.28
# Away from any sample the two estimates err differently, so their blend is safer than either.
LINEAR_SHARE = 0.25
NEAR = 2


def _near_samples(known: np.ndarray) -> np.ndarray:
    """The pixels with a sample, in any channel or frame, within `NEAR` rows and columns."""
    near = np.pad(known.any(axis=tuple(range(known.ndim - 2))), NEAR)
    for _ in range(NEAR):
        rows = near[:-2] | near[1:-1] | near[2:]
        near = rows[:, :-2] | rows[:, 1:-1] | rows[:, 2:]
    return near


def _remove_leftover_noise(planes: np.ndarray, samples: Observation, job: Job) -> np.ndarray:
    variance = interpolate(np.where(samples.known, samples.variance, 0), samples.known, job.quiet)
    gentler = replace(job, effort="fast" if job.effort == "fast" else "balanced")
    return denoise_components(WNNM(), Observation(planes, LEFTOVER_NOISE * variance), gentler)


def _swept(linear: np.ndarray, samples: Observation, job: Job) -> np.ndarray:
    """A light field's first estimate, from the samples of all its views."""
    from fewlux.priors.parallax import sweep_planes

    count = len(samples.known)
    groups = zip(
        np.split(samples.values, count), samples.known, np.split(linear, count), job.steps(count), strict=True
    )
    rounds = SWEEP_ROUNDS[job.effort]
    swept = np.concatenate(
        [sweep_planes(values, known, base, rounds, part) for values, known, base, part in groups]
    )
    return np.where(samples.variance == 0, samples.values, swept)


def _run_passes(
    mixture: Mixture, passes: list[Pass], pilot: np.ndarray, samples: Observation, first_turn: int, job: Job
) -> np.ndarray:
    """Channels with one mask are rebuilt as principal components, and others in patches that span them."""
    joint = len(samples.variance) > 1
    axes = np.eye(len(pilot), dtype=np.float32) if joint else principal_axes(pilot)[1]
    least = max(step.least_side for step in passes)
    evidence = Evidence.of(rotate(axes, samples.values), samples.variance, joint, least)
    canvas = to_canvas(rotate(axes, pilot), least)
    for turn, (step, part) in enumerate(zip(passes, job.steps(len(passes)), strict=True), first_turn):
        canvas = fill_pass(mixture, canvas, evidence, step, turn, part)
    return rotate(axes.T, from_canvas(canvas, pilot.shape))


def _fill(mixture: Mixture, summary: Summary, samples: Observation, job: Job) -> np.ndarray:
    pilot = interpolated(samples, job.part(0, 0.05))
    if len(summary.outer) == 2 and pilot[0, ..., 0, 0].size > 1:
        pilot, job = _swept(pilot, samples, job.part(0.05, 0.5)), job.part(0.5, 1)
    elif pilot.ndim == 4 and (panorama := Panorama.of(pilot, samples.known)):
        still = _improve(mixture, summary, panorama.pilot(pilot), panorama.samples(samples), job)
        return panorama.frames(still)
    return _improve(mixture, summary, pilot, samples, job)


def _improve(
    mixture: Mixture, summary: Summary, pilot: np.ndarray, samples: Observation, job: Job
) -> np.ndarray:
    passes = plan(job.effort, summary, len(samples.variance), pilot[0, ..., 0, 0].size)
    planes = _run_passes(mixture, passes, pilot, samples, 0, job.part(0.05, 0.7 if summary.noisy else 1))
    if summary.noisy:
        return _remove_leftover_noise(planes, samples, job.part(0.7, 1))
    return planes + (pilot - planes) * np.where(_near_samples(samples.known), 0, np.float32(LINEAR_SHARE))


def refined(summary: Summary, pilot: np.ndarray, samples: Observation, job: Job) -> np.ndarray:
    """A still from groups of the patches that are alike in `pilot`, a good estimate of another kind."""
    noisy, joint_channels = summary.noisy, len(pilot) if len(samples.variance) > 1 else 1
    passes = plan_refinement(job.effort, summary.rate, joint_channels, noisy)
    filling, cleaning = job.split(2, noisy)
    planes = _run_passes(shipped(Mixture, False), passes, pilot, samples, 1, filling)
    return _remove_leftover_noise(planes, samples, cleaning) if noisy else planes


def _fill_few_at_a_time(mixture: Mixture, summary: Summary, samples: Observation, job: Job) -> np.ndarray:
    groups = np.array_split(np.arange(summary.channels), -(-summary.channels // MOST_JOINT))
    parts = zip(groups, job.steps(len(groups)), strict=True)
    return np.concatenate([_fill(mixture, summary, samples.channels(g), part) for g, part in parts])


def _fill_spectra(samples: Observation, job: Job) -> np.ndarray:
    from fewlux.priors.spectra import fill_spectra

    pilot = interpolated(samples, job.part(0, 0.2))
    return fill_spectra(
        pilot, samples.values, samples.variance, SPECTRUM_ROUNDS[job.effort], job.part(0.2, 1)
    )


def _fill_any(mixture: Mixture, summary: Summary, samples: Observation, job: Job) -> np.ndarray:
    if len(samples.variance) == 1 or summary.channels <= MOST_JOINT:
        return _fill(mixture, summary, samples, job)
    if summary.channels > 2 * MOST_JOINT and summary.rate * summary.channels >= BANDS_FOR_A_SPECTRUM:
        return _fill_spectra(samples, job)
    return _fill_few_at_a_time(mixture, summary, samples, job)


@dataclass(frozen=True)
class GMM:
    """Each patch takes its mean given its known values, under a Gaussian learnt from patches like it."""

    halo: ClassVar[int] = 24

    def fit(self, summary: Summary, job: Job) -> Apply:
        mixture = choose_prior(summary.prior, Mixture, summary.channels, joint=False)
        # The crops stay behind when the method is sent to a worker.
        summary = replace(summary, crops=tuple)
        return partial(with_even_noise, partial(on_device, partial(_fill_any, mixture, summary)))
