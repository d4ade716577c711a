"""The union of subspaces, for readings that are projections and not pixels.

The image is cut into patches, and each takes the dictionary pair that suits a first estimate by total
variation. Together they are one orthonormal basis, in which any solver can work through any patterns. The
results for several shifts of the cut are averaged.
"""

from dataclasses import dataclass, replace

import numpy as np

from fewlux import solvers
from fewlux.core.errors import InputError
from fewlux.core.job import Job
from fewlux.kernels.patches import to_batches
from fewlux.methods.baselines.sparse import IHT, IRLS, L1, OMP, RL1
from fewlux.methods.baselines.total_variation import TV
from fewlux.methods.channel_by_channel import ChannelByChannel, Channels
from fewlux.methods.problem import Problem
from fewlux.priors.ensemble import Ensemble

SHIFTS = 6
TOLERANCE = 1e-4
WIDTHS = (0.5, 0.03)
SL0_STEPS = 30
OTHER_SOLVERS = {"l1": L1(), "rl1": RL1(), "irls": IRLS(), "iht": IHT(), "omp": OMP()}


def recover_blocks(
    problem: Problem, ensemble: Ensemble, solver_name: str, job: Job
) -> tuple[np.ndarray, float]:
    """The planes, and the noise that was assumed."""
    if ensemble.box.channels != 1 or ensemble.layout != "image":
        raise InputError("recover needs an ensemble of the image layout, for one channel at a time")
    return _InEnsemble(ensemble=ensemble, solver=solver_name).recover(problem, job)


@dataclass(frozen=True, kw_only=True)
class _InEnsemble(ChannelByChannel):
    ensemble: Ensemble
    solver: str

    def rebuild(self, channels: Channels, job: Job) -> np.ndarray:
        first = TV().rebuild(channels, job.part(0, 0.1))
        side = self.ensemble.box.side
        shifts = [number * side // self.budget(SHIFTS, job) for number in range(self.budget(SHIFTS, job))]

        def rebuild_at(shift: int) -> np.ndarray:
            basis = _PatchBasis(self.ensemble, first, (shift, 5 * shift % side))
            rest = replace(channels, values=channels.values - channels.sensing.forward(basis.means))
            operator, quiet = channels.sensing @ basis, job.quiet
            if self.solver == "sl0":
                coefficients = solvers.sl0(
                    operator,
                    rest.values,
                    noise=rest.misfit,
                    start=basis.first,
                    widths=WIDTHS,
                    iterations=SL0_STEPS,
                    progress=quiet.report,
                )
            else:
                coefficients = OTHER_SOLVERS[self.solver].solve(operator, rest, quiet)
            return basis.means + basis.synthesise(coefficients)

        return sum(job.part(0.1, 1).map(rebuild_at, shifts), np.zeros_like(first)) / len(shifts)


class _PatchBasis:
    """A pair for each patch of each plane, on a canvas that starts `shift` before the image.

    Attributes
    ----------
    means
        The estimate's mean over each patch, as planes. The dictionaries are trained without it.
    first
        The coefficients of the estimate less `means`.
    """

    def __init__(self, ensemble: Ensemble, estimate: np.ndarray, shift: tuple[int, int]) -> None:
        self.side, (height, width), (top, left) = ensemble.box.side, estimate.shape[1:], shift
        self.margins = (0, 0), (top, -(top + height) % self.side), (left, -(left + width) % self.side)
        self.inside = np.s_[:, top : top + height, left : left + width]
        patches = self._cut(np.pad(estimate, self.margins, "symmetric"))
        means = patches.mean(axis=(-2, -1), keepdims=True)
        members = _memberships(ensemble, patches - means)
        self.lefts, self.rights = ensemble.lefts[members], ensemble.rights[members]
        self.shape = patches.shape[1:]
        self.means = self._join(np.broadcast_to(means, patches.shape))
        self.first = self.lefts.mT @ (patches - means) @ self.rights

    def analyse(self, planes: np.ndarray) -> np.ndarray:
        return self.lefts.mT @ self._cut(np.pad(planes, self.margins)) @ self.rights

    def synthesise(self, coefficients: np.ndarray) -> np.ndarray:
        return self._join(self.lefts @ coefficients @ self.rights.mT)

    def _cut(self, canvas: np.ndarray) -> np.ndarray:
        return canvas.reshape(len(canvas), -1, self.side, canvas.shape[2] // self.side, self.side).swapaxes(
            2, 3
        )

    def _join(self, patches: np.ndarray) -> np.ndarray:
        return patches.swapaxes(2, 3).reshape(len(patches), patches.shape[1] * self.side, -1)[self.inside]


def _memberships(ensemble: Ensemble, patches: np.ndarray) -> np.ndarray:
    flat = patches.reshape(-1, *patches.shape[-2:])
    return ensemble.memberships(to_batches(flat), TOLERANCE)[: len(flat)].reshape(patches.shape[:-2])
