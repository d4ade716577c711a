"""Training a prior on a user's own images."""

from collections.abc import Callable, Iterable
from importlib.util import find_spec
from numbers import Real
from typing import Any

from numpy.typing import ArrayLike

from fewlux.core.errors import InputError, missing_extra, require_whole
from fewlux.core.files import FilePath
from fewlux.core.job import Job, Progress, start_job
from fewlux.priors.ensemble import FOLDINGS, Ensemble
from fewlux.priors.ensemble_training import train_ensemble
from fewlux.priors.mixture import SIDE, Mixture
from fewlux.priors.mixture_training import train_mixture
from fewlux.priors.network import Network
from fewlux.priors.store import shipped
from fewlux.priors.subdictionaries import Subdictionaries
from fewlux.priors.subdictionary_training import train_subdictionaries
from fewlux.tasks.load import open_prior
from fewlux.tasks.training_patches import Image, draw_patches, each_image

MOST_COUNT = 256
ADDED_COUNT = 8
USUAL_COUNTS = {"auto": 64, "subspace": 32, "asds": 200}
PRIOR_TYPES: dict[str, Any] = {"auto": Mixture, "subspace": Ensemble, "asds": Subdictionaries}
# The values drawn in each channel: a number of patches times their size.
DRAWN_VALUES = {"auto": 300_000 * SIDE**2, "subspace": 120_000 * 12**2, "asds": 700_000 * 7**2}
USUAL_MINUTES, MOST_MINUTES = 5, 10_000

Report = Callable[[int, float], None]


def train(
    images: Iterable[ArrayLike] | ArrayLike,
    *,
    method: str = "auto",
    task: str | None = None,
    pairs: Iterable[ArrayLike] | ArrayLike | None = None,
    minutes: float = USUAL_MINUTES,
    extend: Network | Mixture | Ensemble | Subdictionaries | FilePath | None = None,
    count: int | None = None,
    joint: bool | None = None,
    layout: str | None = None,
    axes: str | None = None,
    threads: int | None = None,
    seed: int = 0,
    progress: Progress | None = None,
    on_round: Report | None = None,
) -> Network | Mixture | Ensemble | Subdictionaries:
    """Learn a prior from your own images, to pass to a task as ``prior=``.

    Parameters
    ----------
    images : iterable of (..., y, x[, c]) array_like, or one such image
        Of any sizes and units. They are read once, in turn, and only a bounded sample is kept. NaN and masked
        values are missing: the network for `inpaint` can learn from sparse scans alone.
    method : {"auto", "network", "subspace", "asds"}
        ``"auto"`` trains a `Mixture`, ``"subspace"`` an `Ensemble`, and ``"asds"`` the `Subdictionaries`
        of `upscale`'s ``"asds"`` and ``"asds-sharp"``. ``"network"`` fine-tunes a `Network`, and needs the
        ``train`` extra.
    task : {"inpaint", "denoise"}, optional
        For ``"network"``: which one to fine-tune. By default that of `inpaint`, or the denoiser with `pairs`.
    pairs : iterable of array_like, or one image, optional
        For ``"network"``: a second noisy shot of each image, with the same exposure and the same position.
    minutes : float
        For ``"network"``: how long to train, by the clock, once the images have been read.
    extend : prior, path or "shipped", optional
        A network to start from, or another prior that stays as it is and gains new components.
    count : int, optional
        The number of components, dictionary pairs or clusters: by default 64, 32 or 200, and 8 with `extend`.
    joint : bool, optional
        For ``"subspace"``: train on all channels together, for images with a mask for each channel.
    layout : {"image", "video", "lightfield"}, optional
        For ``"subspace"``; by default the one that `axes` implies. For the last two, still images are turned
        into moving layers.
    axes : str, optional
        The axes of each image.
    threads, seed, progress
        As for `inpaint`. The seed chooses the patches and the starting point.
    on_round : callable, optional
        Called after each round with its number and the objective, which falls. For ``"network"`` it is
        called with the PSNR in dB, on a held-out part of the images, of the best weights so far. Round 0 is
        before any training.

    Returns
    -------
    Network, Mixture, Ensemble or Subdictionaries
        Its ``save`` method writes a file. A network is never worse on the held-out part than it began.

    Examples
    --------
    >>> import numpy as np, fewlux
    >>> stripes = np.sin(np.add.outer(np.arange(40), np.arange(40)) / 2)
    >>> fewlux.train([stripes], count=2).count
    2
    """
    method = str(method).lower().replace("asds-sharp", "asds")
    if method not in (*USUAL_COUNTS, "network"):
        raise InputError(f"train has no method {method!r}; choose from {', '.join(USUAL_COUNTS)}, network")
    base = extend if extend == "shipped" else open_prior(extend)
    is_network = method == "network" or (method == "auto" and isinstance(base, Network))
    if is_network and (count is not None or joint or layout is not None):
        raise InputError("count, joint and layout are not for the method 'network'")
    if not is_network and (task is not None or pairs is not None or minutes != USUAL_MINUTES):
        raise InputError("task, pairs and minutes are for the method 'network'")

    report = on_round or (lambda number, score: None)
    with start_job(seed=seed, threads=threads, progress=progress) as job:
        if not is_network:
            return _from_patches(
                each_image(images, axes), method, base, count, joint, layout, axes, job, report
            )
        seconds = None if pairs is None else each_image(pairs, axes)
        return _fine_tuned(each_image(images, axes), seconds, task, base, minutes, job, report)


def _fine_tuned(
    images: Iterable[Image],
    pairs: Iterable[Image] | None,
    task: str | None,
    base: Any,
    minutes: Any,
    job: Job,
    report: Report,
) -> Network:
    task = ("inpaint" if pairs is None else "denoise") if task is None else str(task).lower()
    if task not in ("inpaint", "denoise"):
        raise InputError(
            f"task must be inpaint or denoise, not {task!r}; upscale and recover use the denoiser"
        )
    if task == "inpaint" and pairs is not None:
        raise InputError("pairs of noisy shots are for the task 'denoise'")
    if isinstance(minutes, bool) or not isinstance(minutes, Real) or not 0 < float(minutes) <= MOST_MINUTES:
        raise InputError(f"minutes must be a number above 0 and up to {MOST_MINUTES:,}, not {minutes!r}")
    base = Network() if base in (None, "shipped") else base
    if not isinstance(base, Network):
        raise InputError("extend needs a prior of the kind 'network' for the method 'network'")
    if find_spec("torch") is None:
        raise missing_extra("fine-tuning a network needs the train extra", "train")
    from fewlux.tasks.train_network import train_network

    return train_network(images, pairs, task, base, float(minutes), job, report)


def _from_patches(
    images: Iterable[Image],
    method: str,
    base: Any,
    count: int | None,
    joint: bool | None,
    layout: str | None,
    axes: str | None,
    job: Job,
    report: Report,
) -> Mixture | Ensemble | Subdictionaries:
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
    if base == "shipped":
        base = shipped(prior_type, bool(joint), layout)
    if base is not None and not isinstance(base, prior_type):
        raise InputError(f"extend needs a prior of the kind {prior_type.kind!r} for the method {method!r}")
    count = (USUAL_COUNTS[method] if base is None else ADDED_COUNT) if count is None else count
    require_whole("count", count, 1, MOST_COUNT)

    folding = FOLDINGS[layout]
    side = {"auto": SIDE, "subspace": folding.side, "asds": Subdictionaries.box.side}[method]
    shape = (*folding.outer, side, side)
    patches = draw_patches(images, shape, bool(joint), DRAWN_VALUES[method], job.seed)
    if base is not None and patches.shape[1:] != base.box.shape:
        raise InputError("the prior to extend has another layout, or another number of joint channels")
    if method == "auto":
        prior: Any = train_mixture(patches, count, job, report)
    elif method == "asds":
        prior = train_subdictionaries(patches, count, job, report)
    else:
        prior = train_ensemble(patches, layout, count, base is not None, job, report)
    return prior if base is None else base.extended(prior)
