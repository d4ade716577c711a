"""How well each component of a mixture explains the known values of a patch, one component in each lane."""

import numpy as np

from fewlux.core.arrays import beside, namespace
from fewlux.kernels.canvas import LINES, SIDE
from fewlux.kernels.compile import portable_kernel, subroutine
from fewlux.kernels.conditional import (
    IGNORED,
    JITTER,
    MOST_JOINT,
    PILOT_GAIN,
    TINY,
    PatchSet,
    channel_of,
    condition_scratch,
    factorise,
    list_known,
)
from fewlux.kernels.lanes import LANES, Pointer, aligned, at, load, rough_log2, splat, store, total
from fewlux.kernels.patches import copy_detail, in_batches
from fewlux.kernels.teams import Scratch, greatest, leads, own, sync, turns


@subroutine
def _thin(indices: Pointer, count: int, most: int) -> int:
    """Keep no more than `most` of `indices`, evenly spread. Returns how many are kept."""
    if count > most:
        for kept in range(most):
            indices[kept] = indices[kept * count // most]
    return min(count, most)


@portable_kernel
def _score(
    origins: np.ndarray,
    patch_set: tuple,
    triangles: np.ndarray,
    most: int,
    scratch: tuple[np.ndarray, ...],
    integers: np.ndarray,
    counts: np.ndarray,
    volumes: np.ndarray,
    misfits: np.ndarray,
) -> None:
    pilot, values, variances = at(patch_set[0], 0), at(patch_set[1], 0), at(patch_set[2], 0)
    offsets, layout, floor = patch_set[3], at(patch_set[4], 0), patch_set[5]
    detail, levels, system, indices = own(scratch[0]), own(scratch[1]), own(scratch[2]), own(integers)
    size, area, batches = len(offsets), layout[LINES] * layout[SIDE], len(triangles)
    for batch in range(batches):
        covariances = at(triangles, batch * triangles.shape[1] * LANES)
        for patch in turns(len(origins)):
            origin, energy = origins[patch], splat(0)
            sync()
            count = 0
            if leads():
                count = _thin(
                    indices, list_known(indices, 1, at(variances, origin), at(offsets, 0), size), most
                )
            count = greatest(count)
            copy_detail(detail, at(pilot, origin), layout, levels)
            for index in range(0, size, LANES):
                energy += load(detail, index) * load(detail, index)
            per_scale, line = 1 / (PILOT_GAIN * total(energy) / size + floor), (count | 1) * LANES
            for i in range(count):
                index = indices[i]
                source, place = at(covariances, index * (index + 1) // 2 * LANES), origin + offsets[index]
                for j in range(i):
                    store(system, i * line + j * LANES, load(source, indices[j] * LANES))
                noise = min(variances[place] * per_scale, IGNORED)
                store(system, i * (line + LANES), load(source, index * LANES) * (1 + JITTER) + noise)
                channel = channel_of(index, area)
                store(system, count * line + i * LANES, splat(values[place] - levels[channel]))
            factorise(system, count, count + 1, line)
            volume, misfit, product = splat(0), splat(TINY), splat(1)
            for i in range(count):
                misfit += load(system, count * line + i * LANES) * load(system, count * line + i * LANES)
                product *= load(system, i * (line + LANES))
                if i % 8 == 7 or i == count - 1:
                    volume, product = volume - 2 * rough_log2(product), splat(1)
            if leads():
                counts[patch, 0] = count
            store(volumes, (patch * batches + batch) * LANES, volume)
            store(misfits, (patch * batches + batch) * LANES, misfit)


def lane_triangles(covariances: np.ndarray) -> np.ndarray:
    """The lower triangles of `covariances`, with the components across the lanes."""
    rows, columns = (beside(covariances, axis) for axis in np.tril_indices(covariances.shape[1]))
    batches = aligned(-(-len(covariances) // LANES), len(rows), LANES, like=covariances)
    for batch, chosen in zip(batches, in_batches(namespace(rows).arange(len(covariances))), strict=True):
        batch[:] = covariances[chosen].transpose(1, 2, 0)[rows, columns]
    return batches


def likeliest(
    patches: PatchSet, origins: np.ndarray, triangles: np.ndarray, weights: np.ndarray, most: int
) -> np.ndarray:
    """For each patch, the component under which, at its best scale, the patch's samples are most probable.

    The work grows with the cube of the samples, so a patch is judged by no more than `most` of them.
    """
    size, xp = patches.box.size, namespace(origins)
    system = condition_scratch(size, min(most, size), 1)[0]
    scratch = (Scratch(size + LANES), Scratch(MOST_JOINT), system), Scratch(size + 1, np.int64)
    counts = xp.empty((len(origins), 1), np.float32)
    volumes, misfits = xp.empty((2, len(origins), len(triangles) * LANES), np.float32)
    _score(origins, patches.arguments, triangles, most, *scratch, counts, volumes, misfits)
    costs = volumes + np.maximum(counts - 1, 0) * np.log2(misfits)
    return (costs[:, : len(weights)] - beside(costs, 2 * np.log2(weights, dtype=np.float32))).argmin(axis=1)
