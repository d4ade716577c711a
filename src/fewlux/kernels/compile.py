"""How every kernel is compiled."""

import os
import stat
import tempfile
from collections.abc import Callable
from contextlib import suppress
from functools import wraps
from hashlib import sha256
from pathlib import Path
from typing import Any

import numba
from numba.core.caching import FunctionCache
from numba.core.runtime import rtsys
from numba.extending import register_jitable

from fewlux.core.arrays import on_host
from fewlux.kernels.lanes import aligned
from fewlux.kernels.teams import Scratch, converted

# NaN and infinity keep their meaning; sums may be reordered and fused.
_OPTIONS: dict[str, Any] = {
    "nogil": True,
    "fastmath": {"contract", "reassoc", "nsz", "arcp"},
    "error_model": "numpy",
    "no_cfunc_wrapper": True,
}
_SOURCES = sha256(b"".join(map(Path.read_bytes, sorted(Path(__file__).parent.rglob("*.py"))))).hexdigest()[:8]


class _Cache(FunctionCache):
    """A cache only saves time, so one that is damaged or full is passed over."""

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        try:
            # Numba would first import its whole compiler, of which compiled code needs only the runtime.
            rtsys.initialize(target_context)
            return self._load_overload(sig, target_context)
        except Exception:
            # With an empty index, the kernel is saved afresh.
            with suppress(OSError):
                self.flush()
            return None

    def save_overload(self, sig: Any, data: Any) -> None:
        with suppress(Exception):
            super().save_overload(sig, data)


def _private_folder() -> Path:
    """A temporary folder that only this user can write to. Cached code is run, so no other may."""
    # On Windows, each user has a temporary folder.
    user = os.getuid() if hasattr(os, "getuid") else None
    folder = Path(tempfile.gettempdir(), f"fewlux-kernels-{user or 0}")
    folder.mkdir(0o700, exist_ok=True)
    status = folder.lstat()
    is_private = user is None or (status.st_uid == user and not status.st_mode & 0o077)
    if not (stat.S_ISDIR(status.st_mode) and is_private):
        raise PermissionError(f"{folder} is not private")
    return folder


def _cache_of(function: Callable[..., Any]) -> _Cache:
    """In the first of Numba's folders that can be written to, or else in the private one."""
    with suppress(RuntimeError):
        return _Cache(function)
    settings: Any = numba.config
    usual, settings.CACHE_DIR = settings.CACHE_DIR, str(_private_folder())
    try:
        return _Cache(function)
    finally:
        settings.CACHE_DIR = usual


def kernel(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile a hot loop that Python calls, cached on disk if there is any folder to write to."""
    # Numba sees a change to the kernel's own file alone, and not to a subroutine or a constant in another.
    # It names the cached code after the function, so a name that changes with any of them is never stale.
    function.__qualname__ = f"{function.__name__}_{_SOURCES}"
    compiled = numba.njit(**_OPTIONS)(function)
    # Kernels take plain arrays, so other packages' extensions of Numba can wait until it compiles.
    compiled._compilation_chain_init_hook = lambda: None
    with suppress(RuntimeError, OSError):
        compiled._cache = _cache_of(function)
    return compiled


def portable_kernel(function: Callable[..., Any]) -> Callable[..., None]:
    """A kernel that keeps the rules of `teams.py`, and runs wherever its first argument, an array, lies."""
    compiled = kernel(function)

    @wraps(function)
    def run(*arguments: Any) -> None:
        if on_host(arguments[0]):
            compiled(*converted(arguments, Scratch, lambda each: aligned(each.length, dtype=each.dtype)))
        else:
            from fewlux.kernels.cuda.launch import launch

            launch(function, arguments)

    return run


def subroutine(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile a function that only kernels call. It is cached as part of them."""
    # Unlike njit, this does not compile a copy for each constant argument.
    return register_jitable(**_OPTIONS)(function)
