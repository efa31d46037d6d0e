"""The daemon's end of any socket: bound so that only its owner, or a client with a key, can connect."""

import os
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import zmq
from zmq.auth.thread import ThreadAuthenticator

from streamd.bus.endpoint import socket_path
from streamd.bus.keys import Keys
from streamd.errors import StreamdError

MAX_MESSAGE = 1 << 14  # bytes that a client may send at once; a larger message ends its connection


class _AllowList:
    """Read at each connection, so a key works, or stops working, without a restart."""

    def __init__(self, keys: Keys) -> None:
        self._keys = keys

    def callback(self, domain: str, key: bytes) -> bool:
        return key.decode() in self._keys.clients().values()


def bind(stack: ExitStack, kind: int, endpoint: str, keys: Keys, **options: Any) -> zmq.Socket[bytes]:
    """A socket that `stack` closes."""
    path, context = socket_path(endpoint), stack.enter_context(zmq.Context())
    try:
        if path:
            _claim(stack, path, endpoint)
            # This holds from the moment of binding, before the file's mode can be set.
            options |= {"ipc_filter_uid": os.getuid()} if os.uname().sysname == "Linux" else {}
        else:
            key, authenticator = keys.server(), ThreadAuthenticator(context)
            authenticator.start()
            stack.callback(authenticator.stop)
            authenticator.configure_curve_callback("streamd", _AllowList(keys))
            options |= {"curve_server": True, "curve_secretkey": key.secret.encode(), "zap_domain": b"streamd"}
        socket: zmq.Socket[bytes] = stack.enter_context(context.socket(kind))
        for name, value in {"maxmsgsize": MAX_MESSAGE, "linger": 0, **options}.items():
            setattr(socket, name, value)
        socket.bind(endpoint)
        if path:
            path.chmod(0o600)
    except BlockingIOError:
        raise StreamdError(f"Another streamd is publishing on {endpoint}. Stop it, or --publish elsewhere.") from None
    except (OSError, zmq.ZMQError) as error:
        fix = (
            "Choose a folder that you can write to."
            if path
            else "Choose an address of this machine, and two free ports."
        )
        raise StreamdError(f"Cannot publish on {endpoint} ({error.strerror}). {fix}") from error
    return socket


def _claim(stack: ExitStack, path: Path, endpoint: str) -> None:
    """Binding would silently delete whatever is at the path, a live daemon's socket included."""
    import fcntl

    if path.exists() and not path.is_socket():
        raise StreamdError(f"{path} exists and is not a socket. Publish on another path than {endpoint}.")
    lock = os.open(f"{path}.lock", os.O_CREAT | os.O_RDWR | os.O_NOFOLLOW, 0o600)
    stack.callback(os.close, lock)
    fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
