"""What a call on files returns, and the words in which it says what was found and assumed."""

from __future__ import annotations

import math
import os
from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from fewlux.core.errors import InputError

if TYPE_CHECKING:
    from fewlux.tasks.result import Result

# What a user can put right. Anything else is a fault of ours, and keeps its traceback.
FAILURES = (InputError, OSError, MemoryError)


@dataclass(frozen=True)
class Written:
    """Files that were written. ``print`` gives the command's closing line.

    Attributes
    ----------
    paths : tuple of str
        The result, and then any uncertainty, report or noise model.
    seconds : float
        How long the call took.
    facts : mapping of str to str
        What was written, found and assumed, as phrases by their subject, such as ``"noise"``.
    result : Result or None
        The figures of a reconstruction, such as ``noise_model`` and ``estimated_error``. For a render they
        are those of its finished picture. Its arrays are None, since they are in the files. A table has
        figures only with an uncertainty or a report.
    """

    paths: tuple[str, ...]
    seconds: float
    facts: Mapping[str, str]
    result: Result | None = None

    def __str__(self) -> str:
        return f"wrote {', '.join(self.paths)} in {self.seconds:.1f} s: {'; '.join(self.facts.values())}"


@dataclass(frozen=True)
class Failure:
    """One of several inputs that gave no result. ``print`` names it and the cause.

    Attributes
    ----------
    source : str
    error : InputError, OSError or MemoryError
    """

    source: str
    error: Exception

    def __str__(self) -> str:
        cause = cause_of(self.error)
        is_named = cause.removeprefix("cannot read ").startswith(self.source)
        return cause if is_named else f"{self.source}: {cause}"


def cause_of(error: BaseException) -> str:
    """One of the `FAILURES` in words."""
    if isinstance(error, OSError) and error.filename:
        return f"{error.filename}: {error.strerror}"
    return f"not enough memory. {error}".strip() if isinstance(error, MemoryError) else str(error)


def percent(share: float) -> str:
    """A share with enough digits that a little is not 0 and nearly all is not 100."""
    texts = (f"{100 * share:.{digits}f}" for digits in range(1, 12))
    return next((text for text in texts if 0 < float(text) < 100), f"{100 * share:g}") + " %"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def describe_noise(noise: object, result: Result | None, counts: object = None) -> str:
    """What the option `noise` came to in a `result`."""
    if noise is None and counts is None:
        return "samples taken as exact"
    model = result and result.noise_model
    described = f" ({model})" if model and not model.exact else ""
    if noise is None or (isinstance(noise, str) and noise.lower() == "auto"):
        level = "" if result is None or math.isnan(result.noise) else f" at {result.noise:.3g}"
        text = f"noise estimated{' locally' * (counts is not None)}{level}{described}"
    elif isinstance(noise, str | os.PathLike | int | float):
        text = f"noise {noise}" + described * str(noise).lower().endswith(".npz")
    else:
        text = f"noise as given{described}"
    return text + f", with the counts in {counts}" * (counts is not None)


def findings(result: Result, options: Mapping[str, Any]) -> dict[str, str]:
    """The facts that end the closing line of every reconstruction."""
    shares = sorted(result.methods.items(), key=lambda pair: -pair[1])
    candidates = ", ".join(f"{share:.0%} {name}" for name, share in shares if share >= 0.005)
    method = f"method {options.get('method', 'auto')}" + f" ({candidates})" * bool(candidates)
    stuck = f"{counted(result.stuck_pixels, 'stuck pixel')} taken as missing"
    error, psnr = result.estimated_error, result.estimated_psnr
    is_estimated = error is not None and psnr is not None and not math.isnan(psnr)
    return {
        "stuck pixels": stuck if result.stuck_pixels else "",
        "method": f"{method}, effort {options.get('effort', 'balanced')}",
        "estimate": f"estimated error {error:.3g}, estimated PSNR {psnr:.1f} dB" if is_estimated else "",
    }
