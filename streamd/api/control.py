"""Asking a running daemon, and managing who may."""

from contextlib import closing
from pathlib import Path
from typing import Any

from streamd.bus.control import ControlClient
from streamd.bus.keys import Keys, PathLike


def status(endpoint: str | None = None, *, key: PathLike = None) -> dict[str, Any]:
    """A daemon's `version`, `run_id`, `pid`, `model`, `uptime_s`, count `enrolled`, and `streams`."""
    with closing(ControlClient(endpoint, key)) as client:
        return client.ask("status")


def claim(
    user: str | None, stream: str | None = None, *, endpoint: str | None = None, key: PathLike = None
) -> dict[str, Any]:
    """Change whom a stream is verified as, until the daemon stops. None identifies. Returns the stream's status."""
    with closing(ControlClient(endpoint, key)) as client:
        return client.ask("claim", user=user, stream=stream)


def allow_client(name: str, output: str | Path, *, keys: PathLike = None) -> None:
    """Write a new client's key to `output`, and let it connect over TCP."""
    Keys(keys).allow(name, Path(output))


def revoke_client(name: str, *, keys: PathLike = None) -> None:
    """Refuse that client's new connections. To end one that is open, restart the daemon."""
    Keys(keys).revoke(name)
