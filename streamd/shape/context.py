"""What every movement's row starts with, and how its numbers are kept in range."""

import math

from streamd.arrays import Floats, Row
from streamd.compiling import inlined

CONTEXT = 7


@inlined
def squash(value: float) -> float:
    """Linear near zero and a square root far from it, so that large movements do not drown small ones."""
    return value / math.sqrt(1 + abs(value))


@inlined
def write_context(row: Floats, movement: Row) -> None:
    """The sampling interval, and the saccade before: an eye goes on settling long after it lands."""
    dx, dy = movement.previous_deg[0], movement.previous_deg[1]
    size = math.sqrt(dx * dx + dy * dy)
    row[0] = math.log(max(1000 * movement.interval_s, 1.0))
    row[1] = math.log(min(max(movement.still_s, 0.02), 2.0))
    row[2], row[3], row[4] = dx / (size + 0.1), dy / (size + 0.1), math.log(size + 0.3)
    row[5], row[6] = squash(dx), squash(dy)
