"""One stream in the daemon: its feed, its watcher, and what the wall clock decides about it."""

import logging
import math
import time
from collections import deque
from typing import Any

from streamd.arrays import Floats
from streamd.daemon.arrivals import StreamSettings
from streamd.daemon.feeds import LiveFeed, RecordedFeed
from streamd.decision.rules import LEASE_S, REASONS
from streamd.errors import printable
from streamd.events import Event
from streamd.pipeline.core import Pipeline
from streamd.pipeline.watcher import Watcher
from streamd.sources.base import Interruption
from streamd.sources.recorder import Recorder

TICK_S = 0.05  # how often timers are looked at
HEARTBEAT_S = 1.0

_NO_DATA_AFTER_S = 3.0
_TAP_S = 3.0  # gaze is kept for a client only while it keeps asking

_log = logging.getLogger(__name__)


class Attachment:
    """Times that end in `_at` are the wall clock's."""

    def __init__(
        self,
        settings: StreamSettings,
        feed: LiveFeed | RecordedFeed,
        watcher: Watcher,
        pipeline: Pipeline,
        recorder: Recorder | None,
    ) -> None:
        self.settings, self.feed, self.watcher, self.recorder = settings, feed, watcher, recorder
        self._pipeline, self._stream, self.name = pipeline, pipeline.open(watcher), feed.source.name
        self._expected_at = time.monotonic() + _NO_DATA_AFTER_S  # infinite once data, or a complaint, has come
        self._advanced_at = math.inf  # when stream time last moved; infinite once its silence has been reported
        self._renewed_at = self._lease_end_t = self.heartbeat_at = 0.0
        self._taps: dict[str, tuple[float, deque[Floats | Interruption]]] = {}
        self.samples, self.ended = 0, False

    def give(self, chunk: Floats | Interruption, now: float) -> None:
        """All that the pipeline is given is recorded too, so a replay makes the same decisions."""
        if isinstance(chunk, Interruption):
            self._advanced_at = math.inf
        else:
            self.samples += len(chunk)
        if self._pipeline.feed(self._stream, chunk):
            self._advanced_at, self._expected_at = now, math.inf
        if self.recorder:
            self.recorder.add(chunk)
        for _, chunks in self._taps.values():
            chunks.append(chunk)

    def end(self, reason: str) -> None:
        if not self.ended:
            self.ended = True
            self._pipeline.interrupt(self._stream, reason)
            self.feed.close()

    def keep_time(self, now: float) -> None:
        judge = self.watcher.judge
        self.watcher.measures.overrun_samples = self.feed.overrun_samples
        self.watcher.explain()
        self.watcher.review()
        self._taps = {name: tap for name, tap in self._taps.items() if now - tap[0] < _TAP_S}
        if self.recorder:
            self.recorder.tick()
        if judge.lease_end_t != self._lease_end_t:
            self._lease_end_t, self._renewed_at = judge.lease_end_t, now
        if now > self._expected_at:
            self._expected_at = math.inf
            self.give(Interruption("no_data"), now)
            _log.warning("%s: %s", printable(self.name), REASONS["no_data"])
        elif now - self._advanced_at > self.feed.silence_s:
            self.give(Interruption("signal_lost"), now)
        elif self.feed.source.live and judge.accepted and now - self._renewed_at > LEASE_S - 2 * TICK_S:
            self.give(Interruption("no_evidence"), now)  # a stream whose own clock crawls must not stretch its lease

    def stream_time(self, now: float) -> float:
        """The last sample's time, and that since it came."""
        return self._stream.clock.t + self._idle_s(now)

    def heartbeat(self, now: float) -> Event:
        heartbeat = self.watcher.heartbeat(self._idle_s(now))
        # Sooner if the lease just sent would run out first, so that subscribers hear of its renewal.
        lease_s = heartbeat["valid_for_s"] if heartbeat["state"] == "accepted" else math.inf
        self.heartbeat_at = now + min(HEARTBEAT_S - TICK_S / 2, lease_s - 0.25)
        return heartbeat

    def tap(self, name: str, begin: bool) -> list[Floats | Interruption]:
        """What has been given since the client called `name` last asked."""
        lapsed = [] if begin else [Interruption("overrun")]
        _, chunks = self._taps.get(name, (0, lapsed))
        self._taps[name] = (time.monotonic(), deque())
        return list(chunks)

    def status(self) -> dict[str, Any]:
        verdict = self.watcher.verdict()._asdict()
        counts = {"samples": self.samples, "overrun_samples": self.feed.overrun_samples}
        return {
            "stream": self.name,
            "origin": self.feed.source.origin,
            "claim": self.settings.user,
            **verdict,
            **counts,
        }

    def _idle_s(self, now: float) -> float:
        return max(now - self._advanced_at, 0.0)
