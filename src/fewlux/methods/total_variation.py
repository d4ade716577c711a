"""The recipe for ``recover(method="tv")``."""

from dataclasses import dataclass

import numpy as np

from fewlux.core.job import Job
from fewlux.methods.channels import ChannelByChannel, Channels
from fewlux.solvers import nesta


@dataclass(frozen=True, kw_only=True)
class TV(ChannelByChannel):
    """The least isotropic total variation, by NESTA in 120 `iterations`."""

    def rebuild(self, channels: Channels, job: Job) -> np.ndarray:
        return nesta(
            channels.sensing,
            channels.values,
            penalty="tv",
            noise=channels.misfit,
            iterations=self.budget(120, job),
            smoothing=0.002,
            progress=job.report,
        )
