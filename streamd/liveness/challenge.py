"""One challenge, in stream time: the dots that were shown, the gaze that answered, and the outcome."""

import secrets
from typing import Any

import numpy as np

from streamd.arrays import Floats, Rows
from streamd.decision.judge import Judge
from streamd.decision.rules import REASONS, UNNAMED_BREAK
from streamd.liveness.following import DOTS_PER_ROUND, NEEDED, following, responses, track_of
from streamd.matcher.evidence import WIDTH

MOST_ROUNDS = 3  # gaze that follows, but is not yet known to be the user's, gets another

_KEPT_BEFORE = 4  # batches of movements, which say where gaze was as the first dot appeared
_WITH_DOTS = " For a challenge, only those count who enrolled with dots too, as on the console."
_DETAILS = REASONS | {
    "waiting": "Waiting for a page to show the dots.",
    "ready": "Follow the dot with your eyes.",
    "not_shown": "No page showed the dots in time. Run with --console, and open its address on this stream.",
    "not_followed": "Gaze did not follow the dots. Check the calibration, and that they are on the tracked screen.",
    "undecided": "Gaze followed the dots, but is too little like the enrolment. Enrol on the console, which has dots.",
    "match": "Gaze followed the dots, and matches the enrolment.",
}


class Challenge:
    """Its `phase` goes from waiting, through ready and each dot, to passed or failed."""

    def __init__(self, user: str | None) -> None:
        self.id, self.user, self.phase, self._reason = secrets.token_hex(8), user, "waiting", "waiting"
        self.dots_deg: list[tuple[float, float]] = []
        self._onsets_s: list[float] = []
        self._seen = [np.empty((0, 4 + WIDTH))]  # each movement's track, then its evidence
        self._followed, self._latencies_s = np.zeros(WIDTH), list[float]()
        self._score: float | None = None
        self._detail = ""

    @property
    def over(self) -> bool:
        return self.phase in ("passed", "failed")

    def begin(self) -> None:
        self.phase = self._reason = "ready"

    def take(self, movements: Rows, evidence: Floats) -> None:
        """`evidence` has no Pareto fit yet, which would bring in gaze from before the challenge."""
        self._seen.append(np.column_stack([track_of(movements), evidence]))
        if not self.dots_deg:
            del self._seen[:-_KEPT_BEFORE]

    def show(self, t: float, dot_deg: tuple[float, float]) -> None:
        self.phase = "dot"
        self._onsets_s.append(t)
        self.dots_deg.append(dot_deg)

    def review(self, t: float, judge: Judge) -> None:
        """Call when a dot's time is up. After a round's last, the challenge may be over."""
        if not self.dots_deg or len(self.dots_deg) % DOTS_PER_ROUND:
            return
        seen, onsets_s = np.concatenate(self._seen), np.array([*self._onsets_s[-DOTS_PER_ROUND:], t])
        rests_deg, latencies_s = responses(seen[:, :4], onsets_s)
        followed = following(rests_deg, latencies_s, np.array(self.dots_deg[-DOTS_PER_ROUND:]))
        self._latencies_s += latencies_s[followed].tolist()
        if followed.sum() < NEEDED:
            return self.fail("not_followed")
        # Only the gaze that followed says who it was, or a recording could be spliced in for the dots to spare.
        during = np.r_[False, followed, False][onsets_s.searchsorted(seen[:, 0])]
        self._followed += seen[during, 4:].sum(axis=0)
        verdict = judge.afresh(self._followed)
        self._score = verdict.score
        if verdict.state == "accepted":
            self.phase, self._reason, self.user = "passed", "match", verdict.user
        elif verdict.reason != "gathering_evidence":
            self.fail(verdict.reason, verdict.detail + _WITH_DOTS * (verdict.reason == "enrol_more_people"))
        elif len(self.dots_deg) == MOST_ROUNDS * DOTS_PER_ROUND:
            self.fail("undecided")

    def fail(self, reason: str, detail: str = "") -> None:
        self.phase, self._reason, self._detail = "failed", reason, detail

    def fields(self) -> dict[str, Any]:
        """Those of its event."""
        return {
            "challenge": self.id,
            "phase": self.phase,
            "user": self.user,
            "reason": self._reason,
            "detail": self._detail or _DETAILS.get(self._reason, UNNAMED_BREAK),
            "dot_deg": self.dots_deg[-1] if self.phase == "dot" else None,
            "dots": len(self.dots_deg),
            "followed": len(self._latencies_s),
            "latency_s": float(np.median(self._latencies_s)) if self._latencies_s else None,
            "score": self._score,
        }
