"""Denoising the channels of a tile as principal components, most of which hold little but noise."""

from typing import Any

import numpy as np

from fewlux.core.arrays import mean_where
from fewlux.core.channels import principal_axes, rotate
from fewlux.core.job import Job
from fewlux.methods.samples import Samples


def denoise_components(recipe: Any, samples: Observation, job: Job) -> np.ndarray:
    """Run `recipe` on the tile's principal components, with noise of one level in all of them."""
    planes = samples.values if samples.known.all() else interpolated(samples, job.part(0, 0))
    pixels = tuple(range(1, planes.ndim))
    variances = mean_where(samples.variance, samples.known, pixels).reshape(-1, *(1,) * len(pixels))
    if not variances.any():
        return planes
    spread = np.sqrt(np.maximum(variances / variances.max(), 1e-8)).astype(np.float32)
    sigma: Any = float(variances.max()) ** 0.5
    if getattr(recipe, "takes_noise_map", False):
        sigma = np.sqrt((np.where(samples.known, samples.variance, variances) / spread**2).mean(axis=0))
    axes = principal_axes(planes / spread, lag=4)[1]
    return rotate(axes.T, recipe.denoise(rotate(axes, planes / spread), sigma, job)) * spread
