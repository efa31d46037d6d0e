"""A simulated reader: a plant of their own, seen through a noisy video tracker."""

import numpy as np
from scipy import signal

from streamd.arrays import Floats
from streamd.liveness.following import FIELD_DEG
from streamd.plant.fit import prior_plant
from streamd.plant.model import Plant
from streamd.plant.simulate import simulate

RATE_HZ = 1000

_SIZES_DEG = np.geomspace(0.05, 30, 16)
_WIDTH = Plant._fields.index("pulse_width_ms")
_SETTLING_MS = 120
_LINE_DEG, _PAGE_DEG = 11.0, 7.0  # from the centre
_BLINKS_PER_FIXATION, _BLINK_MS = 0.03, 140
_ON_TARGET_DEG = 0.7
_AHEAD_MS = 2000  # holds a movement that has begun


class Person:
    """The same `seed` gives the same eyes."""

    def __init__(self, seed: int) -> None:
        random = np.random.default_rng([seed, 1])
        self.seed = seed
        # By axis and direction, since an eye's muscles differ.
        self._plants = np.exp(
            random.normal(0, 0.16, len(Plant._fields)) + random.normal(0, 0.08, (2, 2, len(Plant._fields)))
        )
        reach = random.normal(0.97, 0.03, (2, 2))
        self._widths_ms = [
            [_pulse_widths(self._plants[axis, way], reach[axis, way]) for way in (0, 1)] for axis in (0, 1)
        ]
        # The pupil wobbles in the iris after a saccade, and saccades curve.
        self._wobble_hz, self._wobble_deg = random.uniform(35, 75), random.uniform(0.02, 0.3, 2)
        self._curvature = random.normal(0, 0.05, 2)
        self.drift_deg, self.noise_deg = np.exp(random.normal(np.log([[0.002], [0.014]]), 0.25, (2, 2)))
        self.fixation_ms = random.uniform(190, 260)

    def read(self, duration_s: float, session: int = 0) -> Floats:
        """(n, 3): time, x and y, of one sitting at a page of text."""
        return Sitting(self, session).advance(round(duration_s * RATE_HZ))

    def follow_dots(self, count: int, session: int = 0) -> Floats:
        """As `read`, at a dot that jumps each second."""
        sitting, pieces = Sitting(self, session), []
        for dot_deg in np.random.default_rng([self.seed, 3, session]).uniform(-1, 1, (count, 2)) * FIELD_DEG:
            sitting.look_at(tuple(dot_deg))
            pieces.append(sitting.advance(RATE_HZ))
        return np.concatenate(pieces)

    def saccade(self, jump_deg: Floats, random: np.random.Generator) -> Floats:
        path = np.empty((2 * _SETTLING_MS + 1, 2))
        for axis, (size_deg, way) in enumerate(zip(np.abs(jump_deg), (jump_deg > 0).astype(int), strict=True)):
            opc = prior_plant(np.array([size_deg]))[0] * self._plants[axis, way]
            opc[_WIDTH] = np.interp(size_deg, _SIZES_DEG, self._widths_ms[axis][way])
            opc *= np.exp(random.normal(0, 0.02, len(opc)))
            path[:, axis] = np.sign(jump_deg[axis]) * simulate(opc, size_deg, 2 * _SETTLING_MS)
        size_deg, way = np.hypot(*jump_deg), int(jump_deg[0] > 0)
        along = np.clip(path @ jump_deg / size_deg**2, 0, 1)
        path += np.outer(4 * along * (1 - along) * self._curvature[way], [-jump_deg[1], jump_deg[0]])
        landed_s = np.maximum(np.arange(len(path)) - np.argmax(along > 0.85), 0) / RATE_HZ
        wobble = np.sin(2 * np.pi * self._wobble_hz * landed_s) * np.exp(-landed_s / 0.014)
        path += np.outer(wobble * self._wobble_deg[way] * np.tanh(size_deg / 2), jump_deg / size_deg)
        return path


class Sitting:
    """Someone's gaze as it unfolds. They read, except while there is a dot to look at."""

    def __init__(self, person: Person, session: int) -> None:
        self._person, self._random = person, np.random.default_rng([person.seed, 2, session])
        self._gaze, self._seen = np.array([-_LINE_DEG, _PAGE_DEG]), np.array([-_LINE_DEG, _PAGE_DEG])
        self._moves, self._lost = np.zeros((_AHEAD_MS, 2)), np.zeros(_AHEAD_MS, bool)
        self._drift, self._noise = np.zeros((1, 2)), np.zeros((2, 2))  # the filters' states
        self._given, self._next = 0, self._fixation()  # samples; the second counts from the first not yet given
        self._dot: Floats | None = None
        self._gain: Floats | None = None

    def look_at(self, dot_deg: tuple[float, float] | None) -> None:
        """None goes back to reading."""
        self._dot = None if dot_deg is None else np.array(dot_deg)
        self._next = round(self._random.uniform(160, 240))

    def advance(self, count: int) -> Floats:
        """The next `count` samples: time, x and y."""
        person, random = self._person, self._random
        moves, lost = np.pad(self._moves, [(0, count), (0, 0)]), np.pad(self._lost, (0, count))
        while (now := self._next) < count:
            if self._dot is None and random.random() < _BLINKS_PER_FIXATION:
                lost[now : now + _BLINK_MS] = True
                self._next += _BLINK_MS
            elif self._dot is None or np.hypot(*(self._dot - self._gaze)) > _ON_TARGET_DEG:
                path = person.saccade(self._target() + random.normal(0, 0.12, 2) - self._gaze, random)
                moves[now : now + len(path) - 1] += np.diff(path, axis=0)
                self._gaze = self._gaze + path[-1]
            self._next += self._fixation()
        steps = random.normal(0, person.drift_deg, (count, 2)), random.normal(0, person.noise_deg, (count, 2))
        drift, self._drift = signal.lfilter([1], [1, -0.998], steps[0], 0, self._drift)
        noise, self._noise = signal.lfilter([0.25, 0.5, 0.25], [1, -0.3], steps[1], 0, self._noise)
        self._gain = random.normal(1, 0.01, 2) if self._gain is None else self._gain
        places = np.vstack([self._seen, moves[:count]]).cumsum(axis=0)
        seen = np.where(lost[:count, None], np.nan, (places[1:] + drift + noise) * self._gain)
        self._seen, self._moves, self._lost = places[-1], moves[count:], lost[count:]
        self._given, self._next = self._given + count, self._next - count
        return np.column_stack([np.arange(self._given - count, self._given) / RATE_HZ, seen])

    def _fixation(self) -> int:
        return 100 + int(min(self._random.gamma(4, (self._person.fixation_ms - 60) / 4), 900))

    def _target(self) -> Floats:
        gaze, random = self._gaze, self._random
        if self._dot is not None:
            return np.asarray(gaze + (self._dot - gaze) * random.uniform(0.88, 1))  # eyes fall short, and correct
        if gaze[0] > _LINE_DEG:
            return np.array([-_LINE_DEG, gaze[1] - 1.5 if gaze[1] > -_PAGE_DEG else _PAGE_DEG])
        return np.array([gaze[0] + random.gamma(7, 0.45) * (1 if random.random() < 0.85 else -0.6), gaze[1]])


def _pulse_widths(factors: Floats, reach: float) -> Floats:
    """For each of `_SIZES_DEG`, the pulse that has carried this plant `reach` of the way when it slows."""
    widths_ms = np.linspace(0.5, 90, 24)
    found = []
    for size_deg, opc in zip(_SIZES_DEG, prior_plant(_SIZES_DEG) * factors, strict=True):
        reached = []
        for width_ms in widths_ms:
            opc[_WIDTH] = width_ms
            reached.append(simulate(opc, size_deg, round(width_ms) + 20)[-1])
        found.append(np.interp(reach * size_deg, np.maximum.accumulate(reached), widths_ms))
    return np.array(found)
