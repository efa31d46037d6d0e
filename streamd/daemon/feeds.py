"""Brings each source's samples to the daemon's loop without ever making it wait."""

import math
import threading
import time

from streamd.arrays import Floats
from streamd.buffer.ring import RingBuffer
from streamd.segmenter.clock import SIGNAL_LOST_AFTER_S
from streamd.sources.base import Interruption, Source
from streamd.sources.pacing import Paced

RING_SAMPLES = 1 << 16  # 30 s at 2000 Hz
MAX_BACKLOG_S = 1.0  # older gaze does not say who is there now

_POLL_S = 0.002
_BACKLOG = Interruption("backlog")
_CATCH_UP_S = 0.3  # after a stall, the time for the network to deliver what piled up


class RecordedFeed:
    """A recording is read when it falls due, so it needs no thread and cannot overrun."""

    overrun_samples, due, crowded = 0, True, False

    def __init__(self, source: Source, speed: float) -> None:
        self.source, self._paced = source, Paced(source, speed)
        self.silence_s = SIGNAL_LOST_AFTER_S / min(speed, 1)

    def take(self) -> list[Floats | Interruption]:
        return [self._paced.take()]

    @property
    def ended(self) -> bool:
        return self._paced.ended

    @property
    def wait_s(self) -> float:
        return self._paced.wait_s

    def close(self) -> None:
        self.source.close()

    def join(self) -> None:
        pass


class LiveFeed:
    """A thread reads the source into a ring buffer, and sets `arrived`.

    Among many streams such threads spend a core on taking turns. So while `crowded`, the thread of a source that
    can be polled rests, and `take` polls.
    """

    silence_s, crowded = SIGNAL_LOST_AFTER_S, False

    def __init__(self, source: Source, arrived: threading.Event) -> None:
        self.source, self._arrived, self._ring = source, arrived, RingBuffer(RING_SAMPLES)
        self._resume, self._polled = threading.Semaphore(0), False
        self._pollable = type(source).poll is not Source.poll
        self._failure: Exception | None = None
        self._closing = self._exhausted = self.ended = self.due = False
        self._taken_at, self._stale_samples, self._skipped_samples = time.monotonic(), 0, 0
        self._stale_until = 0.0
        self._thread = threading.Thread(target=self._read, name=f"streamd {source.name}", daemon=True)
        self._thread.start()

    def take(self) -> list[Floats | Interruption]:
        if self._failure:
            raise self._failure
        polled, self.ended, self.due = self._polled, self._exhausted, self._polled
        chunks = self._ring.read() if self._ring.unread else []
        if polled:
            if (samples := self.source.poll() if self.crowded else None) is None:
                self._polled = False
                self._resume.release()
            elif len(samples):
                chunks.append(samples)
        before, self._taken_at = self._taken_at, time.monotonic()
        if self._taken_at - before > MAX_BACKLOG_S:
            self._stale_until = self._taken_at + _CATCH_UP_S
        if self._taken_at < self._stale_until:
            self._stale_samples += sum(len(chunk) for chunk in chunks if not isinstance(chunk, Interruption))
            return [_BACKLOG] if self._taken_at - before > MAX_BACKLOG_S else []
        return chunks

    @property
    def wait_s(self) -> float:
        return _POLL_S if self._polled else math.inf

    @property
    def overrun_samples(self) -> int:
        """Samples lost because they were not read in time."""
        return self._ring.overrun_samples + self._stale_samples + self._skipped_samples

    def close(self) -> None:
        self._closing = True
        self._resume.release()

    def join(self) -> None:
        self._thread.join(5)

    def _read(self) -> None:
        read_at, stale_until, flowing = time.monotonic(), 0.0, False
        try:
            for chunk in self.source.chunks():
                if self._closing:
                    return
                before, read_at = read_at, time.monotonic()
                if isinstance(chunk, Interruption):
                    flowing = False  # and reconnecting may take its time
                elif len(chunk):
                    if flowing and read_at - before > MAX_BACKLOG_S:
                        self._ring.write(_BACKLOG)
                        stale_until = read_at + _CATCH_UP_S
                    flowing = True
                if isinstance(chunk, Interruption) or (len(chunk) and read_at >= stale_until):
                    self._ring.write(chunk)
                    self.due = True
                    if not self._arrived.is_set():
                        self._arrived.set()
                    if self.crowded and self._pollable and flowing:
                        self._polled = True
                        self._resume.acquire()
                        read_at = time.monotonic()
                else:
                    self._skipped_samples += len(chunk)
            self._exhausted = True
        except Exception as error:  # raised again in the loop
            self._failure = error
        finally:
            self.source.close()
        self._arrived.set()
