"""Hands out a recording's samples no sooner than they are due."""

import math
import time

import numpy as np

from streamd.arrays import Floats
from streamd.errors import StreamdError
from streamd.sources.base import Interruption, Source

TICK_S = 0.004


class Paced:
    """Plays `source` at `speed` times real time, against an absolute clock so that delays do not add up."""

    def __init__(self, source: Source, speed: float) -> None:
        if not speed > 0:
            raise StreamdError(f"The speed is {speed:g}. Give a number above zero.")
        self._chunks, self._speed = source.chunks(), speed
        self._started_at: float | None = None
        self._last_stamp, self._elapsed_s = math.nan, 0.0
        self._samples: Floats = np.empty((0, 3))
        self._due_s: Floats = np.empty(0)
        self._interruption: Interruption | None = None
        self.ended = False
        self._load()  # a file that cannot be read fails here, before anything has been said about it

    def take(self) -> Floats | Interruption:
        """What has fallen due since the last call, perhaps nothing. The first call starts the clock."""
        if not (len(self._samples) or self._interruption):
            self._load()
        if interruption := self._interruption:
            self._interruption = None
            return interruption
        due = len(self._samples)
        if self._speed < math.inf:
            self._started_at = self._started_at or time.monotonic()
            due = int(np.searchsorted(self._due_s, (time.monotonic() - self._started_at) * self._speed, "right"))
        taken, self._samples, self._due_s = self._samples[:due], self._samples[due:], self._due_s[due:]
        return taken

    @property
    def wait_s(self) -> float:
        """How long to wait before taking again."""
        return TICK_S if len(self._samples) and self._speed < math.inf else 0.0

    def _load(self) -> None:
        chunk = next(self._chunks, None)
        if chunk is None or isinstance(chunk, Interruption):
            self.ended, self._interruption = chunk is None, chunk
            return
        self._samples = chunk
        if len(chunk) and self._speed < math.inf:
            steps_s = np.nan_to_num(np.diff(chunk[:, 0], prepend=self._last_stamp), posinf=0, neginf=0)
            steps_s[steps_s < -1] = 0  # a clock that restarts takes no time
            self._due_s = np.maximum.accumulate(self._elapsed_s + np.cumsum(steps_s))
            self._last_stamp, self._elapsed_s = chunk[-1, 0], self._due_s[-1]
