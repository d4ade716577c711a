"""The arrays that a task is given: checked, lined up as planes, and read a window at a time."""

from collections.abc import Sequence
from math import prod
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from fewlux.core.axes import align, resolve_axes, to_planes
from fewlux.core.errors import InputError, shape_text
from fewlux.core.lazy import Window, is_dask, shape_of, whole
from fewlux.core.numbers import real_data
from fewlux.tiling.plan import TilePlan
from fewlux.tiling.task import Inputs

MOST_SIDE = 131_072
MOST_CHANNELS = 16_384
MOST_VIEWS = 1024
MOST_GUIDES = 32

MAPS = {
    "known": "the known mask",
    "missing": "the missing mask",
    "noise": "the noise map",
    "counts": "counts",
}
MASKS = ("known", "missing")
GUIDE = "guide"

Guides = ArrayLike | Sequence[ArrayLike] | None


def checked_planes(image: ArrayLike, axes: str | None) -> tuple[np.ndarray, str]:
    """As `checked_lazily`, with the planes in memory."""
    return checked_lazily(np.asarray(image), axes)


def checked_lazily(image: Any, axes: str | None) -> tuple[Any, str]:
    """A view of `image` as planes, and its axes.

    Planes are ``(c, y, x)`` for a still, ``(c, t or z, y, x)`` for a sequence and ``(c, u, v, y, x)`` for a
    light field.
    """
    array = real_data(image, "the image")
    axes = resolve_axes(array.shape, axes)
    if len(outer := set(axes) - set("cyx")) > 1 and outer != {"u", "v"}:
        raise InputError(
            f"besides y, x and c, the axes may be t, or z, or u and v, but not those of {axes!r}"
        )
    planes = to_planes(array, axes)
    views = prod(planes.shape[1:3]) if planes.ndim == 5 else 1
    if len(planes) > MOST_CHANNELS or max(planes.shape[-2:]) > MOST_SIDE or views > MOST_VIEWS:
        raise InputError(
            f"data of {shape_text(array.shape)} ({axes}) is past the limit of "
            f"{MOST_SIDE:,} pixels a side, {MOST_CHANNELS:,} channels and {MOST_VIEWS:,} views"
        )
    TilePlan(planes.shape).require_few()
    return planes, axes


def is_radiance(domain: str) -> bool:
    if str(domain).lower() not in ("linear", "radiance"):
        raise InputError(f"domain must be linear or radiance, not {domain!r}")
    return domain.lower() == "radiance"


def require_counts(counts: np.ndarray) -> None:
    if not (np.isfinite(counts) & (counts >= 0)).all():
        raise InputError("counts must be finite, and zero or more")


def _guide_planes(guides: Guides, shape: tuple[int, ...], axes: str) -> list[Any]:
    """Each guide as planes that broadcast to those of data of `shape`, but for their number."""
    listed: Sequence[Any] = [] if guides is None else guides if isinstance(guides, list | tuple) else [guides]
    # The guides of a grey image have their channels last.
    with_channels, aligned = axes if "c" in axes else axes + "c", []
    for guide in (real_data(guide, "a guide") for guide in listed):
        channels = guide.shape[with_channels.index("c")] if guide.ndim == len(with_channels) else 1
        sizes = dict(zip(axes, shape, strict=True)) | {"c": channels}
        aligned.append(
            align(guide, "a guide", tuple(sizes[letter] for letter in with_channels), with_channels)
        )
    if sum(map(len, aligned)) > MOST_GUIDES:
        sizes_text = " and ".join(shape_text(np.shape(guide)) for guide in listed)
        raise InputError(f"guides of {sizes_text} are past the limit of {MOST_GUIDES} channels in all")
    return aligned


def gather(image: Any, axes: str, guides: Guides = None, **maps: Any) -> Inputs:
    """`image`, its `guides`, and those of the `MAPS` that are given. No value is looked at."""
    array = real_data(image, "the image")
    inputs = {"image": to_planes(array, axes)}
    if np.ma.isMaskedArray(image):
        inputs["masked"] = to_planes(np.ma.getmaskarray(image), axes)
    elif is_dask(image) and np.ma.isMaskedArray(image._meta):
        inputs["masked"] = to_planes(image.map_blocks(np.ma.getmaskarray, meta=np.empty(0, bool)), axes)
    if maps.get("known") is not None and maps.get("missing") is not None:
        raise InputError("give known or missing, not both")
    for name, given in maps.items():
        if given is not None:
            values = real_data(given, MAPS[name])
            one_for_all = name == "noise" and not values.ndim
            aligned = values[(None,) * inputs["image"].ndim] if one_for_all else None
            inputs[name] = align(values, MAPS[name], array.shape, axes) if aligned is None else aligned
    steering = _guide_planes(guides, array.shape, axes)
    return inputs | {f"{GUIDE} {number}": planes for number, planes in enumerate(steering)}


def read(planes: Any, window: Window) -> np.ndarray:
    """A window of one input, with its own channels."""
    own = (part if length > 1 else slice(None) for part, length in zip(window, planes.shape[1:], strict=True))
    return np.broadcast_to(np.asarray(planes[:, *own]), (len(planes), *shape_of(window)))


def read_all(inputs: Inputs, window: Window) -> dict[str, np.ndarray]:
    """A window of each input but the guides."""
    return {name: read(planes, window) for name, planes in inputs.items() if not name.startswith(GUIDE)}


def read_guides(inputs: Inputs, window: Window) -> np.ndarray | None:
    guides = [read(planes, window) for name, planes in inputs.items() if name.startswith(GUIDE)]
    return np.concatenate(guides) if guides else None


def require_two_levels(mask: np.ndarray, name: str) -> None:
    if mask.dtype.kind == "b":
        return
    if np.isnan(mask).any():
        raise InputError(f"the {name} mask holds NaN; a mask has two levels, zero and one other")
    if ((mask != 0) & (mask != mask.max())).any():
        raise InputError(
            f"the {name} mask has grey values between its two levels, from {mask.min():g} to {mask.max():g} "
            "(was it resized, or saved as JPEG?); a mask holds zero and one level above it"
        )


def mask_levels(part: Inputs) -> dict[str, np.ndarray]:
    """The two levels of each mask among inputs that have been read."""
    masks = {name: part[name] for name in MASKS if name in part and part[name].dtype != bool}
    for name, mask in masks.items():
        require_two_levels(mask, name)
    return {name: np.array([mask.min(), mask.max()]) for name, mask in masks.items()}


def known_in(part: Inputs) -> np.ndarray:
    """Boolean planes of what is known of inputs that have been read, or one plane if all channels agree.

    NaN, infinity and the masked values of a masked array are missing, whatever a mask says. So are
    values with a count of zero.
    """
    planes = part["image"]
    usable = np.isfinite(planes) if planes.dtype.kind == "f" else np.ones((1, *planes.shape[1:]), bool)
    for name in (*MASKS, "masked", "counts"):
        if name in part:
            usable = usable & (part[name] != 0 if name in ("known", "counts") else part[name] == 0)
    return np.ascontiguousarray(usable[:1] if (usable[1:] == usable[:1]).all() else usable)


def known_planes(
    image: ArrayLike, known: ArrayLike | None, missing: ArrayLike | None, axes: str | None
) -> np.ndarray:
    """`known_in` a whole image."""
    inputs = gather(
        image, resolve_axes(real_data(image, "the image").shape, axes), known=known, missing=missing
    )
    part = read_all(inputs, whole(inputs["image"].shape[1:]))
    mask_levels(part)
    return known_in(part)


def require_samples(known: np.ndarray) -> None:
    empty = np.flatnonzero(~known.any(axis=tuple(range(1, known.ndim))))
    if len(empty):
        raise InputError("no pixel is known" + (f" in channel {empty[0]}" if len(empty) < len(known) else ""))
