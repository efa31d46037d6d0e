"""A saccade's velocity profile, seen two ways. Networks that see different views make different mistakes."""

import math

import numpy as np

from streamd.arrays import Floats, Row, Rows
from streamd.compiling import inlined, kernel
from streamd.segmenter.movement import AFTER_MS, BEFORE_MS, TRACE_MS
from streamd.shape.context import CONTEXT, squash, write_context

# The first view is turned to the saccade's own direction, and aligned on landmarks: the moments when 10%
# and 90% of the way is covered. Unlike a threshold crossing they do not move with the noise, and they fall
# between samples, so that rates can be compared.
_LAUNCH_MS = np.arange(-18.0, 4.0, 1.5)  # from the first landmark
_FLIGHT = np.linspace(-0.2, 1.3, 24)  # in units of the time between the landmarks
_LANDING_MS = np.concatenate([np.arange(-4.0, 28.0, 1.25), np.arange(28.0, 54.0, 2.0)])  # from the second
_SETTLING_MS = np.arange(0.0, 54.0, 5.0)
# The second keeps the screen's axes and the clock's time, from the moment of greatest speed.
_SCREEN_MS = np.concatenate([np.arange(-30.0, -20.0, 2.0), np.arange(-20.0, 40.0, 1.25), np.arange(40.0, 64.0, 2.0)])

KIND = CONTEXT + 8
"""The first columns say what kind of saccade it was, rather than whose."""
_COMMON = KIND + 8
_SCREEN = _COMMON + 2 * (len(_LAUNCH_MS) + len(_FLIGHT) + len(_LANDING_MS) + len(_SETTLING_MS))
WIDTH = _SCREEN + 2 * len(_SCREEN_MS)

LANDMARK_VIEW = np.arange(_SCREEN)
SCREEN_VIEW = np.r_[:_COMMON, _SCREEN:WIDTH]


def saccade_shapes(movements: Rows, rows: Rows) -> Floats:
    """(len(rows), `WIDTH`) float32, for those `rows` of `movements`, which are saccades with a trace."""
    shapes = np.empty((len(rows), WIDTH), np.float32)
    _describe(movements, rows, shapes)
    return shapes


@inlined
def _read(path: Floats, last: int, ms: float) -> float:
    ms = min(max(ms, 0.0), last - 1e-3)
    whole = int(ms)
    return float(path[whole] + (ms - whole) * (path[whole + 1] - path[whole]))


@inlined
def _velocity(path: Floats, last: int, ms: float) -> float:
    return (_read(path, last, ms + 0.75) - _read(path, last, ms - 0.75)) * (1000 / 1.5)


@inlined
def _crossing(along: Floats, end: int, level: float) -> float:
    ms = BEFORE_MS
    while ms + 1 < end and along[ms + 1] < level:
        ms += 1
    return float(ms + min(max((level - along[ms]) / max(along[ms + 1] - along[ms], 1e-6), 0.0), 1.0))


@inlined
def _fastest_ms(along: Floats, end: int) -> float:
    """The centre of the fourth power of speed, which noise moves less than it moves the peak."""
    total, moment = 1e-12, 0.0
    for ms in range(BEFORE_MS, end):
        weight = (along[ms + 1] - along[ms]) ** 4
        total, moment = total + weight, moment + weight * (ms + 0.5)
    return moment / total


@inlined
def _roughness(path: Floats, start: int, stop: int) -> float:
    total = 0.0
    for ms in range(start + 1, stop):
        total += abs(path[ms + 1] - 2 * path[ms] + path[ms - 1])
    return math.log(total / (stop - start - 1) + 1e-4)


@inlined
def _write_kind(row: Floats, saccade: Row, size: float, cosine: float, sine: float) -> None:
    row[0], row[1], row[2], row[3] = size, size * size, cosine, sine
    row[4], row[5] = cosine * cosine - sine * sine, 2 * cosine * sine
    row[6], row[7] = min(max(saccade.position_deg[0], -25), 25), min(max(saccade.position_deg[1], -25), 25)


@kernel
def _describe(movements: Rows, rows: Rows, shapes: Floats) -> None:
    paths = np.empty((2, TRACE_MS))
    for index in range(len(rows)):
        saccade, row = movements[rows[index]], shapes[index]
        amplitude = max(saccade.amplitude_deg, 0.05)
        size = math.log(amplitude)
        cosine, sine = saccade.displacement_deg[0] / amplitude, saccade.displacement_deg[1] / amplitude
        upward = 1.0 if cosine >= 0 else -1.0  # "across" points up for leftward saccades too
        end = BEFORE_MS + saccade.duration_ms
        last = end + AFTER_MS
        for ms in range(last + 1):
            x, y = saccade.trace_deg[0, ms], saccade.trace_deg[1, ms]
            paths[0, ms], paths[1, ms] = cosine * x + sine * y, upward * (cosine * y - sine * x)
        launch, landing = _crossing(paths[0], end, 0.1 * amplitude), _crossing(paths[0], end, 0.9 * amplitude)
        flight_ms, fastest = max(landing - launch, 1.0), _fastest_ms(paths[0], end)

        write_context(row, saccade)
        _write_kind(row[CONTEXT:], saccade, size, cosine, sine)
        # Less their trend with amplitude (the main sequence), which would swamp what is personal.
        row[KIND] = math.log(flight_ms) - 0.35 * size
        row[KIND + 1] = math.log(saccade.duration_ms / flight_ms)
        row[KIND + 2] = math.log(max(saccade.peak_velocity_deg_s, 1.0)) - 0.65 * size
        row[KIND + 3] = (_crossing(paths[0], end, 0.5 * amplitude) - launch) / flight_ms
        column = _COMMON
        for axis in range(2):
            path = paths[axis]
            row[KIND + 4 + axis] = _roughness(path, 0, BEFORE_MS - 4)
            row[KIND + 6 + axis] = _roughness(path, last - 20, last)
            for offset in _LAUNCH_MS:
                row[column] = squash(_velocity(path, last, launch + offset) / 15)
                column += 1
            for share in _FLIGHT:
                row[column] = squash(_velocity(path, last, launch + share * flight_ms) * flight_ms / (1000 * amplitude))
                column += 1
            for offset in _LANDING_MS:
                row[column] = squash(_velocity(path, last, landing + offset) / 15)
                column += 1
            for offset in _SETTLING_MS:
                row[column] = squash((_read(path, last, landing + offset) - path[last]) / 0.15)
                column += 1
        for axis in range(2):
            for offset in _SCREEN_MS:
                row[column] = squash(squash(_velocity(saccade.trace_deg[axis], last, fastest + offset) / 25))
                column += 1
