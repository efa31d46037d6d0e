"""Turns a tracker's timestamps into a steady stream time, and watches the signal's health."""

import math
from typing import NamedTuple

import numpy as np

from streamd.arrays import Floats, Row, Rows
from streamd.compiling import inlined, kernel

SIGNAL_LOST_AFTER_S = 1.0  # longer than a blink, shorter than a change of seats
CLOCK_JUMP_S = 0.5  # a stamp further back than this belongs to another clock
MAX_ANGLE_DEG = 90.0

_SHORTEST_INTERVAL_S = 0.0004  # 2000 Hz, with a margin
_LONGEST_INTERVAL_S = 0.05  # 30 Hz, with a margin; a longer step is a gap
_LONGEST_GAP_S = 10.0  # a longer step is reported as a jump of the clock
_SPLICE_S = 0.25  # stream time put between two clocks, so that no saccade spans them
_MAX_STAMP_S = 1e12  # beyond this a double no longer holds a sample interval

_START, _QUALITY, _SIGNAL_LOST, _SIGNAL_FROZEN, _CLOCK_JUMP = range(5)
_KINDS = ("start", "quality", "signal_lost", "signal_frozen", "clock_jump")


class Mark(NamedTuple):
    """The stream's "start", a "quality" report on the last second, or the reason for a break."""

    kind: str
    t: float
    origin_s: float  # source time minus stream time
    rate_hz: float = math.nan
    missing_fraction: float = math.nan
    noise_deg: float = math.nan
    dropped_samples: int = 0


_MARK = np.dtype(
    [
        ("kind", "i8"),
        ("t", "f8"),
        ("origin_s", "f8"),
        ("rate_hz", "f8"),
        ("missing_fraction", "f8"),
        ("noise_deg", "f8"),
        ("dropped_samples", "i8"),
    ]
)

_STATE = np.dtype(
    [
        ("started", "?"),
        ("origin_s", "f8"),
        ("t", "f8"),
        ("last_stamp", "f8"),
        ("last_step", "f8"),
        ("last_x", "f8"),
        ("last_y", "f8"),
        ("steps", "i8"),
        ("interval_s", "f8"),
        ("regularity", "f8"),  # share of steps that equal the one before
        ("jitter_s", "f8"),
        ("noise_deg", "f8"),
        ("last_valid_t", "f8"),
        ("repeating", "?"),
        ("lost", "?"),
        ("next_report_t", "f8"),
        ("samples", "i8"),  # these two count since the last report
        ("missing", "i8"),
        ("dropped", "i8"),
    ],
    align=True,
)


class Clock:
    """One stream's time: seconds since its first sample, always increasing."""

    def __init__(self) -> None:
        self._state = np.zeros(1, _STATE)
        self._state["next_report_t"] = 1.0
        self._state["interval_s"] = 0.001
        self._state["noise_deg"] = 0.02

    @property
    def t(self) -> float:
        return float(self._state["t"][0])

    @property
    def origin_s(self) -> float:
        """Source time minus stream time; NaN before the first sample."""
        return float(self._state["origin_s"][0]) if self._state["started"][0] else math.nan

    def steady(self, samples: Floats) -> tuple[Floats, list[Mark]]:
        """Retime `samples` (n, 3: source time, x, y).

        Returns the samples kept (m, 4: stream time, x, y, sampling interval; x is NaN where the
        eye was lost) and the marks that fell among them.
        """
        if not (samples.flags.carray and samples.dtype == np.float64):  # numba would compile again, in the live loop
            samples = np.array(samples, np.float64, order="C")
        steadied = np.empty((len(samples), 4))
        marks = np.empty(3 * len(samples), _MARK)
        kept, marked = _steady(self._state, samples, steadied, marks)
        return steadied[:kept], [Mark(_KINDS[kind], *rest) for kind, *rest in marks[:marked].tolist()] if marked else []


@inlined
def _learn_rhythm(clock: Row, step: float) -> None:
    if abs(step) > _LONGEST_INTERVAL_S:
        return
    clock.steps += 1
    gain = max(1 / clock.steps, 1 / 512)
    clock.interval_s = max(clock.interval_s + gain * (step - clock.interval_s), _SHORTEST_INTERVAL_S)
    clock.jitter_s += gain * (abs(step - clock.interval_s) - clock.jitter_s)
    repeats = step >= _SHORTEST_INTERVAL_S and (clock.steps == 1 or abs(step - clock.last_step) < 0.02 * step)
    clock.regularity += gain * (repeats - clock.regularity)
    clock.last_step = step


@inlined
def _place(clock: Row, stamp: float) -> float:
    """Believe stamps that tick evenly, lost samples and all; follow others with a phase-locked loop."""
    expected = clock.t + clock.interval_s
    error = stamp - expected
    if clock.regularity > 0.5 or abs(error) > 2 * clock.interval_s + 6 * clock.jitter_s:
        return stamp
    correction = error * max(1 / (clock.steps + 1), 1 / 64)
    return float(expected + max(correction, -0.5 * clock.interval_s))


@inlined
def _mark(mark: Row, clock: Row, kind: int, t: float) -> None:
    mark.kind = kind
    mark.t = t
    mark.origin_s = clock.origin_s
    mark.rate_hz = 1 / clock.interval_s
    mark.missing_fraction = clock.missing / max(clock.samples, 1)
    mark.noise_deg = clock.noise_deg if clock.missing < clock.samples else math.nan
    mark.dropped_samples = clock.dropped


@kernel
def _steady(state: Rows, samples: Floats, steadied: Floats, marks: Rows) -> tuple[int, int]:
    clock = state[0]
    kept = marked = 0
    for index in range(len(samples)):
        source_s, x, y = samples[index, 0], samples[index, 1], samples[index, 2]
        if not abs(source_s) < _MAX_STAMP_S:
            clock.dropped += 1
            continue
        if not clock.started:
            clock.started, clock.origin_s, t = True, source_s, 0.0
            _mark(marks[marked], clock, _START, t)
            marked += 1
        else:
            # Whole microseconds, so that the source's epoch leaves no rounding in the results.
            stamp = np.rint((source_s - clock.origin_s) * 1e6) / 1e6
            step = stamp - clock.last_stamp
            # Above 1000 Hz, stamps in whole milliseconds repeat without being duplicates.
            if step == 0 and x == clock.last_x and y == clock.last_y and clock.interval_s > 0.0009:
                clock.dropped += 1
                continue
            if stamp < clock.t - CLOCK_JUMP_S:
                t = stamp = clock.t + _SPLICE_S
                clock.origin_s, clock.steps, clock.last_valid_t = source_s - t, 0, t
                _mark(marks[marked], clock, _CLOCK_JUMP, t)
                marked += 1
            else:
                _learn_rhythm(clock, step)
                t = _place(clock, stamp)
            clock.last_stamp = stamp
            if t <= clock.t:
                clock.dropped += 1
                continue

        if not clock.lost and t - clock.last_valid_t > SIGNAL_LOST_AFTER_S:
            clock.lost = True
            frozen = clock.repeating and t - clock.t < _LONGEST_INTERVAL_S
            kind = _SIGNAL_FROZEN if frozen else _CLOCK_JUMP if t - clock.t > _LONGEST_GAP_S else _SIGNAL_LOST
            _mark(marks[marked], clock, kind, clock.last_valid_t + SIGNAL_LOST_AFTER_S)
            marked += 1
        if t >= clock.next_report_t:
            _mark(marks[marked], clock, _QUALITY, t)
            marked += 1
            clock.next_report_t = np.floor(t) + 1
            clock.samples = clock.missing = 0

        clock.samples += 1
        clock.repeating = x == clock.last_x and y == clock.last_y
        if abs(x) <= MAX_ANGLE_DEG and abs(y) <= MAX_ANGLE_DEG:
            # A running median of the distance between samples, which saccades hardly move.
            farther = (x - clock.last_x) ** 2 + (y - clock.last_y) ** 2 > clock.noise_deg**2
            nudge = 4 * clock.interval_s
            clock.noise_deg = max(clock.noise_deg * (1 + nudge if farther else 1 - nudge), 1e-4)
            if not clock.repeating:
                clock.last_valid_t, clock.lost = t, False
        else:
            x = y = math.nan
            clock.missing += 1
        clock.t, clock.last_x, clock.last_y = t, x, y
        steadied[kept, 0], steadied[kept, 1], steadied[kept, 2] = t, x, y
        steadied[kept, 3] = clock.interval_s
        kept += 1
    return kept, marked
