"""The compiled parser of an ASC file's sample lines."""

import math

import numpy as np

from streamd.arrays import Floats, Rows
from streamd.compiling import inlined, kernel

_NEWLINE, _SPACE, _MINUS, _POINT, _ZERO, _NINE, _S, _T, _A = b"\n -.09STA"
_ONE = np.uint64(1)  # unsigned positions, so that none is checked for wrapping
_TENS = 10.0 ** np.arange(19)


@inlined
def _number(text: Rows, at: np.uint64) -> tuple[float, np.uint64]:
    """The next field and its end. A lone point is NaN, and anything but a number is infinite."""
    while text[at] <= _SPACE and text[at] != _NEWLINE:
        at += _ONE
    start, negative = at, text[at] == _MINUS
    at += np.uint64(negative)
    mantissa = digits = decimals = 0
    while _ZERO <= text[at] <= _NINE:
        mantissa, digits, at = 10 * mantissa + int(np.int64(text[at])) - _ZERO, digits + 1, at + _ONE
    if text[at] == _POINT:
        at += _ONE
        while _ZERO <= text[at] <= _NINE:
            mantissa, decimals, at = 10 * mantissa + int(np.int64(text[at])) - _ZERO, decimals + 1, at + _ONE
    if text[at] > _SPACE or digits + decimals > 18:
        return math.inf, at
    if digits + decimals == 0:
        return math.nan if text[start] == _POINT else math.inf, at
    return float((-mantissa if negative else mantissa) / _TENS[decimals]), at


@kernel
def parse_samples(
    text: Rows, start: int, left: bool, right: bool, last_ms: float, rows: Floats
) -> tuple[int, int, bool]:
    """Fill `rows` with time, then x and y of each eye, until they are full or a line may start a block.

    `text` ends with a newline. Returns the rows filled, where it stopped, and whether at a broken sample.
    """
    at, count = np.uint64(start), 0
    while at < np.uint64(len(text)) and count < len(rows):
        line = at
        if _ZERO <= text[at] <= _NINE:
            time_ms, at = _number(text, at)
            broken = not math.isfinite(time_ms)
            for eye in range(2):
                x = y = pupil = math.nan
                if right if eye else left:
                    x, at = _number(text, at)
                    y, at = _number(text, at)
                    pupil, at = _number(text, at)  # read to show that y is whole
                rows[count, 1 + 2 * eye], rows[count, 2 + 2 * eye] = x, y
                broken |= math.isinf(x) or math.isinf(y) or math.isinf(pupil)
            if broken:
                return count, int(np.int64(line)), True
            # At 2000 Hz whole milliseconds come twice.
            rows[count, 0] = last_ms = time_ms + 0.5 if time_ms == last_ms else time_ms
            count += 1
        elif text[at] == _S and (text[at + _ONE] == _T or text[at + _ONE] == _A):
            break
        while text[at] != _NEWLINE:
            at += _ONE
        at += _ONE
    return count, int(np.int64(at)), False
