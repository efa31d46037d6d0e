"""Questions about recordings that need no decision."""

from collections.abc import Iterator
from typing import TypedDict

import numpy as np

from streamd.arrays import Floats
from streamd.enrolment.templates import load_gallery
from streamd.errors import StreamdError
from streamd.events import Saccade
from streamd.matcher.evidence import SACCADES, holds_evidence
from streamd.matcher.gallery import against_everyone
from streamd.matcher.model import ModelLike, load_model
from streamd.parallel import in_threads
from streamd.pipeline.core import Pipeline
from streamd.pipeline.saccades import SaccadeLister
from streamd.pipeline.tally import whole_evidence, window_evidence
from streamd.segmenter.rules import DEFAULT_RULES, SegmenterRules
from streamd.sources.base import Source
from streamd.sources.options import NO_OPTIONS, SourceOptions
from streamd.sources.registry import SourceLike, open_recording, samples_of
from streamd.store.database import Store, StoreFolder


class Identification(TypedDict):
    """One window's log-likelihood ratio for each user, likeliest first. Empty if it holds no evidence."""

    stream: str
    start_s: float
    scores: dict[str, float]
    saccades: int


def identify(
    *recordings: SourceLike,
    window_s: float | None = None,
    store: StoreFolder = None,
    model: ModelLike = None,
    options: SourceOptions = NO_OPTIONS,
) -> Iterator[Identification]:
    """Score each recording, or each whole window of it, by itself against everyone enrolled."""
    sources = [open_recording(recording, options) for recording in recordings]
    with Store(store) as opened:
        gallery = load_gallery(opened, load_model(model))
    if not gallery.users:
        raise StreamdError(f"Nobody is enrolled in {opened.folder}. Run streamd enroll, or check --store.")

    def measure(source: Source) -> list[tuple[float, Floats]]:
        with source:
            if window_s is None:
                return [(0.0, whole_evidence(gallery.model, samples_of(source)))]
            return list(window_evidence(gallery.model, samples_of(source), window_s))

    names = np.array(gallery.users, object)
    for source, windows in zip(sources, in_threads(measure, sources), strict=True):
        for start_s, evidence in windows:
            scores = against_everyone(gallery.scores(evidence[None]))[0]
            order = (-scores).argsort()[: None if holds_evidence(evidence) else 0]
            yield {
                "stream": source.name,
                "start_s": start_s,
                "scores": dict(zip(names[order].tolist(), scores[order].tolist(), strict=True)),
                "saccades": int(evidence[SACCADES.weight]),
            }


def saccades(
    *recordings: SourceLike, rules: SegmenterRules = DEFAULT_RULES, options: SourceOptions = NO_OPTIONS
) -> Iterator[Saccade]:
    """Every saccade of each recording, with its plant fit."""
    sources = [open_recording(recording, options) for recording in recordings]
    pipeline, records = Pipeline(None, rules), list[Saccade]()
    for source in sources:
        with source:
            stream = pipeline.open(SaccadeLister(source.name, records))
            for chunk in source.chunks():
                pipeline.feed(stream, chunk)
                yield from records
                records.clear()
    pipeline.flush()
    yield from records
