"""Keeps what a recording's movements measured, so that it can be used more than once."""

import numpy as np

from streamd.arrays import Floats
from streamd.matcher.model import Model
from streamd.pipeline.core import Batch, Pipeline, Sink
from streamd.segmenter.clock import Mark
from streamd.segmenter.rules import DEFAULT_RULES, SegmenterRules


class Tape:
    """All of `samples`, through the pipeline."""

    def __init__(self, model: Model | None, samples: Floats, rules: SegmenterRules = DEFAULT_RULES) -> None:
        self._batches: list[Batch] = []
        self._marks: list[Mark] = []
        pipeline = Pipeline(model, rules)
        stream = pipeline.open(self)
        pipeline.push(stream, samples)
        pipeline.interrupt(stream, "stream_ended")
        pipeline.flush()
        self._t, batches = stream.clock.t, self._batches
        self.batch = Batch(*(np.concatenate(pieces, dtype=pieces[0].dtype) for pieces in zip(*batches, strict=True)))
        batches.clear()

    def take(self, batch: Batch, marks: list[Mark], t: float) -> None:
        self._batches.append(batch._replace(movements=batch.movements.copy()))
        self._marks += marks

    def play(self, sink: Sink) -> None:
        sink.take(self.batch, self._marks, self._t)
