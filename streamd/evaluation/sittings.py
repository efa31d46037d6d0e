"""Seats owners, impostors and strangers before the daemon's own decision, and notes what it says."""

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from streamd.arrays import Floats
from streamd.decision.rules import Rules
from streamd.evaluation.protocol import Group, Protocol, Subject
from streamd.events import Event
from streamd.matcher.gallery import Gallery
from streamd.pipeline.outbox import Outbox
from streamd.pipeline.tape import Tape
from streamd.pipeline.watcher import Watcher, WatchSettings

SITTING_S = 60.0
PAUSE_S = 2.0  # between recordings that are joined into one sitting
HANDOVER_S = 20.0
_TAKEOVERS = 4  # for each of an owner's sittings
_AFTERWARDS_S = 30.0


class Outcome(NamedTuple):
    kind: str
    task: str
    session: str
    person: str  # who sat
    claim: str
    accepted_s: float  # when first accepted, as the claim if there is one; infinite if never
    rejected: bool
    held: float = math.nan  # the share of tracked time accepted from then on
    lapse_s: float = math.nan  # from the handover to the end of acceptance


class Sittings:
    """The outcomes in which one subject takes part."""

    def __init__(self, group: Group, subject: Subject, protocol: Protocol, rules: Rules) -> None:
        self._group, self._subject, self._protocol, self._rules = group, subject, protocol, rules
        self._gallery = Gallery(group.model, group.enrolled)

    def outcomes(self) -> Iterator[Outcome]:
        group, user = self._group, self._subject.user
        alone = {
            each: Gallery(group.model, [row for row in group.enrolled if row[0] == each])
            for each in self._gallery.users
        }
        without = Gallery(group.model, [row for row in group.enrolled if row[0] != user])
        others = [each for each in self._gallery.users if each != user]
        for number, (session, samples) in enumerate(self._sittings(self._subject)):
            tape = Tape(group.model, samples)
            events = self._watch(tape, self._gallery, user)
            yield self._outcome("owner", session, user, events)._replace(held=_held(events, samples))
            yield self._outcome("owner_alone", session, user, self._watch(tape, alone[user], user))
            events = self._watch(tape, self._gallery, None)
            yield self._outcome("identified", session, user, [each for each in events if each["user"] == user])
            yield self._outcome("misidentified", session, user, [each for each in events if each["user"] != user])
            yield self._outcome("stranger", session, user, self._watch(tape, without, None))
            for claim in others:
                yield self._outcome("impostor", session, claim, self._watch(tape, self._gallery, claim))
                yield self._outcome("impostor_alone", session, claim, self._watch(tape, alone[claim], claim))
            yield from self._handovers(session, samples, number)
        everything = _join([self._protocol.read(each) for each in self._subject.enrolment + self._subject.probes])
        tape = Tape(group.model, everything)
        for claim in others:
            yield self._outcome("impostor_joined", "", claim, self._watch(tape, self._gallery, claim))

    def _sittings(self, subject: Subject) -> Iterator[tuple[str, Floats]]:
        """Short recordings are joined until they fill a sitting. What is left over counts only if it is all."""
        pieces, whole = [], 0
        for recording in subject.probes:
            pieces.append(self._protocol.read(recording))
            samples = _join(pieces)
            if samples[-1, 0] >= 0.75 * SITTING_S or (recording is subject.probes[-1] and not whole):
                yield recording.session, samples[samples[:, 0] < SITTING_S + PAUSE_S * (len(pieces) - 1)]
                pieces, whole = [], whole + 1

    def _handovers(self, session: str, samples: Floats, number: int) -> Iterator[Outcome]:
        """The owner's gaze gives way, with no break, to someone else's, to nothing, or to a frozen value."""
        first = samples[samples[:, 0] < HANDOVER_S - PAUSE_S]
        step_s = float(np.median(np.diff(first[:, 0])))
        later_s = np.arange(0, 5, step_s)
        sequels = [
            (
                "signal_lost",
                self._subject.user,
                np.column_stack([later_s, np.full((len(later_s), 2), np.nan)]),
            ),
            (
                "signal_frozen",
                self._subject.user,
                np.column_stack([later_s, np.tile(first[-1, 1:], (len(later_s), 1))]),
            ),
        ]
        rivals = [each for each in self._group.subjects if each.probes and each.user != self._subject.user]
        random = np.random.default_rng([number, self._gallery.positions[self._subject.user]])
        for index in random.permutation(len(rivals))[:_TAKEOVERS]:
            gaze = next(self._sittings(rivals[index]))[1]
            sequels.append(("takeover", rivals[index].user, gaze[gaze[:, 0] < _AFTERWARDS_S]))
        for kind, person, sequel in sequels:
            tape = Tape(self._group.model, _join([first, sequel], step_s))
            events, handover_s = self._watch(tape, self._gallery, self._subject.user), first[-1, 0]
            before = [each for each in events if each["t"] <= handover_s]
            if before[-1]["state"] == "accepted":
                after = events[len(before) :]
                outcome = self._outcome(kind, session, self._subject.user, after)
                yield outcome._replace(person=person, lapse_s=after[0]["t"] - handover_s)

    def _watch(self, tape: Tape, gallery: Gallery, claim: str | None) -> list[Event]:
        outbox = Outbox()
        tape.play(Watcher("", "replay", gallery, WatchSettings(claim, self._rules, ["identity"]), outbox))
        return outbox.events

    def _outcome(self, kind: str, session: str, claim: str, events: list[Event]) -> Outcome:
        accepted_s = min((each["t"] for each in events if each["state"] == "accepted"), default=math.inf)
        rejected = any(each["state"] == "rejected" for each in events)
        return Outcome(kind, self._subject.task, session, self._subject.user, claim, accepted_s, rejected)


def sit(group: Group, subject: Subject, protocol: Protocol, rules: Rules) -> list[dict[str, Any]]:
    return [outcome._asdict() for outcome in Sittings(group, subject, protocol, rules).outcomes()]


def _join(pieces: list[Floats], pause_s: float = PAUSE_S) -> Floats:
    starts_s = np.cumsum([0, *(piece[-1, 0] + pause_s for piece in pieces[:-1])])
    return np.concatenate([piece + np.array([start_s, 0, 0]) for piece, start_s in zip(pieces, starts_s, strict=True)])


def _held(events: list[Event], samples: Floats) -> float:
    tracked_s = samples[np.isfinite(samples[:, 1]), 0]
    latest = np.searchsorted([each["t"] for each in events], tracked_s, "right") - 1
    accepted = np.array([each["state"] == "accepted" for each in events])[latest]
    return float(accepted[accepted.argmax() :].mean()) if accepted.any() else math.nan
