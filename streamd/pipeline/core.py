"""Segments any number of streams into one bounded queue, and measures the queue in batches."""

from bisect import bisect_right
from collections import deque
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import NamedTuple, Protocol

import numpy as np

from streamd.arrays import Floats, Rows
from streamd.matcher.model import Model
from streamd.parallel import useful_threads
from streamd.plant.fit import fit_plants
from streamd.segmenter.clock import Clock, Mark
from streamd.segmenter.ivt import ROOM, Segmenter
from streamd.segmenter.movement import MOVEMENT
from streamd.segmenter.rules import DEFAULT_RULES, SegmenterRules
from streamd.sources.base import Interruption

QUEUE_MOVEMENTS = 1024  # two minutes of reading: enough to fill the fit's lanes, few enough to stay in cache


class Batch(NamedTuple):
    """One row of each for every movement. `movements` is reused once the sink returns."""

    movements: Rows
    fits: Rows
    evidence: Floats  # no columns if the pipeline has no model

    def part(self, first: int, last: int) -> "Batch":
        return Batch(self.movements[first:last], self.fits[first:last], self.evidence[first:last])

    def between(self, marks: list[Mark]) -> Iterator[tuple["Batch", Mark | None]]:
        """The movements before each mark, with that mark; then the rest, with none."""
        first, released_t = 0, self.movements["t"]
        for mark in marks:
            last = int(released_t.searchsorted(mark.t))
            yield self.part(first, last), mark
            first = last
        yield self.part(first, len(released_t)) if first else self, None


class Sink(Protocol):
    def take(self, batch: Batch, marks: list[Mark], t: float) -> None:
        """Receive all that a stream has produced up to time `t`. At equal times a mark comes first."""


_Owed = list[tuple[Sink, int, int, list[Mark], float]]  # a sink, its rows of the queue, its marks and its time


@dataclass
class Stream:
    sink: Sink
    segmenter: Segmenter
    clock: Clock = field(default_factory=Clock)


class Pipeline:
    """What sinks receive does not depend on how samples are chunked, or on when `flush` is called.

    Nothing is dropped: a full queue is measured on another core, and with a few of those waiting, `push` waits
    too. Sinks are always called in order, and on the caller's thread.
    """

    def __init__(self, model: Model | None, rules: SegmenterRules = DEFAULT_RULES) -> None:
        self._model, self._rules = model, rules
        self._queue, self._queued = np.empty(QUEUE_MOVEMENTS, MOVEMENT), 0
        self._owed: _Owed = []
        self._nothing = self._measure(self._queue[:0])
        self._threads: ThreadPoolExecutor | None = None
        self._measuring = deque[tuple[Future[Batch], _Owed]]()

    def open(self, sink: Sink) -> Stream:
        return Stream(sink, Segmenter(self._rules))

    def push(self, stream: Stream, samples: Floats) -> bool:
        """`samples` is (n, 3): source time in seconds, then x and y in degrees. Returns whether time moved on."""
        samples, marks = stream.clock.steady(samples)
        moved = len(samples) > 0
        while len(samples):
            used, written = stream.segmenter.segment(samples, self._room())
            t = float(samples[used - 1, 0])
            passed = bisect_right(marks, t, key=lambda mark: mark.t) if marks else 0
            self._owe(stream, written, marks[:passed], t)
            samples, marks = samples[used:], marks[passed:]
        return moved

    def interrupt(self, stream: Stream, reason: str) -> None:
        """Note a break that the samples cannot show, such as a reconnection or the stream's end."""
        t = stream.clock.t
        self._owe(stream, stream.segmenter.interrupt(t, self._room()), [], t)
        self._owe(stream, 0, [Mark(reason, t, stream.clock.origin_s)], t)

    def feed(self, stream: Stream, chunk: Floats | Interruption) -> bool:
        """Whichever of `push` and `interrupt` a source's chunk calls for."""
        if not isinstance(chunk, Interruption):
            return self.push(stream, chunk)
        self.interrupt(stream, chunk.reason)
        return False

    def flush(self) -> None:
        """Measure what is queued, and hand everything to the sinks."""
        owed, batch = self._owed, self._measure(self._queue[: self._queued]) if self._queued else self._nothing
        self._queued, self._owed = 0, []
        self._catch_up(0)
        self._deliver(batch, owed)

    def _measure(self, movements: Rows) -> Batch:
        fits = fit_plants(movements)
        evidence = self._model.evidence(movements, fits) if self._model else np.empty((len(movements), 0))
        return Batch(movements, fits, evidence)

    def _deliver(self, batch: Batch, owed: _Owed) -> None:
        for sink, first, last, marks, t in owed:
            sink.take(batch.part(first, last) if last > first else self._nothing, marks, t)

    def _catch_up(self, allowed_behind: int) -> None:
        while len(self._measuring) > allowed_behind or (self._measuring and self._measuring[0][0].done()):
            measured, owed = self._measuring.popleft()
            self._deliver(measured.result(), owed)

    def _room(self) -> Rows:
        if self._queued + ROOM > len(self._queue) or len(self._owed) > len(self._queue):
            if (count := useful_threads()) == 1:
                self.flush()
            else:
                self._threads = self._threads or ThreadPoolExecutor(count)
                self._measuring.append((self._threads.submit(self._measure, self._queue[: self._queued]), self._owed))
                self._queue, self._queued, self._owed = np.empty_like(self._queue), 0, []
                self._catch_up(count + 1)
        return self._queue[self._queued :]

    def _owe(self, stream: Stream, written: int, marks: list[Mark], t: float) -> None:
        self._owed.append((stream.sink, self._queued, self._queued + written, marks, t))
        self._queued += written
