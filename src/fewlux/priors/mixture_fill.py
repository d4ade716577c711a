"""One pass of filling a canvas with conditional means, from a mixture or from groups of similar patches."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from fewlux.core.arrays import beside, mean_where, namespace
from fewlux.core.channels import principal_axes
from fewlux.core.job import Job
from fewlux.kernels.averaging import Band, average_patches
from fewlux.kernels.canvas import Box, Grid, from_canvas, to_canvas
from fewlux.kernels.conditional import PatchSet
from fewlux.kernels.gaussians import add_conditional_means
from fewlux.kernels.lanes import aligned, whole_lanes
from fewlux.kernels.likelihood import lane_triangles
from fewlux.kernels.matching import Search
from fewlux.kernels.patches import in_batches
from fewlux.priors.mixture import Mixture, unit_variance
from fewlux.priors.mixture_refit import likeliest_nearby, patch_details, refitted
from fewlux.priors.motion import HYPOTHESES, Motions, motion_components

# The variance of a patch's level about the pilot's, relative to that of its detail.
LEVEL_VARIANCE = 2.0
# How fast a patch's share of its group falls with its distance, relative to that of the first quartile.
FALLOFF = 1.5
# The least variance of a patch, relative to the noise's.
NOISE_FLOOR = 0.004
LEAST_COLOUR = 0.01


@dataclass(frozen=True)
class Pass:
    """One round of estimates.

    Attributes
    ----------
    side, stride
        The size of the patches and the distance between them.
    search
        How to find each patch's group. Without it, a patch has its component of the mixture alone.
    refit
        Whether the components are first refitted to the image.
    blend
        The variance that a group takes from its component, relative to its own.
    grain
        The share of white noise in every component, which keeps a group from explaining too much.
    reach
        How far to move, relative to the way to the new estimate. Above 1, it converges sooner.
    frames
        The patches' depth. Past 1, the components are those of `motions`, not those of the mixture.
    frame_stride
        The frames between patches, if they are not to overlap by half.
    every
        Groups start from one in this many of those frames, and their members reach the rest.
    """

    side: int
    stride: int
    search: Search | None = None
    refit: bool = False
    blend: float = 0.3
    grain: float = 0.0
    reach: float = 1.0
    frames: int = 1
    frame_stride: int | None = None
    every: int = 1
    motions: Motions = HYPOTHESES

    @property
    def least_side(self) -> int:
        return self.search.least_side(Box(self.side)) if self.search else self.side


@dataclass(frozen=True)
class Evidence:
    """Canvases of samples and of their noise variance, which is infinite where they are missing.

    If `joint`, the channels have masks of their own, and a patch spans them all. If not, they are principal
    components with one mask, and each of `families` shares a covariance. `noise` is the mean variance.
    """

    values: np.ndarray
    variance: np.ndarray
    joint: bool
    families: tuple[range, ...]
    noise: float

    @classmethod
    def of(cls, values: np.ndarray, variance: np.ndarray, joint: bool, least: int) -> "Evidence":
        """From planes, on canvases of at least `least` pixels a side."""
        channels, noise = len(values), float(mean_where(variance, np.isfinite(variance)))
        # Against noise, a weak component needs a scale of its own.
        splits = [2**n - 1 for n in range(1, channels.bit_length() + 1) if noise and 2**n - 1 < channels]
        families = (range(1),) if joint else tuple(range(*pair) for pair in pairwise([0, *splits, channels]))
        variance = to_canvas(np.broadcast_to(variance, values.shape), least, np.inf)
        return cls(to_canvas(values, least), variance, joint, families, noise)


def _across_channels(
    covariances: np.ndarray, weights: np.ndarray, ratios: np.ndarray, axes: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The components for patches that span the channels, and the covariance of the channels alone.

    The first principal axis has the components as they are. Weaker ones half follow them, and are smoother.
    """
    colours = np.einsum("j,ja,jb->jab", ratios / ratios.mean(), axes, axes).astype(np.float32)
    average = np.average(covariances, axis=0, weights=weights)
    smooth = unit_variance(average @ average)
    shared = sum(
        np.kron(c, r * average + (1 - r) * smooth) for c, r in zip(colours[1:], ratios[1:], strict=True)
    )
    own = np.kron((colours[0] + colours[1:].sum(axis=0) / 2)[None], covariances)
    return own + np.float32(shared / 2), colours.sum(axis=0)


def _near_gaps(patches: PatchSet, places: np.ndarray, columns: int) -> np.ndarray:
    """The patches with a gap, and those beside them. Where samples are exact, the rest change little."""
    gaps = (patches.known_counts(places) < patches.box.size).reshape(-1, columns)
    near = gaps.copy()
    near[:, 1:] |= gaps[:, :-1]
    near[:, :-1] |= gaps[:, 1:]
    return near.ravel()


def fill_pass(
    mixture: Mixture, pilot: np.ndarray, evidence: Evidence, step: Pass, turn: int, job: Job
) -> np.ndarray:
    """A better canvas than `pilot`. `turn` counts the passes, and shifts the grid of patches."""
    box = Box(step.side, pilot.shape[1] if evidence.joint else 1, step.frames)
    mixture, matched = mixture.cropped(step.side), Box(step.side, 1, step.frames)
    covariances, weights = mixture.covariances, mixture.weights
    guide, colours = pilot, np.ones((1, 1), np.float32)
    if step.frames > 1:
        covariances = motion_components(step.side, step.frames, step.motions)
        weights = np.ones(len(covariances))
    if evidence.joint:
        energies, axes = principal_axes(pilot.transpose(1, 2, 0, 3), lag=4)
        # Channels that were interpolated apart look less alike than they are.
        ratios = np.maximum((energies / energies[0]) ** (1 if turn else 2), LEAST_COLOUR)
        guide = aligned(*pilot.shape, like=pilot)
        guide[:, 0] = np.einsum("c,ycfx->yfx", beside(pilot, axes[0]), pilot)
        covariances, colours = _across_channels(covariances, weights, ratios, axes)
    loose = np.kron(colours, LEVEL_VARIANCE + step.grain * np.eye(matched.size, dtype=np.float32))
    covariances, loose = beside(pilot, covariances), beside(pilot, loose)
    patches = PatchSet(box, pilot, evidence.values, evidence.variance, NOISE_FLOOR * evidence.noise)
    if step.refit:
        covariances, job = refitted(patches, covariances, loose, weights, job.part(0, 0.4)), job.part(0.4, 1)

    table = aligned(len(covariances), box.size, whole_lanes(box.size), like=pilot)
    np.add(covariances, loose, out=table[..., : box.size])
    # A group's component matters little in a still, where choosing it by the pilot is much the cheaper.
    by_pilot = step.search and step.frames == 1 and not step.refit
    triangles = (
        []
        if by_pilot
        else list(map(lane_triangles, np.split(table[..., : box.size], len(table) // len(weights))))
    )

    def work(band: Band) -> None:
        places = band.grid.origins(pilot)
        chosen = slice(None) if evidence.noise else _near_gaps(patches, places, len(band.grid.columns))
        if not len(places := places[chosen]):
            return
        if step.search and len(table) == 1:
            labels = np.zeros_like(places)
        elif by_pilot:
            labels = mixture.costs(patch_details(guide, matched, places)).argmin(axis=1)
        else:
            labels = in_batches(likeliest_nearby(patches, places, triangles, weights))
        if step.search:
            members, distances = step.search.match(guide, matched, band.grid, chosen)
            shares = np.exp(distances * (-FALLOFF / distances[:, step.search.count // 4, None]))
            shares /= shares.sum(axis=1, keepdims=True)
            labels = labels.reshape(-1, 1)
        else:
            members, shares = in_batches(places), namespace(pilot).empty((0, 0), np.float32)
        for family in evidence.families:
            add_conditional_means(patches, family, members, shares, labels, table, step.blend, band)

    grid = Grid.over(pilot, box, step.stride, turn, step.frame_stride).thinned(step.every, turn)
    estimate = average_patches(work, pilot, box, grid, step.search, job)
    # Samples that repeat each other exactly can still defeat float32; there the pilot stands.
    np.copyto(estimate, pilot, where=~(np.abs(estimate - pilot) <= 2 * np.ptp(pilot)))
    if step.reach != 1:
        estimate += (step.reach - 1) * (estimate - pilot)
    np.copyto(estimate, evidence.values, where=evidence.variance == 0)
    return estimate


def denoise_pass(
    mixture: Mixture,
    pilot: np.ndarray,
    noisy: np.ndarray,
    variance: np.ndarray,
    step: Pass,
    turn: int,
    job: Job,
) -> np.ndarray:
    """`fill_pass` on complete planes, whose channels share the noise `variance`."""
    evidence = Evidence.of(noisy, np.broadcast_to(variance, noisy[:1].shape), False, step.least_side)
    canvas = fill_pass(mixture, to_canvas(pilot, step.least_side), evidence, step, turn, job)
    return from_canvas(canvas, noisy.shape)
