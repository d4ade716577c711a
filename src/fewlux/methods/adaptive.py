"""The default for missing pixels: a Gaussian mixture, refitted to the image and to groups of similar patches."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from fewlux.core.channels import principal_axes, rotate
from fewlux.core.job import Job
from fewlux.kernels.canvas import from_canvas, to_canvas
from fewlux.kernels.conditional import MOST_JOINT
from fewlux.methods.adaptive_plans import plan, plan_through_time
from fewlux.methods.components import denoise_components
from fewlux.methods.samples import Fitted, Samples, Survey
from fewlux.priors.mixture import Mixture
from fewlux.priors.mixture_fill import Evidence, fill_pass
from fewlux.priors.store import choose_prior

HALO = 24
PLAN = None
SPECTRUM_ROUNDS = {"fast": 6, "balanced": 12, "best": 30}
# With fewer known bands than this in a pixel, neighbouring pixels say more than its own spectrum.
BANDS_FOR_A_SPECTRUM = 2.5
# What is left of the samples' noise after filling, as a share of its variance.
LEFTOVER_NOISE = 0.28
# Away from any sample the two estimates err differently, so their blend is safer than either.
LINEAR_SHARE = 0.25


def _beside_samples(known: np.ndarray) -> np.ndarray:
    padded = np.pad(known.any(axis=tuple(range(known.ndim - 2))), 1)
    rows = padded[:-2] | padded[1:-1] | padded[2:]
    return rows[:, :-2] | rows[:, 1:-1] | rows[:, 2:]


def _remove_leftover_noise(planes: np.ndarray, samples: Samples, job: Job) -> np.ndarray:
    from fewlux.methods.low_rank import LowRank

    variance = Samples(np.where(samples.known, samples.variance, 0), samples.variance).interpolated(
        job.part(0, 0)
    )
    gentler = replace(job, effort="fast" if job.effort == "fast" else "balanced")
    return denoise_components(LowRank(), Samples(planes, LEFTOVER_NOISE * variance), gentler)


def _fill(mixture: Mixture, survey: Survey, samples: Samples, job: Job) -> np.ndarray:
    """Channels with one mask are rebuilt as principal components, and others in patches that span them."""
    pilot, channels, joint = (
        samples.interpolated(job.part(0, 0.05)),
        len(samples.values),
        len(samples.variance) > 1,
    )
    joint_channels, frames = channels if joint else 1, pilot[0, ..., 0, 0].size
    if frames > 1:
        passes = PLAN or plan_through_time(job.effort, survey.rate, joint_channels, survey.noisy, frames)
    else:
        passes = plan(job.effort, survey.rate, joint_channels, survey.noisy)
    axes = np.eye(channels, dtype=np.float32) if joint else principal_axes(pilot)[1]
    least = max(step.least_side for step in passes)
    evidence = Evidence.of(rotate(axes, samples.values), samples.variance, joint, least)
    canvas = to_canvas(rotate(axes, pilot), least)
    for turn, part in enumerate(job.part(0.05, 0.7 if survey.noisy else 1).steps(len(passes))):
        canvas = fill_pass(mixture, canvas, evidence, passes[turn], turn, part)
    planes = rotate(axes.T, from_canvas(canvas, pilot.shape))
    if survey.noisy:
        return _remove_leftover_noise(planes, samples, job.part(0.7, 1))
    return planes + (pilot - planes) * np.where(_beside_samples(samples.known), 0, np.float32(LINEAR_SHARE))


def _fill_few_at_a_time(mixture: Mixture, survey: Survey, samples: Samples, job: Job) -> np.ndarray:
    groups = np.array_split(np.arange(survey.channels), -(-survey.channels // MOST_JOINT))
    parts = zip(groups, job.steps(len(groups)), strict=True)
    return np.concatenate(
        [_fill(mixture, survey, Samples(samples.values[g], samples.variance[g]), part) for g, part in parts]
    )


def _fill_spectra(samples: Samples, job: Job) -> np.ndarray:
    from fewlux.priors.spectra import fill_spectra

    pilot = samples.interpolated(job.part(0, 0.2))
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
