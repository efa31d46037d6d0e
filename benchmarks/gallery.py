"""Identification among 100,000 synthetic templates: real ones, with their coordinates' signs drawn at random."""

import numpy as np
from common import fastest

import streamd
from streamd.decision.judge import Judge
from streamd.decision.rules import FALSE_ACCEPT_RATE, rules_for
from streamd.enrolment.templates import load_gallery
from streamd.matcher.evidence import LEARNED
from streamd.matcher.model import load_model
from streamd.pipeline.tally import whole_evidence
from streamd.pipeline.tape import Tape
from streamd.store.database import NewRecording, Store


def hundred_thousand(recordings, folder):
    model, random = load_model(), np.random.default_rng(0)
    real = np.array([whole_evidence(model, [streamd.read_recording(each.path)]) for each in recordings[:50]])
    templates = real[np.arange(100_000) % len(real)]
    for part in LEARNED:
        templates[1:, part.coordinates] *= random.choice(np.float32([-1, 1]), (len(templates) - 1, part.size))
    with Store(folder) as store:
        store.add(
            NewRecording(f"p{at}", "", at.to_bytes(16), 60, 200, model.digest, each)
            for at, each in enumerate(templates)
        )

    def open_store():
        with Store(folder) as store:
            return Judge(load_gallery(store, model), None, rules_for(FALSE_ACCEPT_RATE))

    opening_s, judge = fastest(open_store, 2)
    movements, _, evidence = Tape(model, streamd.read_recording(recordings[1].path)).batch
    times_s, scores = np.c_[movements["end_s"], movements["t"]], np.empty(len(evidence))
    list(judge.weigh(times_s[:1], evidence[:1], scores))
    deciding_s, _ = fastest(lambda: list(judge.weigh(times_s[1:], evidence[1:], scores)), 1)
    yield f"the store opens in {opening_s:.2f} s; a decision takes {1e3 * deciding_s / (len(evidence) - 1):.2f} ms"
    scoring_s, _ = fastest(lambda: judge.gallery.scores(real[:1]))
    yield f"every template's exact score, as identify gives: {1e3 * scoring_s:.0f} ms"
