"""Simulated people at a live tracker."""

import itertools
import math
import time
from collections import deque
from collections.abc import Iterator

import numpy as np

from streamd.arrays import Floats
from streamd.simulation.person import RATE_HZ, Person, Sitting
from streamd.sources.base import Source

_CHUNK_S = 0.01


class Observer(Source):
    """`people` take turns of `turn_s` at reading, and look at a dot when they are shown one."""

    live, origin = True, "simulated"

    def __init__(self, name: str, *people: Person, turn_s: float = math.inf) -> None:
        self.name, self._turn_s, self._shown = name, turn_s, deque[tuple[float, float] | None]()
        self._sittings = itertools.cycle([Sitting(person, session=1) for person in people])
        self.speed = 1.0
        """Times real time."""

    def show(self, dot_deg: tuple[float, float] | None) -> None:
        """From any thread. None goes back to the text."""
        self._shown.append(dot_deg)

    def chunks(self) -> Iterator[Floats]:
        sitting, dot_deg, given, turn_began = next(self._sittings), None, 0, 0
        due, woken_at = 0.0, time.monotonic()
        while True:
            time.sleep(_CHUNK_S)
            before, woken_at = woken_at, time.monotonic()
            due += (woken_at - before) * self.speed * RATE_HZ
            samples = sitting.advance(math.ceil(due) - given)
            samples[:, 0] = np.arange(given, given := given + len(samples)) / RATE_HZ
            yield samples
            while self._shown:
                sitting.look_at(dot_deg := self._shown.popleft())
            if dot_deg is None and given - turn_began > self._turn_s * RATE_HZ:
                sitting, turn_began = next(self._sittings), given
