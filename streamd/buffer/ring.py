"""A preallocated ring of samples, between one writing thread and one reading thread."""

import threading

import numpy as np

from streamd.arrays import Floats
from streamd.sources.base import Interruption

OVERRUN = Interruption("overrun")


class RingBuffer:
    """When full it drops the oldest samples, counts them, and tells the reader where they were."""

    def __init__(self, capacity: int) -> None:
        self._samples = np.empty((capacity, 3))
        self._lock = threading.Lock()
        self._written = self._read = 0  # samples since the start
        self._interruptions: dict[int, Interruption] = {}  # by the count of samples before each
        self.overrun_samples = 0

    def write(self, chunk: Floats | Interruption) -> None:
        capacity = len(self._samples)
        with self._lock:
            if isinstance(chunk, Interruption):
                self._interruptions[self._written] = chunk
                return
            kept = chunk[-capacity:]
            self._written += len(chunk)
            start = (self._written - len(kept)) % capacity
            before_wrap = min(len(kept), capacity - start)
            self._samples[start : start + before_wrap] = kept[:before_wrap]
            self._samples[: len(kept) - before_wrap] = kept[before_wrap:]
            if (lost := self._written - capacity - self._read) > 0:
                self._read += lost
                self.overrun_samples += lost
                later = {at: item for at, item in self._interruptions.items() if at > self._read}
                self._interruptions = {self._read: OVERRUN, **later}

    @property
    def unread(self) -> bool:
        return self._written > self._read or bool(self._interruptions)

    def read(self) -> list[Floats | Interruption]:
        """Everything unread, in order."""
        chunks: list[Floats | Interruption] = []
        with self._lock:
            for until, interruption in [*self._interruptions.items(), (self._written, None)]:
                if until > self._read:
                    start = self._read % len(self._samples)
                    end = start + until - self._read
                    chunks.append(
                        np.concatenate([self._samples[start:end], self._samples[: max(end - len(self._samples), 0)]])
                    )
                    self._read = until
                if interruption:
                    chunks.append(interruption)
            self._interruptions.clear()
        return chunks
