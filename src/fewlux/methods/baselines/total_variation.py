"""The recipe for ``recover(method="tv")``."""

from dataclasses import dataclass

import numpy as np

from fewlux.core.job import Job
from fewlux.methods.channel_by_channel import ChannelByChannel, Channels
from fewlux.methods.defaults.snapshot import GAP_ITERATIONS, gap_tv
from fewlux.sensing import Snapshot
from fewlux.solvers import nesta


@dataclass(frozen=True, kw_only=True)
class TV(ChannelByChannel):
    """The least isotropic total variation, by NESTA in 120 `iterations`; for a snapshot, by GAP-TV in 40."""

    def rebuild(self, channels: Channels, job: Job) -> np.ndarray:
        if isinstance(channels.sensing, Snapshot):
            iterations = self.budget(GAP_ITERATIONS, job)
            return gap_tv(channels.sensing, channels.values, channels.noise, iterations, job)
        return nesta(
            channels.sensing,
            channels.values,
            penalty="tv",
            noise=channels.misfit,
            iterations=self.budget(120, job),
            smoothing=0.002,
            progress=job.report,
        )
