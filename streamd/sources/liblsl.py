"""Loads pylsl, which is slow to import and absent on some systems."""

from typing import Any

from streamd.errors import StreamdError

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


def loopback_settings(session: str) -> str:
    """liblsl settings that keep all traffic on this machine, and among programs that share `session`."""
    return f"{_LOOPBACK}{session}\n"
