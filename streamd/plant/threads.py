"""The fit as a CUDA kernel: one thread for each lane."""

import numpy as np
from numba import cuda

from streamd.arrays import Floats, Rows
from streamd.plant.kernel import LANES, PARAMETERS, fit_lanes
from streamd.plant.lanes import load_lane, unload_lane
from streamd.segmenter.movement import MOVEMENT

TASK = np.dtype([("saccade", MOVEMENT), ("axis", "i8"), ("prior", "f4", PARAMETERS)], align=True)


def fit_in_threads(workspaces: Rows, tasks: Rows, results: Floats) -> None:
    index = cuda.grid(1)
    if index < len(tasks):
        work, lane, task = workspaces[index // LANES], index % LANES, tasks[index]
        steps = load_lane(work, lane, task.saccade, task.axis, task.prior)
        fit_lanes(work, range(np.uint64(lane), np.uint64(lane + 1)), steps)
        unload_lane(work, lane, steps, results[index])
