"""Loads pylsl, which is slow to import and absent on some systems."""

import threading
import time
from typing import Any

from streamd.errors import StreamdError

_LOOK_S = 0.8  # liblsl asks its known peers only after half a second, and a second stream must not be missed

_LOOPBACK = """\
[ports]
IPv6 = disable
[multicast]
ResolveScope = machine
ListenAddress = 127.0.0.1
MachineAddresses = {127.0.0.1}
AddressesOverride = {127.0.0.1}
Interfaces = {127.0.0.1}
TTLOverride = 0
[log]
level = -3
[lab]
KnownPeers = {127.0.0.1}
SessionID = """


def load_pylsl() -> Any:
    try:
        import pylsl
    except RuntimeError as error:
        raise StreamdError("The liblsl library was not found. Install it, and set PYLSL_LIB to its path.") from error
    return pylsl


_looking = threading.Lock()
_latest: tuple[float, list[Any]] = (0.0, [])


def streams_in_sight() -> list[Any]:
    """Threads that ask at the same time share one search: a hundred of them would flood the network."""
    global _latest
    asked_at = time.monotonic()
    with _looking:
        if _latest[0] < asked_at:
            found = load_pylsl().resolve_streams(_LOOK_S)
            _latest = (time.monotonic(), found)
        return _latest[1]


def loopback_settings(session: str) -> str:
    """liblsl settings that keep all traffic on this machine, and among programs that share `session`."""
    return f"{_LOOPBACK}{session}\n"
