"""The noise of a detector: its variance against the signal, and its correlation."""

from __future__ import annotations

from dataclasses import dataclass, fields, replace
from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike

from fewlux.core.archive import Archive, save_archive
from fewlux.core.errors import InputError, shape_text
from fewlux.core.files import FilePath
from fewlux.core.numbers import real_array
from fewlux.core.units import Units

BANDS = 15
# Each band's share of the variance. A block's mean is not held, and is as strong as the bands beside it.
BAND_SHARES = (np.outer([1, 1, 2, 4], [1, 1, 2, 4]).ravel()[1:] + np.isin(range(BANDS), [0, 3]) / 2) / 64
# In the dark, one photon would otherwise pass for many standard deviations.
LEAST_PHOTONS = 0.02
# Gaussian noise that is clipped keeps about the tanh of this times its mean's distance from the limit.
CLIPPING_SLOPE = 0.88
_EACH_CHANNEL = ("read_noise", "gain", "offset", "lowest", "highest")


@dataclass(frozen=True, eq=False, init=False)
class NoiseModel:
    """Noise whose variance is ``read_noise**2 + gain * (signal - offset)``, in the data's own units.

    `fewlux.fit_noise` finds one from data, as the tasks do by default. Pass one as ``noise=``.

    Parameters
    ----------
    read_noise : float or (c,) array_like
        The standard deviation where there is no signal.
    gain : float or (c,) array_like
        The units that one photon adds. It is zero if the noise is the same at every brightness.
    offset : float or (c,) array_like
        The value where there is no signal.
    lowest, highest : float or (c,) array_like
        The values at which the detector clips.
    covariance : (15, c, c) or (15, 1, 1) array_like, optional
        For noise that neighbours or channels share: the channels' covariance in each band of the 8x8 cosine
        transform, over their variance. Bands go by rows through 0, 1, 2 to 3 and 4 to 7 half cycles on each
        axis, less the first. By default the noise is white.

    Examples
    --------
    >>> from fewlux import NoiseModel
    >>> camera = NoiseModel(read_noise=3, gain=2, offset=100)
    >>> camera.variance([[100, 108]])
    array([[ 9.08, 25.  ]])
    """

    kind: ClassVar[str] = "noise"

    read_noise: np.ndarray
    gain: np.ndarray
    offset: np.ndarray
    lowest: np.ndarray
    highest: np.ndarray
    covariance: np.ndarray | None

    def __init__(
        self,
        read_noise: ArrayLike = 0,
        gain: ArrayLike = 0,
        offset: ArrayLike = 0,
        lowest: ArrayLike = -np.inf,
        highest: ArrayLike = np.inf,
        covariance: ArrayLike | None = None,
    ) -> None:
        given = zip(_EACH_CHANNEL, (read_noise, gain, offset, lowest, highest), strict=True)
        columns = [real_array(value, name).astype(float).ravel() for name, value in given]
        if len({len(column) for column in columns} - {1}) > 1:
            raise InputError("a noise model's parameters must each be one number, or one for each channel")
        vars(self).update(zip(_EACH_CHANNEL, map(np.copy, np.broadcast_arrays(*columns)), strict=True))
        vars(self)["covariance"] = None if covariance is None else real_array(covariance, "covariance") * 1.0
        if not (np.isfinite(columns[0]).all() and (columns[0] >= 0).all()):
            raise InputError("noise must be finite, and zero or more")
        if not (np.isfinite([self.gain, self.offset]).all() and (self.lowest < self.highest).all()):
            raise InputError("a noise model needs a finite gain and offset, and lowest under highest")
        if self.covariance is not None:
            shape = self.covariance.shape
            if shape != (BANDS, *shape[-1:] * 2) or not np.isfinite(self.covariance).all():
                raise InputError(
                    f"covariance must be {BANDS} finite square matrices, not {shape_text(shape)}"
                )

    @property
    def exact(self) -> bool:
        """Whether there is no noise at all."""
        return not (self.read_noise.any() or self.gain.any())

    @property
    def coloured(self) -> bool:
        """Whether neighbours share so much of the noise that a filter for white noise would miss it."""
        return self.covariance is not None and is_coloured(np.einsum("kcc->k", self.covariance))

    def variance(self, signal: ArrayLike) -> np.ndarray:
        """The noise's variance where the true values are `signal`.

        Parameters
        ----------
        signal : (c, ...) array_like

        Returns
        -------
        (c, ...) ndarray
        """
        signal = np.asarray(signal)
        dtype = np.result_type(signal, np.float32)
        read_noise, gain, offset, lowest, highest = (
            getattr(self, name).astype(dtype).reshape(-1, *[1] * (signal.ndim - 1)) for name in _EACH_CHANNEL
        )
        variance = np.maximum(gain * (signal - offset), LEAST_PHOTONS * gain**2) + read_noise**2
        if np.isinf([self.lowest, self.highest]).all():
            return variance
        return variance * left_by_clipping(signal, variance, lowest, highest)

    def require_channels(self, count: int) -> None:
        own = {len(self.gain), 1 if self.covariance is None else self.covariance.shape[-1]} - {1, count}
        if own:
            raise InputError(f"the noise model has {own.pop()} channels, and the image has {count}")

    def channels(self, chosen: slice | np.ndarray) -> NoiseModel:
        """The model of some of the channels."""
        own: dict[str, Any] = {
            name: getattr(self, name)[chosen] for name in _EACH_CHANNEL if len(self.gain) > 1
        }
        if self.covariance is not None and self.covariance.shape[-1] > 1:
            own["covariance"] = self.covariance[:, chosen][:, :, chosen]
        return replace(self, **own)

    def in_units(self, units: Units) -> NoiseModel:
        """The model of values from which `units` have been removed."""
        offset, lowest, highest = (
            np.array([self.offset, self.lowest, self.highest]) - units.offset
        ) / units.scale
        read_noise, gain = self.read_noise / units.scale, self.gain / units.scale
        return NoiseModel(read_noise, gain, offset, lowest, highest, self.covariance)

    def save(self, path: FilePath) -> None:
        """Write an ``.npz`` file, which `fewlux.load` and ``--noise`` open."""
        arrays = {each.name: getattr(self, each.name) for each in fields(self)}
        save_archive(path, self.kind, {name: array for name, array in arrays.items() if array is not None})

    @classmethod
    def from_archive(cls, archive: Archive) -> NoiseModel:
        return cls(**{name: archive[name] for name in _EACH_CHANNEL}, covariance=archive.get("covariance"))

    def __str__(self) -> str:
        """The model in a microscopist's terms."""
        if self.exact:
            return "no noise"
        if self.gain.any():
            parts = [
                f"shot noise at a gain of {_listed(self.gain)} a photon, offset {_listed(self.offset, 4)}"
            ]
            parts += [f"read noise {_listed(self.read_noise)}"] * bool(self.read_noise.any())
        else:
            parts = [f"noise of {_listed(self.read_noise)} at every brightness"]
        limits = [
            _listed(each[np.isfinite(each)], 5)
            for each in (self.lowest, self.highest)
            if np.isfinite(each).any()
        ]
        parts += [f"clipped at {' and '.join(limits)}"] * bool(limits)
        return ", ".join([*parts, *_correlations(self.covariance)])


def is_coloured(spectrum: np.ndarray) -> bool:
    return bool(spectrum.max() > 3 * spectrum.min())


def left_by_clipping(signal: np.ndarray, variance: np.ndarray, lowest: Any, highest: Any) -> np.ndarray:
    """The share of the `variance` that is left where clipped values have the mean `signal`."""
    slope = CLIPPING_SLOPE / np.sqrt(variance + 1e-30)
    return np.maximum(np.tanh(slope * (signal - lowest)) * np.tanh(slope * (highest - signal)), LEAST_PHOTONS)


def _listed(values: np.ndarray, digits: int = 3) -> str:
    texts = [f"{value:.{digits}g}" if abs(value) < 10**digits else f"{value:,.0f}" for value in values]
    if len(set(texts)) == 1:
        return texts[0]
    return " / ".join(texts) if len(texts) <= 4 else f"{texts[values.argmin()]} to {texts[values.argmax()]}"


def _correlations(covariance: np.ndarray | None) -> list[str]:
    if covariance is None:
        return []
    power = np.einsum("kcc->k", covariance)
    # The band of a block's mean is not held; it is about as strong as those beside it.
    bands = np.r_[(power[0] + power[3]) / 2, power].reshape(4, 4)
    terms = np.array([1, 1, 2, 4])
    # About the correlation between neighbours that each octave brings.
    likeness = terms * np.cos(np.pi * np.array([0.25, 1.1, 2.5, 5.5]) / 8) / 1.15
    total = terms @ bands @ terms
    across, down = terms @ bands @ likeness / total, likeness @ bands @ terms / total
    found = [f"correlated by {across:.1f} along rows and {down:.1f} along columns"] * bool(
        max(abs(across), abs(down)) > 0.1
    )
    found += ["with an offset for each row"] * bool(bands[3, 0] > 2 * bands[3, 1])
    found += ["with an offset for each column"] * bool(bands[0, 3] > 2 * bands[1, 3])
    mean = covariance.mean(axis=0)
    return found + ["shared between channels"] * bool(np.abs(np.triu(mean, 1)).max() > 0.2 * mean.max())
