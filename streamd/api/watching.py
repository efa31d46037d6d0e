"""The daemon, on live sources or on recordings."""

import math
import threading
from collections.abc import Callable, Collection, Generator, Iterator, Sequence
from contextlib import ExitStack, closing
from dataclasses import replace
from datetime import datetime
from pathlib import Path
from typing import cast
from urllib.parse import quote

from streamd.bus.control import ControlServer
from streamd.bus.endpoint import default_endpoint
from streamd.bus.keys import PathLike
from streamd.bus.publisher import Publisher
from streamd.daemon.arrivals import Arrivals, StreamSettings
from streamd.daemon.auditor import Auditor
from streamd.daemon.challenges import Challenges
from streamd.daemon.loop import Daemon, Service
from streamd.daemon.requests import Requests
from streamd.daemon.roster import Roster
from streamd.daemon.systemd import Watchdog
from streamd.daemon.unpaced import rush
from streamd.decision.rules import FALSE_ACCEPT_RATE, rules_for
from streamd.enrolment.templates import load_gallery
from streamd.errors import StreamdError, make_writable
from streamd.events import TYPES, Event, check_types
from streamd.matcher.model import ModelLike, load_model
from streamd.pipeline.warmup import warm_up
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
    keys: PathLike = None,
    record: PathLike = None,
    metrics: int | None = None,
    require_liveness: float | None = None,
    allow_repeats: bool = False,
    types: Collection[str] = ("identity",),
    false_accept_rate: float = FALSE_ACCEPT_RATE,
    store: StoreFolder = None,
    model: ModelLike = None,
    options: SourceOptions = NO_OPTIONS,
    stop: threading.Event | None = None,
) -> Events:
    """Verify `user` on each source, or identify among everyone, until the sources end or `stop` is set.

    Publishes every event on `publish` (by default the default endpoint), and gives those of `types`.
    `record` is a CSV file to save the one stream in, or a folder for a file each. `keys` is the folder of keys for
    a TCP endpoint, and `metrics` a loopback port for Prometheus. With `require_liveness`, acceptance needs a challenge
    passed within that many seconds. `allow_repeats` lets live gaze repeat an enrolment.
    The daemon runs only while it is iterated: do slow work in a `Subscriber`.
    """
    wanted, endpoint = _settle(sources, user, options), publish or default_endpoint()
    if require_liveness is not None and not require_liveness > 0:
        raise StreamdError(f"--require-liveness is {require_liveness:g}. Give seconds above zero.")
    settings = replace(_watching(false_accept_rate, types, TYPES), liveness_required_s=require_liveness)
    recording = _recording(Path(record), wanted) if record else None
    with ExitStack() as stack:
        enrolments = stack.enter_context(_store_for(wanted, store))
        publisher = stack.enter_context(closing(Publisher(endpoint, keys)))
        control = stack.enter_context(closing(ControlServer(endpoint, keys)))
        roster, arrivals = _prepare(stack, enrolments, model, wanted, 1.0, guarded=not allow_repeats)
        auditor = stack.enter_context(closing(Auditor(enrolments.folder)))
        challenges = Challenges(require_liveness)
        requests = Requests(control, roster, challenges, publisher.run_id)
        services: list[Service] = [requests, challenges, auditor, Watchdog()]
        if metrics is not None:
            from streamd.daemon.metrics import Metrics

            services.append(stack.enter_context(closing(Metrics(metrics))))
        publisher.let_subscribers_join()
        arrivals.open()
        return _start(stack, Daemon(roster, settings, publisher, arrivals, recording, services), types, stop)


def replay(
    *recordings: SourceLike | StreamSettings,
    speed: float = math.inf,
    user: str | None = None,
    publish: str | None = None,
    keys: PathLike = None,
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
    wanted, settings = (
        _settle(recordings, user, options),
        _watching(false_accept_rate, types, TYPES if publish else types),
    )
    with ExitStack() as stack:
        enrolments = stack.enter_context(_store_for(wanted, store))
        if speed == math.inf and not publish:
            return rush(wanted, load_gallery(enrolments, load_model(model)), settings, stop)
        publisher = stack.enter_context(closing(Publisher(publish, keys))) if publish else None
        roster, arrivals = _prepare(stack, enrolments, model, wanted, speed, guarded=False)
        if publisher:
            publisher.let_subscribers_join()
        arrivals.open()
        return _start(stack, Daemon(roster, settings, publisher, arrivals, None, ()), types, stop)


def _watching(false_accept_rate: float, given: Collection[str], built: Collection[str]) -> WatchSettings:
    check_types(given)
    return WatchSettings(None, rules_for(false_accept_rate), built)


def _store_for(wanted: list[StreamSettings], folder: StoreFolder) -> Store:
    with Store(folder) as store:
        for claim in {each.user for each in wanted}:
            if claim is not None and not store.holds(claim):
                raise store.unknown_user(claim)
    return store


def _prepare(
    stack: ExitStack, store: Store, model: ModelLike, wanted: list[StreamSettings], speed: float, guarded: bool
) -> tuple[Roster, Arrivals]:
    """All that is slow, before any stream is opened."""
    roster = stack.enter_context(Roster(store, load_model(model), {each.user for each in wanted}, guarded))
    warm_up(roster.model)
    return roster, stack.enter_context(closing(Arrivals(wanted, speed)))


def _start(stack: ExitStack, daemon: Daemon, types: Collection[str], stop: threading.Event | None) -> Events:
    """Hand `stack` over to the events. It is set up already, so a mistake is raised by the call, not by an event."""
    watching = stack.enter_context(closing(daemon.watch(stop or threading.Event())))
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
