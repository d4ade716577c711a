"""Training a prior on a user's own images."""

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from fewlux.core.axes import MOST_GUESSED_CHANNELS
from fewlux.core.errors import InputError, require_whole
from fewlux.core.job import Progress, start_job
from fewlux.priors.ensemble import FOLDINGS, Ensemble
from fewlux.priors.ensemble_training import train_ensemble
from fewlux.priors.mixture import SIDE, Mixture
from fewlux.priors.mixture_training import train_mixture
from fewlux.priors.store import shipped
from fewlux.priors.subdictionaries import Subdictionaries
from fewlux.priors.subdictionary_training import train_subdictionaries
from fewlux.tasks.load import open_prior
from fewlux.tasks.training_patches import draw_patches

MOST_COUNT = 256
ADDED_COUNT = 8
USUAL_COUNTS = {"auto": 64, "subspace": 32, "asds": 200}
PRIOR_TYPES: dict[str, Any] = {"auto": Mixture, "subspace": Ensemble, "asds": Subdictionaries}
# The values drawn in each channel: a number of patches times their size.
DRAWN_VALUES = {"auto": 300_000 * SIDE**2, "subspace": 120_000 * 12**2, "asds": 700_000 * 7**2}


def _is_one_image(images: object, axes: str | None) -> bool:
    if not isinstance(images, np.ndarray):
        return False
    return images.ndim == (len(axes) if axes else 3 if images.shape[-1] <= MOST_GUESSED_CHANNELS else 2)


def train(
    images: Iterable[ArrayLike],
    *,
    method: str = "auto",
    extend: Any = None,
    count: int | None = None,
    joint: bool | None = None,
    layout: str | None = None,
    axes: str | None = None,
    threads: int | None = None,
    seed: int = 0,
    progress: Progress | None = None,
    on_round: Callable[[int, float], None] | None = None,
) -> Any:
    """Learn a prior from complete images, to pass to a task as ``prior=``.

    Parameters
    ----------
    images
        Images of any sizes and units, or one image. They are read once, in turn, and none is kept.
    method
        ``"auto"`` trains a `Mixture`, ``"subspace"`` an `Ensemble`, and ``"asds"`` the `Subdictionaries`
        of `upscale`'s ``"asds"`` and ``"asds-sharp"``.
    extend
        A prior, or its path, that stays as it is and gains new components. ``"shipped"`` is the method's own.
    count
        The number of components, dictionary pairs or clusters: by default 64, 32 or 200, and 8 with `extend`.
    joint
        For ``"subspace"``: train on all channels together, for images with a mask for each channel.
    layout
        For ``"subspace"``: ``"image"``, ``"video"`` or ``"lightfield"``; by default the one that `axes`
        implies. For the last two, still images are turned into moving layers.
    axes
        The axes of each image.
    threads, seed, progress
        As for `inpaint`. The seed chooses the patches and the starting point.
    on_round
        Called after each round with its number and the objective, which falls.

    Examples
    --------
    >>> import numpy as np, fewlux
    >>> stripes = np.sin(np.add.outer(np.arange(40), np.arange(40)) / 2)
    >>> fewlux.train([stripes], count=2).count
    2
    """
    method = str(method).lower().replace("asds-sharp", "asds")
    if method not in USUAL_COUNTS:
        raise InputError(f"train has no method {method!r}; choose from {', '.join(USUAL_COUNTS)}")
    base = None if extend == "shipped" else open_prior(extend)
    if isinstance(base, Ensemble):
        method, layout = "subspace", layout or base.layout
        joint = base.box.channels > 1 if joint is None else joint
    if isinstance(base, Subdictionaries):
        method = "asds"
    if method != "subspace" and (joint or layout not in (None, "image")):
        raise InputError("joint and layout are for the method 'subspace'; other priors serve all data")
    if method == "subspace" and not layout:
        layout = list(FOLDINGS)[min(len(set(str(axes or "").lower()) - set("cyx")), 2)]
    layout, prior_type = str(layout or "image").lower(), PRIOR_TYPES[method]
    if layout not in FOLDINGS:
        raise InputError(f"layout must be one of {', '.join(FOLDINGS)}, not {layout!r}")
    if extend == "shipped":
        base = shipped(prior_type, bool(joint), layout)
    if base is not None and not isinstance(base, prior_type):
        raise InputError(f"extend needs a prior of the kind {prior_type.kind!r} for the method {method!r}")
    count = (USUAL_COUNTS[method] if base is None else ADDED_COUNT) if count is None else count
    require_whole("count", count, 1, MOST_COUNT)
    folding, report = FOLDINGS[layout], on_round or (lambda turn, objective: None)
    side = {"auto": SIDE, "subspace": folding.side, "asds": Subdictionaries.box.side}[method]
    shape = (*folding.outer, side, side)
    stream: Any = [images] if _is_one_image(images, axes) else images
    with start_job(seed=seed, threads=threads, progress=progress) as job:
        patches = draw_patches(stream, axes, shape, bool(joint), DRAWN_VALUES[method], seed)
        if base is not None and patches.shape[1:] != base.box.shape:
            raise InputError("the prior to extend has another layout, or another number of joint channels")
        if method == "auto":
            prior: Any = train_mixture(patches, count, job, report)
        elif method == "asds":
            prior = train_subdictionaries(patches, count, job, report)
        else:
            prior = train_ensemble(patches, layout, count, base is not None, job, report)
    return prior if base is None else base.extended(prior)
