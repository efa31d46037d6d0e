"""What the wall clock decides about challenges: when one may be asked, when it expires, and when each dot is due."""

import math
import time
from dataclasses import dataclass

from streamd.daemon.attachment import Attachment
from streamd.errors import StreamdError, printable
from streamd.events import Event
from streamd.liveness.challenge import Challenge
from streamd.liveness.following import next_dot

EXPIRES_S = 30.0
READY_S = 1.5  # to read the instruction, before the first dot

_FIRST_WAIT_S, _LONGEST_WAIT_S = 5.0, 300.0  # it doubles with each failure in a row
_HOPELESS = ("not_enrolled", "enrol_more_people")


@dataclass
class _History:
    """One stream's. It goes by the name, so that it outlasts a source that fails."""

    challenge: Challenge | None = None
    due_at: float = math.inf
    allowed_at: float = -math.inf
    passed_at: float = math.inf
    failures: int = 0


class Challenges:
    def __init__(self, required_s: float | None) -> None:
        self._required_s, self._histories = required_s or math.inf, dict[str, _History]()

    def ask(self, attachment: Attachment) -> Challenge:
        history, watcher = self._histories.setdefault(attachment.name, _History()), attachment.watcher
        name, now = printable(attachment.name), time.monotonic()
        if history.challenge:
            raise StreamdError(f"A challenge is under way on {name}. Wait for its result.")
        if now < history.allowed_at:
            wait_s = math.ceil(history.allowed_at - now)
            raise StreamdError(f"It is too soon for another challenge on {name}. Ask again in {wait_s} s.")
        if (verdict := watcher.verdict()).reason in _HOPELESS:
            raise StreamdError(f"Nobody could pass a challenge on {name}. {verdict.detail}")
        history.challenge = watcher.challenge = challenge = Challenge(watcher.judge.claimed)
        history.due_at = now + EXPIRES_S
        watcher.tell_challenge()
        return challenge

    def begin(self, attachment: Attachment, identifier: object) -> Challenge:
        """A page is ready to show the dots."""
        challenge = attachment.watcher.challenge
        if not (challenge and challenge.id == identifier and challenge.phase == "waiting"):
            raise StreamdError("That challenge has been used, or has expired. Ask for another.")
        challenge.begin()
        self._histories[attachment.name].due_at = time.monotonic() + READY_S
        attachment.watcher.tell_challenge()
        return challenge

    def tick(self, attachments: list[Attachment], decisions: list[Event]) -> None:
        now = time.monotonic()
        for attachment in attachments:
            if history := self._histories.get(attachment.name):
                if now >= history.due_at and attachment.watcher.challenge:
                    history.due_at = now + _advance(attachment, attachment.watcher.challenge, now)
                if history.challenge and history.challenge.over:
                    _close(history, history.challenge, now)
                if now - history.passed_at > self._required_s:  # a stream's own clock may crawl
                    history.passed_at = math.inf
                    attachment.watcher.guard.expire_liveness()


def _advance(attachment: Attachment, challenge: Challenge, now: float) -> float:
    """Returns the seconds until the next step."""
    watcher, t, shown_s = attachment.watcher, attachment.stream_time(now), math.inf
    if challenge.phase == "waiting":
        challenge.fail("not_shown")
    else:
        challenge.review(t, watcher.judge)
    if not challenge.over:
        dot_deg, shown_s = next_dot(challenge.dots_deg[-1] if challenge.dots_deg else (0, 0))
        challenge.show(t, dot_deg)
    watcher.tell_challenge()
    return shown_s


def _close(history: _History, challenge: Challenge, now: float) -> None:
    if challenge.phase == "passed":
        history.failures, history.passed_at = 0, now
    elif challenge.dots_deg:
        history.failures = min(history.failures + 1, 10)
    history.challenge, history.allowed_at = None, now + min(_FIRST_WAIT_S * 2**history.failures, _LONGEST_WAIT_S)
