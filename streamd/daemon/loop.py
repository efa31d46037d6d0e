"""The daemon's one loop: take samples, run the pipeline, publish."""

import logging
import math
import threading
import time
from collections.abc import Callable, Generator
from dataclasses import dataclass, replace

from streamd.arrays import Floats
from streamd.bus.publisher import Publisher
from streamd.daemon.arrivals import Arrivals, StreamSettings
from streamd.daemon.feeds import LiveFeed, RecordedFeed
from streamd.daemon.roster import Roster
from streamd.decision.rules import LEASE_S, REASONS
from streamd.errors import printable
from streamd.events import Event
from streamd.pipeline.core import Pipeline, Stream
from streamd.pipeline.watcher import Outbox, Watcher, WatchSettings
from streamd.sources.base import Interruption
from streamd.sources.recorder import Recorder

HEARTBEAT_S = 1.0

_TICK_S = 0.05  # how often timers are looked at
_NO_DATA_AFTER_S = 3.0
_MOST_THREADED = 8  # streams

_log = logging.getLogger(__name__)


@dataclass
class _Attachment:
    """A source as the loop sees it. The times are the wall clock's."""

    settings: StreamSettings
    feed: LiveFeed | RecordedFeed
    watcher: Watcher
    stream: Stream
    recorder: Recorder | None
    attached_at: float  # infinite once a sample has come, or the lack of one has been reported
    advanced_at: float = math.inf  # when stream time last moved; infinite once its silence has been reported
    renewed_at: float = 0.0
    lease_end_t: float = 0.0
    heartbeat_at: float = 0.0
    ended: bool = False


class Daemon:
    """Watches sources until they end, or until `stop` is set."""

    def __init__(
        self,
        roster: Roster,
        settings: WatchSettings,
        publisher: Publisher | None,
        arrivals: Arrivals,
        record: Callable[[str], Recorder] | None,
    ) -> None:
        self._record = record
        self._roster, self._settings, self._publisher, self._arrivals = roster, settings, publisher, arrivals
        self._pipeline, self._outbox, self._attachments = Pipeline(roster.model), Outbox(), list[_Attachment]()

    def watch(self, stop: threading.Event) -> Generator[Event, None, None]:
        """Every event but heartbeats, which exist only on the wire."""
        arrivals, tick_at = self._arrivals, 0.0
        try:
            while (self._attachments or arrivals.expected) and not stop.is_set():
                arrivals.arrived.clear()
                while arrivals.ready:
                    self._attach(*arrivals.ready.popleft())
                now = time.monotonic()
                ticking, tick_at = (True, now + _TICK_S) if now >= tick_at else (False, tick_at)
                for attachment in self._attachments:
                    if ticking or attachment.feed.due:
                        self._take(attachment, now)
                events = self._publish()
                self._release()
                for attachment in self._attachments if ticking else ():
                    self._keep_time(attachment, now)
                yield from events
                arrivals.arrived.wait(min([_TICK_S, *(attachment.feed.wait_s for attachment in self._attachments)]))
        finally:
            # However the loop ends, the last word on the wire is `unknown`.
            for attachment in self._attachments:
                self._end(attachment, "stopped")
            events = self._publish()
            ended = self._attachments
            self._release()
            for attachment in ended:
                attachment.feed.join()
        yield from events

    def _attach(self, settings: StreamSettings, feed: LiveFeed | RecordedFeed) -> None:
        source, watching = feed.source, replace(self._settings, claim=settings.user)
        watcher = Watcher(source.name, source.origin, self._roster.gallery, watching, self._outbox)
        recorder = self._record(source.name) if self._record else None
        self._attachments.append(
            _Attachment(settings, feed, watcher, self._pipeline.open(watcher), recorder, time.monotonic())
        )

    def _take(self, attachment: _Attachment, now: float) -> None:
        feed = attachment.feed
        attachment.watcher.use(self._roster.gallery)
        try:
            chunks = feed.take()
        except Exception as error:
            self._end(attachment, "source_failed")
            return self._arrivals.recover(attachment.settings, feed.source.name, error)
        for chunk in chunks:
            self._feed(attachment, chunk, now)
        if feed.ended:
            self._end(attachment, "stream_ended")

    def _feed(self, attachment: _Attachment, chunk: Floats | Interruption, now: float) -> None:
        """All that the pipeline is given is recorded too, so a replay makes the same decisions."""
        if self._pipeline.feed(attachment.stream, chunk):
            attachment.advanced_at, attachment.attached_at = now, math.inf
        elif isinstance(chunk, Interruption):
            attachment.advanced_at = math.inf
        if attachment.recorder:
            attachment.recorder.add(chunk)

    def _end(self, attachment: _Attachment, reason: str) -> None:
        if not attachment.ended:
            attachment.ended = True
            self._pipeline.interrupt(attachment.stream, reason)
            attachment.feed.close()

    def _release(self) -> None:
        """Let go of the streams that have ended, now that their last events are out."""
        if ended := [attachment for attachment in self._attachments if attachment.ended]:
            self._attachments = [attachment for attachment in self._attachments if not attachment.ended]
            for attachment in ended:
                if attachment.recorder:
                    attachment.recorder.close()

    def _publish(self) -> list[Event]:
        self._pipeline.flush()
        events = self._outbox.drain()
        if self._publisher:
            for event in events:
                self._publisher.send(event)
        return events

    def _keep_time(self, attachment: _Attachment, now: float) -> None:
        """What the wall clock decides. An interruption goes out on the next turn, which comes at once."""
        watcher, judge, idle_s = attachment.watcher, attachment.watcher.judge, now - attachment.advanced_at
        watcher.overrun_samples = attachment.feed.overrun_samples
        attachment.feed.crowded = len(self._attachments) > _MOST_THREADED
        watcher.explain()
        if attachment.recorder:
            attachment.recorder.tick()
        if now - attachment.attached_at > _NO_DATA_AFTER_S:
            attachment.attached_at = math.inf
            self._feed(attachment, Interruption("no_data"), now)
            _log.warning("%s: %s", printable(attachment.feed.source.name), REASONS["no_data"])
        if judge.lease_end_t != attachment.lease_end_t:
            attachment.lease_end_t, attachment.renewed_at = judge.lease_end_t, now
        # A stream whose own clock crawls must not stretch its lease.
        stretched = (
            attachment.feed.source.live and judge.accepted and now - attachment.renewed_at > LEASE_S - 2 * _TICK_S
        )
        if stretched or idle_s > attachment.feed.silence_s:
            self._feed(attachment, Interruption("no_evidence" if stretched else "signal_lost"), now)
            self._arrivals.arrived.set()
        elif self._publisher and now >= attachment.heartbeat_at:
            heartbeat = watcher.heartbeat(max(idle_s, 0.0))
            self._publisher.send(heartbeat)
            # Sooner if the lease just sent would run out first, so that subscribers hear of its renewal.
            lease_s = heartbeat["valid_for_s"] if judge.accepted else math.inf
            attachment.heartbeat_at = now + min(HEARTBEAT_S - _TICK_S / 2, lease_s - 0.25)
