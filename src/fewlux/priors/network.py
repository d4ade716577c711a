"""The trained networks, run by ONNX Runtime. A file of this kind holds weights, and never a graph."""

from __future__ import annotations

import hashlib
import os
import threading
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cache, cached_property
from typing import Any, ClassVar

import numpy as np

from fewlux.core.archive import SHIPPED, Archive, load_shipped, save_archive
from fewlux.core.files import FilePath
from fewlux.core.job import Job
from fewlux.core.noise_model import BANDS
from fewlux.priors.base import Noisy
from fewlux.tiling.plan import TILE_SIDE, TilePlan

ARCHITECTURES = ("denoiser", "inpainter")
# The networks halve the resolution three times.
STRIDE = 8
HALO = 48
MOST_SESSIONS = 8
# The upscaler answers at this many places for each sample, along y and along x.
FINENESS = 3

Weights = Mapping[str, np.ndarray]
Maps = Mapping[str, np.ndarray]

_sessions: dict[tuple[Any, ...], Any] = {}
_opening = threading.Lock()


@cache
def shipped_weights(architecture: str) -> Weights:
    return {name: array for name, array in load_shipped(architecture).items() if array.ndim}


def _open_session(architecture: str, weights: Weights, threads: int) -> Any:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.log_severity_level = 3
    # Threads that spin after a run would take the cores from our own.
    options.add_session_config_entry("session.force_spinning_stop", "1")
    values = [
        onnxruntime.OrtValue.ortvalue_from_numpy(array.astype(np.float32)) for array in weights.values()
    ]
    options.add_external_initializers(list(weights), values)
    return onnxruntime.InferenceSession(SHIPPED / f"{architecture}.onnx", options, ["CPUExecutionProvider"])


def _turned(planes: np.ndarray, turn: int) -> np.ndarray:
    """One of the eight flips and quarter turns. Those that follow one another differ most."""
    planes = planes[..., :: -1 if turn & 1 else 1, :: -1 if (turn ^ turn >> 2) & 1 else 1]
    return planes.mT if (turn ^ turn >> 1) & 1 else planes


def _turned_back(planes: np.ndarray, turn: int) -> np.ndarray:
    planes = planes.mT if (turn ^ turn >> 1) & 1 else planes
    return planes[..., :: -1 if turn & 1 else 1, :: -1 if (turn ^ turn >> 2) & 1 else 1]


def _padded(planes: np.ndarray) -> np.ndarray:
    """Three channels, of which the last may be zero."""
    return np.concatenate([planes, np.zeros((3 - len(planes), *planes.shape[1:]), np.float32)])


@dataclass(frozen=True, eq=False)
class Network:
    """The denoiser and the network for missing pixels. `fewlux.train` fine-tunes them.

    Attributes
    ----------
    weights : mapping
        Arrays by name, for each architecture that is not as it was shipped.
    """

    kind: ClassVar[str] = "network"

    weights: Mapping[str, Weights] = field(default_factory=dict)

    def weights_of(self, architecture: str) -> Weights:
        return self.weights.get(architecture) or shipped_weights(architecture)

    @cached_property
    def _digests(self) -> dict[str, bytes]:
        """A copy that was sent to a worker has the same, and so finds its session open."""
        joined = {
            name: b"".join(each.tobytes() for each in own.values()) for name, own in self.weights.items()
        }
        return {name: hashlib.sha256(data).digest() for name, data in joined.items()}

    def _session(self, architecture: str, threads: int) -> Any:
        # A session's threads do not survive a fork.
        key = architecture, self._digests.get(architecture), threads, os.getpid()
        with _opening:
            if key not in _sessions:
                for old in [each for each in _sessions if each[-1] == key[-1]][: 1 - MOST_SESSIONS]:
                    del _sessions[old]
                _sessions[key] = _open_session(architecture, self.weights_of(architecture), threads)
            return _sessions[key]

    def _run(self, architecture: str, maps: Maps, turn: int, job: Job, **rest: np.ndarray) -> np.ndarray:
        """Three planes from ``(any, y, x)`` maps. A large frame goes in tiles, to bound the memory."""
        shape = (3, *next(iter(maps.values())).shape[1:])
        fineness = FINENESS if architecture == "upscaler" else 1

        def run(window: tuple[slice, ...], part: Job) -> np.ndarray:
            height, width = (each.stop - each.start for each in window)
            margins = (0, 0), (0, -height % STRIDE), (0, -width % STRIDE)
            feeds = {
                name: _turned(np.pad(each[:, *window], margins, "symmetric"), turn)
                for name, each in maps.items()
            }
            feeds = {
                name: np.ascontiguousarray(each[None], np.float32) for name, each in (feeds | rest).items()
            }
            planes = self._session(architecture, part.free_threads).run(None, feeds)[0][0]
            return _turned_back(planes, turn)[:, : fineness * height, : fineness * width]

        # The upscaler is given the samples of one tile, which are few.
        if fineness > 1 or shape[1] * shape[2] <= (TILE_SIDE + 6 * HALO) ** 2:
            return run((slice(0, shape[1]), slice(0, shape[2])), job)
        out = np.empty(shape, np.float32)
        TilePlan(shape).fill(out, run, HALO, job.quiet)
        return out

    def denoise(self, noisy: Noisy, job: Job) -> np.ndarray:
        """Principal components go through in threes, and frames one by one."""
        planes, clean = noisy.planes, np.empty(noisy.planes.shape, np.float32)
        sigma = np.broadcast_to(np.sqrt(noisy.variance, dtype=np.float32), planes.shape)
        spectrum = np.ones((len(planes), BANDS)) if noisy.spectrum is None else noisy.spectrum
        if (noisy.turn ^ noisy.turn >> 1) & 1:
            spectrum = spectrum[:, np.arange(BANDS + 1).reshape(4, 4).T.ravel()[1:] - 1]

        def denoise_frame(index: tuple[Any, ...]) -> None:
            maps = {"noisy": _padded(planes[index]), "sigma": _padded(sigma[index])}
            answer = self._run("denoiser", maps, noisy.turn, job, bands=_padded(spectrum[index[0]]))
            # The networks have biases, and a flat plane would not come back quite flat.
            extremes = (choose(planes[index], axis=(1, 2), keepdims=True) for choose in (np.min, np.max))
            clean[index] = answer[: len(clean[index])].clip(*extremes)

        job.run(denoise_frame, _frames(planes.shape))
        return clean

    def _in_threes(self, architecture: str, colours: Maps, others: Maps, turn: int, job: Job) -> np.ndarray:
        """The answer for each channel of `colours`. The planes of `others` go whole with every three."""
        out = np.empty(next(iter(colours.values())).shape, np.float32)

        def run_frame(index: tuple[Any, ...]) -> None:
            count = len(out[index])
            # One channel is taken as grey, and the second of two is repeated.
            chosen = np.minimum(range(3), count - 1)
            maps = {name: np.broadcast_to(each, out.shape)[index][chosen] for name, each in colours.items()}
            maps |= {name: each[:, *index[1:]] for name, each in others.items()}
            answer = self._run(architecture, maps, turn, job)
            out[index] = answer[:count]
            out[index][-1] = answer[count - 1 :].mean(axis=0)

        job.run(run_frame, _frames(out.shape))
        return out

    def inpaint(
        self, first: np.ndarray, known: np.ndarray, sigma: np.ndarray, turn: int, job: Job
    ) -> np.ndarray:
        """Better ``(c, ..., y, x)`` planes than the `first` estimate. `sigma` is one plane, of the noise."""
        return self._in_threes("inpainter", {"first": first, "known": known}, {"sigma": sigma}, turn, job)

    def clean_render(self, radiance: np.ndarray, guides: Maps, turn: int, job: Job) -> np.ndarray:
        """Clean tones. `guides` are one plane of "counts", and three each of "albedo" and "geometry"."""
        return self._in_threes("render-denoiser", {"radiance": radiance}, guides, turn, job)

    def upscale(
        self, samples: np.ndarray, sigma: np.ndarray, description: np.ndarray, turn: int, job: Job
    ) -> np.ndarray:
        """What the linear estimate with these `samples` lacks, on a grid that is `FINENESS` times as fine."""
        detail = np.empty((*samples.shape[:-2], *np.multiply(FINENESS, samples.shape[-2:])), np.float32)

        def upscale_frame(index: tuple[Any, ...]) -> None:
            maps = {"samples": _padded(samples[index]), "sigma": _padded(sigma[index])}
            answer = self._run("upscaler", maps, turn, job, description=description)
            detail[index] = answer[: len(detail[index])]

        job.run(upscale_frame, _frames(samples.shape))
        return detail

    def save(self, path: FilePath) -> None:
        """Write an ``.npz`` file, which `fewlux.load` and ``--prior`` open."""
        arrays = {
            f"{own}/{name}": array for own, each in self.weights.items() for name, array in each.items()
        }
        save_archive(path, self.kind, arrays)

    @classmethod
    def from_archive(cls, archive: Archive) -> Network:
        weights = {}
        for architecture in {name.partition("/")[0] for name in archive if "/" in name}:
            if architecture not in ARCHITECTURES:
                raise ValueError(f"there is no architecture {architecture!r}")
            usual = shipped_weights(architecture)
            own = weights[architecture] = {name: archive[f"{architecture}/{name}"] for name in usual}
            if any(own[name].shape != usual[name].shape or not np.isfinite(own[name]).all() for name in own):
                raise ValueError(f"its weights do not fit the {architecture}")
        return cls(weights)


def _frames(shape: tuple[int, ...]) -> list[tuple[Any, ...]]:
    """The index of every three channels of every frame."""
    return [
        (slice(first, first + 3), *at) for first in range(0, shape[0], 3) for at in np.ndindex(shape[1:-2])
    ]
