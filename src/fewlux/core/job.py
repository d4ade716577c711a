"""One running task: its shared options, its threads and its progress."""

import os
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import lru_cache
from itertools import accumulate, pairwise
from typing import Any, TypeVar

from threadpoolctl import ThreadpoolController

from fewlux.core.errors import InputError, require_whole

EFFORTS = ("fast", "balanced", "best")
MOST_THREADS = 1024

Progress = Callable[[float], None]
Item = TypeVar("Item")
Outcome = TypeVar("Outcome")

_worker = threading.local()


@dataclass(frozen=True)
class Job:
    """What a method needs besides its data. ``Job()`` runs on the calling thread and reports nothing.

    With `gpu`, a task moves its data there. The layers below only follow the arrays that they are given.
    """

    effort: str = "balanced"
    seed: int = 0
    threads: int = 1
    progress: Progress | None = None
    pool: ThreadPoolExecutor | None = None
    stopped: threading.Event = field(default_factory=threading.Event)
    gpu: bool = False

    def report(self, done: float) -> None:
        """Tell the user the fraction of this job that is done."""
        if self.stopped.is_set():
            raise CancelledError
        if self.progress and not hasattr(_worker, "busy"):
            self.progress(done)

    def part(self, start: float, stop: float) -> "Job":
        """The same job, with its progress counted from `start` to `stop` of this one's."""
        return replace(self, progress=lambda done: self.report(start + done * (stop - start)))

    def split(self, *costs: float) -> list["Job"]:
        """A part of this job for each of the steps that have these `costs`."""
        edges = [0.0, *accumulate(cost / sum(costs) for cost in costs)]
        return [self.part(start, stop) for start, stop in pairwise(edges)]

    @property
    def quiet(self) -> "Job":
        """The same job, for work too brief to show. It can still be stopped."""
        return replace(self, progress=None)

    @property
    def free_threads(self) -> int:
        """How many threads a library may start here: one, if the job's own are already at work."""
        return 1 if hasattr(_worker, "busy") else self.threads

    def steps(self, count: int) -> Iterator["Job"]:
        """`count` equal parts of this job."""
        for step in range(count):
            yield self.part(step / count, (step + 1) / count)
            self.report((step + 1) / count)

    def map(self, work: Callable[[Item], Outcome], items: Sequence[Item]) -> Iterator[Outcome]:
        """``work(item)`` for each item, in order, on the job's threads. A map inside a map runs inline."""
        for done, outcome in enumerate(self._outcomes(work, items), 1):
            self.report(done / len(items))
            yield outcome

    def run(self, work: Callable[[Item], object], items: Sequence[Item]) -> None:
        """Like `map`, for work that writes its own result."""
        deque(self.map(work, items), maxlen=0)

    def _outcomes(self, work: Callable[[Item], Outcome], items: Sequence[Item]) -> Iterable[Outcome]:
        if self.pool is None or len(items) == 1 or hasattr(_worker, "busy"):
            yield from map(work, items)
            return
        # A short queue bounds the memory held by outcomes that wait for their turn.
        queue: deque[Future[Outcome]] = deque()
        for item in items:
            queue.append(self.pool.submit(work, item))
            if len(queue) > 3 * self.threads:
                yield queue.popleft().result()
        while queue:
            yield queue.popleft().result()


@lru_cache(1)
def _libraries(modules: int) -> ThreadpoolController:
    """The search takes milliseconds, and finds nothing new until more `modules` are imported."""
    return ThreadpoolController()


class _SerialBlas:
    """Holds BLAS to one thread while any job runs: its threads inside ours would oversubscribe."""

    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.jobs = 0
        self.libraries: Any = None
        self.limits: Any = None

    def __enter__(self) -> None:
        with self.lock:
            if not self.jobs:
                self.libraries = _libraries(len(sys.modules))
                self.limits = self.libraries.limit(limits=1, user_api="blas")
                self._let_go()
            self.jobs += 1

    def __exit__(self, *error: object) -> None:
        with self.lock:
            self.jobs -= 1
            if not self.jobs:
                self.limits.restore_original_limits()
                self._let_go()

    def _let_go(self) -> None:
        """threadpoolctl heeds only the thread that set a limit, until that thread leaves one of its blocks.

        The last job to end may be on another thread than the first to start.
        """
        with self.libraries.limit():
            pass


_serial_blas = _SerialBlas()


def available_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@contextmanager
def start_job(
    *,
    effort: str = "balanced",
    seed: int = 0,
    threads: int | None = None,
    gpu: bool = False,
    progress: Progress | None = None,
) -> Iterator[Job]:
    """Check the options that every task shares, and keep a pool of threads for the length of the block."""
    if str(effort).lower() not in EFFORTS:
        raise InputError(f"effort must be fast, balanced or best, not {effort!r}")
    threads = available_cores() if threads is None else threads
    require_whole("threads", threads, 1, MOST_THREADS)
    require_whole("seed", seed, 0)
    # A GPU takes its work from one queue.
    threads = 1 if gpu else threads
    # A pool for each job, since threads do not survive a fork.
    pool = ThreadPoolExecutor(threads, "fewlux", setattr, (_worker, "busy", True)) if threads > 1 else None
    job = Job(effort.lower(), seed, threads, progress, pool, gpu=gpu)
    interrupted = False
    with _serial_blas:
        try:
            yield job
            job.report(1.0)
        except KeyboardInterrupt:
            # Threads that are in a kernel end on their own when it returns.
            interrupted = True
            raise
        finally:
            job.stopped.set()
            if pool:
                pool.shutdown(wait=not interrupted, cancel_futures=True)
