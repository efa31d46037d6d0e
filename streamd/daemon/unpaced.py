"""Recordings as fast as they can be read: the daemon without its clock."""

import threading
from collections.abc import Generator, Sequence
from dataclasses import replace

from streamd.daemon.arrivals import StreamSettings
from streamd.events import Event
from streamd.matcher.gallery import Gallery
from streamd.pipeline.core import Pipeline
from streamd.pipeline.outbox import Outbox
from streamd.pipeline.watcher import Watcher, WatchSettings
from streamd.sources.registry import open_source


def rush(
    wanted: Sequence[StreamSettings], gallery: Gallery, settings: WatchSettings, stop: threading.Event | None
) -> Generator[Event, None, None]:
    """One recording after another, so that memory does not grow with their number."""
    pipeline, outbox = Pipeline(gallery.model), Outbox()
    try:
        for each in wanted:
            with open_source(each.source) as source:
                stream = pipeline.open(
                    Watcher(source.name, source.origin, gallery, replace(settings, claim=each.user), outbox)
                )
                for chunk in source.chunks():
                    pipeline.feed(stream, chunk)
                    yield from outbox.drain()
                    if stop and stop.is_set():
                        return
            pipeline.interrupt(stream, "stream_ended")
    except Exception:  # what came before a damaged file still counts
        pipeline.flush()
        yield from outbox.drain()
        raise
    pipeline.flush()
    yield from outbox.drain()
