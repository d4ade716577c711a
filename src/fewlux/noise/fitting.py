"""Fitting a noise model to crops of an image."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from fewlux.core.noise_model import BAND_SHARES, BANDS, NoiseModel, left_by_clipping
from fewlux.noise.bands import BLOCK, TRANSFORM, band_powers, to_blocks
from fewlux.noise.regression import BlockNoise, block_noise
from fewlux.noise.scattered import scattered_variance

MOST_BLOCKS = 2048
# With fewer complete blocks than this, the samples are taken as scattered.
LEAST_BLOCKS = 9
# Past this many channels, neighbouring ones share a fit; past the second, their noise is taken as unrelated.
MOST_FITS, MOST_RELATED = 32, 4
# A further parameter must lower the mean error of the log variance by this much.
PARAMETER_COST = 0.03
# A spectrum, or the channels' covariance, that is this near to white noise's is that.
NEARLY_WHITE = 0.25
# Noise below this share of the blocks' usual variance is none.
NEGLIGIBLE = 0.002
# Counts show their offset if this share of them is zero. Their variance is this near to their mean.
LEAST_DARK, MOST_PHOTONS, NEARLY_POISSON = 0.01, 200, 0.15

# Values ``(c, ..., y, x)``, and which of them are known.
Crop = tuple[np.ndarray, np.ndarray]


def fit_noise_model(crops: Sequence[Crop], channels: int) -> NoiseModel:
    """The model of the known values of `crops`, in their units."""
    if not crops:
        return NoiseModel()
    groups = np.array_split(np.arange(channels), min(channels, MOST_FITS))
    models = [
        _fit_group([(values[group], _own(known, group)) for values, known in crops]) for group in groups
    ]
    sizes = [len(group) for group in groups]
    names = "read_noise", "gain", "offset", "lowest", "highest"
    model = NoiseModel(*(np.repeat([getattr(each, name)[0] for each in models], sizes) for name in names))
    if model.exact:
        return model
    spectra = np.array(
        [np.ones(BANDS) if each.covariance is None else each.covariance.ravel() for each in models]
    )
    if channels > MOST_RELATED:
        covariance = np.median(spectra, axis=0)[:, None, None]
    else:
        covariance = _across_channels(_blocks(crops), model, spectra)
    is_white = np.abs(covariance - np.eye(covariance.shape[-1])).max() < NEARLY_WHITE
    return replace(model, covariance=None if is_white else covariance)


def _own(known: np.ndarray, group: np.ndarray) -> np.ndarray:
    return known if len(known) == 1 else known[group]


def _blocks(crops: Sequence[Crop], most: int = MOST_BLOCKS) -> np.ndarray:
    """``(c, count, 64)``: blocks that are complete in every channel, spread over the crops."""
    pixels = sum(values[0].size for values, _ in crops)
    # A small image gives more to judge by at half steps.
    shifts = (0, BLOCK // 2) if pixels < most * BLOCK**2 / 4 else (0,)
    parts = []
    for values, known in crops:
        for shift in shifts:
            complete = np.flatnonzero(to_blocks(known[..., shift:, shift:]).all(axis=(0, 2)))
            wanted = min(len(complete), -(-most * values[0].size // pixels))
            chosen = np.random.default_rng(0).choice(complete, wanted, replace=False)
            parts.append(to_blocks(values[..., shift:, shift:])[:, chosen])
    return np.concatenate(parts, axis=1, dtype=float)


def _fit_group(crops: Sequence[Crop]) -> NoiseModel:
    """One model for all the channels of `crops`."""
    channels = len(crops[0][0])
    blocks = _blocks(crops, -(-MOST_BLOCKS // channels))
    if channels * blocks.shape[1] < LEAST_BLOCKS or _mostly_scattered(crops):
        return NoiseModel(scattered_variance(crops) ** 0.5)
    blocks = blocks.reshape(-1, BLOCK**2)
    if counted := _counted_photons(blocks):
        return counted
    found = block_noise(blocks)
    contrasts = blocks.var(axis=1)
    if found is None or _typical(found) < NEGLIGIBLE * np.median(contrasts[contrasts > 0]):
        return NoiseModel()
    lowest, highest = blocks.min(), blocks.max()
    # Values pile up at a limit that clips them. Where most of them do, they are counts of few photons.
    low = lowest if 1e-3 < np.mean(blocks[contrasts > 0] == lowest) < 0.5 else -np.inf
    high = highest if 1e-3 < np.mean(blocks[contrasts > 0] == highest) < 0.5 else np.inf
    limits = dict.fromkeys([(-np.inf, np.inf), (-np.inf, high), (low, np.inf), (low, high)])
    fits = [_fit_line(found, sloped, *each) for each in limits for sloped in (False, True)]
    model = min(fits, key=lambda fit: fit[0])[1]
    return replace(_with_dark_level(model, found, lowest, highest), covariance=found.spectrum[:, None, None])


def _counted_photons(blocks: np.ndarray) -> NoiseModel | None:
    """The model of a detector that counts single photons, if the values are counts with Poisson's variance.

    Their step is then the gain, which a block with a photon or none in it could not tell.
    """
    levels, counts = np.unique(blocks, return_counts=True)
    if len(levels) < 2 or counts[0] < LEAST_DARK * blocks.size:
        return None
    step = levels[1] - levels[0]
    photons = (blocks - levels[0]) / step
    # Stuck pixels must not sway the test.
    photons = photons[photons.max(axis=1) < MOST_PHOTONS]
    if len(photons) < len(blocks) / 2 or not photons.any() or np.abs(photons - np.rint(photons)).max() > 0.01:
        return None
    fano_factor = band_powers(photons.reshape(1, -1, BLOCK))[0, -1] / photons.mean()
    return NoiseModel(0, step, levels[0]) if abs(fano_factor - 1) < NEARLY_POISSON else None


def _mostly_scattered(crops: Sequence[Crop]) -> bool:
    """Whether complete blocks hold so few of the samples that they may not stand for them."""
    complete = sum(to_blocks(known).all(axis=2).sum() * BLOCK**2 for _, known in crops)
    return bool(complete < 0.1 * sum(np.count_nonzero(known) for _, known in crops))


def _typical(found: BlockNoise) -> float:
    return float(np.exp(np.average(np.log(found.variances), weights=found.weights)))


def _fit_line(found: BlockNoise, sloped: bool, lowest: float, highest: float) -> tuple[float, NoiseModel]:
    """The cost and the model of a line, or a constant, through the blocks' variances.

    The model's offset is the blocks' median, for now. Each round of least squares weighs relative errors so
    that, together, they minimise the absolute ones.
    """
    middle = float(np.median(found.means))
    spread = float(np.abs(found.means - middle).mean()) or 1.0
    terms = np.vander((found.means - middle) / spread, 1 + sloped, increasing=True)
    line, error = found.variances, np.ones(len(terms))
    for _ in range(8):
        left = left_by_clipping(found.means, line, lowest, highest)
        weights = np.sqrt(found.weights / np.maximum(error, 0.1)) / line
        fit = np.linalg.lstsq(terms * weights[:, None], found.variances / left * weights)[0]
        line = np.maximum(terms @ fit, 0.01 * _typical(found))
        error = np.abs(np.log(line * left_by_clipping(found.means, line, lowest, highest) / found.variances))
    parameters = 2 * sloped + np.isfinite([lowest, highest]).sum() / 2
    cost = float(np.average(error, weights=found.weights)) + PARAMETER_COST * parameters
    return cost, NoiseModel(max(fit[0], 0) ** 0.5, sloped * fit[-1] / spread, middle, lowest, highest)


def _with_dark_level(model: NoiseModel, found: BlockNoise, lowest: float, highest: float) -> NoiseModel:
    """The same line, told from the value at which there is no signal.

    One image cannot tell an offset from read noise. If no value lies below the one at which the variance
    vanishes, all the noise may be shot noise. If some do, the darkest blocks are taken to have no signal.
    """
    gain, middle, variance = model.gain[0], model.offset[0], model.read_noise[0] ** 2
    if not gain:
        return replace(model, offset=np.zeros(1))
    vanishing = middle - variance / gain
    darkest, dark = (lowest, found.means.min()) if gain > 0 else (highest, found.means.max())
    photons = (darkest - vanishing) / gain
    if photons < -1 or (gain > 0 and vanishing < min(dark, 0) - gain):
        offset = dark if photons < -1 or darkest < 0 else 0.0
    else:
        offset = darkest if photons < 1 else vanishing
    read_variance = max(gain * (offset - vanishing), 0)
    return replace(model, offset=np.array(offset), read_noise=read_variance**0.5)


def _across_channels(blocks: np.ndarray, model: NoiseModel, spectra: np.ndarray) -> np.ndarray:
    """The channels' covariance in each band, from the noise that is found in their principal components."""
    covariance = spectra.T[:, :, None] * np.eye(len(spectra))
    noisy = np.flatnonzero((model.read_noise > 0) | (model.gain != 0))
    if len(noisy) < 2 or blocks.shape[1] < LEAST_BLOCKS:
        return covariance
    variances = model.variance(blocks.mean(axis=2))[noisy]
    spread = np.sqrt(variances.mean(axis=1))
    blocks, variances = blocks[noisy] / spread[:, None, None], variances / spread[:, None] ** 2
    terms = (blocks @ TRANSFORM)[..., 1:]
    # Each block counts alike, so the quiet ones, which are mostly noise, are heard.
    terms /= np.sqrt(np.square(terms).mean(axis=(0, 2), keepdims=True)) + 1e-30
    products = np.einsum("abk,cbk->ac", terms, terms, optimize=True)
    energies, axes = np.linalg.eigh(products)
    powers = np.zeros((len(noisy), BANDS))
    for index in np.flatnonzero(energies[:-1] > 1e-9 * energies[-1]):
        component = np.tensordot(axes[:, index], blocks, 1)
        if (found := block_noise(component)) is not None:
            expected = axes[:, index] ** 2 @ variances[:, np.ptp(component, axis=1) > 0]
            powers[index] = _typical(replace(found, variances=found.variances / expected)) * found.spectrum
    # The strongest component is the hardest to judge, so it has what the others leave of the channels' noise.
    total = spectra[noisy].sum(axis=0)
    powers[-1] = np.maximum(total - powers.sum(axis=0), total / len(noisy))
    shared = np.einsum("aj,jk,bj->kab", axes, powers, axes)
    # The components tell only the correlation. Each channel keeps the strength that was found in it.
    strengths = np.sqrt(np.einsum("k,kaa->a", BAND_SHARES, shared) / (spectra[noisy] @ BAND_SHARES) + 1e-30)
    covariance[:, noisy[:, None], noisy] = shared / np.outer(strengths, strengths)
    return covariance
