"""What the benchmarks share."""

import os
import subprocess
import sys
import time
from contextlib import contextmanager

CORES = sorted(os.sched_getaffinity(0))
COMMAND = [sys.executable, "-m", "streamd"]


def fastest(job, repeats=3):
    """The least time that `job` takes, and its result."""
    times_s = []
    for _ in range(repeats):
        started_at = time.perf_counter()
        result = job()
        times_s.append(time.perf_counter() - started_at)
    return min(times_s), result


@contextmanager
def on_cores(cores):
    """Holds for this thread, and for threads and processes that it starts."""
    os.sched_setaffinity(0, cores)
    try:
        yield
    finally:
        os.sched_setaffinity(0, CORES)


def command(*arguments, **environment):
    """Run streamd, and return its seconds and its peak memory in MB."""
    # A child's peak memory starts from its parent's, so the parent has to be a small process.
    measure = (
        "import resource, subprocess, sys, time; started_at = time.perf_counter();"
        "subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, check=True);"
        "print(time.perf_counter() - started_at, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024)"
    )
    line = [sys.executable, "-c", measure, *COMMAND, *map(str, arguments)]
    return tuple(map(float, subprocess.check_output(line, env=os.environ | environment).split()))
