"""The trained networks, run by ONNX Runtime. A file of this kind holds weights, and never a graph."""

from __future__ import annotations

import hashlib
import os
import threading
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cache, cached_property
from typing import Any, ClassVar

import numpy as np

from fewlux.core.archive import SHIPPED, Archive, load_shipped, save_archive
from fewlux.core.files import FilePath
from fewlux.core.job import Job
from fewlux.core.noise_model import BANDS
from fewlux.priors.base import Noisy
from fewlux.tiling.plan import TilePlan

ARCHITECTURES = ("denoiser", "inpainter")
# A graph that holds its weights and works on integers. It takes half the time, for up to a quarter of a dB.
IN_EIGHT_BITS = "render-denoiser-fast"
# The networks halve the resolution three times.
STRIDE = 8
HALO = 48
MOST_SESSIONS = 8
# The upscaler answers at this many places for each sample, along y and along x.
FINENESS = 3
# Each band's place once rows and columns have been swapped.
SWAPPED_BANDS = np.arange(BANDS + 1).reshape(4, 4).T.ravel()[1:] - 1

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


def _swaps(turn: int) -> bool:
    return bool((turn ^ turn >> 1) & 1)


def _mirrored(planes: np.ndarray, turn: int) -> np.ndarray:
    return planes[..., :: -1 if turn & 1 else 1, :: -1 if (turn ^ turn >> 2) & 1 else 1]


def _turned(planes: np.ndarray, turn: int) -> np.ndarray:
    """One of the eight flips and quarter turns. Those that follow one another differ most."""
    return _mirrored(planes, turn).swapaxes(-1, -2) if _swaps(turn) else _mirrored(planes, turn)


def _turned_back(planes: np.ndarray, turn: int) -> np.ndarray:
    return _mirrored(planes.swapaxes(-1, -2) if _swaps(turn) else planes, turn)


def padded(planes: np.ndarray) -> np.ndarray:
    """Three channels, of which the last may be zero."""
    return np.pad(planes, [(0, 3 - len(planes))] + [(0, 0)] * (planes.ndim - 1))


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
                weights = {} if architecture == IN_EIGHT_BITS else self.weights_of(architecture)
                _sessions[key] = _open_session(architecture, weights, threads)
            return _sessions[key]

    def _run(
        self,
        architecture: str,
        maps: Maps,
        turns: range,
        job: Job,
        told: Callable[[int], Maps] = lambda _: {},
    ) -> np.ndarray:
        """Three planes from ``(any, y, x)`` maps, in the mean over some `turns` of the image.

        `told` gives the inputs that are not maps, for each turn.
        """
        height, width = next(iter(maps.values())).shape[1:]
        margins = (0, 0), (0, -height % STRIDE), (0, -width % STRIDE)
        if height % STRIDE or width % STRIDE:
            maps = {name: np.pad(each, margins, "symmetric") for name, each in maps.items()}

        total: Any = 0
        for turn, part in zip(turns, job.quiet.steps(len(turns)), strict=True):
            inputs = {name: _turned(each, turn) for name, each in maps.items()} | dict(told(turn))
            inputs = {name: np.ascontiguousarray(each[None], np.float32) for name, each in inputs.items()}
            planes = self._session(architecture, part.free_threads).run(None, inputs)[0][0]
            total = total + _turned_back(planes, turn)
        fineness = total.shape[1] // (height + margins[1][1])
        return total[:, : fineness * height, : fineness * width] / len(turns)

    def _in_tiles(self, architecture: str, maps: Maps, turns: range, job: Job, **told: Any) -> np.ndarray:
        """A large frame goes in tiles, to bound the memory."""
        first = next(iter(maps.values()))
        plan = TilePlan((3, *first.shape[1:]))
        if first[0].size <= (plan.side + 6 * HALO) ** 2:
            return self._run(architecture, maps, turns, job, **told)

        def run(window: tuple[slice, ...], part: Job) -> np.ndarray:
            return self._run(
                architecture, {name: each[:, *window] for name, each in maps.items()}, turns, part, **told
            )

        out = np.empty(plan.shape, np.float32)
        plan.fill(out, run, HALO, job.quiet)
        return out

    def denoise(self, noisy: Noisy, job: Job, turns: int = 1) -> np.ndarray:
        """Principal components go through in threes, and frames one by one."""
        planes, clean = noisy.planes, np.empty(noisy.planes.shape, np.float32)
        sigma = np.broadcast_to(np.sqrt(noisy.variance, dtype=np.float32), planes.shape)
        spectrum = np.ones((len(planes), BANDS)) if noisy.spectrum is None else noisy.spectrum

        def denoise_frame(index: tuple[Any, ...]) -> None:
            maps = {"noisy": padded(planes[index]), "sigma": padded(sigma[index])}
            bands = padded(spectrum[index[0]])
            answer = self._in_tiles(
                "denoiser",
                maps,
                range(noisy.turn, noisy.turn + turns),
                job,
                told=lambda turn: {"bands": bands[:, SWAPPED_BANDS] if _swaps(turn) else bands},
            )
            # The networks have biases, and a flat plane would not come back quite flat.
            extremes = (choose(planes[index], axis=(1, 2), keepdims=True) for choose in (np.min, np.max))
            clean[index] = answer[: len(clean[index])].clip(*extremes)

        job.run(denoise_frame, _frames(planes.shape))
        return clean

    def _in_threes(self, architecture: str, colours: Maps, others: Maps, turns: int, job: Job) -> np.ndarray:
        """The answer for each channel of `colours`. The planes of `others` go whole with every three."""
        first = next(iter(colours.values()))
        out = np.empty(first.shape, np.float32)

        def run_frame(index: tuple[Any, ...]) -> None:
            count = len(out[index])
            # One channel is taken as grey, and the second of two is repeated.
            chosen = [0, count - 1, count - 1] if count < 3 else slice(None)
            maps = {name: np.broadcast_to(each, out.shape)[index][chosen] for name, each in colours.items()}
            maps |= {name: each[:, *index[1:]] for name, each in others.items()}
            answer = self._in_tiles(architecture, maps, range(turns), job)
            out[index] = answer[:count]
            out[index][-1] = answer[count - 1 :].mean(axis=0)

        job.run(run_frame, _frames(out.shape))
        return out

    def inpaint(
        self, first: np.ndarray, known: np.ndarray, sigma: np.ndarray, turns: int, job: Job
    ) -> np.ndarray:
        """Better ``(c, ..., y, x)`` planes than the `first` estimate. `sigma` is one plane, of the noise."""
        return self._in_threes("inpainter", {"first": first, "known": known}, {"sigma": sigma}, turns, job)

    def clean_render(self, radiance: np.ndarray, guides: Maps, turns: int, job: Job) -> np.ndarray:
        """Clean tones. `guides` are one plane of "counts", and three each of "albedo" and "geometry"."""
        graph = IN_EIGHT_BITS if job.effort == "fast" else "render-denoiser"
        return self._in_threes(graph, {"radiance": radiance}, guides, turns, job)

    def upscale(
        self, samples: np.ndarray, sigma: np.ndarray, description: np.ndarray, turns: int, job: Job
    ) -> np.ndarray:
        """What the linear estimate with these `samples` lacks, on a grid that is `FINENESS` times as fine.

        They are the samples of one tile, which are few.
        """
        detail = np.empty((*samples.shape[:-2], *np.multiply(FINENESS, samples.shape[-2:])), np.float32)

        def upscale_frame(index: tuple[Any, ...]) -> None:
            maps = {"samples": padded(samples[index]), "sigma": padded(sigma[index])}
            answer = self._run("upscaler", maps, range(turns), job, lambda _: {"description": description})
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
