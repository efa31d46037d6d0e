"""Where the socket lives, and who can reach it."""

import os
import stat
import tempfile
from pathlib import Path

import zmq

from streamd.errors import StreamdError


def default_endpoint() -> str:
    """An ipc socket in a folder that only this user can enter."""
    runtime = os.environ.get("XDG_RUNTIME_DIR", "")
    usable = runtime and os.access(runtime, os.W_OK)
    folder = Path(runtime, "streamd") if usable else Path(tempfile.gettempdir(), f"streamd-{os.getuid()}")
    folder.mkdir(mode=0o700, exist_ok=True)
    status = folder.lstat()
    if not stat.S_ISDIR(status.st_mode) or status.st_uid != os.getuid() or status.st_mode & 0o077:
        raise StreamdError(f"{folder} is not a folder of yours alone, so events there could be forged. Remove it.")
    return f"ipc://{folder}/events"


def socket_path(endpoint: str) -> Path:
    """The file behind `endpoint`. Other transports are refused: nothing would authenticate their peers."""
    path = endpoint.removeprefix("ipc://")
    if path == endpoint or path[:1] in ("", "@", "*"):
        raise StreamdError(f"{endpoint} is not an endpoint that file permissions protect. Give ipc://PATH.")
    if len(os.fsencode(path)) > zmq.IPC_PATH_MAX_LEN:
        raise StreamdError(
            f"{endpoint} is too long for a socket. Give a path of {zmq.IPC_PATH_MAX_LEN} bytes or fewer."
        )
    return Path(path)
