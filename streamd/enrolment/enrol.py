"""Enrols people: all of them, or on any error none."""

import itertools
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from tqdm import tqdm

from streamd.arrays import Floats
from streamd.enrolment.checks import check_consistency, check_quality, review
from streamd.enrolment.gather import Gathered, gather
from streamd.enrolment.templates import load_evidence, load_gallery
from streamd.matcher.model import Model
from streamd.parallel import in_threads
from streamd.sources.options import SourceOptions
from streamd.sources.registry import SourceLike, open_source
from streamd.store.database import NewRecording, Store

_GAZE_IN_MEMORY = 1 << 28  # bytes; a larger corpus waits in a nameless file until all of it has passed


@dataclass(frozen=True)
class Enrolment:
    """What the store now holds of someone just enrolled."""

    user: str
    recordings: int
    duration_s: float
    saccades: int
    resembles: str | None
    """Someone else enrolled who is likely the same person."""
    warnings: list[str]


def enrol_people(
    store: Store,
    model: Model,
    people: Mapping[str, Sequence[SourceLike]],
    options: SourceOptions,
    *,
    replace: bool,
    force: bool,
    labelled: bool = False,
) -> list[Enrolment]:
    earlier: dict[str, list[Floats]] = {user: [] for user in people}
    for user, evidence in load_evidence(store, model):
        if user in earlier and not replace:
            earlier[user].append(evidence)

    def read(source: SourceLike) -> tuple[Gathered, bytes]:
        with open_source(source, options) as opened:
            return gather(model, opened)

    kept: dict[str, list[tuple[Gathered, int]]] = {user: [] for user in people}
    warnings: dict[str, list[str]] = {}
    with tempfile.SpooledTemporaryFile(_GAZE_IN_MEMORY) as spool:
        read_in_turn = in_threads(read, [source for sources in people.values() for source in sources])
        for user in tqdm(people, "Enrolling", unit=" people", delay=2, disable=len(people) == 1):
            everything = []
            for gathered, gaze in itertools.islice(read_in_turn, len(people[user])):
                everything.append(gathered)
                if gathered.saccades:
                    kept[user].append((gathered, spool.write(gaze)))
            warnings[user] = check_quality(user, everything)
            if not force:
                usable = [gathered for gathered, _ in kept[user]]
                warnings[user] += check_consistency(model, user, usable, earlier[user], labelled)

        def recordings() -> Iterator[NewRecording]:
            spool.seek(0)
            for user in people:
                for each, size in kept[user]:
                    measures = (each.duration_s, each.saccades, model.digest, each.evidence)
                    yield NewRecording(user, each.source, spool.read(size), *measures)

        store.add(recordings(), replace)
    store.note("replaced" if replace else "enrolled", people)

    gallery, enrolments = load_gallery(store, model), []
    for held in store.users():
        if held.user in people and held.user in gallery.positions:
            evidence = np.sum([gathered.evidence for gathered, _ in kept[held.user]], axis=0)
            resembles, more = review(gallery, held.user, evidence)
            totals = (held.recordings, held.duration_s, held.saccades)
            enrolments.append(Enrolment(held.user, *totals, resembles, warnings[held.user] + more))
    return enrolments
