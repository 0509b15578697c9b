"""Running one function over many jobs: on worker processes here, or on a Dask cluster.

A worker does one job at a time and stays alive for the next, so whatever the function caches is kept. Each local
worker has a pipe of its own: in pools that share one, a worker killed while idle or while sending fails other jobs too.
"""

import multiprocessing
import os
import signal
import sys
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from itertools import islice
from multiprocessing.connection import wait
from typing import Any, Generic, TypeVar

from ..errors import Jigsaw3DError
from .extras import require
from .threads import core_count

Job = TypeVar("Job")
Value = TypeVar("Value")

_WORKER_DIED = "its worker died, perhaps for lack of memory"
_DASK_WORKER_DIED = f"{_WORKER_DIED}: start Dask's workers with --memory-limit 0"
MAX_WAITED_PIPES = 60  # Windows waits on at most 63 handles at once
_THREAD_COUNT_VARIABLES = ("NUMBA_NUM_THREADS", "OMP_NUM_THREADS")


@dataclass(frozen=True)
class Outcome(Generic[Job, Value]):
    job: Job
    result: Value | None
    error: str | None
    """One line, if the job failed."""


def run_jobs(
    work: Callable[[Job], Value], jobs: Iterable[Job], *, workers: int | None = None, scheduler: str | None = None
) -> Generator[Outcome[Job, Value], None, None]:
    """Yield every job once, as it finishes. A failure, even a worker's death, stops no other job.

    `work`, the jobs and the results must pickle. Jobs are taken only as workers need them. Without a Dask
    `scheduler`, up to `workers` processes (by default, one a core) divide the cores. Closing the generator
    stops the jobs that are running.
    """
    if workers is not None and workers < 1:
        raise Jigsaw3DError(f"workers must be at least 1, not {workers}")
    if scheduler is None:
        return _run_locally(work, iter(jobs), workers or core_count())
    require("--scheduler", "cluster", ["distributed"])
    return _run_on_dask(work, iter(jobs), scheduler)


def dask_memory_limit() -> int | None:
    """The bytes that Dask allows this process, if it is a worker with a limit."""
    if distributed := sys.modules.get("distributed"):
        with suppress(ValueError):  # not in a worker
            return distributed.get_worker().memory_manager.memory_limit
    return None


def readable(pipes: list[Any]) -> list[Any]:
    """Block until some of the pipes can be read, and return those. Many pipes are polled in groups."""
    groups = [pipes[start : start + MAX_WAITED_PIPES] for start in range(0, len(pipes), MAX_WAITED_PIPES)]
    timeout = None if len(groups) == 1 else 0.005
    while True:
        if ready := [pipe for group in groups for pipe in wait(group, timeout)]:
            return ready


def _attempt(work: Callable[[Job], Value], job: Job) -> tuple[Value | None, str | None]:
    try:
        return work(job), None
    except Exception as error:
        return None, _describe(error)


def _describe(error: BaseException) -> str:
    text = str(error) if isinstance(error, Jigsaw3DError) else f"{type(error).__name__}: {error}"
    return " ".join(text.splitlines())


class _Worker:
    def __init__(self, threads: int) -> None:
        context = multiprocessing.get_context("spawn")
        self.pipe, child_pipe = context.Pipe()
        self._process = context.Process(target=_worker_loop, args=(child_pipe,))
        with _environment(
            dict.fromkeys(_THREAD_COUNT_VARIABLES, str(threads))
        ):  # libraries read these as they are imported
            self._process.start()
        child_pipe.close()

    def alive(self) -> bool:
        return self._process.is_alive()

    def stop(self) -> None:
        self.pipe.close()
        self._process.kill()
        self._process.join()


def _worker_loop(pipe: Any) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the parent, which stops its workers
    with suppress(EOFError, OSError):  # the parent has gone
        while True:
            reply = _attempt(*pipe.recv())
            try:
                pipe.send(reply)
            except Exception as error:  # a result that does not pickle
                pipe.send((None, _describe(error)))


@contextmanager
def _environment(values: dict[str, str]) -> Iterator[None]:
    before = {name: os.environ[name] for name in values if name in os.environ}
    os.environ.update(values)
    try:
        yield
    finally:
        for name in values:
            del os.environ[name]
        os.environ.update(before)


def _run_locally(
    work: Callable[[Job], Value], jobs: Iterator[Job], workers: int
) -> Generator[Outcome[Job, Value], None, None]:
    first = list(islice(jobs, workers))
    threads = max(1, core_count() // max(1, len(first)))
    busy: dict[Any, tuple[_Worker, Job]] = {}

    def assign(worker: _Worker, job: Job) -> None:
        busy[worker.pipe] = worker, job
        with suppress(OSError):  # it has just died, which reading its pipe will detect
            worker.pipe.send((work, job))

    try:
        for job in first:
            assign(_Worker(threads), job)
        while busy:
            for pipe in readable(list(busy)):
                worker, job = busy[pipe]
                try:
                    result, error = worker.pipe.recv()
                except (EOFError, OSError):
                    result, error = None, _WORKER_DIED
                    worker.stop()
                next_jobs = list(islice(jobs, 1))
                del busy[pipe]
                if not next_jobs or not worker.alive():
                    worker.stop()
                if next_jobs:
                    assign(worker if worker.alive() else _Worker(threads), next_jobs[0])
                yield Outcome(job, result, error)
    finally:
        for worker, _ in busy.values():
            worker.stop()


def _run_on_dask(
    work: Callable[[Job], Value], jobs: Iterator[Job], address: str
) -> Generator[Outcome[Job, Value], None, None]:
    """Keep two jobs submitted for each thread of the cluster.

    Dask gives the job of a dead worker to another, and fails it only after it has killed several.
    """
    import distributed

    try:
        client = distributed.Client(address, set_as_default=False)
    except (OSError, ValueError) as error:
        raise Jigsaw3DError(f"no Dask scheduler answers at {address}: start one with `dask scheduler`") from error
    with client:
        running: dict[Any, Job] = {}
        finished = distributed.as_completed(loop=client.loop)

        def submit_more() -> None:
            capacity = 2 * max(1, sum(client.nthreads().values())) - len(running)
            for job in islice(jobs, max(0, capacity)):
                # Wrapped, since Dask would read a tuple or a list as a graph of tasks.
                future = client.submit(_Task(work, job), pure=False)
                running[future] = job
                finished.add(future)

        submit_more()
        for future in finished:
            if future.cancelled():
                raise Jigsaw3DError(f"lost the Dask scheduler at {address}: start it and run the command again")
            try:
                result, failure = future.result()
            except distributed.KilledWorker:
                result, failure = None, _DASK_WORKER_DIED
            except Exception as error:  # the job or its result did not survive pickling
                result, failure = None, _describe(error)
            yield Outcome(running.pop(future), result, failure)
            submit_more()


@dataclass(frozen=True)
class _Task:
    work: Callable[[Any], Any]
    job: Any

    def __call__(self) -> tuple[Any, str | None]:
        return _attempt(self.work, self.job)
