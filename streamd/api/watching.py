"""The daemon, on live sources or on recordings."""

import math
import threading
import time
from collections.abc import Collection, Generator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from functools import partial

from streamd.bus.endpoint import default_endpoint
from streamd.bus.publisher import JOINING_S, Publisher
from streamd.daemon.loop import Daemon
from streamd.daemon.roster import Roster
from streamd.daemon.warmup import warm_up
from streamd.decision.rules import FALSE_ACCEPT_RATE, rules_for
from streamd.errors import StreamdError
from streamd.events import TYPES, Event, check_types
from streamd.matcher.model import ModelLike, load_model
from streamd.pipeline.watcher import WatchSettings
from streamd.sources.base import Source
from streamd.sources.options import NO_OPTIONS, SourceOptions
from streamd.sources.registry import SourceLike, is_live, open_recording, open_source
from streamd.store.database import Store, StoreFolder, checked_name

Events = Generator[Event, None, None]


def run(
    *sources: SourceLike,
    user: str | None = None,
    publish: str | None = None,
    types: Collection[str] = ("identity",),
    false_accept_rate: float = FALSE_ACCEPT_RATE,
    store: StoreFolder = None,
    model: ModelLike = None,
    options: SourceOptions = NO_OPTIONS,
    stop: threading.Event | None = None,
) -> Events:
    """Verify `user` on each source, or identify among everyone, until the sources end or `stop` is set.

    Publishes every event on `publish` (by default the default endpoint), and gives those of `types`.
    The daemon runs only while it is iterated: do slow work in a `Subscriber`.
    """
    endpoint = publish or default_endpoint()
    return _start(sources, 1.0, user, endpoint, types, false_accept_rate, store, model, options, stop)


def replay(
    *recordings: SourceLike,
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
    sources = [open_recording(recording, options) for recording in recordings]
    return _start(sources, speed, user, publish, types, false_accept_rate, store, model, options, stop)


def _start(
    sources: Sequence[SourceLike],
    speed: float,
    user: str | None,
    endpoint: str | None,
    types: Collection[str],
    false_accept_rate: float,
    store: StoreFolder,
    model: ModelLike,
    options: SourceOptions,
    stop: threading.Event | None,
) -> Events:
    """Sets everything up now, so that a mistake is raised by the call and not by the first event."""
    check_types(types)
    claim = None if user is None else checked_name(user)
    settings = WatchSettings(claim, rules_for(false_accept_rate), TYPES if endpoint else types)
    live = [source for source in sources if is_live(source)]
    if twice := [source for source in live if live.count(source) > 1]:
        raise StreamdError(f"{twice[0]} is given twice, so its events could not be told apart. Give it once.")
    sources = [source if is_live(source) else open_source(source, options) for source in sources]
    with ExitStack() as stack:
        enrolments = stack.enter_context(Store(store))
        if claim is not None and claim not in [each.user for each in enrolments.users()]:
            raise enrolments.unknown_user(claim)
        publisher = Publisher(endpoint) if endpoint else None
        joined_at = time.monotonic() + (JOINING_S if publisher else 0)
        if publisher:
            stack.callback(publisher.close)
        roster = stack.enter_context(Roster(enrolments, load_model(model)))
        if speed < math.inf:
            warm_up(roster.model)
        time.sleep(max(joined_at - time.monotonic(), 0))
        # All at once, or the first live stream would pile up stale samples while the others are looked for.
        with ThreadPoolExecutor(max(len(live), 1)) as threads:
            opened = [stack.enter_context(each) for each in threads.map(partial(open_source, options=options), sources)]
        events = _watch(Daemon(roster, settings, publisher, stop), opened, speed, types, stack.pop_all())
    next(events)
    return events  # type: ignore[return-value]  # the one None has been taken


def _watch(
    daemon: Daemon, sources: list[Source], speed: float, types: Collection[str], resources: ExitStack
) -> Generator[Event | None, None, None]:
    with resources:
        yield None  # from here on, closing the generator releases everything
        # Unpaced recordings go one at a time, so that memory does not grow with their number.
        for group in [sources] if speed < math.inf else [[source] for source in sources]:
            watching = daemon.watch(group, speed)
            try:
                yield from (event for event in watching if event["type"] in types)
            finally:
                watching.close()  # its last words need the publisher
