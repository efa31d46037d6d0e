"""Loads or compiles every kernel before a stream is opened, so that the live loop never waits for one."""

import numpy as np

from streamd.decision.rules import FALSE_ACCEPT_RATE, rules_for
from streamd.events import TYPES
from streamd.liveness.repeats import stored_scanpath
from streamd.matcher.gallery import Gallery
from streamd.matcher.model import Model
from streamd.pipeline.core import Pipeline
from streamd.pipeline.outbox import Outbox
from streamd.pipeline.tally import whole_evidence
from streamd.pipeline.watcher import Watcher, WatchSettings
from streamd.sources.converter import Converter
from streamd.sources.options import NO_OPTIONS


def warm_up(model: Model) -> None:
    time_s = np.arange(1500) / 1000
    jumps_deg = 3 * np.tanh(20 * np.sin(8 * time_s))
    samples = np.column_stack([time_s, jumps_deg, np.random.default_rng(0).normal(0, 0.01, len(time_s))])
    samples = Converter("", ["time_s", "x_deg", "y_deg"], NO_OPTIONS)(samples)
    gallery = Gallery(model, [("", whole_evidence(model, [samples]))])
    pipeline = Pipeline(model)
    settings = WatchSettings("", rules_for(FALSE_ACCEPT_RATE), TYPES, lambda _: [stored_scanpath(samples)])
    stream = pipeline.open(watcher := Watcher("", "simulated", gallery, settings, Outbox()))
    pipeline.push(stream, samples)
    pipeline.interrupt(stream, "stream_ended")
    pipeline.flush()
    watcher.measures.closeup()
