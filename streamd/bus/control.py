"""Requests to a running daemon, and its replies: one msgpack map each."""

import time
from collections.abc import Callable, Mapping
from contextlib import ExitStack
from typing import Any

import msgpack
import zmq

from streamd.bus.client import Connection
from streamd.bus.endpoint import control_endpoint, default_endpoint
from streamd.bus.keys import Keys, PathLike
from streamd.bus.server import bind
from streamd.errors import StreamdError

Handler = Callable[[dict[str, Any]], dict[str, Any]]

_MOST_AT_ONCE = 20  # so that a flood of requests delays no decision
_TIMEOUT_S = 3.0


class ControlServer:
    def __init__(self, endpoint: str, keys: PathLike) -> None:
        with ExitStack() as stack:
            self._socket = bind(stack, zmq.ROUTER, control_endpoint(endpoint), Keys(keys), sndhwm=10, rcvhwm=100)
            self._resources = stack.pop_all()

    def serve(self, handlers: Mapping[str, Handler]) -> None:
        """Answer the requests that are waiting. It never blocks."""
        for _ in range(_MOST_AT_ONCE):
            if not self._socket.poll(0):
                return
            *route, body = self._socket.recv_multipart()
            try:
                request = _parsed(body)
                if not (handler := handlers.get(request["command"])):
                    raise StreamdError(f"There is no such command. Choose from {', '.join(handlers)}.")
                reply = handler(request)
            except StreamdError as error:
                reply = {"error": str(error)}
            self._socket.send_multipart([*route[:2], msgpack.packb(reply, unicode_errors="replace")])

    def close(self) -> None:
        self._resources.close()


def _parsed(body: bytes) -> dict[str, Any]:
    try:
        request = msgpack.unpackb(body)
    except (ValueError, TypeError):
        request = None
    if not (isinstance(request, dict) and isinstance(request.get("command"), str)):
        raise StreamdError("A request is a msgpack map with a command.")
    return request


class ControlClient:
    """After an error it cannot be used again."""

    def __init__(self, endpoint: str | None, key: PathLike) -> None:
        self._endpoint = endpoint or default_endpoint()
        self._connection = Connection(zmq.REQ, control_endpoint(self._endpoint), key)

    def ask(self, command: str, **arguments: Any) -> dict[str, Any]:
        socket, deadline = self._connection.socket, time.monotonic() + _TIMEOUT_S
        socket.send(msgpack.packb({"command": command, **arguments}, unicode_errors="replace"))
        while True:
            answered = socket.poll(50)
            self._connection.check()
            if answered:
                break
            if time.monotonic() > deadline:
                raise StreamdError(f"No daemon answers at {self._endpoint}. Start streamd run, or check --connect.")
        reply: dict[str, Any] = msgpack.unpackb(socket.recv())
        if "error" in reply:
            raise StreamdError(reply["error"])
        return reply

    def close(self) -> None:
        self._connection.close()
