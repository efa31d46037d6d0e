"""A stream's latest steps, and their fit after each saccade."""

import math

import numpy as np

from streamd.arrays import Floats, Row, Rows
from streamd.compiling import kernel
from streamd.pareto.fit import PARETO, refit
from streamd.segmenter.movement import BEFORE_MS, LONGEST_MS, SACCADE

STEP_MS = 4  # steps scale with the sampling interval, so every rate is read at this one (250 Hz)
WINDOW_STEPS = 512  # about 20 s of reading


@kernel
def saccade_steps(movements: Rows) -> tuple[Floats, Rows]:
    """The step lengths inside saccades in degrees, and the index at which each movement's steps end."""
    ends = np.empty(len(movements), np.int64)
    steps = np.empty(len(movements) * (LONGEST_MS // STEP_MS))
    total = 0
    for index in range(len(movements)):
        movement = movements[index]
        for number in range(movement.duration_ms // STEP_MS if movement.kind == SACCADE else 0):
            trace, a = movement.trace_deg, BEFORE_MS + number * STEP_MS
            steps[total] = math.hypot(trace[0, a + STEP_MS] - trace[0, a], trace[1, a + STEP_MS] - trace[1, a])
            total += 1
        ends[index] = total
    return steps[:total].copy(), ends


class RollingPareto:
    """The GPD of the last `window` steps. Each fit starts from the one before."""

    def __init__(self, window: int = WINDOW_STEPS) -> None:
        self._window, self._latest = np.empty(window), np.zeros(1, PARETO)
        self.reset()

    def reset(self) -> None:
        self._seen = 0
        refit(self._latest, 0, self._window[:0], math.nan)

    @property
    def latest(self) -> Row:
        return self._latest[0]

    @property
    def steps_deg(self) -> Floats:
        return self._window[: self._seen]

    def update(self, steps_deg: Floats, ends: Rows) -> Rows:
        """Add steps, and return the `PARETO` fit as it stood at each of `ends`."""
        fits = np.empty(len(ends), PARETO)
        self._seen = _roll(self._window, self._seen, self._latest, steps_deg, ends, fits)
        return fits


@kernel
def _roll(window: Floats, seen: int, latest: Rows, steps_deg: Floats, ends: Rows, fits: Rows) -> int:
    start = 0
    for index in range(len(ends)):
        for step in steps_deg[start : ends[index]]:
            window[seen % len(window)] = step
            seen += 1
        if ends[index] > start:
            refit(latest, 0, window[: min(seen, len(window))], latest[0].k / latest[0].sigma_deg)
        start, fits[index] = ends[index], latest[0]
    return seen
