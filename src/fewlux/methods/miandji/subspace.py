"""Miandji, Kronander and Unger, "Compressive Image Reconstruction in Reduced Union of Subspaces", 2015."""

from dataclasses import dataclass
from functools import partial
from itertools import product
from typing import TYPE_CHECKING, ClassVar

import numpy as np

from fewlux.core.arrays import beside, namespace
from fewlux.core.errors import InputError, require_whole
from fewlux.core.job import EFFORTS, Job
from fewlux.core.observation import Apply, Observation
from fewlux.kernels.canvas import from_canvas, to_canvas
from fewlux.methods.base import Summary
from fewlux.methods.stages.device import on_device
from fewlux.methods.stages.photons import with_even_noise
from fewlux.priors.ensemble import FOLDINGS, Ensemble
from fewlux.priors.ensemble_fill import fill_with_ensemble
from fewlux.priors.interpolation import interpolated, share_brightness
from fewlux.priors.store import choose_prior

if TYPE_CHECKING:
    from fewlux.methods.problem import Problem

SOLVERS = ("sl0", "l1", "rl1", "irls", "iht", "omp")
VIEWS = FOLDINGS["lightfield"].outer[0]
FIRST_WIDTHS = {"image": 0.15, "video": 0.15, "lightfield": 0.3}
SHARED_WIDTH = 0.06
# By effort.
STRIDES = {"image": (4, 2, 1), "video": (8, 4, 2), "lightfield": (5, 3, 2)}


@dataclass(frozen=True)
class Subspace:
    """Sparse recovery of each patch in the dictionary pair that suits its Delaunay estimate.

    Attributes
    ----------
    stride
        The distance between patches, from 1 to their side. By default 4, 2 or 1, by effort; in
        video 8, 4 or 2, and in light fields 5, 3 or 2.
    tolerance
        The squared error at which a patch counts as represented, on data of about 0 to 1.
    rounds
        How often pairs are chosen and patches solved. The paper does so once; a later round chooses by the
        last one's result, which is sharper than the Delaunay estimate.
    steps
        The number of SL0 steps in a round.
    first_width, last_width
        The width of SL0's Gaussian at its first and last step, relative to a patch's largest coefficient.
        The first is 0.15 by default, 0.3 in light fields, and 0.06 where colours have their own masks.
    solver
        For `recover`, which uses no other attribute: ``"sl0"``, ``"l1"``, ``"rl1"``, ``"irls"``, ``"iht"`` or
        ``"omp"``.
    """

    halo: ClassVar[int] = 24

    stride: int | None = None
    tolerance: float = 1e-4
    rounds: int = 3
    steps: int = 14
    first_width: float | None = None
    last_width: float = 0.005
    solver: str = "sl0"

    def __post_init__(self) -> None:
        require_whole("rounds", self.rounds, 1, 100)
        require_whole("steps", self.steps, 1, 10_000)
        if not (self.tolerance >= 0 and 0 < self.last_width <= (self.first_width or SHARED_WIDTH) < np.inf):
            raise InputError("subspace needs a tolerance of 0 or more, and 0 < last_width <= first_width")
        if self.solver not in SOLVERS:
            raise InputError(f"solver must be one of {', '.join(SOLVERS)}, not {self.solver!r}")

    def recover(self, problem: "Problem", job: Job) -> tuple[np.ndarray, float]:
        # Imported here, so that filling pixels does not load the solvers.
        from fewlux.methods.miandji.subspace_blocks import recover_blocks

        return recover_blocks(
            problem, choose_prior(problem.prior, Ensemble, len(problem.values), False), self.solver, job
        )

    def fit(self, summary: Summary, job: Job) -> Apply:
        if self.solver != "sl0":
            raise InputError(f"inpaint runs SL0; for {self.solver}, use recover with sensing.Pixels(known)")
        layout = list(FOLDINGS)[len(summary.outer)] if np.prod(summary.outer) > 1 else "image"
        joint = summary.channels == 3 and (layout != "image" or not summary.shared)
        ensemble = choose_prior(summary.prior, Ensemble, summary.channels, joint, layout)
        if ensemble.layout not in ("image", layout):
            raise InputError(
                f"the prior has the {ensemble.layout} layout, but the data needs the {layout} one"
            )
        if ensemble.layout == "lightfield" and min(summary.outer) < VIEWS:
            raise InputError(f"subspace needs a grid of at least {VIEWS}x{VIEWS} views; 'auto' takes any")
        usual = STRIDES[ensemble.layout][EFFORTS.index(job.effort)]
        stride = usual if self.stride is None else self.stride
        require_whole("stride", stride, 1, ensemble.box.side)
        return partial(with_even_noise, partial(on_device, partial(self._fill, ensemble, stride)))

    def _fill(self, ensemble: Ensemble, stride: int, samples: Observation, job: Job) -> np.ndarray:
        first, first_width = interpolated(samples, job.part(0, 0.05)), FIRST_WIDTHS[ensemble.layout]
        if ensemble.box.channels == len(samples.variance) == 3:
            first, first_width = share_brightness(first, samples.known, job.quiet), SHARED_WIDTH
        variance = np.broadcast_to(samples.variance, first.shape)
        if ensemble.layout == "lightfield":
            spans = (
                [slice(s, s + VIEWS) for s in {*range(0, n - VIEWS, VIEWS - 1), n - VIEWS}]
                for n in first.shape[1:3]
            )
            windows: list[tuple] = list(product(*spans))
        elif ensemble.layout == "video" and first.shape[1] < ensemble.box.frames:
            windows = [([0, 1, 0],)]
        else:
            windows = [(...,)]
        sums, counts = np.zeros_like(first), namespace(first).zeros((1, *first.shape[1:-2], 1, 1), np.float32)
        widths = np.geomspace(self.first_width or first_width, self.last_width, self.steps, dtype=np.float32)
        widths = beside(first, widths)
        for window, part in zip(windows, job.part(0.05, 1).steps(len(windows)), strict=True):
            planes, side = first[:, *window], ensemble.box.side
            start, noise = to_canvas(planes, side), to_canvas(variance[:, *window], side, np.inf)
            canvas = start
            for turn in part.steps(self.rounds):
                canvas = np.where(np.isfinite(noise), start, canvas)
                canvas = fill_with_ensemble(
                    ensemble, canvas, noise, stride, float(self.tolerance), widths, turn
                )
            sums[:, *window] += from_canvas(canvas, planes.shape)
            counts[:, *window] += 1
        return sums / counts
