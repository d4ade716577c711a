"""A whole small image, served to a method one tile of the large one at a time."""

from typing import Any

import numpy as np
from scipy.ndimage import uniform_filter

from fewlux.core.channels import principal_axes, rotate
from fewlux.core.job import Job
from fewlux.core.numbers import cast
from fewlux.core.tiles import Window, run_tiles
from fewlux.core.units import WIDEST_OUTLIER, Units
from fewlux.methods.enlargement import Enlargement
from fewlux.methods.table import resolve_method
from fewlux.sensing.downsampling import Downsampling
from fewlux.sensing.footprints import Degradation
from fewlux.tasks.blurred_noise import blurred_noise
from fewlux.tasks.noise import noise_level
from fewlux.tasks.noise_model import Noise, NoiseModel
from fewlux.tasks.scan import Scan

ROUNDING = 12**-0.5
# Where the blur is only a guess, this share of the result is plain interpolation, which assumes none.
HEDGE = 0.2
LEAST_HALO = 24
MOST_HALO = 192


class SmallImage:
    def __init__(
        self, planes: np.ndarray, known: np.ndarray, degradation: Degradation, noise: Noise, axes: str
    ) -> None:
        self.planes, self.known, self.degradation = planes, known, degradation
        self.units, self.rounding = Units.of(planes, known), ROUNDING if planes.dtype.kind in "iu" else 0.0
        if isinstance(noise, str) and noise.lower() == "auto":
            level = blurred_noise(planes, known, self.units, degradation)
            level = noise_level(planes, known) if level is None else level
            noise = max(level**2 - self.rounding**2, 0) ** 0.5
        self.noise = NoiseModel.of(noise, planes, known, axes)

    @property
    def noise_level(self) -> float:
        return float(np.hypot(self.noise.level, self.rounding))

    def _filled(self, job: Job) -> np.ndarray:
        """The planes with their gaps filled, to start from. What is filled in is never taken as a sample."""
        scan = Scan(self.planes, self.known, NoiseModel(np.broadcast_to(0.0, self.noise.sigma.shape), 0.0))
        filled = np.empty(self.planes.shape, np.result_type(self.planes, np.float32))
        scan.rebuild(resolve_method("inpaint", "delaunay").fit(scan.survey, job), filled, job)
        return filled

    def _variances(self, values: np.ndarray, window: Window) -> np.ndarray:
        """Each sample's, on the methods' scale, and infinite where it is missing."""
        known = self.known[:, *window]
        if self.noise.poisson:
            sigma = np.sqrt(np.maximum(uniform_filter(values.astype(float), 3, axes=(-2, -1)), 0.25))
        else:
            sigma = np.hypot(np.where(known, self.noise.sigma[:, *window], 0), self.rounding, dtype=float)
        return np.where(known, np.minimum(sigma / self.units.scale, WIDEST_OUTLIER) ** 2, np.inf)

    def _problem(self, sensing: Downsampling, values: np.ndarray, window: Window) -> tuple[Enlargement, Any]:
        """A tile's problem, and the axes that its channels were turned to."""
        small, variances = self.units.remove(values), self._variances(values, window)
        alike = (variances == variances[:1]).all()
        axes = principal_axes(small, lag=1)[1] if alike else np.eye(len(small), dtype=np.float32)
        known = np.isfinite(variances)
        typical = float(np.median(variances[known])) or float(variances[known].mean()) if known.any() else 0.0
        if (variances != typical).any():
            relative = np.where(known, variances / typical if typical else 1, np.inf).clip(1e-4, None)
            rows = np.broadcast_to(relative.astype(np.float32), small.shape).reshape(-1, sensing.count)
            sensing = sensing.with_variances(rows)
        return Enlargement(sensing, rotate(axes, small), typical**0.5, self.degradation.scale), axes

    def enlarge(self, recipe: Any, out: np.ndarray, job: Job) -> None:
        """Fill the planes `out`, in their own type and the data's units."""
        planes = self.planes if self.known.all() else self._filled(job.part(0, 0))
        centres = list(map(self.degradation.centres, planes.shape[-2:], out.shape[-2:]))
        margin = self.degradation.reach

        def work(window: Window, part: Job) -> np.ndarray:
            pairs = list(zip(centres, window[-2:], strict=True))
            seen = [slice(*np.searchsorted(c, (span.start - 0.5, span.stop - 0.5))) for c, span in pairs]
            y, x = (c[some] - span.start + margin for (c, span), some in zip(pairs, seen, strict=True))
            shape = tuple(span.stop - span.start + 2 * margin for span in window[-2:])
            source = (*window[:-2], *seen)
            problem, axes = self._problem(
                Downsampling.at(self.degradation, shape, y, x), planes[:, *source], source
            )
            large = recipe.enlarge(problem, part)
            if self.degradation.guessed:
                large += HEDGE * (problem.interpolated() - large)
            large = large[..., margin:-margin, margin:-margin]
            return cast(self.units.restore(rotate(axes.T, large)), out.dtype)

        halo = max(LEAST_HALO, 3 * margin, round(6 * self.degradation.scale))
        run_tiles(work, out, min(halo, MOST_HALO), job)
