"""Spreading work over threads. Chunks never depend on the number of threads, so neither do results."""

import os
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar, copy_context
from typing import TypeVar

from threadpoolctl import threadpool_limits

from .progress import Stopwatch

T = TypeVar("T")
R = TypeVar("R")
COMPILING = "compile (first run only)"
_worker = threading.local()
current_stopwatch: ContextVar[Stopwatch | None] = ContextVar("stopwatch", default=None)


def core_count() -> int:
    """The cores that this process may use: `NUMBA_NUM_THREADS`, if that is set."""
    allowed = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    requested = os.environ.get("NUMBA_NUM_THREADS", "")
    return max(1, int(requested)) if requested.isdecimal() else allowed


def in_parallel(work: Callable[[T], R], items: Iterable[T]) -> list[R]:
    """Map over a thread for each core. Nested calls run serially."""
    items = list(items)
    threads = min(core_count(), len(items))
    if threads < 2 or getattr(_worker, "busy", False):
        return [work(item) for item in items]
    with ThreadPoolExecutor(threads, initializer=_start_worker, initargs=(current_stopwatch.get(),)) as pool:
        return list(pool.map(work, items))


def _start_worker(stopwatch: Stopwatch | None) -> None:
    _worker.busy = True
    current_stopwatch.set(stopwatch)


def in_chunks(work: Callable[[slice], R], count: int, chunk: int = 1 << 15) -> list[R]:
    """Map `work` in parallel over consecutive slices of `range(count)`."""
    return in_parallel(work, (slice(start, min(start + chunk, count)) for start in range(0, count, chunk)))


@contextmanager
def in_background(work: Callable[[], R]) -> Iterator[Future[R]]:
    """Do `work` on another thread during the block."""
    with ThreadPoolExecutor(1) as pool:
        done = pool.submit(copy_context().run, work)
        yield done
        done.result()


@contextmanager
def running(stopwatch: Stopwatch) -> Iterator[None]:
    """The context of an API call: compilation is timed as its own stage, and BLAS is limited to one thread.

    BLAS results vary with its thread count.
    """
    token = current_stopwatch.set(stopwatch)
    try:
        with _blas_limit:
            yield
    finally:
        current_stopwatch.reset(token)


class _BlasLimit:
    """The process-wide BLAS limit, reference-counted over overlapping calls."""

    def __init__(self) -> None:
        self._lock, self._undo, self._calls = threading.Lock(), ExitStack(), 0

    def __enter__(self) -> None:
        with self._lock:
            self._undo.enter_context(threadpool_limits(1, "blas"))  # each time, as a library may have loaded since
            self._calls += 1

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._calls -= 1
            if not self._calls:
                self._undo.close()

    def renew_lock(self) -> None:
        self._lock = threading.Lock()


_blas_limit = _BlasLimit()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_blas_limit.renew_lock)
