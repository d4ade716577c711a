"""How many threads the libraries that decode and encode files may use."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from fewlux.core.errors import require_whole

# Zero leaves it to each library, as they all spell that.
file_threads = ContextVar("file_threads", default=0)


@contextmanager
def limiting_threads(count: int) -> Iterator[None]:
    """Within the block, reading and writing use `count` threads at most."""
    from threadpoolctl import threadpool_limits

    from fewlux.core.job import MOST_THREADS

    require_whole("threads", count, 1, MOST_THREADS)
    token = file_threads.set(count)
    try:
        # Video's colours are converted by a matrix product.
        with threadpool_limits(1, "blas"):
            yield
    finally:
        file_threads.reset(token)
