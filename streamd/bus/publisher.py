"""The daemon's end of the bus."""

import fcntl
import os
import time
from contextlib import ExitStack

import msgpack
import zmq

from streamd.bus.endpoint import socket_path
from streamd.errors import StreamdError
from streamd.events import Event

JOINING_S = 0.3  # subscribers that were waiting retry every 100 ms, and miss whatever is sent before
_QUEUED_EVENTS = 100_000  # per subscriber; a slower one loses events, and never delays the daemon


class Publisher:
    """Binds `endpoint`, unless another daemon holds it."""

    def __init__(self, endpoint: str) -> None:
        path = socket_path(endpoint)
        # Binding would silently delete whatever is at the path, a live daemon's socket included.
        if path.exists() and not path.is_socket():
            raise StreamdError(f"{path} exists and is not a socket. Publish on another path.")
        with ExitStack() as stack:
            try:
                lock = os.open(f"{path}.lock", os.O_CREAT | os.O_RDWR | os.O_NOFOLLOW, 0o600)
                stack.callback(os.close, lock)
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
                self._socket = stack.enter_context(stack.enter_context(zmq.Context()).socket(zmq.PUB))
                self._socket.sndhwm, self._socket.linger = _QUEUED_EVENTS, 1000
                self._socket.bind(endpoint)
                path.chmod(0o600)
            except BlockingIOError:
                raise StreamdError(
                    f"Another streamd is publishing on {endpoint}. Stop it, or add --publish ipc://ANOTHER_PATH."
                ) from None
            except (OSError, zmq.ZMQError) as error:
                raise StreamdError(
                    f"Cannot publish on {endpoint} ({error.strerror}). Choose a folder that you can write to."
                ) from error
            self._resources = stack.pop_all()
        self._pack = msgpack.Packer(unicode_errors="replace").pack

    def send(self, event: Event) -> None:
        topic = f"{event['type']}.{event['stream']}".encode(errors="replace")
        self._socket.send(topic, zmq.SNDMORE)
        self._socket.send(self._pack({**event, "sent_unix_s": time.time()}))

    def close(self) -> None:
        self._resources.close()
