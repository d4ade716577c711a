"""The default for missing pixels: a Gaussian mixture, refitted to the image and to similar patches."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from fewlux.core.channels import principal_axes, rotate
from fewlux.core.job import Job
from fewlux.kernels.canvas import from_canvas, to_canvas
from fewlux.kernels.conditional import MOST_JOINT
from fewlux.methods.defaults.gmm_schedules import plan
from fewlux.methods.components import denoise_components
from fewlux.methods.samples import Fitted, Observation, Survey
from fewlux.priors.mixture import Mixture
from fewlux.priors.mixture_fill import Evidence, fill_pass
from fewlux.priors.store import choose_prior

HALO = 24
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
    from fewlux.priors.wnnm import LowRank

    variance = Observation(np.where(samples.known, samples.variance, 0), samples.variance).interpolated(
        job.part(0, 0)
    )
    gentler = replace(job, effort="fast" if job.effort == "fast" else "balanced")
    return denoise_components(LowRank(), Observation(planes, LEFTOVER_NOISE * variance), gentler)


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


def _fill(mixture: Mixture, survey: Survey, samples: Observation, job: Job) -> np.ndarray:
    """Channels with one mask are rebuilt as principal components, and others in patches that span them."""
    pilot, channels = interpolated(samples, job.part(0, 0.05)), len(samples.values)
    joint, frames = len(samples.variance) > 1, pilot[0, ..., 0, 0].size
    if len(survey.outer) == 2 and frames > 1:
        pilot, job = _swept(pilot, samples, job.part(0.05, 0.5)), job.part(0.5, 1)
    passes = plan(job.effort, survey, channels if joint else 1, frames)
    axes = np.eye(channels, dtype=np.float32) if joint else principal_axes(pilot)[1]
    least = max(step.least_side for step in passes)
    evidence = Evidence.of(rotate(axes, samples.values), samples.variance, joint, least)
    canvas = to_canvas(rotate(axes, pilot), least)
    for turn, part in enumerate(job.part(0.05, 0.7 if survey.noisy else 1).steps(len(passes))):
        canvas = fill_pass(mixture, canvas, evidence, passes[turn], turn, part)
    planes = rotate(axes.T, from_canvas(canvas, pilot.shape))
    if survey.noisy:
        return _remove_leftover_noise(planes, samples, job.part(0.7, 1))
    return planes + (pilot - planes) * np.where(_near_samples(samples.known), 0, np.float32(LINEAR_SHARE))


def _fill_few_at_a_time(mixture: Mixture, survey: Survey, samples: Observation, job: Job) -> np.ndarray:
    groups = np.array_split(np.arange(survey.channels), -(-survey.channels // MOST_JOINT))
    parts = zip(groups, job.steps(len(groups)), strict=True)
    return np.concatenate(
        [_fill(mixture, survey, Observation(samples.values[g], samples.variance[g]), part) for g, part in parts]
    )


def _fill_spectra(samples: Observation, job: Job) -> np.ndarray:
    from fewlux.priors.spectra import fill_spectra

    pilot = interpolated(samples, job.part(0, 0.2))
    return fill_spectra(
        pilot, samples.values, samples.variance, SPECTRUM_ROUNDS[job.effort], job.part(0.2, 1)
    )


@dataclass(frozen=True)
class Adaptive:
    """Each patch takes its mean given its known values, under a Gaussian learnt from patches like it."""

    def fit(self, survey: Survey, job: Job) -> Fitted:
        mixture = choose_prior(job.prior, Mixture, survey.channels, joint=False)
        if survey.shared or survey.channels <= MOST_JOINT:
            return Fitted(partial(_fill, mixture, survey), HALO)
        if survey.channels > 2 * MOST_JOINT and survey.rate * survey.channels >= BANDS_FOR_A_SPECTRUM:
            return Fitted(_fill_spectra, HALO)
        return Fitted(partial(_fill_few_at_a_time, mixture, survey), HALO)
