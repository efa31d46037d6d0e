"""Writes decisions to the audit log from a thread, so that a slow disk delays none."""

import logging
import threading
import time
from collections import deque
from pathlib import Path

from streamd.daemon.attachment import Attachment
from streamd.errors import StreamdError
from streamd.events import Event, outcome
from streamd.store.audit import Entry, append

_WRITE_EVERY_S, _MOST_WAITING = 0.5, 10_000

_log = logging.getLogger(__name__)


class Auditor:
    def __init__(self, folder: Path) -> None:
        self._folder, self._waiting, self._closing = folder, deque[Entry](maxlen=_MOST_WAITING), threading.Event()
        self._thread = threading.Thread(target=self._write, name="streamd audit", daemon=True)
        self._thread.start()

    def tick(self, attachments: list[Attachment], decisions: list[Event]) -> None:
        if not self._thread.is_alive():
            raise StreamdError("The audit log's writer has died; its error is above. Start the daemon again.")
        for event in decisions:
            detail = f"{event['reason']}, {event['origin']}"
            self._waiting.append(Entry(time.time(), outcome(event), event["user"], event["stream"], detail))

    def close(self) -> None:
        self._closing.set()
        self._thread.join()

    def _write(self) -> None:
        closing = failing = False
        while not closing:
            closing = self._closing.wait(_WRITE_EVERY_S)
            if entries := [self._waiting.popleft() for _ in range(len(self._waiting))]:
                try:
                    append(self._folder, entries)
                    failing = False
                except StreamdError as error:
                    if not failing:
                        _log.warning("%s Decisions go unrecorded until then.", error)
                    failing = True
