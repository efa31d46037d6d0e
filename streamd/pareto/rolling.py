"""A stream's latest steps, and their fit after each saccade."""

import math

import numpy as np

from streamd.compiling import Floats, Rows, kernel
from streamd.pareto.fit import PARETO, refit
from streamd.segmenter.movement import BEFORE_MS

STEP_MS = 4  # steps scale with the sampling interval, so every rate is read at this one (250 Hz)
WINDOW_STEPS = 512  # about 20 s of reading


@kernel
def saccade_steps(saccades: Rows) -> tuple[Floats, Rows]:
    """The step lengths inside `saccades` in degrees, and the index at which each saccade's steps end."""
    ends = np.empty(len(saccades), np.int64)
    total = 0
    for index in range(len(saccades)):
        total += saccades[index].duration_ms // STEP_MS
        ends[index] = total
    steps = np.empty(total)
    for index in range(len(saccades)):
        trace, count = saccades[index].trace_deg, saccades[index].duration_ms // STEP_MS
        for number in range(count):
            a = BEFORE_MS + number * STEP_MS
            b = a + STEP_MS
            steps[ends[index] - count + number] = math.hypot(trace[0, b] - trace[0, a], trace[1, b] - trace[1, a])
    return steps, ends


class RollingPareto:
    """The GPD of the last `window` steps. Each fit starts from the one before."""

    def __init__(self, window: int = WINDOW_STEPS) -> None:
        self._window = np.empty(window)
        self.reset()

    def reset(self) -> None:
        self._seen, self._theta = 0, math.nan

    def update(self, steps_deg: Floats, ends: Rows) -> Rows:
        """Add steps, and return the `PARETO` fit as it stood at each of `ends`."""
        fits = np.empty(len(ends), PARETO)
        self._seen, self._theta = _roll(self._window, self._seen, self._theta, steps_deg, ends, fits)
        return fits


@kernel
def _roll(window: Floats, seen: int, theta: float, steps_deg: Floats, ends: Rows, fits: Rows) -> tuple[int, float]:
    start = 0
    for index in range(len(ends)):
        for step in steps_deg[start : ends[index]]:
            window[seen % len(window)] = step
            seen += 1
        start = ends[index]
        refit(fits, index, window[: min(seen, len(window))], theta)
        theta = fits[index].k / fits[index].sigma_deg
    return seen, theta
