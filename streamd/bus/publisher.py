"""The daemon's end of the bus."""

import secrets
import time
from contextlib import ExitStack

import msgpack
import zmq

from streamd.bus.keys import Keys, PathLike
from streamd.bus.server import bind
from streamd.events import Event

_JOINING_S = 0.3  # subscribers that were waiting retry every 100 ms, and miss whatever is sent before
_QUEUED_EVENTS = 10_000  # per subscriber; a slower one loses events, and never delays the daemon


class Publisher:
    """Binds `endpoint`, unless another daemon holds it."""

    def __init__(self, endpoint: str, keys: PathLike = None) -> None:
        with ExitStack() as stack:
            # To a subscriber XPUB is PUB, but it tells us when one arrives.
            self._socket = bind(
                stack, zmq.XPUB, endpoint, Keys(keys), sndhwm=_QUEUED_EVENTS, linger=1000, xpub_verbose=1
            )
            self._resources = stack.pop_all()
        self._pack, self.run_id = msgpack.Packer(unicode_errors="replace").pack, secrets.token_hex(8)
        self._joined_at = time.monotonic() + _JOINING_S

    def let_subscribers_join(self) -> None:
        time.sleep(max(self._joined_at - time.monotonic(), 0))

    def send(self, event: Event) -> None:
        topic = f"{event['type']}.{event['stream']}".encode(errors="replace")
        self._socket.send(topic, zmq.SNDMORE)
        self._socket.send(self._pack({**event, "run_id": self.run_id, "sent_unix_s": time.time()}))

    def newcomers(self) -> bool:
        """Whether anyone has subscribed since the last call."""
        subscribed = False
        for _ in range(100):
            if not self._socket.poll(0):
                break
            subscribed |= self._socket.recv()[:1] == b"\1"
        return subscribed

    def close(self) -> None:
        self._resources.close()
