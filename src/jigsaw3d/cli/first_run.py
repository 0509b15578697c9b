"""Shortening the first run, which compiles the kernels."""

import gc
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from ..core.child_process import running_in_child
from ..core.progress import Progress


@contextmanager
def compiling_ahead(progress: Progress) -> Iterator[Progress]:
    """`progress`, which on first hearing of compilation has a second process compile the later kernels."""
    from ..core.threads import COMPILING, core_count  # slow to import

    with ExitStack() as stack:
        can_start = core_count() > 1

        def watch(stage: str, done: float) -> None:
            nonlocal can_start
            if stage == COMPILING and can_start:
                from ..api.precompilation import compile_kernels

                can_start = False
                stack.callback(gc.enable)
                gc.disable()  # the compiler makes millions of objects
                stack.enter_context(running_in_child(compile_kernels))
            progress(stage, done)

        yield watch
