"""Asking a running daemon, and managing who may."""

import logging
import time
from contextlib import closing
from pathlib import Path
from typing import Any

from streamd.bus.control import ControlClient
from streamd.bus.keys import Keys, PathLike
from streamd.bus.subscriber import SILENCE_S, Subscriber
from streamd.errors import StreamdError
from streamd.events import Event, is_result

_log = logging.getLogger(__name__)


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


def challenge(stream: str | None = None, *, endpoint: str | None = None, key: PathLike = None) -> Event:
    """Have the console show dots to whoever is at a stream. Waits for the result, whose `phase` is passed or failed."""
    with Subscriber(*filter(None, [endpoint]), types=["challenge", "heartbeat"], key=key) as subscriber:
        with closing(ControlClient(endpoint, key)) as client:
            client.ask("status")  # it names the cause if there is no daemon
            subscriber.receive(SILENCE_S)  # from the first heartbeat on, no event is missed
            asked = client.ask("challenge", stream=stream)
        _log.info("The challenge is waiting for the console to show it.")
        heard_at = time.monotonic()
        while event := subscriber.receive(heard_at + 2 * SILENCE_S - time.monotonic()):
            if event["stream"] == asked["stream"]:
                heard_at = time.monotonic()
            if is_result(event) and event["challenge"] == asked["challenge"]:
                return event
    raise StreamdError("The daemon fell silent during the challenge. Check that it is running, and ask again.")


def allow_client(name: str, output: str | Path, *, keys: PathLike = None) -> None:
    """Write a new client's key to `output`, and let it connect over TCP."""
    Keys(keys).allow(name, Path(output))


def revoke_client(name: str, *, keys: PathLike = None) -> None:
    """Refuse that client's new connections. To end one that is open, restart the daemon."""
    Keys(keys).revoke(name)
