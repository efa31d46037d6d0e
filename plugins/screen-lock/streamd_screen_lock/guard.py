"""When to lock. It reads no clock and no socket."""

import math

from streamd import Event


class Guard:
    """Locks once for each absence, so that a password still gets someone in while the tracker is broken."""

    def __init__(self, user: str, stream: str | None, grace_s: float, now: float) -> None:
        self._user, self._stream, self._grace_s = user, stream, grace_s
        self._present_on = set[str]()
        self.lock_at = now + grace_s
        """Infinite while the owner is there, and once locked."""

    def hear(self, event: Event, now: float) -> None:
        """Take an identity event. The subscriber sends `unknown` by itself when the daemon goes quiet."""
        if self._stream not in (None, event["stream"]):
            return
        live, was_present = event["origin"] == "live", bool(self._present_on)
        if live and event["state"] == "accepted" and event["user"] == self._user:
            self._present_on.add(event["stream"])
            self.lock_at = math.inf
            return
        self._present_on.discard(event["stream"])
        if live and event["state"] != "unknown":  # rejected, or accepted as someone else
            self.lock_at = now
        elif was_present and not self._present_on:
            self.lock_at = min(self.lock_at, now + self._grace_s)

    def locked(self) -> None:
        self.lock_at = math.inf
