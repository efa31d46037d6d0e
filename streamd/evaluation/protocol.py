"""Who enrols on what, what probes them, and which model may judge them."""

import math
import zlib
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from streamd.arrays import Floats
from streamd.enrolment.checks import FEWEST_SACCADES
from streamd.errors import StreamdError, listed
from streamd.matcher.evidence import SACCADES
from streamd.matcher.model import Model
from streamd.matcher.provenance import people_seen
from streamd.parallel import on_every_core
from streamd.pipeline.tally import MIN_WINDOW_S, whole_evidence
from streamd.sources.manifest import Recording, keyword
from streamd.sources.options import NO_OPTIONS, SourceOptions
from streamd.sources.plausibility import MIN_RATE_HZ, rate_of
from streamd.sources.registry import read_recording


@dataclass(frozen=True)
class Protocol:
    """Each person enrols on their first sessions, as the manifest lists them, and is probed by the rest."""

    enrol_sessions: int = 1
    enrol_s: float = 60.0
    """Of each enrolment recording, from its start."""
    windows_s: tuple[float, ...] = (2.0, 5.0, 15.0, math.inf)
    """Probe lengths. Infinity is the whole recording."""
    probe_sessions: tuple[str, ...] = ()
    """Only these, if any are given."""
    task: str | None = None
    """By default every task, each by itself."""
    enrol_task: str | None = None
    """By default the probes' task."""
    together: int | None = None
    """The most people enrolled in one store. By default all whom one model judges."""
    noise_deg: float = 0.0
    """Uniform noise within plus and minus this is added to every sample."""
    rate_hz: float | None = None
    """Samples are dropped to reach this rate."""
    enrol_rate_hz: float | None = None
    """By default `rate_hz`."""
    options: SourceOptions = NO_OPTIONS

    def __post_init__(self) -> None:
        for name in ("task", "enrol_task"):
            object.__setattr__(self, name, getattr(self, name) and keyword(getattr(self, name)))
        object.__setattr__(self, "probe_sessions", tuple(map(keyword, self.probe_sessions)))
        floors = {"enrol_sessions": 1, "enrol_s": 1, "together": 2, "noise_deg": 0}
        for name, floor in (floors | {"rate_hz": MIN_RATE_HZ, "enrol_rate_hz": MIN_RATE_HZ}).items():
            if (value := getattr(self, name)) is not None and not value >= floor:
                raise StreamdError(f"--{name.replace('_', '-')} is {value:g}. Give {floor} or more.")
        if not (self.windows_s and all(window_s >= MIN_WINDOW_S for window_s in self.windows_s)):
            raise StreamdError(f"--windows needs lengths of {MIN_WINDOW_S} s or more, as in 5,15,inf.")

    def read(self, recording: Recording, enrolling: bool = False) -> Floats:
        """The recording from time zero, degraded as asked."""
        samples = read_recording(recording.path, self.options)
        samples = samples[np.isfinite(samples[:, 0])]
        samples[:, 0] -= samples[:1, 0]
        if enrolling:
            samples = samples[samples[:, 0] < self.enrol_s]
        rate_hz = (self.enrol_rate_hz if enrolling else None) or self.rate_hz
        if rate_hz and (stride := rate_of(samples) / rate_hz) > 1.01:
            samples = samples[np.round(np.arange(0, len(samples) - 0.5, stride)).astype(int)]
        if self.noise_deg:
            random = np.random.default_rng(zlib.crc32(recording.path.name.encode()))
            samples[:, 1:] += random.uniform(-self.noise_deg, self.noise_deg, (len(samples), 2))
        return samples


class Subject(NamedTuple):
    user: str
    task: str
    enrolment: list[Recording]
    probes: list[Recording]


class Group(NamedTuple):
    """People who are enrolled in one store, and so compared with one another."""

    model: Model
    subjects: list[Subject]
    enrolled: list[tuple[str, Floats]]


def subjects_of(recordings: Sequence[Recording], protocol: Protocol) -> list[Subject]:
    tasks, sessions = (
        [*dict.fromkeys(each.task for each in recordings)],
        {each.session for each in recordings},
    )
    for wanted, known in [
        ([protocol.task, protocol.enrol_task], tasks),
        (protocol.probe_sessions, sorted(sessions)),
    ]:
        if absent := [name for name in wanted if name is not None and name not in known]:
            raise StreamdError(f"The manifest has no task or session {absent[0]!r}. It has: {listed(known, 30)}.")
    own: dict[tuple[str, str], list[Recording]] = defaultdict(list)
    for recording in recordings:
        own[recording.user, recording.task].append(recording)
    subjects = []
    for (user, task), probes in own.items():
        if protocol.task in (None, task):
            candidates = own.get((user, protocol.enrol_task or task), [])
            first = [*dict.fromkeys(each.sitting for each in candidates)][: protocol.enrol_sessions]
            probes = [each for each in probes if each.sitting not in first]
            probes = [each for each in probes if each.session in (protocol.probe_sessions or sessions)]
            if len(first) == protocol.enrol_sessions:
                subjects.append(Subject(user, task, [each for each in candidates if each.sitting in first], probes))
    return subjects


def enrol_groups(
    recordings: Sequence[Recording], models: Sequence[Model], protocol: Protocol
) -> tuple[list[Group], list[str]]:
    """Enrol everyone with the first model that has not seen them. Also returns what a reader must be told."""
    subjects, seen = subjects_of(recordings, protocol), people_seen(models, recordings)
    judge = {each.user: next((at for at, users in enumerate(seen) if each.user not in users), 0) for each in subjects}
    jobs = [(models[judge[subject.user]], subject, protocol) for subject in subjects]
    folds: dict[tuple[int, str], list[tuple[Subject, list[Floats]]]] = defaultdict(list)
    failures = 0
    for subject, evidence in zip(subjects, on_every_core(_enrol, jobs, "enrolments"), strict=True):
        if sum(each[SACCADES.weight] for each in evidence) >= FEWEST_SACCADES:
            folds[judge[subject.user], subject.task].append((subject, evidence))
        else:
            failures += 1

    groups = []
    for (number, _), members in folds.items():
        for first in range(0, len(members), protocol.together or len(members)):
            some = members[first:][: protocol.together]
            enrolled = [(subject.user, each) for subject, evidence in some for each in evidence]
            if len(some) > 1:
                groups.append(Group(models[number], [subject for subject, _ in some], enrolled))
    if not any(subject.probes for group in groups for subject in group.subjects):
        raise StreamdError(
            f"There is nothing to compare. It takes two people with {FEWEST_SACCADES} saccades to enrol on, and "
            "a later session of the same task. Add recordings, or mend the session column."
        )
    notes = [f"{failures} enrolments had under {FEWEST_SACCADES} saccades, and are left out."] if failures else []
    if familiar := sum(user in seen[number] for user, number in judge.items()):
        notes.append(
            f"{familiar} of the {len(judge)} people were in the model's training set, by name or by file, so "
            "these figures flatter it. To cross-validate, run train --keep-folds DIR, then add --model DIR."
        )
    return groups, notes


def _enrol(model: Model, subject: Subject, protocol: Protocol) -> list[Floats]:
    evidence = [whole_evidence(model, [protocol.read(recording, enrolling=True)]) for recording in subject.enrolment]
    return [each for each in evidence if each[SACCADES.weight]]
