"""Whether gaze followed a round of dots. docs/liveness.md has how often real gaze passes."""

import itertools
import math
import secrets

import numpy as np

from streamd.arrays import Floats, Rows
from streamd.segmenter.movement import SACCADE

DOTS_PER_ROUND, NEEDED = 8, 6
FIELD_DEG = (15.0, 9.0)  # from the centre, as in the recordings that the test was measured on

_SHORTEST_JUMP_DEG = 5.0
_SHOWN_S = (0.85, 1.25)
_SETTLED_S = 0.4  # after a dot appears
_WITHIN_DEG = 2.5
_LATENCY_S = (0.09, 0.75)  # sooner is a guess or a machine; the upper end allows for a slow display and tracker
# A page can only guess how large a degree is, and a calibration may stretch one axis more than the other.
_GAINS = (np.geomspace(0.5, 1.7, 21)[:, None, None] * [[1, 0.85], [1, 1], [1, 1.18]]).reshape(-1, 1, 2)

_random = secrets.SystemRandom()


def next_dot(previous_deg: tuple[float, float]) -> tuple[tuple[float, float], float]:
    """Where it is, and for how many seconds. Nothing about it exists before it is shown."""
    while True:
        x, y = (round(_random.uniform(-edge, edge), 2) for edge in FIELD_DEG)
        if math.dist((x, y), previous_deg) >= _SHORTEST_JUMP_DEG:
            return (x, y), _random.uniform(*_SHOWN_S)


def track_of(movements: Rows) -> Floats:
    """(n, 4): each movement's start and end, and where it left the gaze."""
    moved_deg = movements["displacement_deg"] * (movements["kind"] == SACCADE)[:, None]
    return np.column_stack([movements["start_s"], movements["end_s"], movements["position_deg"] + moved_deg])


def responses(track: Floats, onsets_s: Floats) -> tuple[Floats, Floats]:
    """Where gaze rested between each two of `onsets_s`, and how soon it went there. NaN where it was not seen."""
    starts_s, ends_s, places_deg = track[:, 0], track[:, 1], track[:, 2:]
    rests_deg, latencies_s = np.full((len(onsets_s) - 1, 2), np.nan), np.full(len(onsets_s) - 1, np.nan)
    for dot, (shown_s, gone_s) in enumerate(itertools.pairwise(onsets_s)):
        held_s = np.minimum(ends_s, gone_s) - np.maximum(starts_s, shown_s + _SETTLED_S)
        if (late := held_s > 0).any():
            # The place nearest to all the others, by time spent there: an eyelid drags a few of them far away.
            apart_deg = np.linalg.norm(places_deg[late, None] - places_deg[late], axis=2)
            rests_deg[dot] = places_deg[late][(apart_deg @ held_s[late]).argmin()]
            first, left_deg = int(starts_s.searchsorted(shown_s)), np.linalg.norm(places_deg - rests_deg[dot], axis=1)
            if first and (halfway := np.flatnonzero(left_deg[first:] < left_deg[first - 1] / 2)).size:
                latencies_s[dot] = starts_s[first + halfway[0]] - shown_s
    return rests_deg, latencies_s


def following(rests_deg: Floats, latencies_s: Floats, dots_deg: Floats) -> Rows:
    """Which dots were reached in human time, under the gain and offset that suit the gaze best."""
    followed = (_LATENCY_S[0] <= latencies_s) & (latencies_s <= _LATENCY_S[1])
    if followed.any():
        misses_deg = rests_deg[followed] / _GAINS - dots_deg[followed]  # (gains, dots, 2)
        reached = np.linalg.norm(misses_deg - np.median(misses_deg, axis=1, keepdims=True), axis=2) <= _WITHIN_DEG
        followed[followed.copy()] = reached[reached.sum(axis=1).argmax()]
    return np.asarray(followed)
