"""Training a prior on a user's own images."""

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from fewlux.core.errors import InputError, require_whole
from fewlux.core.job import Progress, start_job
from fewlux.priors import ensemble_training, mixture, mixture_training
from fewlux.priors.ensemble import Ensemble
from fewlux.priors.mixture import Mixture
from fewlux.priors.store import shipped
from fewlux.tasks.load import open_prior
from fewlux.tasks.training_patches import draw_patches

MOST_COUNT = 256
ADDED_COUNT = 8
# For each method: its prior, how that is trained, the patch side, the patches drawn and the usual count.
TRAINERS: dict[str, tuple[Any, Any, int, int, int]] = {
    "auto": (Mixture, mixture_training.train_mixture, mixture.SIDE, 300_000, 64),
    "subspace": (Ensemble, ensemble_training.train_ensemble, ensemble_training.SIDE, 120_000, 32),
}


def train(
    images: Iterable[ArrayLike],
    *,
    method: str = "auto",
    extend: Any = None,
    count: int | None = None,
    joint: bool | None = None,
    axes: str | None = None,
    threads: int | None = None,
    seed: int = 0,
    progress: Progress | None = None,
    on_round: Callable[[int, float], None] | None = None,
) -> Any:
    """Learn a prior from complete images, to pass to `inpaint` as ``prior=``.

    Parameters
    ----------
    images
        Images of any sizes and units, or one image. They are read once, in turn, and none is kept.
    method
        ``"auto"`` trains a `Mixture`, and ``"subspace"`` an `Ensemble`.
    extend
        A prior, or its path, that stays as it is and gains new components. ``"shipped"`` is the method's own.
    count
        The number of components or dictionary pairs to train: by default 64 or 32, and 8 with `extend`.
    joint
        For ``"subspace"``: train on all channels together, for images with a mask for each channel.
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
    method = str(method).lower()
    if method not in TRAINERS:
        raise InputError(f"train has no method {method!r}; choose from {', '.join(TRAINERS)}")
    base = (
        shipped(TRAINERS[method][0], bool(joint) and method != "auto")
        if extend == "shipped"
        else open_prior(extend)
    )
    if isinstance(base, Ensemble):
        method, joint = "subspace", base.box.channels > 1 if joint is None else joint
    prior_type, trainer, side, patch_count, usual_count = TRAINERS[method]
    if base is not None and not isinstance(base, prior_type):
        raise InputError(f"extend needs a prior of the kind {prior_type.kind!r} for the method {method!r}")
    if joint and prior_type is Mixture:
        raise InputError(
            "joint is for the method 'subspace'; a mixture learns the colours of each image as it runs"
        )
    count = (usual_count if base is None else ADDED_COUNT) if count is None else count
    require_whole("count", count, 1, MOST_COUNT)
    if isinstance(images, np.ndarray) and (
        images.ndim == len(axes) if axes else images.ndim == 2 or (images.ndim == 3 and images.shape[2] <= 4)
    ):
        images = [images]
    with start_job(seed=seed, threads=threads, progress=progress) as job:
        patches = draw_patches(images, axes, side, bool(joint), patch_count, seed)
        if base is not None and patches.shape[1:] != (base.box.channels, base.box.side, base.box.side):
            raise InputError(
                f"the prior to extend has patches of {base.box.channels} joint channels, not {patches.shape[1]}"
            )
        prior = trainer(patches, count, job, on_round or (lambda turn, objective: None))
    return prior if base is None else base.extended(prior)
