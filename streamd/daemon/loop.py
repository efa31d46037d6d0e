"""The daemon's one loop: take samples, run the pipeline, publish."""

import threading
import time
from collections.abc import Callable, Generator, Sequence
from dataclasses import replace
from typing import Protocol

from streamd.bus.publisher import Publisher
from streamd.daemon.arrivals import Arrivals, StreamSettings
from streamd.daemon.attachment import TICK_S, Attachment
from streamd.daemon.feeds import LiveFeed, RecordedFeed
from streamd.daemon.roster import Roster
from streamd.events import Event, is_result
from streamd.pipeline.core import Pipeline
from streamd.pipeline.outbox import Outbox
from streamd.pipeline.watcher import Watcher, WatchSettings
from streamd.sources.recorder import Recorder

_MOST_THREADED = 8  # streams


class Service(Protocol):
    def tick(self, attachments: list[Attachment], decisions: list[Event]) -> None:
        """Called in the loop, with new identity events and challenge results. It must not wait; errors are fatal."""


class Daemon:
    """Watches sources until they end, or until `stop` is set."""

    def __init__(
        self,
        roster: Roster,
        settings: WatchSettings,
        publisher: Publisher | None,
        arrivals: Arrivals,
        record: Callable[[str], Recorder] | None,
        services: Sequence[Service],
    ) -> None:
        self._roster, self._settings, self._publisher, self._arrivals = roster, settings, publisher, arrivals
        self._record, self._services, self._decisions = record, services, list[Event]()
        self._pipeline, self._outbox, self._attachments = Pipeline(roster.model), Outbox(), list[Attachment]()

    def watch(self, stop: threading.Event) -> Generator[Event, None, None]:
        """Every event but heartbeats, which exist only on the wire."""
        arrivals, tick_at = self._arrivals, 0.0
        try:
            while (self._attachments or arrivals.expected) and not stop.is_set():
                arrivals.arrived.clear()
                while arrivals.ready:
                    self._attach(*arrivals.ready.popleft())
                now = time.monotonic()
                ticking, tick_at = (True, now + TICK_S) if now >= tick_at else (False, tick_at)
                for attachment in self._attachments:
                    if ticking or attachment.feed.due:
                        self._take(attachment, now)
                events = self._publish()
                if ticking:
                    events += self._tick(now)
                yield from events
                arrivals.arrived.wait(min([TICK_S, *(attachment.feed.wait_s for attachment in self._attachments)]))
        finally:
            # However the loop ends, the last word on the wire is `unknown`.
            for attachment in (ending := self._attachments):
                attachment.end("stopped")
            events = self._publish()
            for attachment in ending:
                attachment.feed.join()
        self._serve()
        yield from events

    def _attach(self, settings: StreamSettings, feed: LiveFeed | RecordedFeed) -> None:
        source = feed.source
        scanpaths = self._roster.scanpaths if source.live else None  # a file does not claim to be anything else
        watching = replace(self._settings, claim=settings.user, scanpaths=scanpaths)
        watcher = Watcher(source.name, source.origin, self._roster.gallery, watching, self._outbox)
        recorder = self._record(source.name) if self._record else None
        self._attachments.append(Attachment(settings, feed, watcher, self._pipeline, recorder))

    def _take(self, attachment: Attachment, now: float) -> None:
        attachment.watcher.use(self._roster.gallery)
        try:
            chunks = attachment.feed.take()
        except Exception as error:
            attachment.end("source_failed")
            return self._arrivals.recover(attachment.settings, attachment.name, error)
        for chunk in chunks:
            attachment.give(chunk, now)
        if attachment.feed.ended:
            attachment.end("stream_ended")

    def _tick(self, now: float) -> list[Event]:
        self._roster.check()
        for attachment in self._attachments:
            attachment.feed.crowded = len(self._attachments) > _MOST_THREADED
            attachment.keep_time(now)
        events = self._publish()
        self._serve()
        events += self._publish()
        if self._publisher:
            everyone = self._publisher.newcomers()
            for attachment in self._attachments:
                if everyone or now >= attachment.heartbeat_at:
                    self._publisher.send(attachment.heartbeat(now))
        return events

    def _serve(self) -> None:
        decisions, self._decisions = self._decisions, []
        for service in self._services:
            service.tick(self._attachments, decisions)

    def _publish(self) -> list[Event]:
        self._pipeline.flush()
        events = self._outbox.drain()
        if self._publisher:
            for event in events:
                self._publisher.send(event)
        self._decisions += [event for event in events if event["type"] == "identity" or is_result(event)]
        if ended := [attachment for attachment in self._attachments if attachment.ended]:
            self._attachments = [attachment for attachment in self._attachments if not attachment.ended]
            for attachment in ended:
                if self._publisher:
                    self._publisher.send(attachment.heartbeat(time.monotonic()))
                if attachment.recorder:
                    attachment.recorder.close()
        return events
