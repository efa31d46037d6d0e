"""A fixation's spectrum and drift."""

import math

import numpy as np

from streamd.arrays import Floats, Rows
from streamd.compiling import kernel
from streamd.segmenter.movement import SHORTEST_FIXATION_MS
from streamd.shape.context import CONTEXT, squash, write_context

_FRAME_MS = SHORTEST_FIXATION_MS
_BINS = _FRAME_MS // 2
# 15.6 Hz bins singly up to 156 Hz, where tremor lies, and in ever wider bands above.
_BAND_EDGES = np.array([0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 12, 14, 17, 20, 24, 28, 32])
_BANDS = len(_BAND_EDGES) - 1
_LAGS_MS = np.array([1, 2, 4, 8, 16, 32, 48])
_DRIFT_MS = np.array([0, 8, 16, 24, 32, 48, 64, 96, 128, 192])
_PATH_MS = np.array([2, 4, 6, 8, 12, 16, 20, 24, 32, 40, 48, 64, 80, 96, 128, 160, 208, 256])
_FLOOR = 1e-9  # deg^2: under the rounding of any tracker

_phase = 2 * np.pi * np.outer(np.arange(_FRAME_MS), np.arange(_BINS)) / _FRAME_MS
_taper = np.hanning(_FRAME_MS + 2)[1:-1, None] / math.sqrt(_FRAME_MS)
_FOURIER = np.hstack([_taper * np.cos(_phase), _taper * np.sin(_phase)]).astype(np.float32)

_SPECTRA = CONTEXT + 1
WIDTH = _SPECTRA + 4 * _BANDS + 2 * (len(_LAGS_MS) + len(_DRIFT_MS) - 1 + len(_PATH_MS) + 2)
NOISE_COLUMNS = _SPECTRA + 4 * np.arange(2, 11)
"""Power from 31 to 187 Hz, which says more about the tracker than about the task or the person."""


def fixation_shapes(movements: Rows, rows: Rows) -> Floats:
    """(len(rows), `WIDTH`) float32, for those `rows` of `movements`, which are fixations."""
    shapes = np.empty((len(rows), WIDTH), np.float32)
    _describe(movements, rows, _FOURIER, shapes)
    return shapes


@kernel
def _cross_spectra(trace: Floats, duration_ms: int, fourier: Floats) -> Floats:
    """Welch's estimate for velocity, by band: power of x, power of y, and their cross-spectrum's two parts."""
    spectra = np.zeros((4, _BANDS))
    frame = np.empty((2, 2 * _BINS), np.float32)
    frames = 1 + (duration_ms - _FRAME_MS + 23) // 24
    for number in range(frames):
        start = number * (duration_ms - _FRAME_MS) // max(frames - 1, 1)
        frame[:] = 0
        for axis in range(2):
            for ms in range(_FRAME_MS):
                step = trace[axis, start + ms + 1] - trace[axis, start + ms]
                for term in range(2 * _BINS):
                    frame[axis, term] += step * fourier[ms, term]
        for band in range(_BANDS):
            share = 1 / (frames * (_BAND_EDGES[band + 1] - _BAND_EDGES[band]))
            for term in range(_BAND_EDGES[band], _BAND_EDGES[band + 1]):
                xr, xi, yr, yi = (
                    frame[0, term],
                    frame[0, _BINS + term],
                    frame[1, term],
                    frame[1, _BINS + term],
                )
                spectra[0, band] += share * (xr * xr + xi * xi)
                spectra[1, band] += share * (yr * yr + yi * yi)
                spectra[2, band] += share * (xr * yr + xi * yi)
                spectra[3, band] += share * (xi * yr - xr * yi)
    return spectra


@kernel
def _describe(movements: Rows, rows: Rows, fourier: Floats, shapes: Floats) -> None:
    for index in range(len(rows)):
        fixation, row = movements[rows[index]], shapes[index]
        duration_ms = fixation.duration_ms
        write_context(row, fixation)
        row[CONTEXT] = math.log(duration_ms)
        column = _SPECTRA

        spectra = _cross_spectra(fixation.trace_deg, duration_ms, fourier)
        level = 0.0
        for band in range(2, 7):
            level += math.log(spectra[0, band] + spectra[1, band] + _FLOOR) / 5
        for band in range(_BANDS):
            x, y = spectra[0, band] + _FLOOR, spectra[1, band] + _FLOOR
            row[column] = math.log(x + y) - (level if band != 4 else 0.0)  # one band keeps the level itself
            row[column + 1] = math.log(x / y)
            row[column + 2], row[column + 3] = (
                spectra[2, band] / math.sqrt(x * y),
                spectra[3, band] / math.sqrt(x * y),
            )
            column += 4

        for axis in range(2):
            path = fixation.trace_deg[axis]
            for lag in _LAGS_MS:
                total = np.float32(0)
                for ms in range(duration_ms + 1 - lag):
                    total += abs(path[ms + lag] - path[ms])
                row[column] = math.log(total / (duration_ms + 1 - lag) + 1e-5) - level / 2
                column += 1
            for piece in range(len(_DRIFT_MS) - 1):
                start, stop = min(_DRIFT_MS[piece], duration_ms), min(_DRIFT_MS[piece + 1], duration_ms)
                row[column] = squash(1000 * (path[stop] - path[start]) / (_DRIFT_MS[piece + 1] - _DRIFT_MS[piece]))
                column += 1
            for ms in _PATH_MS:
                row[column] = squash(squash(path[min(ms, duration_ms)] / 0.06))
                column += 1
            second = third = fourth = 1e-12
            for ms in range(duration_ms - 3):
                step = path[ms + 4] - path[ms] - 4 * path[duration_ms] / duration_ms
                second, third, fourth = second + step**2, third + step**3, fourth + step**4
            row[column] = math.asinh(third * math.sqrt(duration_ms) / second**1.5) if second > 1e-9 else 0.0
            row[column + 1] = math.log(fourth * duration_ms / second**2) if second > 1e-9 else 1.0
            column += 2
