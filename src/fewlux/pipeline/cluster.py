"""Running tiles on a ``dask.distributed`` cluster.

Only the caller touches files: it sends each tile's work and gets its values, so no disk need be shared.
"""

import asyncio
import logging
import operator
import pickle
import warnings
from collections.abc import Iterable, Iterator, Mapping
from concurrent.futures import CancelledError
from contextlib import contextmanager
from functools import partial
from importlib.metadata import version
from typing import Any
from uuid import uuid4

from fewlux.core.errors import InputError, missing_extra
from fewlux.core.lazy import Window
from fewlux.tiling.task import Piece, TileResult, run_piece

try:
    import cloudpickle
    import dask
    import distributed
    from toolz import compose
except ImportError as error:
    raise missing_extra("--scheduler needs the dask extra", "dask") from error

SECONDS_TO_ANSWER = 3
# A worker's next tile is there before it ends the last.
TILES_A_THREAD = 2


async def _greet(address: str) -> None:
    security = distributed.Security().get_connection_args("client")
    async with distributed.rpc(address, connection_args=security) as server:
        if (kind := (await server.identity())["type"]) != "Scheduler":
            raise ConnectionError(f"it is a {kind}")


@contextmanager
def connected(address: str) -> Iterator[Any]:
    """A client of the scheduler at `address`. Its failures become errors of one line."""
    for name in ("distributed", "distributed.client"):
        logging.getLogger(name).setLevel(logging.CRITICAL)
    with dask.config.set({"distributed.admin.large-graph-warning-threshold": "1 TB"}):
        try:
            # A client would wait for ever on a port that is open and says nothing, such as the dashboard's.
            asyncio.run(asyncio.wait_for(_greet(address), SECONDS_TO_ANSWER))
            client = distributed.Client(address, set_as_default=False)
        except Exception as error:
            raise InputError(
                f"cannot reach a Dask scheduler at {address}: {str(error) or 'no answer'}"
            ) from error
        try:
            yield client
        except distributed.KilledWorker as error:
            raise InputError("one tile killed several workers in turn; they may need more memory") from error
        except (
            CancelledError,
            distributed.comm.CommClosedError,
            distributed.client.ClosedClientError,
        ) as error:
            raise InputError(f"lost the Dask scheduler at {address}") from error
        finally:
            client.close()


def results(
    client: Any, pieces: Iterable[tuple[Window, Piece]], options: Mapping[str, Any]
) -> Iterator[tuple[Window, TileResult]]:
    """What each of the `pieces` gives, as they finish. Few are under way at once."""
    if not client.nthreads():
        warnings.warn("the cluster has no worker yet; waiting for one", stacklevel=1)
    tiles, running = dict[str, Window](), distributed.as_completed(loop=client.loop)
    release = version("fewlux")

    def take() -> tuple[Window, TileResult]:
        future = next(running)
        try:
            return tiles.pop(future.key), future.result()
        except ImportError as error:
            raise InputError(f"the workers need the same fewlux as this command: {error}") from error

    for tile, piece in pieces:
        # The scheduler opens what it is sent, and need not have fewlux to open this.
        work = cloudpickle.dumps(partial(_run_sent, release, piece, options))
        future = client.submit(compose(operator.call, pickle.loads), work, key=f"fewlux-{uuid4().hex}")
        tiles[future.key] = tile
        running.add(future)
        while len(tiles) > TILES_A_THREAD * max(1, sum(client.nthreads().values())):
            yield take()
    while tiles:
        yield take()


def _run_sent(sender: str, piece: Piece, options: Mapping[str, Any]) -> TileResult:
    """Run `piece` for a caller of the release `sender`. Tiles of two releases would leave seams."""
    if sender != (own := version("fewlux")):
        raise InputError(f"a worker has fewlux {own}, and this command is {sender}; they must be the same")
    return run_piece(piece, options)
