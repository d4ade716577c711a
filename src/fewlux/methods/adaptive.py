"""The default for missing pixels: a Gaussian mixture, refitted to the image and to groups of similar patches."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from fewlux.core.channels import principal_axes, rotate
from fewlux.core.job import Job
from fewlux.kernels.canvas import Box, from_canvas, to_canvas
from fewlux.kernels.conditional import MOST_JOINT
from fewlux.kernels.matching import Search
from fewlux.methods.adaptive_plans import plan
from fewlux.methods.samples import Fitted, Samples, Survey
from fewlux.priors.mixture import Mixture
from fewlux.priors.mixture_fill import Evidence, Pass, fill_pass
from fewlux.priors.store import choose_prior

HALO = 24
PLAN = None


def _fill(mixture: Mixture, passes: list[Pass], samples: Samples, job: Job) -> np.ndarray:
    pilot, values, channels = samples.interpolated(job.part(0, 0.05)), samples.values, len(samples.values)
    joint = len(samples.variance) > 1
    axes = np.eye(channels, dtype=np.float32) if joint else principal_axes(pilot)[1]
    if joint or samples.exact:
        families = (range(1 if joint else channels),)
    else:
        families = tuple(
            range(2**level - 1, min(2 ** (level + 1) - 1, channels)) for level in range(channels.bit_length())
        )
    least = max(step.search.least_side(Box(step.side)) if step.search else step.side for step in passes)
    variance = to_canvas(np.broadcast_to(samples.variance, values.shape), least, np.inf)
    noise = float(samples.variance[samples.known].mean())
    evidence = Evidence(to_canvas(rotate(axes, values), least), variance, joint, families, noise)
    canvas = to_canvas(rotate(axes, pilot), least)
    for turn, part in enumerate(job.part(0.05, 1).steps(len(passes))):
        canvas = fill_pass(mixture, canvas, evidence, passes[turn], turn, part)
    return rotate(axes.T, from_canvas(canvas, values.shape))


@dataclass(frozen=True)
class Adaptive:
    """Each patch takes its mean given its known values, under a Gaussian learnt from patches like it."""

    def fit(self, survey: Survey, job: Job) -> Fitted:
        mixture = choose_prior(job.prior, Mixture, survey.channels, joint=False)
        passes = PLAN or plan(job.effort, survey.rate, 1 if survey.shared else survey.channels, survey.noisy)
        return Fitted(partial(_fill, mixture, passes), HALO)
