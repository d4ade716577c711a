"""The priors that ship with the package, and the checks on one that the user gives."""

from functools import cache
from typing import Any

from fewlux.core.archive import load_shipped
from fewlux.core.errors import InputError


@cache
def shipped(prior_type: Any, joint: bool, layout: str = "image") -> Any:
    """The shipped prior of a type, for one channel at a time or for three `joint` ones."""
    return prior_type.from_archive(
        load_shipped(f"{prior_type.kind}-{layout}-{'colour' if joint else 'grey'}")
    )


def choose_prior(given: Any, prior_type: Any, channels: int, joint: bool, layout: str = "image") -> Any:
    """The user's prior if it suits an image of `channels`, or else the shipped one."""
    if given is None:
        return shipped(prior_type, joint, layout)
    if given.box.channels not in (1, channels):
        raise InputError(
            f"the prior was trained on {given.box.channels} joint channels; the image has {channels}"
        )
    return given
