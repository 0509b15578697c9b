"""Numba's dispatchers, with our options and disk cache. No other module imports Numba."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numba
from numba.core import caching, event
from numba.core.runtime import rtsys

from .threads import COMPILING, current_stopwatch

# No `nnan` or `ninf`: comparisons must keep NaN away from array indices.
_OPTIONS: dict[str, Any] = {
    "error_model": "numpy",
    "fastmath": {"contract", "reassoc", "arcp", "nsz", "afn"},
    "no_cfunc_wrapper": True,
}


def dispatcher_of(function: Callable[..., Any], *, inline: bool) -> Any:
    if inline:
        return numba.njit(forceinline=True, _nrt=False, no_cpython_wrapper=True, **_OPTIONS)(function)  # type: ignore[call-overload]
    dispatcher = numba.njit(nogil=True, **_OPTIONS)(function)
    with suppress(RuntimeError):  # no folder can be written
        dispatcher._cache = _OptionalCache(function)
    return dispatcher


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


class _CompileStage(event.Listener):
    """Reports compilation to the compiling thread's stopwatch. Numba compiles one function at a time, under a lock."""

    def __init__(self) -> None:
        self._depth = 0
        self._interrupted: tuple[str, float] | None = None

    def on_start(self, _: Any) -> None:
        if stopwatch := current_stopwatch.get():
            self._depth += 1
            if self._depth == 1:
                self._interrupted = stopwatch.current
                stopwatch.report_without_raising(COMPILING, 0.0)

    def on_end(self, _: Any) -> None:
        if stopwatch := current_stopwatch.get():
            self._depth -= 1
            if self._depth == 0 and self._interrupted:
                stopwatch.report_without_raising(*self._interrupted)


event.register("numba:compile", _CompileStage())
