"""Calls from several threads, which begin and end in any order."""

from threadpoolctl import threadpool_info, threadpool_limits

from jigsaw3d.compiled import running
from jigsaw3d.progress import Stopwatch


def blas_threads():
    return [pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"]


def test_blas_keeps_to_one_thread_until_the_last_call_ends():
    with threadpool_limits(2, "blas"):
        before, first, second = blas_threads(), running(Stopwatch()), running(Stopwatch())
        first.__enter__()
        second.__enter__()
        first.__exit__(None, None, None)
        between = blas_threads()
        second.__exit__(None, None, None)
        assert (between, blas_threads()) == ([1] * len(before), before)
