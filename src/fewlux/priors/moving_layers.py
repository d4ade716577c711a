"""Video and light fields made from a still image, to train on where no footage is at hand."""

import numpy as np
from scipy.ndimage import gaussian_filter, shift

SIDE = 96
MARGIN = 24
USUAL_SPEED = 0.8
STILL_SHARE = 0.35
GRAIN = 0.003


def moving_layers(planes: np.ndarray, outer: tuple[int, ...], random: np.random.Generator) -> np.ndarray:
    """``(c, *outer, y, x)``: a blob cut from ``(c, y, x)`` planes, gliding over another part of them.

    With one outer axis each layer has a velocity; with two, a disparity.
    """
    side = min(SIDE + 2 * MARGIN, *planes.shape[1:])
    corners = random.integers(np.subtract(planes.shape[1:], side - 1), size=(2, 2))
    back, front = (planes[:, y : y + side, x : x + side] for y, x in corners)
    blob = gaussian_filter(random.standard_normal((side, side)), side / 8) > 0
    front = np.concatenate([front, gaussian_filter(blob[None].astype(np.float32), (0, 0.6, 0.6))])
    if len(outer) == 1:
        motions = random.laplace(0, USUAL_SPEED, (2, 1, 2)) * (random.random((2, 1, 1)) > STILL_SHARE)
    else:
        motions = random.laplace(0, USUAL_SPEED / 2, (2, 1, 1)) * np.diag([1, random.choice([-1, 1])])
    result = np.empty((len(planes), *outer, side, side), np.float32)
    for index in np.ndindex(outer):
        moves = (index - (np.array(outer) - 1) / 2) @ motions
        behind, ahead = (
            np.array([shift(p, move, mode="mirror") for p in layer])
            for layer, move in zip((back, front), moves, strict=True)
        )
        result[:, *index] = behind + ahead[-1] * (ahead[:-1] - behind)
    margin = max(side - SIDE, 0) // 2
    result = result[..., margin : side - margin, margin : side - margin]
    return result + GRAIN * random.standard_normal(result.shape, np.float32)
