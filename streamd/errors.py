"""The one exception that users are meant to read."""

from collections.abc import Sequence


class StreamdError(Exception):
    """A mistake that the user can fix. The message names the cause and the fix."""


def printable(text: str) -> str:
    """Someone else's text, made unable to steer a terminal."""
    return text if text.isprintable() else ascii(text)


def listed(names: Sequence[str], most: int = 8) -> str:
    """Names for a message, cut short if there are many."""
    shown = ", ".join(printable(name[:60]) for name in names[:most])
    return shown if len(names) <= most else f"{shown} and {len(names) - most} more"
