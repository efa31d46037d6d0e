"""Brings each source's samples to the daemon's loop without ever making it wait."""

import threading
import time

from streamd.arrays import Floats
from streamd.buffer.ring import RingBuffer
from streamd.sources.base import Interruption, Source
from streamd.sources.pacing import Paced

RING_SAMPLES = 1 << 16  # 30 s at 2000 Hz
MAX_BACKLOG_S = 1.0  # older gaze does not say who is there now

_BACKLOG = Interruption("backlog")
_CATCH_UP_S = 0.3  # after a stall, the time for the network to deliver what piled up
_IDLE_S = 0.05


class RecordedFeed:
    """A recording is read when it falls due, so it needs no thread and cannot overrun."""

    overrun_samples = 0

    def __init__(self, source: Source, speed: float) -> None:
        self._paced = Paced(source, speed)

    def take(self) -> list[Floats | Interruption]:
        return [self._paced.take()]

    @property
    def ended(self) -> bool:
        return self._paced.ended

    @property
    def wait_s(self) -> float:
        return self._paced.wait_s

    def close(self) -> None:
        pass


class LiveFeed:
    """A thread reads the source into a ring buffer, and sets `arrived`."""

    wait_s = _IDLE_S

    def __init__(self, source: Source, arrived: threading.Event) -> None:
        self._source, self._arrived, self._ring = source, arrived, RingBuffer(RING_SAMPLES)
        self._failure: Exception | None = None
        self._closing = self._exhausted = self.ended = False
        self._taken_at, self._stale_samples, self._skipped_samples = time.monotonic(), 0, 0
        self._thread = threading.Thread(target=self._read, name=f"streamd {source.name}", daemon=True)
        self._thread.start()

    def take(self) -> list[Floats | Interruption]:
        if self._failure:
            raise self._failure
        self.ended = self._exhausted
        chunks, before, self._taken_at = self._ring.read(), self._taken_at, time.monotonic()
        if self._taken_at - before > MAX_BACKLOG_S:
            self._stale_samples += sum(len(chunk) for chunk in chunks if not isinstance(chunk, Interruption))
            return [_BACKLOG]
        return chunks

    @property
    def overrun_samples(self) -> int:
        """Samples lost because they were not read in time."""
        return self._ring.overrun_samples + self._stale_samples + self._skipped_samples

    def close(self) -> None:
        self._closing = True
        self._thread.join(5)

    def _read(self) -> None:
        read_at, stale_until = time.monotonic(), 0.0
        try:
            for chunk in self._source.chunks():
                if self._closing:
                    return
                before, read_at = read_at, time.monotonic()
                if read_at - before > MAX_BACKLOG_S:
                    self._ring.write(_BACKLOG)
                    stale_until = read_at + _CATCH_UP_S
                if isinstance(chunk, Interruption) or (len(chunk) and read_at >= stale_until):
                    self._ring.write(chunk)
                    self._arrived.set()
                else:
                    self._skipped_samples += len(chunk)
            self._exhausted = True
        except Exception as error:  # raised again in the loop, where it stops the daemon
            self._failure = error
        self._arrived.set()
