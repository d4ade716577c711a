"""Any window of a file that can only be decoded from its start, as a video must be."""

import threading
from collections import deque
from collections.abc import Callable, Iterator
from contextvars import copy_context

import numpy as np

from fewlux.core.lazy import Window


class FrameCache:
    """Keeps the latest of the frames that each call of `start` gives. An earlier one starts them again."""

    def __init__(self, start: Callable[[], Iterator[np.ndarray]]) -> None:
        self.start = start
        self.frames: Iterator[np.ndarray] | None = None
        self.held = deque[np.ndarray]()
        self.decoded = 0
        self.room = 1
        self.lock = threading.Lock()
        # Whichever thread decodes, it keeps to the limit on threads that was set here.
        self.context = copy_context()

    def read(self, window: Window) -> np.ndarray:
        wanted = range(window[0].start, window[0].stop)
        with self.lock:
            self.room = max(self.room, len(wanted) + len(wanted) // 4)
            behind = self.decoded - len(self.held) - wanted.start
            if 0 < behind <= self.room and wanted.start:
                # This is no new pass: the reader looks back farther than was kept.
                self.room *= 2
            if behind > 0:
                self.frames = None
            self.context.run(self._decode_to, wanted.stop)
            return np.stack([self.held[index - self.decoded][window[1:]] for index in wanted])

    def _decode_to(self, stop: int) -> None:
        # A decoder that fails is not used again, so the next reader meets the same error.
        frames, self.frames = self.frames, None
        if frames is None:
            frames, self.held, self.decoded = self.start(), deque(), 0
        while self.decoded < stop:
            if len(self.held) == self.room:
                self.held.popleft()
            self.held.append(next(frames))
            self.decoded += 1
        self.frames = frames
