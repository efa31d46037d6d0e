"""A client's end of the bus."""

import logging
import math
import time
from collections.abc import Collection, Iterator
from contextlib import ExitStack, closing
from typing import Self

import msgpack
import zmq

from streamd.bus.client import Connection
from streamd.bus.endpoint import default_endpoint
from streamd.bus.keys import PathLike
from streamd.errors import StreamdError
from streamd.events import SCHEMA, TYPES, Event, check_types

SILENCE_S = 2.5  # two heartbeats missed

_STATE_TYPES = ("identity", "heartbeat")
_Stream = tuple[str, str]  # a daemon's endpoint, and one of its streams

_log = logging.getLogger(__name__)


def _gist(event: Event) -> object:
    return event["state"], event["user"], event.get("liveness_t"), event.get("reason") == "liveness_required"


class Subscriber:
    """Follows daemons, and fails closed. An endpoint is text, or for TCP may be a pair of it and its key file.

    When a lease runs out or heartbeats stop, it gives an `unknown` identity event of its own. An `accepted`
    event that expired on its way here is given as `unknown` too. Each event's `daemon` is its endpoint.
    """

    def __init__(
        self, *endpoints: str | tuple[str, PathLike], types: Collection[str] = TYPES, key: PathLike = None
    ) -> None:
        check_types(types)
        keys = dict((each, key) if isinstance(each, str) else each for each in endpoints or [default_endpoint()])
        self.endpoints, self._types, self._poller = list(keys), types, zmq.Poller()
        with ExitStack() as stack:
            self._connections = [stack.enter_context(closing(Connection(zmq.SUB, *each))) for each in keys.items()]
            self._resources = stack.pop_all()
        for connection in self._connections:
            for topic in {*types, *_STATE_TYPES}:
                connection.socket.subscribe(topic)
            for socket in (connection.socket, connection.monitor):
                self._poller.register(socket, zmq.POLLIN)
        self._latest: dict[_Stream, Event] = {}
        self._expires_at: dict[_Stream, float] = {}
        self._complain_at = time.monotonic() + SILENCE_S

    def receive(self, timeout_s: float = math.inf) -> Event | None:
        """The next event, or None if there is none in time. Raises an error if a daemon refuses the key."""
        deadline = time.monotonic() + timeout_s
        while True:
            stream = min(self._expires_at, key=self._expires_at.__getitem__, default=None)
            expires_at = math.inf if stream is None else self._expires_at[stream]
            wait_s = min(deadline, expires_at, self._complain_at) - time.monotonic()
            ready = dict(self._poller.poll(math.ceil(1000 * min(max(wait_s, 0), 60))))
            self._check(ready)
            sender = next((each for each in self._connections if each.socket in ready), None)
            # A word from that daemon may renew the lease, but no other daemon's traffic may hide its end.
            silent = stream is not None and not any(
                each.endpoint == stream[0] and each.socket in ready for each in self._connections
            )
            if stream is not None and expires_at + (0 if silent else SILENCE_S) <= time.monotonic():
                event: Event | None = self._lapse(stream)
            elif sender:
                self._connections.append(self._connections.pop(self._connections.index(sender)))  # take turns
                event = self._note(msgpack.unpackb(sender.socket.recv_multipart()[-1]), sender.endpoint)
            elif time.monotonic() >= deadline:
                return None
            else:
                continue
            if event and event["type"] in self._types:
                return event

    def accepted_user(self, stream: str, daemon: str | None = None) -> str | None:
        """Who is accepted on `stream` (of the first daemon, by default) now. Discards events that are waiting."""
        while self.receive(0):
            pass
        key = (daemon or self.endpoints[0], stream)
        fresh = time.monotonic() < self._expires_at.get(key, 0)
        return self._latest[key]["user"] if fresh and self._latest[key]["state"] == "accepted" else None

    def _check(self, ready: Collection[object]) -> None:
        complaining = time.monotonic() >= self._complain_at
        for connection in self._connections:
            if connection.monitor in ready:
                connection.check()
            if complaining and not connection.connected:
                _log.warning("No daemon answers at %s. Waiting for streamd run to publish there.", connection.endpoint)
        self._complain_at = math.inf if complaining else self._complain_at

    def _note(self, event: Event, daemon: str) -> Event | None:
        if event["schema"] != SCHEMA:
            raise StreamdError(f"The daemon sends schema {event['schema']}, not {SCHEMA}. Use one version of streamd.")
        event["daemon"] = daemon
        if event["type"] not in _STATE_TYPES:
            return event
        before = self._latest.get(stream := (daemon, event["stream"]))
        self._latest[stream] = event
        self._expires_at.pop(stream, None)
        if event["state"] != "unknown":
            lease_s = event["valid_for_s"] if event["state"] == "accepted" else SILENCE_S
            left_s = min(lease_s, SILENCE_S) - max(time.time() - event["sent_unix_s"], 0)
            self._expires_at[stream] = time.monotonic() + left_s
            event = event if left_s > 0 else self._lapse(stream)
        if "heartbeat" in self._types:
            return event
        # Whoever follows identity events alone must still learn of a change that they joined too late for.
        changed = before is None or _gist(before) != _gist(event)
        return {**event, "type": "identity"} if changed else None

    def _lapse(self, stream: _Stream) -> Event:
        del self._expires_at[stream]
        self._latest[stream] = {
            **self._latest[stream],
            "type": "identity",
            "state": "unknown",
            "user": None,
            "score": None,
            "reason": "daemon_silent",
            "detail": "The daemon did not renew its last word in time.",
            "valid_for_s": 0.0,
        }
        return self._latest[stream]

    def __iter__(self) -> Iterator[Event]:
        while event := self.receive():
            yield event

    def close(self) -> None:
        self._resources.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
