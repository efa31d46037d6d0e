"""Runs independent jobs on every core."""

import os
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")

_MOST_THREADS = 4  # kernels release the interpreter's lock, but what lies between them does not


def useful_threads() -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return min(cores, _MOST_THREADS)


def in_threads(job: Callable[[Item], Result], items: Sequence[Item]) -> Iterator[Result]:
    """`job(item)` for each of `items`, in order, and never far ahead of the caller."""
    if (count := min(useful_threads(), len(items))) < 2:
        yield from map(job, items)
        return
    with ThreadPoolExecutor(count) as threads:
        running = deque[Future[Result]]()
        for item in items:
            running.append(threads.submit(job, item))
            if len(running) > 2 * count:
                yield running.popleft().result()
        while running:
            yield running.popleft().result()


def on_every_core(job: Callable[..., Result], arguments: Sequence[tuple[Any, ...]], label: str) -> Iterator[Result]:
    """`job(*each)` for each of `arguments`, in order, in worker processes, with a progress bar."""
    from joblib import Parallel, delayed
    from tqdm import tqdm

    results = Parallel(n_jobs=-1, return_as="generator")(delayed(job)(*each) for each in arguments)
    yield from tqdm(results, label, len(arguments), mininterval=1.0)
