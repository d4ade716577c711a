"""The `device` option: where a task computes, and where its result goes."""

from dataclasses import replace
from typing import Any

import numpy as np

from fewlux.core.errors import InputError
from fewlux.kernels.devices import open_gpu
from fewlux.tasks.result import Result


def wants_gpu(device: str | None, from_gpu: bool) -> bool:
    """With no `device`, a task computes where its data came from."""
    name = ("cuda" if from_gpu else "cpu") if device is None else str(device).lower()
    if name not in ("cpu", "cuda"):
        raise InputError(f"device must be cpu or cuda, not {device!r}")
    return name == "cuda"


def delivered(outcome: Any, from_gpu: bool) -> Any:
    """An array or a `Result`, on the GPU if that is where the task's data came from."""
    if from_gpu and isinstance(outcome, Result):
        image, uncertainty = (delivered(each, True) for each in (outcome.image, outcome.uncertainty))
        return replace(outcome, image=image, uncertainty=uncertainty)
    return open_gpu().asarray(outcome) if from_gpu and isinstance(outcome, np.ndarray) else outcome
