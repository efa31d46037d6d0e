"""Online velocity-threshold (I-VT) detection of saccades.

Everything advances one sample at a time, so the result cannot depend on how samples are chunked.
"""

import math
from dataclasses import astuple, fields

import numpy as np

from streamd.arrays import Floats, Row, Rows
from streamd.compiling import inlined, kernel
from streamd.segmenter.movement import (
    AFTER_MS,
    BEFORE_MS,
    FIXATION,
    LONGEST_FIXATION_MS,
    LONGEST_MS,
    SACCADE,
    SHORTEST_FIXATION_MS,
    TRACE_MS,
)
from streamd.segmenter.rules import SegmenterRules

ROOM = 4  # the most movements that one sample can complete

_SETTLING_S = 0.03  # left out of a fixation after a saccade, and before a blink
_LONGEST_HOLD_S = 0.075  # a saccade is out within 80 ms of its end
_HISTORY = 8192  # samples: 4 s at 2000 Hz, more than the longest rules can span
_SAMPLE = np.dtype([(name, "f8") for name in ("t", "x", "y", "vx", "vy", "speed")])
_RULES = np.dtype([(field.name, "f8") for field in fields(SegmenterRules)])
_BURST = np.dtype(
    [
        ("active", "i8"),
        ("start", "i8"),
        ("end", "i8"),
        ("peak", "i8"),
        ("peak_speed", "f8"),
        ("still_s", "f8"),
    ]
)
_STATE = np.dtype(
    [
        ("rules", _RULES),
        ("history", _SAMPLE, _HISTORY),
        ("count", "i8"),  # valid samples so far; all positions below count the same way
        ("first", "i8"),  # the first sample after the latest gap
        ("cursor", "i8"),  # the next velocity to judge; velocity k lies between samples k - 1 and k
        ("interval_s", "f8"),
        ("median_speed", "f8"),
        ("observed_s", "f8"),
        ("guard_until_t", "f8"),
        ("ringing_until_t", "f8"),
        ("held_size_deg", "f8"),
        ("still_since_t", "f8"),
        ("previous_deg", "f8", 2),
        ("fixation_from_t", "f8"),  # what came before has been released, or is no fixation
        ("moving", _BURST),  # the burst of speed under way
        ("held", _BURST),  # the latest to finish; active until released
    ]
)


class Segmenter:
    """Finds one stream's saccades, and the fixations between them."""

    def __init__(self, rules: SegmenterRules) -> None:
        self._state = np.zeros(1, _STATE)
        self._state["rules"] = astuple(rules)
        self._state["median_speed"] = 8.0

    def segment(self, samples: Floats, movements: Rows) -> tuple[int, int]:
        """Write the movements that `samples` (from `Clock.steady`) complete into `movements`.

        Stops early when fewer than `ROOM` rows are left. Returns the samples used and the rows written.
        """
        return _segment(self._state, samples, movements)

    def interrupt(self, t: float, movements: Rows) -> int:
        """Treat time `t` as the start of a gap. Needs `ROOM` rows, and returns how many it wrote."""
        return _interrupt(self._state[0], t, movements, 0)


@inlined
def _at(state: Row, position: int) -> Row:
    return state.history[position & (_HISTORY - 1)]


@inlined
def _distance(state: Row, start: int, end: int) -> float:
    a, b = _at(state, start), _at(state, end)
    return math.sqrt((b.x - a.x) ** 2 + (b.y - a.y) ** 2)


@inlined
def _measure_velocity(state: Row, position: int, reach: int) -> None:
    dt = dx = dy = 0.0
    for offset in range(reach):
        after, before = _at(state, position + offset), _at(state, position - 1 - offset)
        dt += after.t - before.t
        dx += after.x - before.x
        dy += after.y - before.y
    here = _at(state, position)
    here.vx, here.vy = dx / dt, dy / dt
    here.speed = math.sqrt(here.vx**2 + here.vy**2)


@inlined
def _follow_noise(state: Row, speed: float) -> None:
    """Nudge a running median of speed: by 40 e-folds a second at first, settling to 2."""
    state.observed_s += state.interval_s
    nudge = min(state.interval_s * max(2.0, 40 / (1 + 20 * state.observed_s)), 0.25)
    factor = 1 + nudge if speed > state.median_speed else 1 / (1 + nudge)
    state.median_speed = max(state.median_speed * factor, 1.0)


@inlined
def _above_edge(state: Row, position: int) -> bool:
    rules, here, peak = state.rules, _at(state, position), _at(state, state.moving.peak)
    speed = (here.vx * peak.vx + here.vy * peak.vy) / peak.speed if rules.ends_on_turning else here.speed
    return bool(speed > max(rules.edge_velocity_deg_s, rules.edge_noise_factor * state.median_speed))


@inlined
def _begin_burst(state: Row, position: int) -> None:
    moving = state.moving
    moving.active, moving.peak, moving.peak_speed = 1, position, _at(state, position).speed
    earliest = max(state.first, state.held.end, position - _HISTORY // 16)
    moving.start = position - 1
    while moving.start > earliest and _above_edge(state, moving.start):
        moving.start -= 1


@inlined
def _continues_held(state: Row, end: int) -> bool:
    """Whether the burst ending at `end` is the rest of the held one, after a stumble."""
    a, b = _at(state, state.held.start), _at(state, state.held.end)
    c, d = _at(state, state.moving.start), _at(state, end)
    onward = (b.x - a.x) * (d.x - c.x) + (b.y - a.y) * (d.y - c.y) > 0
    stumbled = onward and c.t - b.t < state.rules.stumble_s
    return bool(state.held.active and (stumbled or c.t - b.t < state.rules.merge_s))


@inlined
def _is_saccade(state: Row) -> bool:
    rules, held = state.rules, state.held
    start_t = _at(state, held.start).t
    duration_s = _at(state, held.end).t - start_t
    # Slow trackers round a duration up by as much as a sample at each end.
    return bool(
        rules.min_duration_s - 1e-7 <= duration_s <= rules.max_duration_s + 2 * state.interval_s
        and state.count - held.start < _HISTORY
        and held.start > state.first
        and start_t >= state.guard_until_t
        and held.peak_speed <= rules.max_velocity_deg_s
        and _distance(state, held.start, held.end) >= rules.min_amplitude_deg
    )


@inlined
def _slope(state: Row, position: int) -> tuple[float, float]:
    before, after = _at(state, max(position - 1, state.first)), _at(state, min(position + 1, state.count - 1))
    return (after.x - before.x) / (after.t - before.t), (after.y - before.y) / (after.t - before.t)


@kernel
def _describe(state: Row, movement: Row, t: float, trace_t: float, points: int) -> None:
    """Fill in `points` milliseconds of trace from `trace_t`, by cubic Hermite interpolation."""
    movement.t, movement.interval_s = t, state.interval_s
    position, oldest = state.count - 2, max(state.first, state.count - _HISTORY + 2)
    while position > oldest and _at(state, position).t > trace_t:
        position -= 1
    for index in range(points):
        now = trace_t + index / 1000
        while position + 2 < state.count and _at(state, position + 1).t <= now + 1e-7:
            position += 1
        a, b = _at(state, position), _at(state, position + 1)
        x, y, span = a.x, a.y, b.t - a.t
        if now - a.t > 1e-7:
            u = min((now - a.t) / span, 1.0)
            (ax, ay), (bx, by) = _slope(state, position), _slope(state, position + 1)
            blend, leave, arrive = u * u * (3 - 2 * u), span * u * (1 - u) ** 2, span * u * u * (u - 1)
            x += blend * (b.x - a.x) + leave * ax + arrive * bx
            y += blend * (b.y - a.y) + leave * ay + arrive * by
        movement.trace_deg[0, index], movement.trace_deg[1, index] = x, y
        movement.sampled[index] = min(abs(now - a.t), abs(b.t - now)) <= 0.0005
    origin = BEFORE_MS if movement.kind == SACCADE else 0
    for axis in range(2):
        start_deg = movement.position_deg[axis] = movement.trace_deg[axis, origin]
        movement.previous_deg[axis] = state.previous_deg[axis]
        for index in range(TRACE_MS):
            movement.trace_deg[axis, index] = movement.trace_deg[axis, index] - start_deg if index < points else 0
    for index in range(points, TRACE_MS):
        movement.sampled[index] = False


@kernel
def _release_saccade(state: Row, t: float, movements: Rows, written: int) -> int:
    held = state.held
    held.active = 0
    if not _is_saccade(state):
        return written
    start, end, saccade = _at(state, held.start), _at(state, held.end), movements[written]
    saccade.kind, saccade.start_s, saccade.end_s, saccade.still_s = SACCADE, start.t, end.t, held.still_s
    saccade.displacement_deg[0], saccade.displacement_deg[1] = end.x - start.x, end.y - start.y
    saccade.amplitude_deg = _distance(state, held.start, held.end)
    saccade.peak_velocity_deg_s = held.peak_speed
    duration_ms = max(round(1000 * (end.t - start.t)), 1)
    fits = duration_ms <= LONGEST_MS
    saccade.duration_ms = duration_ms if fits else 0
    _describe(state, saccade, t, start.t - BEFORE_MS / 1000, BEFORE_MS + duration_ms + AFTER_MS + 1 if fits else 0)
    state.previous_deg[0], state.previous_deg[1] = end.x - start.x, end.y - start.y
    return written + 1


@kernel
def _release_fixation(state: Row, until_t: float, t: float, movements: Rows, written: int) -> int:
    from_t, fixation = state.fixation_from_t, movements[written]
    duration_ms = min(int(1000 * min(until_t - from_t, 1.0) + 1e-4), LONGEST_FIXATION_MS)
    if duration_ms < SHORTEST_FIXATION_MS or state.count - state.first < 3:
        return written
    state.fixation_from_t += duration_ms / 1000
    fixation.kind, fixation.start_s, fixation.end_s = FIXATION, from_t, state.fixation_from_t
    fixation.duration_ms, fixation.still_s = duration_ms, from_t - state.still_since_t
    _describe(state, fixation, t, from_t, duration_ms + 1)
    dx, dy = fixation.trace_deg[0, duration_ms], fixation.trace_deg[1, duration_ms]
    fixation.displacement_deg[0], fixation.displacement_deg[1] = dx, dy
    fixation.amplitude_deg, fixation.peak_velocity_deg_s = math.sqrt(dx * dx + dy * dy), 0.0
    for index in range(duration_ms):
        if fixation.trace_deg[0, index] != 0 or fixation.trace_deg[1, index] != 0:
            return written + 1
    return written  # a living eye is never perfectly still: the signal is frozen


@inlined
def _end_burst(state: Row, end: int, t: float, movements: Rows, written: int) -> int:
    moving, held, rules = state.moving, state.held, state.rules
    moving.active = 0
    start_t, end_t = _at(state, moving.start).t, _at(state, end).t
    size_deg = _distance(state, moving.start, end)
    if size_deg < rules.min_movement_deg:
        return written
    if _continues_held(state, end):
        held.peak_speed = max(held.peak_speed, moving.peak_speed)
    else:
        ringing = start_t < state.ringing_until_t
        if ringing and size_deg < 2 * state.held_size_deg:
            state.ringing_until_t = max(state.ringing_until_t, end_t + rules.oscillation_s / 2)
            state.fixation_from_t = max(state.fixation_from_t, end_t)
            return written
        # A burst far too large for an oscillation replaces the held one, which was only a twitch.
        if held.active and not ringing:
            written = _release_saccade(state, t, movements, written)
        written = _release_fixation(state, start_t, t, movements, written)
        held.active, held.start, held.peak_speed = 1, moving.start, moving.peak_speed
        held.still_s = start_t - state.still_since_t
    held.end, state.held_size_deg = end, _distance(state, held.start, end)
    state.still_since_t, state.ringing_until_t = end_t, end_t + rules.oscillation_s
    state.fixation_from_t = max(end_t + _SETTLING_S, state.guard_until_t)
    return written


@inlined
def _judge(state: Row, position: int, t: float, movements: Rows, written: int) -> int:
    rules, moving, speed = state.rules, state.moving, _at(state, position).speed
    if moving.active:
        if not _above_edge(state, position):
            written = _end_burst(state, position - 1, t, movements, written)
        elif speed > moving.peak_speed:
            moving.peak, moving.peak_speed = position, speed
    elif speed > max(rules.peak_velocity_deg_s, rules.peak_noise_factor * state.median_speed):
        _begin_burst(state, position)
    _follow_noise(state, speed)
    return written


@inlined
def _held_long_enough(state: Row, t: float) -> bool:
    end_t = _at(state, state.held.end).t
    if state.moving.active:
        may_merge = _at(state, state.moving.start).t - end_t < state.rules.merge_s
        # An eye that is still moving may be closing: wait for as long as the deadline allows.
        if may_merge or t + state.interval_s < end_t + _LONGEST_HOLD_S:
            return False
    last_chance = t + state.interval_s > end_t + _LONGEST_HOLD_S
    return bool(t - end_t >= state.rules.merge_s and (t - end_t >= AFTER_MS / 1000 - 1e-7 or last_chance))


@kernel
def _interrupt(state: Row, t: float, movements: Rows, written: int) -> int:
    """A saccade under way or held ran into a blink or a gap, and cannot be trusted."""
    last = state.moving.start if state.moving.active else state.count - 1
    written = _release_fixation(state, _at(state, last).t - _SETTLING_S, t, movements, written)
    state.moving.active = state.held.active = 0
    state.first = state.cursor = state.count
    state.previous_deg[0] = state.previous_deg[1] = 0.0
    return written


@kernel
def _segment(states: Rows, samples: Floats, movements: Rows) -> tuple[int, int]:
    state = states[0]
    rules = state.rules
    written = 0
    for index in range(len(samples)):
        if written + ROOM > len(movements):
            return index, written
        t, x, y = samples[index, 0], samples[index, 1], samples[index, 2]
        state.interval_s = samples[index, 3]
        gap_s = t - _at(state, state.count - 1).t
        if state.count > state.first and gap_s > max(rules.bridge_s, 1.5 * state.interval_s):
            written = _interrupt(state, t, movements, written)
        if math.isnan(x):
            continue
        if state.count == state.first:
            state.guard_until_t = t + (rules.blink_guard_s if t > 0 else 0.0)
            state.still_since_t, state.fixation_from_t = t, state.guard_until_t
        here = _at(state, state.count)
        here.t, here.x, here.y = t, x, y
        here.vx = here.vy = here.speed = 0.0
        state.count += 1

        reach = max(1, int(rules.smoothing_s / state.interval_s + 0.45))
        state.cursor = max(state.cursor, state.first + reach)
        for _ in range(2):  # the second turn catches up after the reach has shrunk
            if state.cursor + reach <= state.count:
                _measure_velocity(state, state.cursor, reach)
                written = _judge(state, state.cursor, t, movements, written)
                state.cursor += 1
        if state.held.active:
            if _held_long_enough(state, t):
                written = _release_saccade(state, t, movements, written)
        elif not state.moving.active and t - state.fixation_from_t > LONGEST_FIXATION_MS / 1000 + _SETTLING_S:
            written = _release_fixation(state, t, t, movements, written)
    return len(samples), written
