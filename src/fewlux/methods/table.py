"""The one table of methods. It imports none of them, so that listing them is instant."""

import warnings
from dataclasses import dataclass
from importlib import import_module
from typing import Any

from fewlux.core.errors import InputError


@dataclass(frozen=True)
class Entry:
    """A method's name for one task, the class that carries it out, and the kinds of prior that it takes."""

    task: str
    name: str
    path: str
    summary: str
    priors: str = ""
    gpu: bool = False

    @property
    def class_name(self) -> str:
        return self.path.rpartition(".")[2]

    def load(self) -> type:
        return getattr(import_module(f"fewlux.methods.{self.path.rpartition('.')[0]}"), self.class_name)


# fmt: off
METHODS = (
    Entry("inpaint", "auto", "defaults.inpainting.Inpainting",
          "a network, patches and kriging, blended as held-back samples advise", "network mixture function"),
    Entry("inpaint", "patches", "defaults.gmm.GMM",
          "Gaussian mixture, refitted to similar patches", "mixture", gpu=True),
    Entry("inpaint", "kriging", "defaults.inpainting.Kriging", "a spectrum learnt from the samples"),
    Entry("inpaint", "subspace", "miandji.subspace.Subspace",
          "SL0 in an ensemble of 2D dictionaries", "ensemble", gpu=True),
    Entry("inpaint", "delaunay", "baselines.interpolation.Delaunay",
          "linear interpolation over triangles", gpu=True),

    Entry("denoise", "auto", "defaults.denoising.Denoising",
          "a network, with groups of similar patches", "network mixture function"),
    Entry("denoise", "patches", "defaults.denoising.LowRank",
          "low-rank groups of similar patches (WNNM)", "mixture", gpu=True),
    Entry("denoise", "bm3d", "baselines.denoisers.BM3D", "block matching and collaborative filtering"),
    Entry("denoise", "bls-gsm", "baselines.denoisers.BlsGsm", "Gaussian scale mixtures in a pyramid"),

    Entry("recover", "auto", "defaults.recovery.Recovery",
          "the priors that predict held-back readings best", "network function"),
    Entry("recover", "patches", "defaults.recovery.MessagePassing",
          "message passing with a non-local prior", "function", gpu=True),
    Entry("recover", "gsm-rl1", "kim.gsm.GsmRL1", "reweighted l1, weights from BLS-GSM"),
    Entry("recover", "gsm-irls", "kim.gsm.GsmIRLS", "reweighted least squares, weights from BLS-GSM"),
    Entry("recover", "gsm-iht", "kim.gsm.GsmIHT", "hard thresholding, support from BLS-GSM"),
    Entry("recover", "l1", "baselines.sparse.L1", "least l1 norm of wavelet coefficients"),
    Entry("recover", "rl1", "baselines.sparse.RL1", "reweighted l1"),
    Entry("recover", "irls", "baselines.sparse.IRLS", "iteratively reweighted least squares"),
    Entry("recover", "iht", "baselines.sparse.IHT", "iterative hard thresholding"),
    Entry("recover", "omp", "baselines.sparse.OMP", "orthogonal matching pursuit"),
    Entry("recover", "tv", "baselines.total_variation.TV", "least total variation"),
    Entry("recover", "zero-filled", "baselines.least_squares.ZeroFilled", "least squares, with no prior"),
    Entry("recover", "subspace", "miandji.subspace.Subspace",
          "the ensemble of 2D dictionaries, block by block", "ensemble"),
    Entry("recover", "self-similar-rl1", "kim.self_similar.SelfSimilarRL1",
          "video: reweighted l1, weights from V-BM3D"),
    Entry("recover", "video-residual", "kim.self_similar.VideoResidual",
          "video: V-BM3D, then l1 on the residual"),

    Entry("upscale", "auto", "defaults.super_resolution.SuperResolution",
          "a network, then plug-and-play HQS with similar patches", "network mixture function"),
    Entry("upscale", "patches", "defaults.super_resolution.Splitting",
          "plug-and-play HQS with similar patches alone", "mixture"),
    Entry("upscale", "asds", "kim.asds.Asds", "adaptive sparse domain selection", "subdictionaries"),
    Entry("upscale", "asds-sharp", "kim.asds.AsdsSharp",
          "ASDS with BM3D deblurring and sharpening", "subdictionaries"),
    Entry("upscale", "bicubic", "baselines.bicubic.Bicubic", "cubic interpolation"),
)
# fmt: on

# What an object needs in order to be a method of each task.
MEMBERS = {
    "inpaint": ("halo", "fit"),
    "denoise": ("halo", "fit"),
    "upscale": ("fit",),
    "recover": ("recover",),
}


def _entries_of(method: object) -> list[Entry]:
    """Those with a name, or with an object's class or the nearest of its bases that has any."""
    if isinstance(method, str):
        return [entry for entry in METHODS if entry.name == method.lower()]
    for base in type(method).__mro__:
        path = f"{base.__module__}.{base.__name__}".removeprefix("fewlux.methods.")
        if entries := [entry for entry in METHODS if entry.path == path]:
            return entries
    return []


def find_entry(task: str, method: object) -> Entry | None:
    return next((entry for entry in _entries_of(method) if entry.task == task), None)


def choose_method(task: str, method: object, prior: Any, gpu: bool, lazy: bool = False) -> tuple[str, Any]:
    """The name and the object of a `method` that can do the `task` with this `prior`, on this device.

    The GPU must be there, unless the task is `lazy` and may find one elsewhere.
    """
    entry = find_entry(task, method)
    if entry is None:
        is_users = not (_entries_of(method) or isinstance(method, type))
        if is_users and all(hasattr(method, member) for member in MEMBERS[task]):
            return type(method).__name__, method
        names = ", ".join(entry.name for entry in METHODS if entry.task == task)
        raise InputError(f"{task} has no method {method!r}; choose from {names}")
    patches = find_entry(task, "patches")
    gives_way = gpu and entry.name == "auto" and patches is not None and patches.gpu
    if patches and gives_way:
        entry, method = patches, patches.name
    if gpu and not entry.gpu:
        able = ", ".join(other.name for other in METHODS if other.task == task and other.gpu)
        advice = "use the device 'cpu'" + f", or one of these methods: {able}" * bool(able)
        raise InputError(f"{task} with the method {entry.name} does not run on a GPU; {advice}")
    if gpu and not lazy:
        from fewlux.kernels.devices import open_gpu

        open_gpu()
    if gives_way:
        warnings.warn("the networks do not run on a GPU, so the method is 'patches'", stacklevel=5)
    if prior is not None:
        _require_kind(entry, "function" if callable(prior) else getattr(prior, "kind", type(prior).__name__))
    return entry.name, entry.load()() if isinstance(method, str) else method


def _require_kind(entry: Entry, kind: str) -> None:
    kinds = entry.priors.split()
    if not kinds:
        raise InputError(f"the method {entry.name!r} takes no prior")
    if kind not in kinds:
        wanted = " or ".join(repr(each) for each in kinds)
        hint = "; a function is denoise(image, sigma)" * ("function" in kinds)
        raise InputError(f"the method {entry.name!r} needs a prior of the kind {wanted}, not {kind!r}{hint}")
