"""One stream's decision: its state, its lease, and what ends them."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from streamd.arrays import Floats
from streamd.decision.rules import REASONS, SMALLEST_COHORT, UNNAMED_BREAK, Rules
from streamd.decision.sequential import (
    ACCEPTED,
    NOBODY,
    REASON_NAMES,
    TEST,
    UNKNOWN,
    Candidates,
    restart,
    weigh,
)
from streamd.events import Numbers, State, finite
from streamd.matcher.cohort import BUILT_IN
from streamd.matcher.gallery import Gallery
from streamd.matcher.shortlist import sketch

_STATES: tuple[State, ...] = ("unknown", "accepted", "rejected")
PAUSES = ("signal_lost", "no_evidence", "paused")  # after any other break the past may be another stream's


class Verdict(NamedTuple):
    t: float
    state: State
    user: str | None
    score: float | None
    reason: str
    detail: str
    valid_for_s: float
    evidence: Numbers
    levels: Numbers
    liveness_t: float | None = None


def missing_from_cohort(gallery: Gallery, cohort: int) -> int:
    """How many more people must enrol on that kind of signal before anyone can be accepted on it."""
    return 0 if cohort == BUILT_IN else max(SMALLEST_COHORT - int(gallery.cohort_people[cohort]), 0)


class Judge:
    """Verifies `claim`, or identifies among everyone. Its methods give a verdict for each change of state."""

    def __init__(self, gallery: Gallery, claim: str | None, rules: Rules) -> None:
        self.claimed, self._rules, self._tests = claim, rules, np.zeros(1, TEST)
        self._test = self._tests[0]
        # Read for every chunk of every stream, and a view is ten times as quick as a record's field.
        self._state, self._lease_end_t = self._tests["state"], self._tests["lease_end_t"]
        self._test["score"], self._test["returning"], self._test["break_t"] = math.nan, NOBODY, -math.inf
        self._test["level"] = math.nan
        self._adopt(gallery)

    @property
    def accepted(self) -> bool:
        return bool(self._state.item() == ACCEPTED)

    @property
    def lease_end_t(self) -> float:
        return float(self._lease_end_t.item())

    @property
    def likeliest(self) -> str | None:
        """Whoever is accepted, or would be next."""
        known = self.claimed is None and 0 <= self._test["owner"] < len(self.gallery.users)
        return self.gallery.users[self._test["owner"]] if known else self.claimed

    def verdict(self, t: float) -> Verdict:
        """The state as it stands."""
        test, accepted = self._test, self.accepted
        saccade_shape, fixation_shape, plant, pareto = test["parts"].tolist()
        missing = missing_from_cohort(self.gallery, test["cohort"]) if self.reason == "enrol_more_people" else 0
        return Verdict(
            t,
            _STATES[test["state"]],
            self.gallery.users[test["owner"]] if accepted else self.claimed,
            finite(float(test["score"])),
            self.reason,
            REASONS.get(self.reason, UNNAMED_BREAK).format(missing=missing),
            max(self.lease_end_t - t, 0.0) if accepted else 0.0,
            {
                "plant": plant,
                "pareto": pareto,
                "shape": saccade_shape + fixation_shape,
                "saccades": round(float(test["saccades"])),
            },
            {"accept": finite(float(test["level"])), "reject": self._rules.reject_level},
        )

    def afresh(self, evidence: Floats) -> Verdict:
        """Whether this sum of evidence alone shows the likeliest user. The stream's own test is not touched."""
        user, gallery, level = self.likeliest or "", self.gallery, self._rules.accept_level
        if user in gallery.positions:
            gallery, level = gallery.at_widest_task(user), level + (self.claimed is None) * math.log(len(gallery.users))
        judge = Judge(gallery, user, self._rules._replace(accept_level=level))
        list(judge.weigh(np.zeros((1, 2)), evidence[None].astype(np.float32), np.empty(1)))
        return judge.verdict(0.0)

    def weigh(self, times_s: Floats, evidence: Floats, scores: Floats) -> Iterator[Verdict]:
        """Take movements, as `sequential.weigh` does, and write the score after each into `scores`."""
        done = 0
        while done < len(evidence) and len(self._candidates.templates.owners):
            yield from self.advance(float(times_s[done, 1]))
            before, last_t = self._test["state"], self._test["last_t"]
            done = weigh(self._tests, self._rules, self._candidates, times_s, evidence, done, scores)
            if self._test["last_t"] != last_t or self._test["state"] != before:
                self.reason = REASON_NAMES[self._test["reason"]]
            if self._test["state"] != before:
                yield self.verdict(float(times_s[done - 1, 1]))

    def advance(self, t: float) -> Iterator[Verdict]:
        """Let stream time pass. A lapse is dated to the lease's end, so it does not depend on the chunking."""
        if self.accepted and t > self.lease_end_t:
            yield from self.interrupt(max(self.lease_end_t, float(self._test["last_t"])), "no_evidence")

    def interrupt(self, t: float, reason: str) -> Iterator[Verdict]:
        """End the lease. Nothing that happened before `t` can start another."""
        test, before = self._test, self._test["state"]
        returning = test["owner"] if self.accepted else test["returning"]
        if self.accepted or reason not in PAUSES:
            restart(test, False)
        test["recent"], test["returning"] = 0, returning if reason in PAUSES else NOBODY
        test["state"], test["break_t"] = UNKNOWN, t
        if len(self._candidates.templates.owners) or before != UNKNOWN:
            self.reason = reason
        if before != UNKNOWN:
            yield self.verdict(t)

    def use(self, gallery: Gallery, t: float) -> Iterator[Verdict]:
        """Follow a change in the store. Forgetting someone ends their acceptance at once."""
        subject, likeliest = self.verdict(t).user, self.likeliest
        if (subject is not None and subject not in gallery.positions) or not gallery.users:
            yield from self.interrupt(t, "not_enrolled")
        reason = self.reason
        self._adopt(gallery)
        self._test["returning"] = NOBODY
        self._test["owner"] = gallery.positions.get(likeliest or "", NOBODY)
        if self._test["state"] != UNKNOWN:
            self.reason = reason

    def claim(self, user: str | None, t: float) -> Verdict:
        """Verify someone else, on new evidence. The tries used so far still count."""
        list(self.interrupt(t, "claim_changed"))
        self.claimed, self._test["score"] = user, math.nan
        self._adopt(self.gallery)
        self.reason = "claim_changed" if self.reason == "gathering_evidence" else self.reason
        return self.verdict(t)

    def _adopt(self, gallery: Gallery) -> None:
        self.gallery, templates = gallery, gallery.templates
        if self.claimed is not None:
            templates = templates.only(templates.owners == gallery.positions.get(self.claimed, NOBODY))
        margins = self._rules.foreign_margin + self._rules.cohort_margin / np.maximum(gallery.cohort_people, 1)
        margins[gallery.cohort_people < SMALLEST_COHORT], margins[BUILT_IN] = math.inf, 0
        self._candidates = Candidates(
            templates,
            gallery.sketches if self.claimed is None else sketch(templates.vectors[:0]),
            gallery.signals,
            margins,
        )
        if not len(templates.owners):
            self.reason, self._test["score"] = "not_enrolled", math.nan
        elif np.isinf(margins[templates.cohorts]).all():
            self.reason, self._test["cohort"] = "enrol_more_people", templates.cohorts[0]
        else:
            self.reason = "gathering_evidence"
