"""Keeps the daemon's gallery in step with the store."""

import logging
import threading
from typing import Self

from streamd.enrolment.templates import load_gallery
from streamd.errors import StreamdError
from streamd.matcher.gallery import Gallery
from streamd.matcher.model import Model
from streamd.store.database import Store

_POLL_S = 0.25

_log = logging.getLogger(__name__)


class Roster:
    """`gallery` is replaced whenever the store changes. A thread does it, so a busy store delays no decision."""

    def __init__(self, store: Store, model: Model) -> None:
        self.model, self._store = model, store
        self._revision: object = store.revision()
        self.gallery = load_gallery(store, model)
        self._closing = threading.Event()
        self._thread = threading.Thread(target=self._follow, name="streamd roster", daemon=True)

    def _follow(self) -> None:
        while not self._closing.wait(_POLL_S):
            try:
                if (revision := self._store.revision()) != self._revision:
                    self.gallery, self._revision = load_gallery(self._store, self.model), revision
            except StreamdError as error:
                if self._revision is not None:
                    _log.warning("%s Nobody is accepted until then.", error)
                    self.gallery, self._revision = Gallery(self.model, []), None

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._closing.set()
        self._thread.join()
