"""Segments any number of streams into one bounded queue, and measures the queue in batches."""

from bisect import bisect_right
from dataclasses import dataclass, field
from typing import NamedTuple, Protocol

import numpy as np

from streamd.arrays import Floats, Rows
from streamd.matcher.model import Model
from streamd.plant.fit import fit_plants
from streamd.segmenter.clock import Clock, Mark
from streamd.segmenter.ivt import ROOM, Segmenter
from streamd.segmenter.movement import MOVEMENT
from streamd.segmenter.rules import DEFAULT_RULES, SegmenterRules

QUEUE_MOVEMENTS = 1024  # two minutes of reading: enough to fill the fit's lanes, few enough to stay in cache


class Batch(NamedTuple):
    """One row of each for every movement. `movements` is reused once the sink returns."""

    movements: Rows
    fits: Rows
    evidence: Floats  # no columns if the pipeline has no model

    def part(self, first: int, last: int) -> "Batch":
        return Batch(self.movements[first:last], self.fits[first:last], self.evidence[first:last])


class Sink(Protocol):
    def take(self, batch: Batch, marks: list[Mark], t: float) -> None:
        """Receive all that a stream has produced up to time `t`. At equal times a mark comes first."""


@dataclass
class Stream:
    sink: Sink
    segmenter: Segmenter
    clock: Clock = field(default_factory=Clock)


class Pipeline:
    """What sinks receive does not depend on how samples are chunked, or on when `flush` is called.

    A full queue is measured before more is segmented, so nothing is dropped.
    """

    def __init__(
        self, model: Model | None, rules: SegmenterRules = DEFAULT_RULES, capacity: int = QUEUE_MOVEMENTS
    ) -> None:
        self._model, self._rules = model, rules
        self._queue, self._queued = np.empty(max(capacity, ROOM), MOVEMENT), 0
        self._owed: list[tuple[Sink, int, int, list[Mark], float]] = []

    def open(self, sink: Sink) -> Stream:
        return Stream(sink, Segmenter(self._rules))

    def push(self, stream: Stream, samples: Floats) -> None:
        """`samples` is (n, 3): source time in seconds, then x and y in degrees."""
        # Any other layout would make numba compile a second time, in the live loop.
        samples, marks = stream.clock.steady(np.require(samples, np.float64, ["C", "A", "W"]))
        while len(samples):
            used, written = stream.segmenter.segment(samples, self._room())
            t = float(samples[used - 1, 0])
            passed = bisect_right(marks, t, key=lambda mark: mark.t)
            self._owe(stream, written, marks[:passed], t)
            samples, marks = samples[used:], marks[passed:]

    def interrupt(self, stream: Stream, reason: str) -> None:
        """Note a break that the samples cannot show, such as a reconnection or the stream's end."""
        t = stream.clock.t
        self._owe(stream, stream.segmenter.interrupt(t, self._room()), [], t)
        self._owe(stream, 0, [Mark(reason, t, stream.clock.origin_s)], t)

    def flush(self) -> None:
        """Measure what is queued, and hand it to the sinks."""
        movements, owed = self._queue[: self._queued], self._owed
        self._queued, self._owed = 0, []
        fits = fit_plants(movements)
        evidence = self._model.evidence(movements, fits) if self._model else np.empty((len(movements), 0))
        batch = Batch(movements, fits, evidence)
        for sink, first, last, marks, t in owed:
            sink.take(batch.part(first, last), marks, t)

    def _room(self) -> Rows:
        if self._queued + ROOM > len(self._queue):
            self.flush()
        return self._queue[self._queued :]

    def _owe(self, stream: Stream, written: int, marks: list[Mark], t: float) -> None:
        self._owed.append((stream.sink, self._queued, self._queued + written, marks, t))
        self._queued += written
