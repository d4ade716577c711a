"""Opening the files that fewlux saves."""

from __future__ import annotations

from os import PathLike
from typing import TYPE_CHECKING, Any

from fewlux.core.archive import load_archive
from fewlux.core.errors import InputError
from fewlux.core.files import FilePath
from fewlux.core.noise_model import NoiseModel
from fewlux.priors.ensemble import Ensemble
from fewlux.priors.mixture import Mixture
from fewlux.priors.network import Network
from fewlux.priors.subdictionaries import Subdictionaries

if TYPE_CHECKING:
    from fewlux.sensing.measurement import Measurement


def load(path: FilePath) -> Measurement | NoiseModel | Network | Mixture | Ensemble | Subdictionaries:
    """Open a file that was written by a ``save`` method, or by the command.

    Parameters
    ----------
    path : str or os.PathLike

    Returns
    -------
    Measurement, NoiseModel, Network, Mixture, Ensemble or Subdictionaries
        Whichever the file holds.

    Examples
    --------
    >>> taken = fewlux.load("taken.npz")  # doctest: +SKIP
    """
    archive = load_archive(path)
    if archive.kind == "measurement":
        from fewlux.sensing.measurement import Measurement

        return Measurement.from_archive(archive)
    for prior_type in (Ensemble, Mixture, Network, NoiseModel, Subdictionaries):
        if archive.kind == prior_type.kind:
            try:
                return prior_type.from_archive(archive)
            except (TypeError, ValueError) as error:
                raise InputError(f"{path} is damaged: {error}") from error
    raise InputError(f"{path} holds {archive.kind!r}, which is neither a measurement nor a prior")


def open_prior(prior: Any) -> Any:
    """`prior`, or what it holds if it is a path."""
    return load(prior) if isinstance(prior, str | PathLike) else prior
