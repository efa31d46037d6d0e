"""What the daemon answers on its control socket."""

import os
import time
from dataclasses import replace
from importlib.metadata import version
from typing import Any

from streamd.bus.control import ControlServer
from streamd.daemon.attachment import Attachment
from streamd.daemon.challenges import Challenges
from streamd.daemon.roster import Roster
from streamd.errors import StreamdError, listed
from streamd.events import Event
from streamd.sources.base import Interruption
from streamd.store.database import checked_name


class Requests:
    def __init__(self, server: ControlServer, roster: Roster, challenges: Challenges, run_id: str) -> None:
        self._challenges = challenges
        self._server, self._roster, self._started_at = server, roster, time.monotonic()
        self._about = {
            "version": version("gaze-streamd"),
            "run_id": run_id,
            "pid": os.getpid(),
            "model": roster.model.digest,
        }
        self._handlers = {
            "status": self._status,
            "claim": self._claim,
            "gaze": self._gaze,
            "view": self._view,
            "challenge": self._challenge,
            "begin": self._begin,
        }

    def tick(self, attachments: list[Attachment], decisions: list[Event]) -> None:
        self._attachments = attachments
        self._server.serve(self._handlers)

    def _status(self, request: dict[str, Any]) -> dict[str, Any]:
        counts = {"uptime_s": time.monotonic() - self._started_at, "enrolled": len(self._roster.gallery.users)}
        return {**self._about, **counts, "streams": [attachment.status() for attachment in self._attachments]}

    def _claim(self, request: dict[str, Any]) -> dict[str, Any]:
        attachment, user = self._stream(request), request.get("user", 0)
        if not isinstance(user, str | None):
            raise StreamdError("A claim needs a user: a name, or nil to identify among everyone.")
        if user is not None and (user := checked_name(user)) not in self._roster.gallery.positions:
            raise StreamdError(f"{user!r} is not enrolled in the daemon's store. Enrol them first.")
        attachment.settings = replace(attachment.settings, user=user)
        attachment.watcher.use(self._roster.gallery)
        attachment.watcher.claim(user)
        return attachment.status()

    def _gaze(self, request: dict[str, Any]) -> dict[str, Any]:
        attachment = self._stream(request)
        chunks = attachment.tap(str(request.get("tap"))[:64], bool(request.get("begin")))
        packed = [each.reason if isinstance(each, Interruption) else each.astype("<f8").tobytes() for each in chunks]
        return {"origin": attachment.feed.source.origin, "chunks": packed}

    def _view(self, request: dict[str, Any]) -> dict[str, Any]:
        watcher = (attachment := self._stream(request)).watcher
        return {
            **attachment.status(),
            **watcher.measures.closeup(),
            "challenge": watcher.challenge and watcher.challenge.fields(),
        }

    def _challenge(self, request: dict[str, Any]) -> dict[str, Any]:
        attachment = self._stream(request)
        return {"stream": attachment.name, **self._challenges.ask(attachment).fields()}

    def _begin(self, request: dict[str, Any]) -> dict[str, Any]:
        return self._challenges.begin(self._stream(request), request.get("challenge")).fields()

    def _stream(self, request: dict[str, Any]) -> Attachment:
        """The one named, or with no name the only one."""
        matches = [each for each in self._attachments if request.get("stream") in (None, each.name)]
        if len(matches) != 1:
            names = listed([each.name for each in self._attachments]) or "none"
            raise StreamdError(f"Name one of the daemon's streams. It has: {names}.")
        return matches[0]
