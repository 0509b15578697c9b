"""Running and timing the `jigsaw3d` command, for the scripts beside this one. POSIX only."""

import os
import subprocess
import sys
import time
from typing import NamedTuple


class Run(NamedTuple):
    seconds: float
    cpu_seconds: float
    gigabytes: float
    output: str


def run_command(*arguments: object, refused: bool = False, **environment: str) -> Run:
    """In a process of its own, with no progress bar. Stops the script unless it fails just when it is `refused`."""
    words = [sys.executable, "-m", "jigsaw3d", *map(str, arguments), "-q"]
    start = time.perf_counter()
    env = os.environ | environment
    with subprocess.Popen(words, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, env=env) as process:
        output = process.stdout.read() if process.stdout else ""
        _, status, usage = os.wait4(process.pid, 0)
    if bool(status) != refused:
        raise SystemExit(output)
    peak = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e9
    return Run(time.perf_counter() - start, usage.ru_utime + usage.ru_stime, peak, output)
