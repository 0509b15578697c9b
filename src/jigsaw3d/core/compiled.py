"""Loops compiled by Numba.

Each is serial and releases the GIL; `threads.in_chunks` spreads it over threads. Unlike Numba's own pool, this is safe
under concurrent calls and compiles quickly.
"""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar

import numba
import numpy as np
from numba.core import caching
from numba.core.runtime import rtsys

T = TypeVar("T")


# No `nnan` or `ninf`: comparisons must keep NaN away from array indices.
_MATH_OPTIONS = {"error_model": "numpy", "fastmath": {"contract", "reassoc", "arcp", "nsz", "afn"}}
inlined: Callable[[T], T] = numba.njit(
    forceinline=True, _nrt=False, no_cfunc_wrapper=True, no_cpython_wrapper=True, **_MATH_OPTIONS
)  # type: ignore[call-overload]

single: Callable[[float], float] = np.float32  # type: ignore[assignment]
"""Numba computes in double precision wherever a literal takes part, which halves the width of vector instructions."""
unsigned: Callable[[int], int] = np.uint64  # type: ignore[assignment]
"""For an index in an inner loop. Numba tests each signed index for being negative."""


class _OptionalCache(caching.FunctionCache):
    """Numba's disk cache, with read and write errors ignored: the function is then compiled again."""

    def load_overload(self, signature: Any, context: Any) -> Any:
        """Compiled code needs only Numba's runtime. Its own method also imports the compiler, and SciPy with it."""
        try:
            rtsys.initialize(context)
            return self._load_overload(signature, context)
        except Exception:  # unpickling a damaged file fails in many ways
            with suppress(OSError):
                self.flush()
            return None

    def save_overload(self, *arguments: Any) -> None:
        with suppress(Exception):
            super().save_overload(*arguments)


def kernel(function: T) -> T:
    """Compile a function on first use, and cache it on disk if a cache folder is writeable."""
    dispatcher = numba.njit(nogil=True, no_cfunc_wrapper=True, **_MATH_OPTIONS)(function)  # type: ignore[call-overload]
    with suppress(RuntimeError):  # no folder can be written
        dispatcher._cache = _OptionalCache(function)
    return dispatcher
