"""Runs independent jobs on every core, with a progress bar."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeVar

from joblib import Parallel, delayed
from tqdm import tqdm

Result = TypeVar("Result")


def on_every_core(job: Callable[..., Result], arguments: Sequence[tuple[Any, ...]], label: str) -> Iterator[Result]:
    """`job(*each)` for each of `arguments`, in order."""
    results = Parallel(n_jobs=-1, return_as="generator")(delayed(job)(*each) for each in arguments)
    yield from tqdm(results, label, len(arguments), mininterval=1.0)
