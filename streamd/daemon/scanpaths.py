"""The saccades of enrolled recordings, kept at hand for those who may be about to be accepted."""

from collections import deque
from collections.abc import Iterable

from streamd.arrays import Floats
from streamd.liveness.repeats import stored_scanpath
from streamd.store.database import Store

PRELOADED = 250  # people; others are loaded when they first lead, which is sooner than they can be accepted

_MOST_KEPT = 2000  # people


class StoredScanpaths:
    """The loop calls it, and never waits. The roster's thread does the loading."""

    def __init__(self) -> None:
        self._loaded: dict[str, dict[int, Floats]] = {}  # by user, then by recording
        self._wanted = deque[str](maxlen=_MOST_KEPT)

    def __call__(self, user: str) -> list[Floats] | None:
        if (recordings := self._loaded.get(user)) is None:
            self._wanted.append(user)
            return None
        return list(recordings.values())

    def follow(self, store: Store, also: Iterable[str], replaced: bool) -> None:
        """After the store has changed. A `replaced` one may use old keys for other recordings."""
        if replaced:
            self._loaded = {}
        for user in {*self._loaded, *also}:
            self._load(store, user)

    def serve(self, store: Store) -> None:
        """Load those that the loop has asked for."""
        for user in {self._wanted.popleft() for _ in range(len(self._wanted))}:
            self._load(store, user)

    def _load(self, store: Store, user: str) -> None:
        known, recordings = self._loaded.get(user, {}), {}
        for key in store.keys_of(user):
            if key in known:
                recordings[key] = known[key]
            elif (gaze := store.gaze(key)) is not None:
                recordings[key] = stored_scanpath(gaze)
        if recordings:
            self._loaded[user] = recordings
        else:
            self._loaded.pop(user, None)
        if len(self._loaded) > _MOST_KEPT:
            del self._loaded[next(iter(self._loaded))]
