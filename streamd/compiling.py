"""How kernels are compiled."""

import contextlib
import logging
import re
import zlib
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import numba.extending
from numba.core import event

Function = TypeVar("Function", bound=Callable[..., Any])

# Fused multiply-add is the only liberty taken: NaN keeps its meaning and sums keep their order.
_OPTIONS: dict[str, Any] = {"error_model": "numpy", "fastmath": {"contract"}}


def kernel(function: Function, *liberties: str) -> Function:
    """Compile for the CPU on first use, and cache the result on disk."""
    compiled = numba.njit(nogil=True, **_OPTIONS | {"fastmath": _OPTIONS["fastmath"] | set(liberties)})(
        named_for_its_sources(function)
    )
    with contextlib.suppress(RuntimeError):  # neither the package's folder nor the user's can be written
        compiled.enable_caching()
    return cast(Function, compiled)


def named_for_its_sources(function: Function) -> Function:
    """numba's cache watches a kernel's own file, not those that it imports from. But it goes by the name."""
    seen, waiting = {function.__module__}, [function.__module__]
    while waiting:
        waiting += (new := _source(waiting.pop())[1] - seen)
        seen |= new
    function.__qualname__ += f"_{sum(_source(module)[0] for module in seen):x}"
    return function


@cache
def _source(module: str) -> tuple[int, set[str]]:
    """A module's checksum, and those of ours that it imports."""
    text = Path(__file__).parents[1].joinpath(*module.split(".")).with_suffix(".py").read_text("utf-8")
    return zlib.crc32(text.encode()), set(re.findall(r"^from (streamd\.[\w.]+) import", text, re.MULTILINE))


def inlined(function: Function) -> Function:
    """Let kernels of any target call a plain function, at no cost for the call."""
    return cast(Function, numba.extending.register_jitable(forceinline=True, **_OPTIONS)(function))


def _dot(left: Any, right: Any) -> Any:
    total = left.dtype.type(0)
    for index in range(len(left)):
        total += left[index] * right[index]
    return total


dot: Callable[[Any, Any], float] = kernel(_dot, "reassoc")
"""The one sum that may be reordered, so that it vectorises. BLAS costs more to call than these take."""


class _Announcer(event.Listener):  # type: ignore[misc]
    """Explains the wait on a machine's first run."""

    _said = False

    def on_start(self, started: Any) -> None:
        if not self._said and started.data["dispatcher"].py_func.__module__.startswith("streamd."):
            self._said = True
            logging.getLogger(__name__).info("Compiling for this machine. That takes up to a minute, once.")

    def on_end(self, ended: Any) -> None:
        pass


event.register("numba:compile", _Announcer())
