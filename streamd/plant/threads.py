"""The fit as a CUDA kernel: one thread for each task, in a workspace of one lane."""

import numba
import numpy as np
from numba import cuda

from streamd.arrays import Floats, Rows
from streamd.compiling import kernel
from streamd.plant.kernel import INPUT_SHAPES, PARAMETERS, SHAPES, fit_lanes, in_lanes
from streamd.plant.lanes import load_lane, pad_lane, unload_lane

TASK = in_lanes(INPUT_SHAPES | {"steps": ()}, 1)
"""What crosses to the GPU. The host reads and writes only the steps that a saccade has."""

_WORKSPACE = numba.from_dtype(in_lanes(SHAPES, 1))


@kernel
def pack(tasks: Rows, movements: Rows, rows: Rows, axes: Rows, priors: Floats) -> None:
    for index in range(len(rows)):
        tasks[index].steps[0] = load_lane(tasks[index], 0, movements[rows[index]], axes[index], priors[index])


def fit_in_threads(tasks: Rows, results: Floats) -> None:
    index = cuda.grid(1)
    if index < len(tasks):
        # Local memory is interleaved between threads, so their accesses coalesce.
        work, task = cuda.local.array(1, _WORKSPACE)[0], tasks[index]
        steps = int(task.steps[0])
        for step in range(steps):
            work.observed_deg[step, 0], work.weight[step, 0] = task.observed_deg[step, 0], task.weight[step, 0]
        pad_lane(work, 0, steps)
        work.landing_deg[0] = task.landing_deg[0]
        for parameter in range(PARAMETERS):
            work.prior[parameter, 0] = task.prior[parameter, 0]
        fit_lanes(work, range(np.uint64(1)), steps)
        unload_lane(work, 0, steps, results[index])
