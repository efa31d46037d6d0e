"""How kernels are compiled."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
import numba.extending

Function = TypeVar("Function", bound=Callable[..., Any])

# Fused multiply-add is the only liberty taken: NaN keeps its meaning and sums keep their order.
_OPTIONS = {"error_model": "numpy", "fastmath": {"contract"}}


def kernel(function: Function) -> Function:
    """Compile for the CPU on first use, and cache the result on disk."""
    return cast(Function, numba.njit(cache=True, nogil=True, **_OPTIONS)(function))


def inlined(function: Function) -> Function:
    """Let kernels of any target call a plain function, at no cost for the call."""
    return cast(Function, numba.extending.register_jitable(forceinline=True, **_OPTIONS)(function))


@numba.njit(cache=True, nogil=True, fastmath={"contract", "reassoc"})
def _dot(left, right):  # type: ignore[no-untyped-def]
    total = left.dtype.type(0)
    for index in range(len(left)):
        total += left[index] * right[index]
    return total


dot: Callable[[Any, Any], float] = _dot
"""The one sum that may be reordered, so that it vectorises. BLAS costs more to call than these take."""
