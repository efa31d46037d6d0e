"""One open page. Its threads and sockets are its own, so a page that stops reading holds up only itself."""

import itertools
import logging
import threading
from collections.abc import Callable
from contextlib import closing, suppress
from typing import TYPE_CHECKING, Any

import numpy as np
import orjson
from websockets.exceptions import ConnectionClosed
from websockets.sync.server import ServerConnection

from streamd.bus.control import ControlClient
from streamd.bus.subscriber import Subscriber
from streamd.console.settings import Settings
from streamd.errors import StreamdError
from streamd.sources.base import Interruption
from streamd.sources.options import SourceOptions
from streamd.sources.tapped import TappedSource
from streamd.store.database import Store

if TYPE_CHECKING:
    from streamd.console.guide import Guide

_OF_EVERY_STREAM = ("identity", "heartbeat")
_DRAWN_HZ = 250  # gaze is thinned to this
_MOST_PEOPLE = 1000  # listed


class Visit:
    def __init__(self, connection: ServerConnection, settings: Settings) -> None:
        self._connection, self._settings, self._left = connection, settings, threading.Event()
        self._stream: str | None = None  # the one that the page shows
        self._guide: Guide | None = None

    def run(self) -> None:
        """Until the page leaves."""
        for job in (self._relay_events, self._relay_closeups, self._relay_people):
            threading.Thread(target=self._keep, args=[job], daemon=True).start()
        try:
            with suppress(ConnectionClosed):
                for message in self._connection:
                    self._obey(message)
        finally:
            self._left.set()
            self._end_enrolment()

    def send(self, kind: str, **fields: Any) -> None:
        with suppress(ConnectionClosed):
            self._connection.send(orjson.dumps({"kind": kind, **fields}, option=orjson.OPT_SERIALIZE_NUMPY), text=True)

    def _obey(self, message: str | bytes) -> None:
        try:
            match orjson.loads(message):
                case {"do": "watch", "stream": str(stream)}:
                    self._stream = stream
                case {"do": "challenge"}:
                    self._ask("challenge")
                case {"do": "begin", "challenge": str(identifier)}:
                    with suppress(StreamdError):  # another page was first, and this one gets the dots too
                        self._ask("begin", challenge=identifier)
                case {"do": "enrol", "name": str(name), "replace": bool(replace), "consent": True} if self._stream:
                    from streamd.console.guide import Guide  # it brings in the whole pipeline

                    self._end_enrolment()
                    self._guide = Guide(self._settings, self._source, name, replace, self.send)
                case {"do": "continue"} if self._guide:
                    self._guide.go_on()
                case {"do": "cancel"}:
                    self._end_enrolment()
                case _:
                    raise StreamdError("The console did not understand that. Reload the page.")
        except (StreamdError, orjson.JSONDecodeError) as error:
            self.send("error", error=str(error))

    def _ask(self, command: str, **arguments: Any) -> None:
        with closing(ControlClient(self._settings.endpoint, self._settings.key)) as client:
            client.ask(command, stream=self._stream, **arguments)

    def _source(self) -> TappedSource:
        options = SourceOptions(connect=self._settings.endpoint, key=self._settings.key)
        return TappedSource(f"daemon:{self._stream}", options)

    def _end_enrolment(self) -> None:
        if self._guide:
            self._guide.cancel()
        self._guide = None

    def _keep(self, job: Callable[[], None]) -> None:
        """The daemon may not have started yet, and streams come and go. The page notices the silence."""
        while not self._left.is_set():
            try:
                job()
            except StreamdError as error:
                logging.getLogger(__name__).debug("%s", error)
                self._left.wait(0.5)

    def _relay_events(self) -> None:
        with Subscriber(self._settings.endpoint, key=self._settings.key) as subscriber:
            while not self._left.is_set():
                event = subscriber.receive(0.2)
                if event and (event["type"] in _OF_EVERY_STREAM or event["stream"] == self._stream):
                    self.send("event", event=event)

    def _relay_closeups(self) -> None:
        if (stream := self._stream) is None:
            self._left.wait(0.05)
            return
        with self._source() as source, closing(ControlClient(self._settings.endpoint, self._settings.key)) as client:
            for polls in itertools.count():
                if self._left.is_set() or stream != self._stream:
                    return
                pieces = [piece for piece in source.waiting() if not isinstance(piece, Interruption)]
                gaze = np.concatenate([np.empty((0, 3)), *pieces])
                if len(gaze := gaze[np.isfinite(gaze[:, 0])]):
                    _, firsts = np.unique(np.floor(gaze[:, 0] * _DRAWN_HZ), return_index=True)
                    self.send("gaze", stream=stream, samples=gaze[firsts].round(3))
                if polls % 3 == 0:
                    self.send("view", **client.ask("view", stream=stream))

    def _relay_people(self) -> None:
        with Store(self._settings.store) as store:
            revision = None
            while not self._left.is_set():
                if revision != (revision := store.revision()):
                    people = store.users()
                    self.send("people", people=people[:_MOST_PEOPLE], count=len(people))
                self._left.wait(0.5)
