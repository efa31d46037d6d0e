"""Takes one stream's movements to its decisions: the end of the pipeline that the daemon publishes."""

import logging
import math
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from streamd.decision.judge import PAUSES, Judge, Verdict
from streamd.decision.rules import Rules
from streamd.errors import printable
from streamd.events import Event, Origin
from streamd.liveness.challenge import Challenge
from streamd.liveness.guard import REPLAYED, Guard, Scanpaths
from streamd.matcher.gallery import Gallery
from streamd.pipeline.core import Batch
from streamd.pipeline.measures import Measures
from streamd.pipeline.outbox import Outbox, Sender
from streamd.segmenter.clock import Mark

_NEEDS_ACTION = ("not_enrolled", "enrol_more_people", "signal_differs", "ambiguous")
_SETTLED_S = 8.0  # the first few movements can suggest any of those by chance

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class WatchSettings:
    claim: str | None
    rules: Rules
    types: Collection[str]  # events of other types are not even built
    scanpaths: Scanpaths | None = None
    liveness_required_s: float | None = None


class Watcher:
    """A sink. Its events come in order of `t`."""

    def __init__(self, stream: str, origin: Origin, gallery: Gallery, settings: WatchSettings, outbox: Outbox) -> None:
        self._sender = Sender(outbox, stream, origin, settings.types)
        self.measures, self.judge = Measures(self._sender), Judge(gallery, settings.claim, settings.rules)
        self.guard = Guard(self.judge, settings.scanpaths, settings.liveness_required_s)
        self.challenge: Challenge | None = None
        self._reports = not {"quality", "estimate"}.isdisjoint(settings.types)
        self._t, self._quiet_until_t, self._announced, self._explained = 0.0, 0.0, False, set[str]()

    def take(self, batch: Batch, marks: list[Mark], t: float) -> None:
        if not (marks or len(batch.movements)) and self._announced and t <= self._quiet_until_t:
            self._t = t  # most live chunks
            return
        if marks and marks[0].kind == "start":
            self._sender.origin_s = marks[0].origin_s
        for part, mark in batch.between([mark for mark in marks if self._reports or mark.kind != "quality"]):
            self._weigh(part, mark.t if mark else t)
            if mark:
                self._note(mark)
        self._t, self._quiet_until_t = t, self.judge.lease_end_t if self.judge.accepted else math.inf

    def use(self, gallery: Gallery) -> None:
        if gallery is not self.judge.gallery:
            self._announce(self.judge.use(gallery, self._t))

    def claim(self, user: str | None) -> None:
        self._fail_challenge("claim_changed")
        self.guard.forget_liveness()
        self._announce([self.judge.claim(user, self._t)])

    def review(self) -> None:
        """Follow a change in the guard that no movement brought."""
        for verdict in self.guard.review(self._t):
            self._sender.send("identity", verdict._asdict())

    def verdict(self) -> Verdict:
        return self.guard.screened(self.judge.verdict(self._t))

    def tell_challenge(self) -> None:
        """After each change in it."""
        if challenge := self.challenge:
            self._sender.send("challenge", {"t": self._t, **challenge.fields()})
            self.challenge = None if challenge.over else challenge
            if challenge.phase == "passed":
                if self.verdict().state == "rejected":  # on gaze from before the challenge
                    self._announce(self.judge.interrupt(self._t, "gathering_evidence"))
                self.guard.note_liveness(challenge.user, self._t)
                self._announce([self.judge.verdict(self._t)])

    def explain(self) -> None:
        """Log, once, why this stream cannot be accepted, where only its operator can change that."""
        reason = self.judge.reason
        if reason in _NEEDS_ACTION and reason not in self._explained and self._t > _SETTLED_S:
            self._explained.add(reason)
            _log.warning("%s: %s", printable(self._sender.stream), self.judge.verdict(self._t).detail)

    def heartbeat(self, idle_s: float) -> Event:
        """The current state. `idle_s` is the wall time since the last sample, which the lease has also used."""
        verdict = self.verdict()
        return self._sender.event(
            "heartbeat", verdict._replace(valid_for_s=max(verdict.valid_for_s - idle_s, 0.0))._asdict()
        )

    def _weigh(self, batch: Batch, until_t: float) -> None:
        if not self._announced:
            self._announced = True
            self._announce([self.judge.verdict(0.0)])
        if len(batch.movements):
            if self.challenge:
                self.challenge.take(batch.movements, batch.evidence)
            self.measures.take(batch)
            scores = np.full(len(batch.movements), math.nan)
            verdicts = self.guard.weigh(batch.movements, batch.evidence, scores)
            told: list[tuple[str, Mapping[str, Any]]] = [("identity", verdict._asdict()) for verdict in verdicts]
            if "saccade" in self._sender.types:
                saccades = [("saccade", fields) for fields in self.measures.saccades(batch, scores)]
                told = sorted([*saccades, *told], key=lambda each: each[1]["t"])
            for type_, fields in told:
                self._sender.send(type_, fields)
        self._announce(self.judge.advance(until_t))
        self._t = until_t
        if self.challenge and self.challenge.dots_deg and self.guard.refusing(until_t):
            self._fail_challenge(REPLAYED)

    def _fail_challenge(self, reason: str) -> None:
        if self.challenge:
            self.challenge.fail(reason)
            self.tell_challenge()

    def _note(self, mark: Mark) -> None:
        self._sender.origin_s = mark.origin_s
        if mark.kind == "quality":
            self.measures.report(mark, self.verdict())
        elif mark.kind != "start":
            self.explain()
            self.measures.note(mark)
            if mark.kind not in PAUSES:
                self.guard.reset()
            if mark.kind not in PAUSES or (self.challenge and self.challenge.dots_deg):
                self._fail_challenge(mark.kind)
            self._announce(self.judge.interrupt(mark.t, mark.kind))
            self.review()

    def _announce(self, verdicts: Iterable[Verdict]) -> None:
        for verdict in verdicts:
            self._sender.send("identity", self.guard.screen(verdict)._asdict())
