"""Compiled loops, and the threads that run them.

Each loop is serial and releases the GIL; `in_chunks` spreads it over threads. Chunks never depend on the number of
threads, so neither do results. Unlike Numba's own pool, this is safe under concurrent calls and compiles quickly.
"""

import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from typing import Any, TypeVar

import numba
from numba.core import event
from threadpoolctl import threadpool_limits

from .progress import Stopwatch

T = TypeVar("T")
R = TypeVar("R")

COMPILING = "compile (first run only)"

# No `nnan` or `ninf`: comparisons must keep NaN away from array indices.
_MATH = {"error_model": "numpy", "fastmath": {"contract", "reassoc", "arcp", "nsz", "afn"}}
kernel: Callable[[T], T] = numba.njit(cache=True, nogil=True, no_cfunc_wrapper=True, **_MATH)  # type: ignore[call-overload]
inlined: Callable[[T], T] = numba.njit(
    forceinline=True, _nrt=False, no_cfunc_wrapper=True, no_cpython_wrapper=True, **_MATH
)  # type: ignore[call-overload]

_worker = threading.local()


def in_parallel(work: Callable[[T], R], items: Iterable[T]) -> list[R]:
    """Map over `NUMBA_NUM_THREADS` threads (by default, one a core). A call from such a thread stays on it."""
    items = list(items)
    threads = min(numba.config.NUMBA_NUM_THREADS, len(items))  # type: ignore[attr-defined]
    if threads < 2 or getattr(_worker, "busy", False):
        return [work(item) for item in items]
    with ThreadPoolExecutor(threads, initializer=setattr, initargs=(_worker, "busy", True)) as pool:
        return list(pool.map(work, items))


def in_chunks(work: Callable[[slice], R], count: int, chunk: int = 1 << 15) -> list[R]:
    return in_parallel(work, (slice(start, min(start + chunk, count)) for start in range(0, count, chunk)))


@contextmanager
def meanwhile(work: Callable[[], R]) -> Iterator[Future[R]]:
    """Do `work` on another thread during the block."""
    with ThreadPoolExecutor(1) as pool:
        done = pool.submit(work)
        yield done
        done.result()


@contextmanager
def running(stopwatch: Stopwatch) -> Iterator[None]:
    """Show compilation as a stage of its own, and keep BLAS to one thread, as its sums vary with the count."""
    with event.install_listener("numba:compile", _CompileStage(stopwatch)), _one_blas_thread:
        yield


class _OneBlasThread:
    """The limit holds for the whole process, so of calls that overlap, only the last to finish lifts it."""

    def __init__(self) -> None:
        self._lock, self._limits, self._calls = threading.Lock(), ExitStack(), 0

    def __enter__(self) -> None:
        with self._lock:
            self._limits.enter_context(threadpool_limits(1, "blas"))
            self._calls += 1

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._calls -= 1
            if not self._calls:
                self._limits.close()


_one_blas_thread = _OneBlasThread()


class _CompileStage(event.Listener):
    def __init__(self, stopwatch: Stopwatch) -> None:
        self._stopwatch = stopwatch
        self._depth = 0
        self._interrupted: tuple[str, float] | None = None

    def on_start(self, _: Any) -> None:
        self._depth += 1
        if self._depth == 1:
            self._interrupted = self._stopwatch.current
            self._stopwatch(COMPILING, 0.0)

    def on_end(self, _: Any) -> None:
        self._depth -= 1
        if self._depth == 0 and self._interrupted:
            self._stopwatch(*self._interrupted)
