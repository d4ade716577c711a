"""How well each component of a mixture explains the known values of a patch, one component in each lane."""

import numpy as np

from fewlux.kernels.canvas import LINES, SIDE
from fewlux.kernels.compile import kernel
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
from fewlux.kernels.lanes import LANES, aligned, at, load, rough_log2, splat, store, total
from fewlux.kernels.patches import copy_detail, to_batches


@kernel
def _score(
    patch_set: tuple,
    origins: np.ndarray,
    triangles: np.ndarray,
    scratch: tuple[np.ndarray, ...],
    indices: np.ndarray,
    counts: np.ndarray,
    volumes: np.ndarray,
    misfits: np.ndarray,
) -> None:
    pilot, values, variances = at(patch_set[0], 0), at(patch_set[1], 0), at(patch_set[2], 0)
    offsets, layout, floor = patch_set[3], at(patch_set[4], 0), patch_set[5]
    detail, levels, system = at(scratch[0], 0), at(scratch[1], 0), at(scratch[2], 0)
    size, area, batches = len(offsets), layout[LINES] * layout[SIDE], len(triangles)
    for batch in range(batches):
        covariances = at(triangles, batch * triangles.shape[1] * LANES)
        for patch in range(len(origins)):
            origin, energy = origins[patch], splat(0)
            count = list_known(at(indices, 0), 1, at(variances, origin), at(offsets, 0), size)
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
            counts[patch] = count
            store(volumes, (patch * batches + batch) * LANES, volume)
            store(misfits, (patch * batches + batch) * LANES, misfit)


def lane_triangles(covariances: np.ndarray) -> np.ndarray:
    """The lower triangles of `covariances`, with the components across the lanes."""
    return to_batches(covariances[:, *np.tril_indices(covariances.shape[1])])


def likeliest(
    patches: PatchSet, origins: np.ndarray, triangles: np.ndarray, weights: np.ndarray
) -> np.ndarray:
    """For each patch, the component under which, at its best scale, the patch's samples are most probable."""
    size = patches.box.size
    scratch = aligned(size + LANES), aligned(MOST_JOINT), condition_scratch(size, 1)[0]
    counts, indices = np.empty((len(origins), 1), np.float32), np.empty(size + 1, np.int64)
    volumes, misfits = np.empty((2, len(origins), len(triangles) * LANES), np.float32)
    _score(patches.arguments, origins, triangles, scratch, indices, counts, volumes, misfits)
    costs = volumes + np.maximum(counts - 1, 0) * np.log2(misfits)
    return (costs[:, : len(weights)] - 2 * np.log2(weights, dtype=np.float32)).argmin(axis=1)
