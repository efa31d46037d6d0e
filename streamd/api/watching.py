"""The daemon, on live sources or on recordings."""

import math
import os
import threading
import time
from collections.abc import Callable, Collection, Generator, Iterator, Sequence
from contextlib import ExitStack, closing
from datetime import datetime
from pathlib import Path
from typing import cast
from urllib.parse import quote

from streamd.bus.endpoint import default_endpoint
from streamd.bus.publisher import JOINING_S, Publisher
from streamd.daemon.arrivals import Arrivals, StreamSettings
from streamd.daemon.loop import Daemon
from streamd.daemon.roster import Roster
from streamd.daemon.unpaced import rush
from streamd.daemon.warmup import warm_up
from streamd.decision.rules import FALSE_ACCEPT_RATE, rules_for
from streamd.enrolment.templates import load_gallery
from streamd.errors import StreamdError, make_writable
from streamd.events import TYPES, Event, check_types
from streamd.matcher.model import ModelLike, load_model
from streamd.pipeline.watcher import WatchSettings
from streamd.sources.options import NO_OPTIONS, SourceOptions
from streamd.sources.recorder import Recorder
from streamd.sources.registry import SourceLike, is_live, is_wildcard, open_source, refuse_live
from streamd.store.database import Store, StoreFolder, checked_name

Events = Generator[Event, None, None]


def run(
    *sources: SourceLike | StreamSettings,
    user: str | None = None,
    publish: str | None = None,
    record: str | os.PathLike[str] | None = None,
    types: Collection[str] = ("identity",),
    false_accept_rate: float = FALSE_ACCEPT_RATE,
    store: StoreFolder = None,
    model: ModelLike = None,
    options: SourceOptions = NO_OPTIONS,
    stop: threading.Event | None = None,
) -> Events:
    """Verify `user` on each source, or identify among everyone, until the sources end or `stop` is set.

    Publishes every event on `publish` (by default the default endpoint), and gives those of `types`.
    `record` is a CSV file to save the one stream in, or a folder for a file each.
    The daemon runs only while it is iterated: do slow work in a `Subscriber`.
    """
    endpoint = publish or default_endpoint()
    return _start(sources, 1.0, user, endpoint, types, false_accept_rate, store, model, options, stop, record)


def replay(
    *recordings: SourceLike | StreamSettings,
    speed: float = math.inf,
    user: str | None = None,
    publish: str | None = None,
    types: Collection[str] = ("identity",),
    false_accept_rate: float = FALSE_ACCEPT_RATE,
    store: StoreFolder = None,
    model: ModelLike = None,
    options: SourceOptions = NO_OPTIONS,
    stop: threading.Event | None = None,
) -> Events:
    """As `run`, on recordings at `speed` times real time. It publishes only if given an endpoint."""
    for each in recordings:
        refuse_live(each.source if isinstance(each, StreamSettings) else each)
    return _start(recordings, speed, user, publish, types, false_accept_rate, store, model, options, stop)


def _start(
    sources: Sequence[SourceLike | StreamSettings],
    speed: float,
    user: str | None,
    endpoint: str | None,
    types: Collection[str],
    false_accept_rate: float,
    store: StoreFolder,
    model: ModelLike,
    options: SourceOptions,
    stop: threading.Event | None,
    record: str | os.PathLike[str] | None = None,
) -> Events:
    """Sets everything up now, so that a mistake is raised by the call and not by the first event."""
    check_types(types)
    settings = WatchSettings(None, rules_for(false_accept_rate), TYPES if endpoint else types)
    wanted = _settle(sources, user, options)
    recording = _recording(Path(record), wanted) if record else None
    with ExitStack() as stack:
        enrolments = stack.enter_context(Store(store))
        for claim in {each.user for each in wanted}:
            if claim is not None and not enrolments.holds(claim):
                raise enrolments.unknown_user(claim)
        if speed == math.inf and not endpoint:
            return rush(wanted, load_gallery(enrolments, load_model(model)), settings, stop)
        publisher = stack.enter_context(closing(Publisher(endpoint))) if endpoint else None
        joined_at = time.monotonic() + (JOINING_S if publisher else 0)
        roster = stack.enter_context(Roster(enrolments, load_model(model)))
        warm_up(roster.model)
        time.sleep(max(joined_at - time.monotonic(), 0))
        arrivals = stack.enter_context(closing(Arrivals(wanted, speed)))
        arrivals.open()
        watching = stack.enter_context(
            closing(Daemon(roster, settings, publisher, arrivals, recording).watch(stop or threading.Event()))
        )
        events = _holding(stack.pop_all(), (event for event in watching if event["type"] in types))
    next(events)
    return cast(Events, events)


def _settle(
    sources: Sequence[SourceLike | StreamSettings], user: str | None, options: SourceOptions
) -> list[StreamSettings]:
    """Give each source its claim and options, and open those that are files."""
    wanted, live = [], set()
    for given in sources:
        each = given if isinstance(given, StreamSettings) else StreamSettings(given)
        claim, own = user if each.user is None else each.user, options.overridden_by(each.options)
        if each.source in live:
            raise StreamdError(f"{each.source} is given twice, so its events could not be told apart. Give it once.")
        if is_live(each.source):
            live.add(each.source)
        source = each.source if each.source in live else open_source(each.source, own)
        wanted.append(StreamSettings(source, None if claim is None else checked_name(claim), own))
    if not wanted:
        raise StreamdError("There is nothing to watch. Give a SOURCE, or list [[streams]] in a --config file.")
    return wanted


def _recording(path: Path, wanted: list[StreamSettings]) -> Callable[[str], Recorder]:
    if path.suffix.lower() != ".csv":
        make_writable(path)
        return lambda name: Recorder(path / f"{quote(name, safe='')[-150:]}_{datetime.now():%Y%m%dT%H%M%S.%f}.csv")
    if len(wanted) > 1 or is_wildcard(wanted[0].source) or path.exists():
        raise StreamdError(
            f"{path} exists, or there are several streams to record. Give --record a new file, or a folder."
        )
    make_writable(path.parent)
    return lambda _: Recorder(path)


def _holding(resources: ExitStack, events: Iterator[Event]) -> Generator[Event | None, None, None]:
    with resources:
        yield None  # from here on, closing the generator releases everything
        yield from events
