"""Runs the plant forward, for one saccade."""

import numpy as np

from streamd.arrays import Floats, Row
from streamd.compiling import kernel
from streamd.plant.lanes import LEAD_MS
from streamd.plant.model import ZERO, Motion, Plant, advance, discretise
from streamd.segmenter.movement import BEFORE_MS


def simulate(opc: Floats, landing_deg: float, duration_ms: int) -> Floats:
    """The angle at each millisecond from 0 to `duration_ms`, for the 18 parameters in `opc`."""
    return _simulate(Plant(*opc.astype(np.float32)), np.float32(landing_deg), duration_ms)


def beside_its_fit(saccade: Row, fit: Row) -> tuple[int, Floats, Floats]:
    """The fitted axis that moved most, and the angle along it each millisecond: seen (or NaN), and fitted."""
    axis = int(np.where(np.isfinite(fit["error_deg"]), np.abs(saccade["displacement_deg"]), 0).argmax())
    span = slice(BEFORE_MS - LEAD_MS, BEFORE_MS + saccade["duration_ms"] + 1)
    trace_deg = saccade["trace_deg"][axis, span]
    seen_deg = (trace_deg - trace_deg[0]) * np.sign(saccade["displacement_deg"][axis])
    fit_deg = simulate(fit["opc"][axis], seen_deg[-1], len(seen_deg) - 1)
    return axis, np.where(saccade["sampled"][span], seen_deg, np.nan), fit_deg


@kernel
def _simulate(plant: Plant, landing_deg: np.float32, duration_ms: int) -> Floats:
    ag, ant, globe = discretise(plant, landing_deg)
    now = Motion(ZERO, ZERO, ZERO, ZERO, ZERO, ZERO)
    angle_deg = np.zeros(duration_ms + 1)
    for time_ms in range(duration_ms):
        now = advance(now, ag, ant, globe, np.float32(time_ms))
        angle_deg[time_ms + 1] = now.angle
    return angle_deg
