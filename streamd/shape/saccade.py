"""A saccade's velocity profile, turned to its own direction and aligned on its own landmarks."""

import math

import numpy as np

from streamd.compiling import Floats, Row, Rows, inlined, kernel
from streamd.segmenter.movement import AFTER_MS, BEFORE_MS, TRACE_MS

# Landmarks are the moments when 10% and 90% of the way is covered. Unlike a threshold crossing they do
# not move with the noise, and they fall between samples, so that rates can be compared.
_LAUNCH_MS = np.arange(-18.0, 4.0, 1.5)  # from the first landmark
_FLIGHT = np.linspace(-0.2, 1.3, 24)  # in units of the time between the landmarks
_LANDING_MS = np.concatenate([np.arange(-4.0, 28.0, 1.25), np.arange(28.0, 54.0, 2.0)])  # from the second
_SETTLING_MS = np.arange(0.0, 54.0, 5.0)

CONTEXT = 8
"""The first columns say what kind of saccade it was, rather than whose."""
_KINEMATICS = 8
WIDTH = CONTEXT + _KINEMATICS + 2 * (len(_LAUNCH_MS) + len(_FLIGHT) + len(_LANDING_MS) + len(_SETTLING_MS))


def saccade_shapes(saccades: Rows) -> Floats:
    """(n, `WIDTH`) float32, for `MOVEMENT` rows that have a trace."""
    shapes = np.empty((len(saccades), WIDTH), np.float32)
    _describe(saccades, shapes)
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
def _squash(value: float) -> float:
    """Linear near zero and a square root far from it, so that large movements do not drown small ones."""
    return value / math.sqrt(1 + abs(value))


@inlined
def _crossing(along: Floats, end: int, level: float) -> float:
    ms = BEFORE_MS
    while ms + 1 < end and along[ms + 1] < level:
        ms += 1
    return float(ms + min(max((level - along[ms]) / max(along[ms + 1] - along[ms], 1e-6), 0.0), 1.0))


@inlined
def _roughness(path: Floats, start: int, stop: int) -> float:
    total = 0.0
    for ms in range(start + 1, stop):
        total += abs(path[ms + 1] - 2 * path[ms] + path[ms - 1])
    return math.log(total / (stop - start - 1) + 1e-4)


@inlined
def _write_context(row: Floats, saccade: Row, cosine: float, sine: float) -> None:
    size = math.log(max(saccade.amplitude_deg, 0.05))
    row[0], row[1], row[2], row[3] = size, size * size, cosine, sine
    row[4], row[5] = cosine * cosine - sine * sine, 2 * cosine * sine
    row[6] = math.log(max(1000 * saccade.interval_s, 1.0))
    row[7] = math.log(min(max(saccade.still_s, 0.02), 2.0))


@kernel
def _describe(saccades: Rows, shapes: Floats) -> None:
    paths = np.empty((2, TRACE_MS))
    for index in range(len(saccades)):
        saccade, row = saccades[index], shapes[index]
        amplitude = max(saccade.amplitude_deg, 0.05)
        cosine, sine = saccade.displacement_deg[0] / amplitude, saccade.displacement_deg[1] / amplitude
        upward = 1.0 if cosine >= 0 else -1.0  # "across" points up for leftward saccades too
        end = BEFORE_MS + saccade.duration_ms
        last = end + AFTER_MS
        for ms in range(last + 1):
            x, y = saccade.trace_deg[0, ms], saccade.trace_deg[1, ms]
            paths[0, ms], paths[1, ms] = cosine * x + sine * y, upward * (cosine * y - sine * x)
        launch, landing = _crossing(paths[0], end, 0.1 * amplitude), _crossing(paths[0], end, 0.9 * amplitude)
        flight_ms = max(landing - launch, 1.0)

        _write_context(row, saccade, cosine, sine)
        # Less their trend with amplitude (the main sequence), which would swamp what is personal.
        row[CONTEXT] = math.log(flight_ms) - 0.35 * row[0]
        row[CONTEXT + 1] = math.log(saccade.duration_ms / flight_ms)
        row[CONTEXT + 2] = math.log(max(saccade.peak_velocity_deg_s, 1.0)) - 0.65 * row[0]
        row[CONTEXT + 3] = (_crossing(paths[0], end, 0.5 * amplitude) - launch) / flight_ms
        column = CONTEXT + 4
        for path in paths:
            row[column], row[column + 1] = _roughness(path, 0, BEFORE_MS - 4), _roughness(path, last - 20, last)
            column += 2
            for offset in _LAUNCH_MS:
                row[column] = _squash(_velocity(path, last, launch + offset) / 15)
                column += 1
            for share in _FLIGHT:
                row[column] = _squash(_velocity(path, last, launch + share * flight_ms) * flight_ms / (1000 * amplitude))
                column += 1
            for offset in _LANDING_MS:
                row[column] = _squash(_velocity(path, last, landing + offset) / 15)
                column += 1
            for offset in _SETTLING_MS:
                row[column] = _squash((_read(path, last, landing + offset) - path[last]) / 0.15)
                column += 1
