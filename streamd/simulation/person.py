"""A simulated reader: a plant of their own, seen through a noisy video tracker."""

import numpy as np
from scipy import signal

from streamd.arrays import Floats
from streamd.plant.fit import prior_plant
from streamd.plant.model import Plant
from streamd.plant.simulate import simulate

RATE_HZ = 1000

_SIZES_DEG = np.geomspace(0.05, 30, 16)
_WIDTH = Plant._fields.index("pulse_width_ms")
_SETTLING_MS = 120
_LINE_DEG, _PAGE_DEG = 11.0, 7.0  # from the centre
_BLINKS_PER_FIXATION = 0.03


class Person:
    """The same `seed` gives the same eyes."""

    def __init__(self, seed: int) -> None:
        random = np.random.default_rng([seed, 1])
        self._seed = seed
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
        self._drift_deg, self._noise_deg = np.exp(random.normal(np.log([[0.002], [0.014]]), 0.25, (2, 2)))
        self._fixation_ms = random.uniform(190, 260)

    def read(self, duration_s: float, session: int = 0) -> Floats:
        """(n, 3): time, x and y, of one sitting at a page of text."""
        random, count = np.random.default_rng([self._seed, 2, session]), round(duration_s * RATE_HZ)
        moves, lost = np.zeros((count + 2000, 2)), np.zeros(count + 2000, bool)
        gaze, now = np.array([-_LINE_DEG, _PAGE_DEG]), 0
        moves[0] = gaze
        while (now := now + 100 + int(min(random.gamma(4, (self._fixation_ms - 60) / 4), 900))) < count:
            if random.random() < _BLINKS_PER_FIXATION:
                lost[now : now + 140] = True
                now += 140
                continue
            if gaze[0] > _LINE_DEG:
                target = np.array([-_LINE_DEG, gaze[1] - 1.5 if gaze[1] > -_PAGE_DEG else _PAGE_DEG])
            else:
                target = gaze + np.array([random.gamma(7, 0.45) * (1 if random.random() < 0.85 else -0.6), 0])
            jump = target + random.normal(0, 0.12, 2) - gaze
            path = self._saccade(jump, random)
            moves[now : now + len(path) - 1] += np.diff(path, axis=0)
            gaze = gaze + path[-1]
        drift = signal.lfilter([1], [1, -0.998], random.normal(0, self._drift_deg, (count, 2)), axis=0)
        noise = signal.lfilter([0.25, 0.5, 0.25], [1, -0.3], random.normal(0, self._noise_deg, (count, 2)), axis=0)
        seen = (moves[:count].cumsum(axis=0) + drift + noise) * random.normal(1, 0.01, 2)
        seen[lost[:count]] = np.nan
        return np.column_stack([np.arange(count) / RATE_HZ, seen])

    def _saccade(self, jump_deg: Floats, random: np.random.Generator) -> Floats:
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
