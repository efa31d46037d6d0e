"""A client's end of the bus."""

import math
import time
from collections.abc import Collection, Iterator
from typing import Self

import msgpack
import zmq

from streamd.bus.endpoint import default_endpoint, socket_path
from streamd.errors import StreamdError
from streamd.events import SCHEMA, TYPES, Event, check_types

SILENCE_S = 2.5  # two heartbeats missed

_STATE_TYPES = ("identity", "heartbeat")


class Subscriber:
    """Follows a daemon, and fails closed.

    When a lease runs out or heartbeats stop, it gives an `unknown` identity event of its own. An `accepted`
    event that expired on its way here is given as `unknown` too.
    """

    def __init__(self, endpoint: str | None = None, types: Collection[str] = TYPES) -> None:
        self.endpoint, self._types = endpoint or default_endpoint(), types
        socket_path(self.endpoint)
        check_types(types)
        self._socket: zmq.Socket[bytes] = zmq.Context.instance().socket(zmq.SUB)
        self._socket.setsockopt(zmq.LINGER, 0)
        for topic in {*types, *_STATE_TYPES}:
            self._socket.subscribe(topic)
        self._socket.connect(self.endpoint)
        self._latest: dict[str, Event] = {}
        self._expires_at: dict[str, float] = {}

    def receive(self, timeout_s: float = math.inf) -> Event | None:
        """The next event, or None if there is none in time."""
        deadline = time.monotonic() + timeout_s
        while True:
            stream = min(self._expires_at, key=self._expires_at.__getitem__, default=None)
            expires_at = math.inf if stream is None else self._expires_at[stream]
            wait_s = min(deadline, expires_at) - time.monotonic()
            if self._socket.poll(math.ceil(1000 * min(max(wait_s, 0), 60))):
                event = self._note(msgpack.unpackb(self._socket.recv_multipart()[-1]))
            elif stream is not None and expires_at <= time.monotonic():
                event = self._lapse(stream)
            elif time.monotonic() >= deadline:
                return None
            else:
                continue
            if event and event["type"] in self._types:
                return event

    def accepted_user(self, stream: str) -> str | None:
        """Who is accepted on `stream` at this moment. Reads, and discards, any events that are waiting."""
        while self.receive(0):
            pass
        latest = self._latest.get(stream)
        return latest["user"] if latest and latest["state"] == "accepted" else None

    def _note(self, event: Event) -> Event | None:
        if event["schema"] != SCHEMA:
            raise StreamdError(f"The daemon sends schema {event['schema']}, not {SCHEMA}. Use one version of streamd.")
        if event["type"] not in _STATE_TYPES:
            return event
        stream, before = event["stream"], self._latest.get(event["stream"])
        self._latest[stream] = event
        self._expires_at.pop(stream, None)
        if event["state"] != "unknown":
            lease_s = event["valid_for_s"] if event["state"] == "accepted" else SILENCE_S
            left_s = min(lease_s, SILENCE_S) - max(time.time() - event["sent_unix_s"], 0)
            self._expires_at[stream] = time.monotonic() + left_s
            if left_s <= 0:
                return self._lapse(stream)
        # Whoever follows identity events alone must still learn of a change that they joined too late for.
        changed = before is None or (before["state"], before["user"]) != (event["state"], event["user"])
        if "heartbeat" in self._types:
            return event
        return {**event, "type": "identity"} if changed else None

    def _lapse(self, stream: str) -> Event:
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
        self._socket.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
