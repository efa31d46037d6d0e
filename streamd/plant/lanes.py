"""Moves saccades into and out of the fit's lanes, and runs it on the CPU."""

import math
from typing import NamedTuple

import llvmlite.binding
import numpy as np

from streamd.arrays import Floats, Row, Rows
from streamd.compiling import inlined, kernel
from streamd.plant.kernel import LANES, MAX_STEPS, PARAMETERS, WORKSPACE, fit_lanes
from streamd.segmenter.movement import BEFORE_MS

RESULT_WIDTH = PARAMETERS + 1
"""Each parameter's log ratio to its prior, then the mean absolute error."""

LEAD_MS = 1  # the command starts before the eye is seen to move
_WEIGHT_PER_DEG = 20.0
_LONGEST_CREDIT_MS = 8.0  # a sample counts for the time that it stands for, so that rates agree, up to this
# Lanes in a vector register. A part of one would be run a lane at a time.
_VECTOR = 16 if llvmlite.binding.get_host_cpu_features().get("avx512f") else 8
_CACHE_LINE = 64


class Tasks(NamedTuple):
    """One axis of one saccade each, shortest first: a block takes as long as its longest."""

    movements: Rows
    rows: Rows
    axes: Rows
    priors: Floats


@inlined
def load_lane(work: Row, lane: int, saccade: Row, axis: int, prior: Floats) -> int:
    """Returns the number of steps to simulate."""
    rest, steps = BEFORE_MS - LEAD_MS, int(saccade.duration_ms) + LEAD_MS
    mirror = 1.0 if saccade.displacement_deg[axis] > 0 else -1.0
    weight = _WEIGHT_PER_DEG * math.sqrt(min(max(1000 * saccade.interval_s, 1.0), _LONGEST_CREDIT_MS))
    for step in range(steps):
        work.observed_deg[step, lane] = mirror * (
            saccade.trace_deg[axis, rest + step + 1] - saccade.trace_deg[axis, rest]
        )
        work.weight[step, lane] = weight if saccade.sampled[rest + step + 1] else 0.0
    work.landing_deg[lane] = work.observed_deg[steps - 1, lane]
    for parameter in range(PARAMETERS):
        work.prior[parameter, lane] = prior[parameter]
    return steps


@inlined
def pad_lane(work: Row, lane: int, steps: int) -> None:
    for step in range(steps, MAX_STEPS):
        work.observed_deg[step, lane] = work.weight[step, lane] = 0.0


@inlined
def unload_lane(work: Row, lane: int, steps: int, result: Floats) -> None:
    weight = np.float32(0)
    for step in range(steps):
        weight += work.weight[step, lane]
    result[PARAMETERS] = work.absolute_error[lane] / weight if weight else math.nan
    for parameter in range(PARAMETERS):
        result[parameter] = work.log_ratio[parameter, lane]


def fit_on_cpu(tasks: Tasks) -> Floats:
    """(tasks, `RESULT_WIDTH`). A task's result does not depend on its company."""
    results = np.empty((len(tasks.rows), RESULT_WIDTH), np.float32)
    memory = np.empty(WORKSPACE.itemsize + _CACHE_LINE, np.uint8)
    start = -memory.ctypes.data % _CACHE_LINE  # or every other vector would straddle two lines
    _fit_blocks(memory[start : start + WORKSPACE.itemsize].view(WORKSPACE), *tasks, results)
    return results


@kernel
def _fit_blocks(workspaces: Rows, movements: Rows, rows: Rows, axes: Rows, priors: Floats, results: Floats) -> None:
    work = workspaces[0]
    for first in range(0, len(rows), LANES):
        filled, steps = min(len(rows) - first, LANES), 0
        lanes = filled if filled == 1 else -(-filled // _VECTOR) * _VECTOR
        for lane in range(lanes):
            task = first + min(lane, filled - 1)  # spare lanes repeat the last saccade
            loaded = load_lane(work, lane, movements[rows[task]], axes[task], priors[task])
            pad_lane(work, lane, loaded)
            steps = max(steps, loaded)
        fit_lanes(work, range(np.uint64(lanes)), steps)  # unsigned, so that no index is checked for wrapping
        for lane in range(filled):
            unload_lane(work, lane, steps, results[first + lane])
