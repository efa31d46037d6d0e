"""The one exception that users are meant to read."""

import tempfile
from collections.abc import Sequence
from pathlib import Path


class StreamdError(Exception):
    """A mistake that the user can fix. The message names the cause and the fix."""


def printable(text: str) -> str:
    """Someone else's text, made unable to steer a terminal."""
    return text if text.isprintable() else ascii(text)


def listed(names: Sequence[str], most: int = 8) -> str:
    """Names for a message, cut short if there are many."""
    shown = ", ".join(printable(name[:60]) for name in names[:most])
    return shown if len(names) <= most else f"{shown} and {len(names) - most} more"


def make_writable(folder: Path) -> None:
    """Find out before a long job, not after it, that its results cannot be saved."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError as error:
        raise StreamdError(f"Cannot write in {folder} ({error.strerror}). Choose another folder.") from error
