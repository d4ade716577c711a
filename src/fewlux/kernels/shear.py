"""Moving samples between the views of a light field and its central one, by fractions of a pixel."""

import numpy as np

from fewlux.kernels.compile import kernel


@kernel
def pool_samples(places: np.ndarray, values: np.ndarray, shifts: np.ndarray, sums: np.ndarray) -> None:
    """Add each sample at ``(view, y, x)``, moved by its view's shift, to `sums`; the last is weight."""
    planes, height, width = sums.shape
    for sample in range(len(places)):
        view = places[sample, 0]
        y, x = places[sample, 1] + shifts[view, 0], places[sample, 2] + shifts[view, 1]
        top, left = int(np.floor(y)), int(np.floor(x))
        for row in range(max(top, 0), min(top + 2, height)):
            for column in range(max(left, 0), min(left + 2, width)):
                share = (1 - abs(y - row)) * (1 - abs(x - column))
                for plane in range(planes - 1):
                    sums[plane, row, column] += share * values[sample, plane]
                sums[planes - 1, row, column] += share


@kernel
def sample_views(layers: np.ndarray, shifts: np.ndarray, view: int, sums: np.ndarray) -> None:
    """Add to ``sums[:, view]`` every layer, ``(planes, y, x)``, as that view sees it past its shift."""
    _, planes, height, width = layers.shape
    for layer in range(len(layers)):
        top, left = int(np.floor(shifts[layer, 0])), int(np.floor(shifts[layer, 1]))
        for down in range(top, top + 2):
            for across in range(left, left + 2):
                share = np.float32((1 - abs(shifts[layer, 0] - down)) * (1 - abs(shifts[layer, 1] - across)))
                first, last = max(-across, 0), min(width - across, width)
                if share == 0 or last <= first:
                    continue
                for plane in range(planes):
                    for y in range(max(-down, 0), min(height - down, height)):
                        source = layers[layer, plane, y + down, first + across : last + across]
                        target = sums[plane, view, y, first:last]
                        for x in range(last - first):
                            target[x] += share * source[x]
