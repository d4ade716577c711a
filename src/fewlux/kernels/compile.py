"""How every kernel is compiled."""

from collections.abc import Callable
from typing import Any

import numba
from numba.extending import register_jitable

# NaN and infinity keep their meaning; sums may be reordered and fused.
_OPTIONS: dict[str, Any] = {
    "nogil": True,
    "fastmath": {"contract", "reassoc", "nsz", "arcp"},
    "error_model": "numpy",
    "no_cfunc_wrapper": True,
}


def kernel(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile a hot loop that Python calls, cached on disk wherever Numba finds a folder to write to."""
    try:
        return numba.njit(cache=True, **_OPTIONS)(function)
    except RuntimeError:
        return numba.njit(**_OPTIONS)(function)


def subroutine(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile a function that only kernels call. It is cached as part of them."""
    # Unlike njit, this does not compile a copy for each constant argument.
    return register_jitable(**_OPTIONS)(function)
