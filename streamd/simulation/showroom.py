"""The demo behind the console: three desks of simulated people, for as long as anyone wants to look."""

import logging
import tempfile
import threading
from collections.abc import Iterator
from contextlib import closing

from streamd.api.enrolments import enroll
from streamd.api.watching import run
from streamd.console.process import Console
from streamd.daemon.arrivals import StreamSettings
from streamd.events import Event
from streamd.simulation.demo import enrol_simulated_people
from streamd.simulation.observer import Observer
from streamd.simulation.person import Person
from streamd.sources.array import ArraySource

_TURN_S = 20.0

_log = logging.getLogger(__name__)


def exhibit(port: int, stop: threading.Event) -> Iterator[Event]:
    """Identity events, until `stop` is set."""
    with tempfile.TemporaryDirectory(prefix="streamd-demo-") as folder:
        people, endpoint = enrol_simulated_people(folder), f"ipc://{folder}/events"
        for number, person in enumerate(people, 1):
            enroll(f"simulated-{number}", ArraySource(person.follow_dots(40)), store=folder, force=True)
        desks = {
            Observer("desk 1, shared", people[4], Person(0), turn_s=_TURN_S): "simulated-5",
            Observer("desk 2, owner", people[10]): "simulated-11",
            Observer("desk 3, visitor", Person(23)): None,
        }
        streams, types = [StreamSettings(*desk) for desk in desks.items()], ["identity", "challenge"]
        with (
            Console(endpoint, port=port, store=folder) as console,
            closing(run(*streams, publish=endpoint, store=folder, types=types, stop=stop)) as events,
        ):
            _log.info("The console is at %s", console.address)
            _log.info("Everyone there is simulated. Challenge desks 1 and 2, and enrol the visitor. Ctrl-C stops it.")
            for event in events:
                if event["type"] == "identity":
                    yield event
                else:
                    next(desk for desk in desks if desk.name == event["stream"]).show(event["dot_deg"])
