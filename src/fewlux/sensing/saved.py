"""Operators as the arrays of a measurement file, and back."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from fewlux.core.archive import Archive
from fewlux.core.errors import InputError
from fewlux.sensing.base import Sensing
from fewlux.sensing.checks import checked_indices
from fewlux.sensing.fourier import Fourier
from fewlux.sensing.gaussian import Gaussian, WaveletGaussian
from fewlux.sensing.hadamard import HadamardRows, ScrambledHadamard
from fewlux.sensing.patterns import Patterns
from fewlux.sensing.pixels import Pixels
from fewlux.sensing.series import Series
from fewlux.sensing.snapshot import Snapshot

# The names are part of the file format.
SAVED_OPERATORS: dict[str, type[Sensing]] = {
    "scrambled-hadamard": ScrambledHadamard,
    "hadamard-rows": HadamardRows,
    "gaussian": Gaussian,
    "wavelet-gaussian": WaveletGaussian,
    "fourier": Fourier,
    "patterns": Patterns,
    "pixels": Pixels,
    "snapshot": Snapshot,
}


class UnknownSensingError(InputError):
    """A file names an operator that this release lacks."""


def describe(sensing: Sensing) -> dict[str, Any]:
    """What a file must hold. A series holds each distinct part once, under the prefix ``part_N/``."""
    if not isinstance(sensing, Series):
        arrays = sensing.to_arrays()
        return arrays | {
            "sensing": next(n for n, kind in SAVED_OPERATORS.items() if isinstance(sensing, kind))
        }
    numbers = {part: number for number, part in enumerate(dict.fromkeys(sensing.parts))}
    arrays = {"sensing": "series", "order": [numbers[part] for part in sensing.parts]}
    for part, number in numbers.items():
        arrays |= {f"part_{number}/{name}": array for name, array in describe(part).items()}
    return arrays


def build(archive: Archive) -> Sensing:
    """The inverse of `describe`."""
    name = str(archive["sensing"])
    if name == "series":
        order = checked_indices(archive["order"], "order", len(archive), distinct=False).tolist()
        parts = {n: build(Archive(archive.path, _under(f"part_{n}/", archive))) for n in set(order)}
        return Series([parts[number] for number in order])
    if name not in SAVED_OPERATORS:
        raise UnknownSensingError(f"{archive.path} uses {name!r} sensing, which this fewlux lacks: upgrade")
    return SAVED_OPERATORS[name].from_arrays(archive)


def _under(prefix: str, arrays: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
    return {name.removeprefix(prefix): array for name, array in arrays.items() if name.startswith(prefix)}
