"""Runs the plant forward, for one saccade."""

import numpy as np

from streamd.arrays import Floats
from streamd.compiling import kernel
from streamd.plant.model import ZERO, Motion, Plant, advance, discretise


def simulate(opc: Floats, landing_deg: float, duration_ms: int) -> Floats:
    """The angle at each millisecond from 0 to `duration_ms`, for the 18 parameters in `opc`."""
    return _simulate(Plant(*opc.astype(np.float32)), np.float32(landing_deg), duration_ms)


@kernel
def _simulate(plant: Plant, landing_deg: np.float32, duration_ms: int) -> Floats:
    ag, ant, globe = discretise(plant, landing_deg)
    now = Motion(ZERO, ZERO, ZERO, ZERO, ZERO, ZERO)
    angle_deg = np.zeros(duration_ms + 1)
    for time_ms in range(duration_ms):
        now = advance(now, ag, ant, globe, np.float32(time_ms))
        angle_deg[time_ms + 1] = now.angle
    return angle_deg
