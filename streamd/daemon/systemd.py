"""Tells systemd that the daemon is ready, and that its loop still turns."""

import contextlib
import os
import socket
import time

from streamd.daemon.attachment import Attachment
from streamd.events import Event


class Watchdog:
    def __init__(self) -> None:
        address = os.environ.get("NOTIFY_SOCKET", "")
        self._address, self._due_at = "\0" + address[1:] if address.startswith("@") else address, 0.0

    def tick(self, attachments: list[Attachment], decisions: list[Event]) -> None:
        if self._address and time.monotonic() >= self._due_at:
            self._due_at = time.monotonic() + 1
            with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as notifier, contextlib.suppress(OSError):
                notifier.sendto(
                    f"READY=1\nWATCHDOG=1\nSTATUS={len(attachments)} streams".encode(),
                    socket.MSG_DONTWAIT,
                    self._address,
                )
