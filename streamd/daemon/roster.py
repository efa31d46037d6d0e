"""Keeps the daemon's gallery in step with the store."""

import logging
import threading
from collections.abc import Collection
from typing import Self

from streamd.daemon.scanpaths import PRELOADED, StoredScanpaths
from streamd.enrolment.templates import rebuild, stored_evidence
from streamd.errors import StreamdError
from streamd.matcher.gallery import Gallery
from streamd.matcher.model import Model
from streamd.store.database import Store

_POLL_S = 0.1
_REBUILT_AT_ONCE = 25  # recordings; between batches a change in the store is noticed

_log = logging.getLogger(__name__)


class Roster:
    """`gallery` is replaced whenever the store changes. A thread does it, so a busy store delays no decision.

    Templates that another model made are rebuilt there too, except those of `claims`, which come first.
    """

    def __init__(self, store: Store, model: Model, claims: Collection[str | None], guarded: bool) -> None:
        self.model, self._store, self._claims = model, store, claims
        self.scanpaths = StoredScanpaths() if guarded else None
        self._revision: tuple[int, int] | None = None
        self._load()
        self._rebuild([row for row in self._stale if row[1] in claims])
        self._closing = threading.Event()
        self._thread = threading.Thread(target=self._follow, name="streamd roster", daemon=True)

    def check(self) -> None:
        if not self._thread.is_alive():
            raise StreamdError(
                "The thread that follows the store has died; its error is above. Start the daemon again."
            )

    def _load(self) -> None:
        before, self._revision = self._revision, self._store.revision()
        self._current, self._stale = stored_evidence(self._store, self.model)
        self.gallery = Gallery(self.model, self._current)
        if self.scanpaths:
            likely = [*filter(None, self._claims), *self.gallery.users[: PRELOADED * (None in self._claims)]]
            self.scanpaths.follow(self._store, likely, replaced=not before or before[0] != self._revision[0])

    def _rebuild(self, rows: list[tuple[int, str]]) -> None:
        if rows:
            self._current += rebuild(self._store, self.model, rows)
            self._stale, self.gallery = sorted({*self._stale} - {*rows}), Gallery(self.model, self._current)

    def _follow(self) -> None:
        while not self._closing.wait(_POLL_S):
            try:
                if self._store.revision() != self._revision:
                    self._load()
                if self.scanpaths:
                    self.scanpaths.serve(self._store)
                self._rebuild(self._stale[:_REBUILT_AT_ONCE])
                self._failing = False
            except StreamdError as error:
                if not self._failing:
                    _log.warning("%s Nobody is accepted until then.", error)
                self.gallery, self._revision, self._failing = Gallery(self.model, []), None, True

    def __enter__(self) -> Self:
        self._failing = False
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._closing.set()
        self._thread.join()
