"""The one exception that users are meant to read."""

from collections.abc import Sequence


class StreamdError(Exception):
    """A mistake that the user can fix. The message names the cause and the fix."""


def listed(names: Sequence[str], most: int = 8) -> str:
    """Names for a message, cut short if there are many."""
    shown = ", ".join(name[:60] if name.isprintable() else ascii(name[:60]) for name in names[:most])
    return shown if len(names) <= most else f"{shown} and {len(names) - most} more"
