"""A client's end of any socket, which says why a connection fails where ZeroMQ would stay silent."""

import contextlib
from pathlib import Path

import zmq
from zmq.utils.monitor import recv_monitor_message

from streamd.bus.endpoint import check_private, socket_path
from streamd.bus.keys import LOCAL, Keys, PathLike, read_key
from streamd.errors import StreamdError

_REFUSED = zmq.EVENT_HANDSHAKE_FAILED_AUTH
_MOST_FAILURES = 3  # in a row; one may only be a daemon that was stopping


class Connection:
    def __init__(self, kind: int, endpoint: str, key: PathLike) -> None:
        self.endpoint, self._path, self._failures, self.connected = endpoint, socket_path(endpoint), 0, False
        if self._path:
            check_private(self._path)
        own = None if self._path else read_key(Path(key) if key else Keys().folder / f"{LOCAL}.json")
        self.socket: zmq.Socket[bytes] = zmq.Context.instance().socket(kind)
        self.socket.setsockopt(zmq.LINGER, 0)
        if own:
            for option, text in zip((zmq.CURVE_SERVERKEY, zmq.CURVE_PUBLICKEY, zmq.CURVE_SECRETKEY), own, strict=True):
                self.socket.setsockopt_string(option, text)
        watched = _REFUSED | zmq.EVENT_HANDSHAKE_SUCCEEDED | zmq.EVENT_DISCONNECTED
        self.monitor: zmq.Socket[bytes] = self.socket.get_monitor_socket(
            watched, f"inproc://streamd-monitor-{id(self)}-{self.socket.FD}"
        )
        self.socket.connect(endpoint)

    def check(self) -> None:
        """Call when `monitor` is readable, and before reading `socket`."""
        while self.monitor.poll(0):
            event = recv_monitor_message(self.monitor)["event"]
            cut_short = event == zmq.EVENT_DISCONNECTED and not self.connected
            self.connected = event == zmq.EVENT_HANDSHAKE_SUCCEEDED
            self._failures = 0 if self.connected else self._failures + cut_short
            if cut_short:  # if it met another kind of socket, ZeroMQ would give up in silence
                with contextlib.suppress(zmq.ZMQError):
                    self.socket.disconnect(self.endpoint)
                self.socket.connect(self.endpoint)
            if self.connected and self._path:
                check_private(self._path)
            if event == _REFUSED:
                raise StreamdError(
                    f"The daemon at {self.endpoint} refused this key. Make one there with streamd keys NAME."
                )
            if self._failures >= _MOST_FAILURES:
                cause = "is no streamd's events socket" if self._path else "is not the daemon that this key is for"
                raise StreamdError(f"What answers at {self.endpoint} {cause}. Check --connect and --key.")

    def close(self) -> None:
        self.socket.disable_monitor()
        self.monitor.close(0)
        self.socket.close()
