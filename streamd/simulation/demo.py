"""The whole story on simulated people, through real LSL and ZeroMQ, with default settings."""

import logging
import tempfile
import threading
import uuid
from collections import deque
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from streamd.api.enrolments import enroll
from streamd.api.watching import run
from streamd.bus.subscriber import Subscriber
from streamd.errors import StreamdError
from streamd.events import Event
from streamd.simulation.person import Person
from streamd.sources.array import ArraySource
from streamd.sources.liblsl import load_pylsl, loopback_settings
from streamd.sources.outlet import play

_PEOPLE = 16
_OWNER_S, _STRANGER_S, _SPEED = 12.0, 10.0, 3.0
_OWNER = "simulated-1"

_log = logging.getLogger(__name__)


def demonstrate() -> Iterator[Event]:
    """The identity events that a subscriber receives. Raises an error if the story does not play out."""
    load_pylsl().set_config_content(loopback_settings(uuid.uuid4().hex))
    with tempfile.TemporaryDirectory(prefix="streamd-demo-") as folder:
        people = enrol_simulated_people(folder)
        stranger = Person(0).read(_STRANGER_S, session=1) + np.array([_OWNER_S, 0, 0])
        gaze = ArraySource(
            np.concatenate([people[0].read(_OWNER_S, session=1), stranger]), "simulated gaze", "simulated"
        )
        _log.info(
            "%s reads for %g s. Then a stranger takes over, with no break in the signal. It plays at %gx.",
            *(_OWNER, _OWNER_S, _SPEED),
        )
        seen = []
        for event in _watch(gaze, folder):
            seen.append(event)
            yield event
    accepted = next((event["t"] for event in seen if event["state"] == "accepted"), _OWNER_S)
    later = [event for event in seen if event["t"] > _OWNER_S]
    if accepted >= _OWNER_S or not later or any(event["state"] == "accepted" for event in later):
        raise StreamdError("The demo did not go as it should. If the machine was very busy, run it again.")
    noticed_s = later[0]["t"] - _OWNER_S
    _log.info(
        "Accepted after %.1f s. The takeover was noticed in %.1f s. All of it was simulated.",
        accepted,
        noticed_s,
    )


def enrol_simulated_people(folder: str) -> list[Person]:
    _log.info("Simulating %d people, and enrolling each from a minute of reading.", _PEOPLE)
    people = [Person(number) for number in range(1, _PEOPLE + 1)]
    for number, person in enumerate(people, 1):
        enroll(f"simulated-{number}", ArraySource(person.read(60), origin="simulated"), store=folder)
    return people


def _watch(gaze: ArraySource, folder: str) -> Iterator[Event]:
    endpoint, stop = f"ipc://{folder}/events", threading.Event()
    with Subscriber(endpoint, types=["identity"]) as subscriber, ThreadPoolExecutor(2) as threads:
        try:
            player = threads.submit(play, gaze, "demo", speed=_SPEED, stop=stop)
            daemon = threads.submit(deque, run("lsl:demo", user=_OWNER, publish=endpoint, store=folder, stop=stop), 0)
            while not (player.done() or daemon.done()):
                if event := subscriber.receive(0.1):
                    yield event
        finally:
            stop.set()
        player.result()
        daemon.result()
