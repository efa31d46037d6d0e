"""Where a daemon's sockets live, and who can reach them."""

import os
import re
import stat
import tempfile
from pathlib import Path

import zmq

from streamd.errors import StreamdError

_LOOPBACK = "tcp://127.0.0.1:47815"
_CONTROL = ".ctl"


def default_endpoint() -> str:
    """An ipc socket in a folder that only this user can enter; where there is no ipc, a loopback port."""
    if os.name != "posix" or not zmq.has("ipc"):
        return _LOOPBACK
    runtime = os.environ.get("XDG_RUNTIME_DIR", "")
    usable = runtime and os.access(runtime, os.W_OK)
    folder = Path(runtime, "streamd") if usable else Path(tempfile.gettempdir(), f"streamd-{os.getuid()}")
    folder.mkdir(mode=0o700, exist_ok=True)
    status = folder.lstat()
    if not stat.S_ISDIR(status.st_mode) or status.st_uid != os.getuid() or status.st_mode & 0o077:
        raise StreamdError(f"{folder} is not a folder of yours alone, so events there could be forged. Remove it.")
    return f"ipc://{folder}/events"


def socket_path(endpoint: str) -> Path | None:
    """The file behind an ipc endpoint, or None for TCP. Nothing would authenticate the peers of any other."""
    if (tcp := re.fullmatch(r"tcp://[^/;]+:(\d{1,5})", endpoint)) and 0 < int(tcp[1]) < 65536:
        return None
    path = endpoint.removeprefix("ipc://")
    if path == endpoint or path[:1] in ("", "@", "*"):
        raise StreamdError(f"{endpoint} is not an endpoint that can be protected. Give ipc://PATH or tcp://HOST:PORT.")
    if len(os.fsencode(path.removesuffix(_CONTROL))) > (longest := zmq.IPC_PATH_MAX_LEN - len(_CONTROL)):
        raise StreamdError(f"{endpoint} is too long for a socket. Give a path of {longest} bytes or fewer.")
    return Path(path)


def control_endpoint(endpoint: str) -> str:
    """Beside the events: the same path with a suffix, or the next port."""
    host, _, port = endpoint.rpartition(":")
    return f"{endpoint}{_CONTROL}" if socket_path(endpoint) else f"{host}:{int(port) + 1}"


def check_private(path: Path) -> None:
    """Before believing what comes from an ipc socket. One that another user made for us is open to us."""
    try:
        status, shared = path.stat(), path.parent.stat().st_mode & 0o002
    except FileNotFoundError:
        return
    except PermissionError:
        status = None
    if not status or not (status.st_uid == os.getuid() or (os.getuid() == 0 and not shared)):
        raise StreamdError(f"{path} belongs to another user. Run as that user, or have them publish on TCP with keys.")
