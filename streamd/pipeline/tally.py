"""Sums the evidence of a recording, or of each window of it."""

import math
from collections.abc import Iterable, Iterator

import numpy as np

from streamd.arrays import Floats
from streamd.errors import StreamdError
from streamd.matcher.evidence import SACCADES, WIDTH, set_pareto
from streamd.matcher.model import Model
from streamd.pareto.fit import fit_pareto
from streamd.pareto.rolling import saccade_steps
from streamd.pipeline.core import Batch, Pipeline, Stream
from streamd.segmenter.clock import Clock, Mark

MIN_WINDOW_S = 0.1

_WINDOWS_PER_BATCH = 64
_MOVEMENTS_PER_SUM, _MOST_SUMS = 32, 64


class Tally:
    """A sink that adds up everything it is given."""

    def __init__(self) -> None:
        self._sum: Floats = np.zeros(WIDTH)
        self._steps: list[Floats] = [np.empty(0)]
        self._running: list[Floats] = []  # the sum so far, at even intervals
        self._added, self._stride = 0, 1

    def take(self, batch: Batch, marks: list[Mark], t: float) -> None:
        if len(batch.movements):
            for first in range(0, len(batch.evidence), _MOVEMENTS_PER_SUM):
                self._sum = self._sum + batch.evidence[first : first + _MOVEMENTS_PER_SUM].sum(axis=0, dtype="f8")
                self._added += 1
                if self._added % self._stride == 0:
                    self._running.append(self._sum)
                if len(self._running) == _MOST_SUMS:
                    self._running, self._stride = self._running[1::2], 2 * self._stride
            self._steps.append(saccade_steps(batch.movements)[0])

    @property
    def saccades(self) -> int:
        return int(self._sum[SACCADES.weight])

    def evidence(self) -> Floats:
        evidence = self._sum.astype(np.float32)
        set_pareto(evidence[None], np.array([fit_pareto(np.concatenate(self._steps))]))
        return evidence

    def halves(self) -> Floats:
        """(2, `WIDTH`): the earlier movements and the later, with no Pareto fit."""
        middle = self._running[(len(self._running) - 1) // 2] if self._running else self._sum
        return np.array([middle, self._sum - middle], np.float32)


def whole_evidence(model: Model, chunks: Iterable[Floats]) -> Floats:
    return whole_tally(model, chunks)[0].evidence()


def whole_tally(model: Model, chunks: Iterable[Floats]) -> tuple[Tally, float]:
    """The tally of a recording, and its duration."""
    pipeline, tally = Pipeline(model), Tally()
    stream = pipeline.open(tally)
    for samples in chunks:
        pipeline.push(stream, samples)
    pipeline.interrupt(stream, "stream_ended")
    pipeline.flush()
    return tally, stream.clock.t


def window_evidence(model: Model, chunks: Iterable[Floats], window_s: float) -> Iterator[tuple[float, Floats]]:
    """The start and evidence of each whole window. Each is a stream of its own, and sees no other sample."""
    if not MIN_WINDOW_S <= window_s < math.inf:
        raise StreamdError(f"The window is {window_s:g} s. Give {MIN_WINDOW_S} s or more.")
    pipeline, clock = Pipeline(model), Clock()
    tallies: list[Tally] = [Tally()]  # the last is still filling
    stream: Stream = pipeline.open(tallies[-1])
    first, end_s = 0, 0.0

    def close_until(number: int) -> Iterator[tuple[float, Floats]]:
        nonlocal stream, first
        while first + len(tallies) <= number:
            pipeline.interrupt(stream, "stream_ended")
            tallies.append(Tally())
            stream = pipeline.open(tallies[-1])
            if len(tallies) > _WINDOWS_PER_BATCH:
                yield from release()

    def release() -> Iterator[tuple[float, Floats]]:
        nonlocal first
        pipeline.flush()
        while len(tallies) > 1:
            yield round(first * window_s, 9), tallies.pop(0).evidence()
            first += 1

    for samples in chunks:
        steadied, _ = clock.steady(samples)
        numbers = np.floor(steadied[:, 0] / window_s + 1e-9)
        for piece in np.split(steadied, np.flatnonzero(np.diff(numbers)) + 1) if len(steadied) else ():
            yield from close_until(int(piece[0, 0] / window_s + 1e-9))
            pipeline.push(stream, piece[:, :3])
            end_s = piece[-1, 0] + 1.5 * piece[-1, 3]  # the last sample stands for one interval
    yield from close_until(int(end_s / window_s))
    yield from release()
