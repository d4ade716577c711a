"""Values that the noise cannot have made: stuck pixels, and regions that are exactly flat."""

import numpy as np
from scipy import ndimage

from fewlux.core.noise_model import NoiseModel

# A stuck pixel stands this many deviations from its neighbours, and this many times as far as they differ.
DEVIATIONS, CONTRASTS = 10.0, 4.0
# It also stands this many times as far out as all but a few pixels do, since sharp scenes have lone points.
USUAL_SHARE, USUAL_TIMES = 0.98, 3.0
# Any optics put more than this share of a point's light into each of the four pixels beside it.
LEAST_SPILL = 0.015
FLAT_SIDE = 5
# The four beside a pixel, and then the four at its corners.
_DOWN, _ACROSS = np.array([[0, 0, -1, 1, -1, -1, 1, 1], [-1, 1, 0, 0, -1, 1, -1, 1]])


def stuck_pixels(planes: np.ndarray, known: np.ndarray, model: NoiseModel) -> np.ndarray:
    """Which of the values of ``(c, ..., y, x)`` planes of about 0 to 1 are lone and impossible."""
    stuck = np.zeros(planes.shape, bool)
    for channel, (values, mask) in enumerate(zip(planes, np.broadcast_to(known, planes.shape), strict=True)):
        own = model.channels(slice(channel, channel + 1))
        if not own.exact:
            margins = [(0, 0)] * (values.ndim - 2) + [(1, 1)] * 2
            padded = np.pad(np.where(mask, values, np.nan), margins, constant_values=np.nan)
            stuck[channel].flat[_stuck_in(padded, own)] = True
    return stuck


def _stuck_in(padded: np.ndarray, model: NoiseModel) -> np.ndarray:
    """The flat indices of the stuck pixels in one channel, which has a margin of NaN."""
    centre = padded[..., 1:-1, 1:-1]
    bar = DEVIATIONS * np.sqrt(model.variance(np.array([[0.0, 1.0]])).min())
    beside = padded[..., 1:-1, :-2], padded[..., 1:-1, 2:], padded[..., :-2, 1:-1], padded[..., 2:, 1:-1]
    steps = np.abs(2 * centre[..., ::4, :] - beside[0][..., ::4, :] - beside[1][..., ::4, :]) / 2
    steps = steps[~np.isnan(steps)]
    bar = max(bar, USUAL_TIMES * np.quantile(steps, USUAL_SHARE) if steps.size else 0)
    alike = sum((np.abs(centre - each) < bar).view(np.uint8) for each in beside)
    suspects = np.flatnonzero((alike <= 1) & ~np.isnan(centre))
    *frame, y, x = np.unravel_index(suspects, centre.shape)
    near = padded[*(each[:, None] for each in frame), y[:, None] + 1 + _DOWN, x[:, None] + 1 + _ACROSS]
    values = centre[*frame, y, x]

    # A sample that is not ringed by others may be a peak, so it is judged against the whole range.
    lonely = np.count_nonzero(~np.isnan(near), axis=1) < 5
    near[lonely] = 0, 1, 0, 1, 0, 1, 0, 1
    near = np.where(np.isnan(near), np.nanmedian(near, axis=1, keepdims=True), near) if len(near) else near
    # From here on the suspect is the high one, and its highest neighbour may be stuck too.
    sign = np.where(values > near.mean(axis=1), 1, -1).astype(np.float32)
    values, near = sign * values, sign[:, None] * near
    ranked = np.sort(near)
    least, usual, most = ranked[:, 0], ranked[:, -2], ranked[:, -1]
    rise = values - usual
    noise = np.sqrt(model.variance([sign * (values + usual) / 2])[0])
    impossible = rise > np.maximum(DEVIATIONS * noise, CONTRASTS * (usual - least)).clip(bar)

    ordinary = np.minimum(near, usual[:, None])
    spill = ordinary[:, :4].mean(axis=1) - ordinary[:, 4:].mean(axis=1)
    impossible &= spill < np.maximum(LEAST_SPILL * rise, np.sqrt(model.variance([sign * usual])[0]))
    highest = near.argmax(axis=1)
    partners = suspects + _DOWN[highest] * centre.shape[-1] + _ACROSS[highest]
    alone = most - usual < rise / CONTRASTS
    return suspects[impossible & (alone | np.isin(partners, suspects[impossible]))]


def flat_regions(planes: np.ndarray) -> np.ndarray:
    """Where values are exactly constant, as in a fill, a clean overlay or a saturated patch."""
    alike = planes[..., ::FLAT_SIDE, 2:] == planes[..., ::FLAT_SIDE, 1:-1]
    alike &= planes[..., ::FLAT_SIDE, 2:] == planes[..., ::FLAT_SIDE, :-2]
    if min(planes.shape[-2:]) < FLAT_SIDE or not (alike[..., 2:] & alike[..., :-2]).any():
        return np.zeros((), bool)
    window = {"size": FLAT_SIDE, "axes": (-2, -1)}
    cores = ndimage.maximum_filter(planes, **window) == ndimage.minimum_filter(planes, **window)
    return ndimage.maximum_filter(cores, **window)
