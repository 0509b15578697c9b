"""Loops compiled by Numba, which is imported when the first is called, so that other threads can work meanwhile.

Each is serial and releases the GIL; `threads.in_chunks` spreads it over threads. Unlike Numba's own pool, this is safe
under concurrent calls and compiles quickly.
"""

import functools
import importlib
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numpy as np

F = TypeVar("F", bound=Callable[..., Any])

single: Callable[[float], float] = np.float32  # type: ignore[assignment]
"""Numba computes in double precision wherever a literal takes part, which halves the width of vector instructions."""
signed: Callable[[int], int] = np.int64  # type: ignore[assignment]
"""For a counter that is passed on. If it started as a literal, Numba would compile its callee for that too."""
unsigned: Callable[[int], int] = np.uint64  # type: ignore[assignment]
"""For an index in an inner loop. Numba tests each signed index for being negative."""


def kernel(function: F) -> F:
    """Compile a function on first use, and cache it on disk if a cache folder is writeable."""
    return cast(F, _Compiled(function, inline=False))


def inlined(function: F) -> F:
    """Compile a function into each kernel that calls it. It cannot allocate, nor be called from Python."""
    return cast(F, _Compiled(function, inline=True))


def import_numba() -> None:
    """For a thread with nothing else to do, while others work towards their first kernel."""
    importlib.import_module(".numba_dispatch", __package__)


class _Compiled:
    def __init__(self, function: Callable[..., Any], *, inline: bool) -> None:
        functools.update_wrapper(self, function)
        self._function, self._inline, self._dispatcher = function, inline, cast(Any, None)

    @property
    def dispatcher(self) -> Any:
        if self._dispatcher is None:
            from .numba_dispatch import dispatcher_of

            self._dispatcher = dispatcher_of(self._function, inline=self._inline)
        return self._dispatcher

    @property
    def _numba_type_(self) -> Any:
        """By this, Numba knows the function when a kernel calls it."""
        return self.dispatcher._numba_type_

    def __call__(self, *arguments: Any) -> Any:
        return self.dispatcher(*arguments)
