"""Stands between a stream's judge and its events, and holds back what a recording could have earned."""

import math
from collections.abc import Callable, Iterator

import numpy as np

from streamd.arrays import Floats, Rows
from streamd.decision.judge import Judge, Verdict
from streamd.decision.rules import REASONS
from streamd.liveness.repeats import COMPARED, DOUBTFUL, REPEATED, coincidence, scanpath_of

Scanpaths = Callable[[str], list[Floats] | None]
"""Gives those of a user's enrolled recordings, or None if they are not at hand yet."""

REPLAYED = "replayed_enrolment"

_REFUSED_S = 5.0  # after the last repeat; it spans the saccades of a replay that go unrecognised


class Guard:
    """With no `scanpaths` it looks for no repeats, and with no `required_s` it needs no challenge."""

    def __init__(self, judge: Judge, scanpaths: Scanpaths | None, required_s: float | None) -> None:
        self._judge, self._scanpaths, self._required_s = judge, scanpaths, required_s
        self._latest: Floats = np.empty((0, 4))
        self._cleared = scanpaths is None  # whether the gaze that won this acceptance is known to be no repeat
        self._obstacle: str | None = None  # as last told
        self.reset()

    def reset(self) -> None:
        """After a break, when this may be another stream altogether."""
        self._refused_until_t = -math.inf
        self.forget_liveness()

    def weigh(self, movements: Rows, evidence: Floats, scores: Floats) -> Iterator[Verdict]:
        """As the judge's, but screened."""
        judge, times_s = self._judge, np.array([movements["end_s"], movements["t"]]).T.copy()
        if self._scanpaths is None:
            yield from map(self.screen, judge.weigh(times_s, evidence, scores))
            return
        for row, t in enumerate(times_s[:, 1].tolist()):
            one = slice(row, row + 1)
            yield from map(self.screen, judge.advance(t))
            self._cleared &= judge.accepted
            verdicts = [] if self.refusing(t) else list(judge.weigh(times_s[one], evidence[one], scores[one]))
            if len(saccade := scanpath_of(movements[one])) and self._repeats(self._scanpaths, saccade):
                verdicts, self._refused_until_t = [], t + _REFUSED_S
                list(judge.interrupt(t, "gathering_evidence"))
            yield from map(self.screen, verdicts)
            yield from self.review(t)

    def refusing(self, t: float) -> bool:
        return t < self._refused_until_t

    def note_liveness(self, user: str | None, t: float) -> None:
        self._live_user, self._live_t, self._live_until_t = user, t, t + (self._required_s or math.inf)

    def expire_liveness(self) -> None:
        self._live_until_t = -math.inf

    def forget_liveness(self) -> None:
        self._live_user, self._live_t, self._live_until_t = None, math.nan, -math.inf

    def review(self, t: float) -> Iterator[Verdict]:
        """A verdict, if what holds the judge's back has changed."""
        if self._obstacle_to(self._judge.likeliest if self._judge.accepted else None, t) != self._obstacle:
            yield self.screen(self._judge.verdict(t))

    def screen(self, verdict: Verdict) -> Verdict:
        """As `screened`, for a verdict that is about to be told."""
        self._obstacle = self._obstacle_to(verdict.user if verdict.state == "accepted" else None, verdict.t)
        if verdict.state == "rejected" or self._obstacle == REPLAYED:
            self.forget_liveness()
        return self.screened(verdict)

    def screened(self, verdict: Verdict) -> Verdict:
        accepted = verdict.state == "accepted"
        if reason := self._obstacle_to(verdict.user if accepted else None, verdict.t):
            verdict = verdict._replace(
                state="rejected" if reason == REPLAYED else "unknown",
                user=self._judge.claimed,
                reason=reason,
                detail=REASONS[reason],
                valid_for_s=0.0,
            )
        elif accepted and self._required_s:
            verdict = verdict._replace(valid_for_s=min(verdict.valid_for_s, self._live_until_t - verdict.t))
        theirs = self._live_user is not None and verdict.user in (None, self._live_user)
        return verdict._replace(liveness_t=self._live_t) if theirs else verdict

    def _obstacle_to(self, accepted: str | None, t: float) -> str | None:
        if self.refusing(t):
            return REPLAYED
        if accepted is None:
            return None
        if not self._cleared:
            return "gathering_evidence"
        live = accepted == self._live_user and t < self._live_until_t
        return "liveness_required" if self._required_s and not live else None

    def _repeats(self, scanpaths: Scanpaths, saccade: Floats) -> bool:
        self._latest = np.concatenate([self._latest[1 - COMPARED :], saccade])
        if (user := self._judge.likeliest) is None or (stored := scanpaths(user)) is None:
            return False
        odds = max(coincidence(self._latest, each) for each in stored)
        self._cleared |= odds < DOUBTFUL
        return odds > REPEATED
