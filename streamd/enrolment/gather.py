"""Collects the gaze of one enrolment from one source."""

import time
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from tqdm import tqdm

from streamd.arrays import Floats
from streamd.decision.judge import PAUSES
from streamd.errors import StreamdError
from streamd.matcher.evidence import SACCADES
from streamd.matcher.model import Model
from streamd.pipeline.core import Pipeline
from streamd.pipeline.tally import Tally, whole_tally
from streamd.sources.base import Interruption, Source
from streamd.sources.registry import samples_of
from streamd.store.database import pack_gaze, unpack_gaze

ENOUGH_SACCADES = 150  # some 45 s of reading; more adds little, since a session has an offset of its own
MAX_SAMPLES = 30_000_000  # over eight hours at 1000 Hz, and half of what one SQLite value can hold

_PATIENCE_S = 30.0


@dataclass(frozen=True)
class Gathered:
    """What one source showed of a person."""

    source: str
    duration_s: float
    missing_fraction: float
    evidence: Floats
    halves: Floats  # the evidence of the first half of its movements, and of the second

    @property
    def saccades(self) -> int:
        return int(self.evidence[SACCADES.weight])


def gather(model: Model, source: Source) -> tuple[Gathered, bytes]:
    """All of a recording, or enough of a live source, with its gaze as the store keeps it."""
    pieces, count = [], 0
    for samples in _with_a_bar(model, source) if source.live else samples_of(source):
        pieces.append(pack_gaze(samples))
        if (count := count + len(samples)) > MAX_SAMPLES:
            raise StreamdError(f"{source.name} has over {MAX_SAMPLES:,} samples. Enrol from a few minutes of it.")
    gaze = b"".join(pieces)
    # Measured as stored, so that a template rebuilt later is the same.
    tally, duration_s = whole_tally(model, map(unpack_gaze, pieces))
    missing = sum(int(np.isnan(unpack_gaze(piece)[:, 1]).sum()) for piece in pieces)
    return Gathered(source.name, duration_s, missing / max(count, 1), tally.evidence(), tally.halves()), gaze


def _with_a_bar(model: Model, source: Source) -> list[Floats]:
    with tqdm(desc=f"Enrolling from {source.name}", total=ENOUGH_SACCADES, unit=" saccades") as bar:
        return [until_enough(model, source, ENOUGH_SACCADES, lambda saccades: bar.update(saccades - bar.n))]


def until_enough(model: Model, source: Source, wanted: int, report: Callable[[int], object]) -> Floats:
    """`report` hears the count of saccades after each chunk.

    Stops early at a break, after which someone else may be looking, or when saccades stop coming.
    """
    pipeline, tally, chunks = Pipeline(model), Tally(), list[Floats]([np.empty((0, 3))])
    stream, progressed_at = pipeline.open(tally), time.monotonic()
    for chunk in source.chunks():
        if isinstance(chunk, Interruption):
            if chunk.reason in PAUSES:
                continue
            break
        before = tally.saccades
        chunks.append(chunk)
        pipeline.push(stream, chunk)
        pipeline.flush()
        report(min(tally.saccades, wanted))
        if tally.saccades > before:
            progressed_at = time.monotonic()
        if tally.saccades >= wanted or time.monotonic() - progressed_at > _PATIENCE_S:
            break
    return np.concatenate(chunks)
