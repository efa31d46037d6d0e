"""Opens live sources in threads of their own, so that one that is absent or broken delays no other."""

import logging
import math
import threading
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, replace

from streamd.daemon.feeds import LiveFeed, RecordedFeed
from streamd.errors import StreamdError, printable
from streamd.sources.options import NO_OPTIONS, SourceOptions
from streamd.sources.registry import SourceLike, discover, is_live, is_wildcard, open_source

MAX_STREAMS = 1000

_RETRY_S = 2.0

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class StreamSettings:
    """A source with a claim or options of its own. What is not given is as for the other sources."""

    source: SourceLike
    user: str | None = None
    options: SourceOptions = NO_OPTIONS


class Arrivals:
    """`ready` receives each stream's settings and feed as it opens, and `arrived` is set."""

    def __init__(self, wanted: Sequence[StreamSettings], speed: float) -> None:
        self.ready = deque[tuple[StreamSettings, LiveFeed | RecordedFeed]]()
        self.arrived, self._closing = threading.Event(), threading.Event()
        self._speed, self._known = speed, {each.source for each in wanted}
        self._failures: dict[SourceLike, StreamdError] = {}
        self._opened = False
        self._threads: list[threading.Thread] = []
        self._patient = any(is_wildcard(each.source) or each.options.wait_s == math.inf for each in wanted)
        self._wanted, self._alone = wanted, len(wanted) == 1 and not self._patient

    def open(self) -> None:
        """Returns once something is open or being looked for. If nothing can be, raises the first reason."""
        for settings in self._wanted:
            if self._alone or not is_live(settings.source):
                self._open(settings)
            else:
                self._start(settings)
        while not (self.ready or self._patient):
            if len(self._failures) == len(self._wanted):
                raise next(iter(self._failures.values()))
            self.arrived.wait(0.05)

    @property
    def expected(self) -> bool:
        """Whether more streams may yet arrive."""
        self._threads = [thread for thread in self._threads if thread.is_alive()]
        return bool(self._threads or self.ready)

    def recover(self, settings: StreamSettings, name: str, error: Exception) -> None:
        """After a stream has failed. A daemon with only that one stops; any other goes on, and tries it again."""
        if self._alone:
            raise error
        _log.error("%s failed: %s", printable(name), error)
        if isinstance(settings.source, str) and is_live(settings.source):
            self._start(settings, _RETRY_S)

    def close(self) -> None:
        self._closing.set()
        while self.ready:
            self.ready.pop()[1].close()

    def _open(self, settings: StreamSettings) -> None:
        source = open_source(settings.source, settings.options)
        feed = LiveFeed(source, self.arrived) if source.live else RecordedFeed(source, self._speed)
        self.ready.append((settings, feed))
        self._opened = True
        self.arrived.set()
        if self._closing.is_set():
            self.close()

    def _start(self, settings: StreamSettings, delay_s: float = 0.0) -> None:
        job = self._discover if is_wildcard(settings.source) else self._keep_trying
        thread = threading.Thread(target=job, args=[settings, delay_s], daemon=True)
        thread.start()
        self._threads.append(thread)

    def _keep_trying(self, settings: StreamSettings, delay_s: float) -> None:
        while not self._closing.wait(delay_s):
            try:
                return self._open(settings)
            except Exception as error:
                fatal = not (self._patient or self._opened) and len(self._failures) + 1 >= len(self._wanted)
                if not fatal and str(self._failures.get(settings.source)) != str(error):
                    _log.warning("%s Still trying.", error)
                self._failures[settings.source], delay_s = StreamdError(error), _RETRY_S

    def _discover(self, settings: StreamSettings, delay_s: float) -> None:
        while not self._closing.wait(delay_s):
            delay_s = _RETRY_S
            for name in discover(str(settings.source)):
                if name not in self._known and len(self._known) <= MAX_STREAMS:
                    self._known.add(name)
                    self._start(replace(settings, source=name))
