"""Tells whether the latest saccades repeat stored ones. Nobody makes the same saccades at the same intervals twice."""

import math

import numpy as np

from streamd.arrays import Floats, Rows
from streamd.compiling import inlined, kernel
from streamd.segmenter.clock import Clock
from streamd.segmenter.ivt import Segmenter
from streamd.segmenter.movement import MOVEMENT, SACCADE
from streamd.segmenter.rules import DEFAULT_RULES

COMPARED = 12  # saccades
DOUBTFUL, REPEATED = 0.0, 10.0  # docs/liveness.md has how near different recordings come

# Agreement closer than these counts for a repeat, and looser against. They separated real recordings best.
_NEAR_S, _NEAR_DEG, _FINEST_DEG = 0.02, 0.3, 0.002
_MISS = -2.0  # the most that one saccade counts against; a blink or noise may have hidden its twin


@kernel
def scanpath_of(movements: Rows) -> Floats:
    """(saccades, 4): start, displacement in x and y, and the sampling interval."""
    scanpath, count = np.empty((len(movements), 4)), 0
    for index in range(len(movements)):
        each = movements[index]
        if each.kind == SACCADE:
            scanpath[count, 0], scanpath[count, 3] = each.start_s, each.interval_s
            scanpath[count, 1], scanpath[count, 2] = each.displacement_deg[0], each.displacement_deg[1]
            count += 1
    return scanpath[:count]


def stored_scanpath(samples: Floats) -> Floats:
    segmenter, room, pieces = Segmenter(DEFAULT_RULES), np.empty(256, MOVEMENT), list[Floats]([np.empty((0, 4))])
    samples = Clock().steady(samples)[0]
    while len(samples):
        used, written = segmenter.segment(samples, room)
        pieces.append(scanpath_of(room[:written]))
        samples = samples[used:]
    return np.concatenate(pieces)


@inlined
def _closeness(live: Floats, stored: Floats) -> float:
    """Reading varies in between one dimension and two."""
    return 1.5 * math.log(_NEAR_DEG / (math.hypot(live[1] - stored[1], live[2] - stored[2]) + _FINEST_DEG))


@kernel
def coincidence(latest: Floats, stored: Floats) -> float:
    """How well the end of scanpath `latest` matches any part of `stored`, as a log of odds against chance."""
    newest, best = latest[-1], 0.0
    for anchor in range(len(stored)):
        total, twin, earlier = _closeness(newest, stored[anchor]), anchor, len(latest) - 2
        for index in range(earlier if total > 0 else -1, -1, -1):
            live = latest[index]
            due_s = stored[anchor, 0] - (newest[0] - live[0])
            while twin > 0 and abs(stored[twin - 1, 0] - due_s) < abs(stored[twin, 0] - due_s):
                twin -= 1
            timing = math.log(_NEAR_S / (abs(stored[twin, 0] - due_s) + max(live[3], stored[twin, 3])))
            total += max(timing + _closeness(live, stored[twin]), _MISS)
            best = max(best, total)
    return best - math.log(len(stored) + 2)
