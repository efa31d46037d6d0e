"""The regularised plant fit, in lane form: one source for SIMD lanes and for CUDA threads.

Levenberg-Marquardt minimises the weighted squared error of the simulated saccade plus a Gaussian prior on
the log parameters. Lanes are separate saccades and always the innermost loop. The iteration count is
fixed and choices are selects, so no lane affects another, and a fit does not depend on its batch.

All data sits in one record (`WORKSPACE`). Its fields have constant shapes and offsets, so the compiler
can see that they do not overlap, which is what lets it vectorise. On a GPU, each thread has a record of one lane.
"""

import math

import numpy as np

from streamd.arrays import Floats, Row
from streamd.compiling import inlined
from streamd.plant.model import HALF, ONE, ZERO, Globe, Motion, Muscle, Plant, Real, advance, discretise

PARAMETERS = len(Plant._fields)
LANES = 64
MAX_STEPS = 192
ITERATIONS = 14

_VARIANTS = PARAMETERS + 1  # each parameter nudged in turn for the Jacobian, then the plant itself
_PLAIN = PARAMETERS
_NUDGE = np.float32(0.004)  # balances the finite difference's curvature error against float32 rounding
_MAX_LOG_RATIO = np.float32(math.log(10))
_FIRST_DAMPING, _RELAX, _TIGHTEN = map(np.float32, [0.01, 0.33, 4.0])
_SIXTEENTH, _THIRD = map(np.float32, [1 / 16, 1 / 3])
_BLOCK = 8  # steps taken between updates of the normal equations; divides MAX_STEPS


INPUT_SHAPES = {
    # Steps of zero weight do not count, so they pad short saccades and skip missing samples.
    "observed_deg": (MAX_STEPS,),
    "weight": (MAX_STEPS,),  # 1 / deg: the error that costs as much as a factor of e in a parameter
    "landing_deg": (),
    "prior": (PARAMETERS,),
}
SHAPES = INPUT_SHAPES | {
    # Out.
    "log_ratio": (PARAMETERS,),  # of the best parameters to the prior's
    "absolute_error": (),  # weighted and summed
    # Scratch. The normal matrix is [J r]'[J r]: its last row holds J'r, and then the squared error.
    "normal": (_VARIANTS, _VARIANTS),
    "trial_normal": (_VARIANTS, _VARIANTS),
    "trial_log_ratio": (PARAMETERS,),
    "trial_absolute_error": (),
    "cost": (),
    "trial_cost": (),
    "damping": (),
    "step": (PARAMETERS,),
    "spare": (),
    "plant": (PARAMETERS,),
    "ag": (_VARIANTS, len(Muscle._fields)),
    "ant": (_VARIANTS, len(Muscle._fields)),
    "globe": (_VARIANTS, len(Globe._fields)),
    "motion": (_VARIANTS, len(Motion._fields)),
    "column": (_VARIANTS, _BLOCK),
}


def in_lanes(shapes: dict[str, tuple[int, ...]], lanes: int) -> np.dtype[np.void]:
    return np.dtype([(name, "f4", (*shape, lanes)) for name, shape in shapes.items()], align=True)


WORKSPACE = in_lanes(SHAPES, LANES)


@inlined
def _exp(x: Real) -> Real:
    """Within 1e-3 for |x| up to log(10); a library call would not vectorise."""
    x = x * _SIXTEENTH
    y = ONE + x * (ONE + HALF * x * (ONE + _THIRD * x))
    y = y * y
    y = y * y
    y = y * y
    return y * y


# Named tuples cross to and from the lane arrays here, so that the model never sees an index.


@inlined
def load_plant(a: Floats, i: int) -> Plant:
    return Plant(
        a[0, i], a[1, i], a[2, i], a[3, i], a[4, i], a[5, i], a[6, i], a[7, i], a[8, i],
        a[9, i], a[10, i], a[11, i], a[12, i], a[13, i], a[14, i], a[15, i], a[16, i], a[17, i],
    )  # fmt: skip


@inlined
def _load_muscle(a: Floats, v: int, i: int) -> Muscle:
    return Muscle(a[v, 0, i], a[v, 1, i], a[v, 2, i], a[v, 3, i], a[v, 4, i], a[v, 5, i], a[v, 6, i], a[v, 7, i])


@inlined
def _load_globe(a: Floats, v: int, i: int) -> Globe:
    return Globe(a[v, 0, i], a[v, 1, i], a[v, 2, i])


@inlined
def _load_motion(a: Floats, v: int, i: int) -> Motion:
    return Motion(a[v, 0, i], a[v, 1, i], a[v, 2, i], a[v, 3, i], a[v, 4, i], a[v, 5, i])


@inlined
def _store(a: Floats, v: int, i: int, values: tuple[Real, ...]) -> None:
    for field in range(len(values)):
        a[v, field, i] = values[field]


@inlined
def _start_trial(work: Row, lanes: range) -> None:
    for k in range(PARAMETERS):
        for i in lanes:
            work.plant[k, i] = work.prior[k, i] * _exp(work.trial_log_ratio[k, i])
    for v in range(_VARIANTS):
        nudged, factor = (v, ONE + _NUDGE) if v != _PLAIN else (0, ONE)
        for i in lanes:
            work.spare[i] = work.plant[nudged, i]
            work.plant[nudged, i] *= factor
        for i in lanes:
            ag, ant, globe = discretise(load_plant(work.plant, i), work.landing_deg[i])
            _store(work.ag, v, i, ag)
            _store(work.ant, v, i, ant)
            _store(work.globe, v, i, globe)
            _store(work.motion, v, i, (ZERO, ZERO, ZERO, ZERO, ZERO, ZERO))
        for i in lanes:
            work.plant[nudged, i] = work.spare[i]
        for k in range(v + 1):
            for i in lanes:
                work.trial_normal[v, k, i] = ZERO
    for i in lanes:
        work.trial_absolute_error[i] = ZERO


@inlined
def _simulate_block(work: Row, lanes: range, first: int) -> None:
    for v in range(_VARIANTS):
        for s in range(_BLOCK):
            time_ms = np.float32(first + s)
            for i in lanes:
                ag, ant = _load_muscle(work.ag, v, i), _load_muscle(work.ant, v, i)
                now = advance(_load_motion(work.motion, v, i), ag, ant, _load_globe(work.globe, v, i), time_ms)
                _store(work.motion, v, i, now)
                work.column[v, s, i] = now.angle


@inlined
def _accumulate_block(work: Row, lanes: range, first: int) -> None:
    for v in range(PARAMETERS):
        for s in range(_BLOCK):
            for i in lanes:
                slope = (work.column[v, s, i] - work.column[_PLAIN, s, i]) * (ONE / _NUDGE)
                work.column[v, s, i] = slope * work.weight[first + s, i]
    for s in range(_BLOCK):
        for i in lanes:
            residual = work.observed_deg[first + s, i] - work.column[_PLAIN, s, i]
            work.column[_PLAIN, s, i] = residual * work.weight[first + s, i]
            work.trial_absolute_error[i] += abs(work.column[_PLAIN, s, i])
    for v in range(_VARIANTS):
        for k in range(v + 1):
            for i in lanes:
                total = work.trial_normal[v, k, i]
                for s in range(_BLOCK):
                    total += work.column[v, s, i] * work.column[k, s, i]
                work.trial_normal[v, k, i] = total


@inlined
def _keep_if_better(work: Row, lanes: range) -> None:
    for i in lanes:
        work.trial_cost[i] = work.trial_normal[_PLAIN, _PLAIN, i]
    for k in range(PARAMETERS):
        for i in lanes:
            work.trial_cost[i] += work.trial_log_ratio[k, i] * work.trial_log_ratio[k, i]
    for k in range(PARAMETERS):
        for i in lanes:
            tried, best = work.trial_log_ratio[k, i], work.log_ratio[k, i]
            work.log_ratio[k, i] = tried if work.trial_cost[i] < work.cost[i] else best
    for v in range(_VARIANTS):
        for k in range(v + 1):
            for i in lanes:
                tried, best = work.trial_normal[v, k, i], work.normal[v, k, i]
                work.normal[v, k, i] = tried if work.trial_cost[i] < work.cost[i] else best
    for i in lanes:
        better = work.trial_cost[i] < work.cost[i]
        work.absolute_error[i] = work.trial_absolute_error[i] if better else work.absolute_error[i]
        work.cost[i] = work.trial_cost[i] if better else work.cost[i]
        work.damping[i] *= _RELAX if better else _TIGHTEN


@inlined
def _propose(work: Row, lanes: range) -> None:
    """Solve (J'J + (1 + damping) I) step = J'r - log_ratio by Cholesky's method."""
    factor = work.trial_normal  # free until the next trial; its diagonal holds reciprocals
    for v in range(_VARIANTS):
        for k in range(v + 1):
            for i in lanes:
                factor[v, k, i] = work.normal[v, k, i]
    for k in range(PARAMETERS):
        for i in lanes:
            factor[k, k, i] += ONE + work.damping[i]
            factor[_PLAIN, k, i] -= work.log_ratio[k, i]
    for k in range(PARAMETERS):
        for i in lanes:
            factor[k, k, i] = ONE / np.float32(math.sqrt(max(factor[k, k, i], ONE)))
            work.spare[i] = factor[k, k, i]
        for v in range(k + 1, _VARIANTS):
            for i in lanes:
                factor[v, k, i] *= work.spare[i]
                work.column[v, 0, i] = factor[v, k, i]
            for j in range(k + 1, v + 1):
                for i in lanes:
                    factor[v, j, i] -= work.column[v, 0, i] * work.column[j, 0, i]
    for k in range(PARAMETERS - 1, -1, -1):
        for i in lanes:
            work.spare[i] = factor[_PLAIN, k, i]
        for v in range(k + 1, PARAMETERS):
            for i in lanes:
                work.spare[i] -= factor[v, k, i] * work.step[v, i]
        for i in lanes:
            work.step[k, i] = work.spare[i] * factor[k, k, i]
            moved = work.log_ratio[k, i] + work.step[k, i]
            work.trial_log_ratio[k, i] = min(max(moved, -_MAX_LOG_RATIO), _MAX_LOG_RATIO)


@inlined
def fit_lanes(work: Row, lanes: range, steps: int) -> None:
    """Fit those `lanes` of `work`: on the CPU all that are filled, and in a CUDA thread just one."""
    for k in range(PARAMETERS):
        for i in lanes:
            work.log_ratio[k, i] = work.trial_log_ratio[k, i] = ZERO
    for i in lanes:
        work.cost[i] = work.absolute_error[i] = np.float32(math.inf)
    for iteration in range(ITERATIONS):
        if iteration > 0:
            _propose(work, lanes)
        _start_trial(work, lanes)
        for first in range(0, steps, _BLOCK):
            _simulate_block(work, lanes, first)
            _accumulate_block(work, lanes, first)
        _keep_if_better(work, lanes)
        if iteration == 0:
            for i in lanes:
                work.damping[i] = _FIRST_DAMPING * work.cost[i]
