"""Turns one stream's movements into events: the end of the pipeline that the daemon publishes."""

import itertools
import logging
import math
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from typing import Any, cast

import numpy as np

from streamd.arrays import Floats
from streamd.decision.judge import PAUSES, Judge, Verdict
from streamd.decision.rules import Rules
from streamd.errors import printable
from streamd.events import SCHEMA, Event, Origin, finite
from streamd.liveness.challenge import Challenge
from streamd.liveness.guard import REPLAYED, Guard, Scanpaths
from streamd.matcher.evidence import set_pareto
from streamd.matcher.gallery import Gallery
from streamd.pareto.rolling import RollingPareto, saccade_steps
from streamd.pipeline.closeup import describe_pareto, describe_saccade, last_fitted, step_quantiles
from streamd.pipeline.core import Batch
from streamd.pipeline.saccades import NEW_BLOCK, saccade_records
from streamd.plant.estimate import RunningPlant
from streamd.segmenter.clock import Mark
from streamd.segmenter.movement import SACCADE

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


class Outbox:
    """The events of all streams, numbered in one sequence."""

    def __init__(self) -> None:
        self.numbers = itertools.count()
        self.events: list[Event] = []

    def drain(self) -> list[Event]:
        events, self.events = self.events, []
        return events


class Watcher:
    """A sink. Its events come in order of `t`."""

    def __init__(self, stream: str, origin: Origin, gallery: Gallery, settings: WatchSettings, outbox: Outbox) -> None:
        self._stream, self._origin, self._types, self._outbox = stream, origin, settings.types, outbox
        self.judge = Judge(gallery, settings.claim, settings.rules)
        self.guard = Guard(self.judge, settings.scanpaths, settings.liveness_required_s)
        self.challenge: Challenge | None = None
        self._last_fitted: Batch | None = None
        self._plant, self._pareto = RunningPlant(), RollingPareto()
        self._t, self._origin_s, self._announced = 0.0, math.nan, False
        self._reports = not {"quality", "estimate"}.isdisjoint(settings.types)
        self._quiet_until_t, self._explained = 0.0, set[str]()
        self._block, self.overrun_samples = 1, 0

    def take(self, batch: Batch, marks: list[Mark], t: float) -> None:
        if not (marks or len(batch.movements)) and self._announced and t <= self._quiet_until_t:
            self._t = t  # most live chunks
            return
        if marks and marks[0].kind == "start":
            self._origin_s = marks[0].origin_s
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
            self._emit("identity", verdict._asdict())

    def verdict(self) -> Verdict:
        return self.guard.screened(self.judge.verdict(self._t))

    def closeup(self) -> dict[str, Any]:
        return {
            "saccade": self._last_fitted and describe_saccade(self._last_fitted),
            "pareto": {**describe_pareto(self._pareto), "quantiles_deg": step_quantiles(self._pareto)},
        }

    def tell_challenge(self) -> None:
        """After each change in it."""
        if challenge := self.challenge:
            self._emit("challenge", {"t": self._t, **challenge.fields()})
            self.challenge = None if challenge.over else challenge
            if challenge.phase == "passed":
                self.guard.note_liveness(challenge.user, self._t)
                self._announce([self.judge.verdict(self._t)])

    def explain(self) -> None:
        """Log, once, why this stream cannot be accepted, where only its operator can change that."""
        reason = self.judge.reason
        if reason in _NEEDS_ACTION and reason not in self._explained and self._t > _SETTLED_S:
            self._explained.add(reason)
            _log.warning("%s: %s", printable(self._stream), self.judge.verdict(self._t).detail)

    def heartbeat(self, idle_s: float) -> Event:
        """The current state. `idle_s` is the wall time since the last sample, which the lease has also used."""
        verdict = self.verdict()
        return self._event("heartbeat", verdict._replace(valid_for_s=max(verdict.valid_for_s - idle_s, 0.0))._asdict())

    def _weigh(self, batch: Batch, until_t: float) -> None:
        if not self._announced:
            self._announced = True
            self._announce([self.judge.verdict(0.0)])
        movements = batch.movements
        if len(movements):
            if "estimate" in self._types:
                self._plant.update(batch.fits)
            if self.challenge:
                self.challenge.take(movements, batch.evidence)
            set_pareto(batch.evidence, self._pareto.update(*saccade_steps(movements)))
            scores = np.full(len(movements), math.nan)
            verdicts = self.guard.weigh(movements, batch.evidence, scores)
            told: list[tuple[str, Mapping[str, Any]]] = [("identity", verdict._asdict()) for verdict in verdicts]
            if "saccade" in self._types:
                self._last_fitted = last_fitted(batch) or self._last_fitted
                told = sorted([*self._saccades(batch, scores), *told], key=lambda each: each[1]["t"])
            for type_, fields in told:
                self._emit(type_, fields)
        self._announce(self.judge.advance(until_t))
        self._t = until_t
        if self.challenge and self.challenge.dots_deg and self.guard.refusing(until_t):
            self._fail_challenge(REPLAYED)

    def _fail_challenge(self, reason: str) -> None:
        if self.challenge:
            self.challenge.fail(reason)
            self.tell_challenge()

    def _saccades(self, batch: Batch, scores: Floats) -> list[tuple[str, Mapping[str, Any]]]:
        rows = batch.movements["kind"] == SACCADE
        described = zip(
            saccade_records(self._stream, batch, self._block, self._origin_s),
            batch.movements["t"][rows].tolist(),
            scores[rows].tolist(),
            strict=True,
        )
        return [("saccade", {**record, "t": t, "score": finite(score)}) for record, t, score in described]

    def _note(self, mark: Mark) -> None:
        self._origin_s, self._block = mark.origin_s, self._block + (mark.kind in NEW_BLOCK)
        if mark.kind == "quality":
            self._report(mark)
        elif mark.kind != "start":
            self.explain()
            if mark.kind not in PAUSES:
                self._plant.reset()
                self._pareto.reset()
                self.guard.reset()
            if mark.kind not in PAUSES or (self.challenge and self.challenge.dots_deg):
                self._fail_challenge(mark.kind)
            self._announce(self.judge.interrupt(mark.t, mark.kind))
            self.review()

    def _report(self, mark: Mark) -> None:
        if "quality" in self._types:
            quality = {
                "t": mark.t,
                "rate_hz": mark.rate_hz,
                "missing_fraction": mark.missing_fraction,
                "noise_deg": finite(mark.noise_deg),
                "dropped_samples": mark.dropped_samples,
                "overrun_samples": self.overrun_samples,
            }
            self._emit("quality", quality)
        if "estimate" in self._types:
            verdict, fits = self.verdict(), {"plant": self._plant.describe(), "pareto": describe_pareto(self._pareto)}
            self._emit("estimate", {"t": mark.t, **fits, "score": verdict.score, "reason": verdict.reason})

    def _announce(self, verdicts: Iterable[Verdict]) -> None:
        for verdict in verdicts:
            self._emit("identity", self.guard.screen(verdict)._asdict())

    def _emit(self, type_: str, fields: Mapping[str, Any]) -> None:
        if type_ in self._types:
            self._outbox.events.append(self._event(type_, fields))

    def _event(self, type_: str, fields: Mapping[str, Any]) -> Event:
        event = {
            "schema": SCHEMA,
            "seq": next(self._outbox.numbers),
            "type": type_,
            "stream": self._stream,
            "t": fields["t"],
            "source_time_s": finite(self._origin_s + fields["t"]),
            "origin": self._origin,
            **fields,
        }
        return cast(Event, event)
