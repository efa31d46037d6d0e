"""The daemon's one loop: take samples, run the pipeline, publish."""

import logging
import math
import threading
import time
from collections.abc import Generator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field

from streamd.bus.publisher import Publisher
from streamd.daemon.feeds import LiveFeed, RecordedFeed
from streamd.daemon.roster import Roster
from streamd.decision.rules import LEASE_S
from streamd.events import Event
from streamd.pipeline.core import Pipeline, Stream
from streamd.pipeline.watcher import Outbox, Watcher, WatchSettings
from streamd.segmenter.clock import SIGNAL_LOST_AFTER_S
from streamd.sources.base import Interruption, Source

HEARTBEAT_S = 1.0

_NEEDS_ACTION = ("not_enrolled", "cohort_too_small", "signal_differs", "ambiguous")
_SETTLED_S = 8.0  # the first few movements can suggest any of those by chance

_log = logging.getLogger(__name__)


@dataclass
class _Attachment:
    """A source as the loop sees it. The times are the wall clock's."""

    name: str
    feed: LiveFeed | RecordedFeed
    watcher: Watcher
    stream: Stream
    silence_s: float
    advanced_at: float = math.inf  # when stream time last moved; infinite once its silence has been reported
    renewed_at: float = 0.0
    lease_end_t: float = 0.0
    heartbeat_at: float = 0.0
    explained: set[str] = field(default_factory=set)


class Daemon:
    """Watches sources until they end, or until `stop` is set."""

    def __init__(
        self,
        roster: Roster,
        settings: WatchSettings,
        publisher: Publisher | None,
        stop: threading.Event | None,
    ) -> None:
        self._roster, self._settings, self._publisher = roster, settings, publisher
        self._stop = stop or threading.Event()
        self._pipeline, self._outbox = Pipeline(roster.model), Outbox()

    def watch(self, sources: Sequence[Source], speed: float) -> Generator[Event, None, None]:
        """Every event but heartbeats, which exist only on the wire. Recordings play at `speed`."""
        arrived, attachments = threading.Event(), list[_Attachment]()
        with ExitStack() as feeds:
            try:
                for source in sources:
                    feed = LiveFeed(source, arrived) if source.live else RecordedFeed(source, speed)
                    feeds.callback(feed.close)
                    watcher = Watcher(source.name, source.origin, self._roster.gallery, self._settings, self._outbox)
                    silence_s = SIGNAL_LOST_AFTER_S / (1 if source.live else min(speed, 1))
                    attachments.append(_Attachment(source.name, feed, watcher, self._pipeline.open(watcher), silence_s))
                while attachments and not self._stop.is_set():
                    arrived.clear()
                    for attachment in attachments:
                        self._take(attachment)
                    events = self._publish()
                    for attachment in attachments:
                        _explain(attachment)
                    attachments = [attachment for attachment in attachments if not attachment.feed.ended]
                    for attachment in attachments:
                        self._beat(attachment)
                    yield from events
                    arrived.wait(min((attachment.feed.wait_s for attachment in attachments), default=0))
            finally:
                # However the loop ends, the last word on the wire is `unknown`.
                for attachment in attachments:
                    self._pipeline.interrupt(attachment.stream, "stopped")
                events = self._publish()
            yield from events

    def _take(self, attachment: _Attachment) -> None:
        stream, watcher, before_t = attachment.stream, attachment.watcher, attachment.stream.clock.t
        watcher.use(self._roster.gallery)
        for chunk in attachment.feed.take():
            if isinstance(chunk, Interruption):
                self._pipeline.interrupt(stream, chunk.reason)
                attachment.advanced_at, before_t = math.inf, stream.clock.t
            elif len(chunk):
                self._pipeline.push(stream, chunk)
        watcher.overrun_samples = attachment.feed.overrun_samples
        now = time.monotonic()
        if attachment.feed.ended:
            self._pipeline.interrupt(stream, "stream_ended")
        elif stream.clock.t <= before_t and now - attachment.advanced_at > attachment.silence_s:
            self._pipeline.interrupt(stream, "signal_lost")
            attachment.advanced_at = math.inf
        elif stream.clock.t > before_t:
            attachment.advanced_at = now
        # A stream whose own clock crawls must not stretch its lease.
        if isinstance(attachment.feed, LiveFeed) and watcher.judge.accepted and now - attachment.renewed_at > LEASE_S:
            self._pipeline.interrupt(stream, "no_evidence")

    def _publish(self) -> list[Event]:
        self._pipeline.flush()
        events = self._outbox.drain()
        if self._publisher:
            for event in events:
                self._publisher.send(event)
        return events

    def _beat(self, attachment: _Attachment) -> None:
        now, watcher = time.monotonic(), attachment.watcher
        if watcher.judge.lease_end_t != attachment.lease_end_t:
            attachment.lease_end_t, attachment.renewed_at = watcher.judge.lease_end_t, now
        if self._publisher and now >= attachment.heartbeat_at:
            heartbeat = watcher.heartbeat(min(now - attachment.advanced_at, LEASE_S) if watcher.judge.accepted else 0.0)
            self._publisher.send(heartbeat)
            # Sooner if the lease just sent would run out first, so that subscribers hear of its renewal.
            lease_s = heartbeat["valid_for_s"] if watcher.judge.accepted else math.inf
            attachment.heartbeat_at = now + min(HEARTBEAT_S, max(lease_s - 0.2, 0.1))


def _explain(attachment: _Attachment) -> None:
    """Say once why a stream cannot be accepted, where only its operator can change that."""
    judge, t = attachment.watcher.judge, attachment.stream.clock.t
    if judge.reason in _NEEDS_ACTION and judge.reason not in attachment.explained and t > _SETTLED_S:
        attachment.explained.add(judge.reason)
        _log.warning("%s: %s", attachment.name, judge.verdict(t).detail)
