"""The paper's plant fit: Nelder-Mead on absolute error, within tenfold bounds of the defaults.

SciPy's would do the same, but spends thirty times as long between evaluations as in them.
"""

import math

import numpy as np

from streamd.arrays import Floats, Row, Rows
from streamd.compiling import inlined, kernel
from streamd.plant.fit import PAPER_DEFAULTS
from streamd.plant.kernel import PARAMETERS, load_plant
from streamd.plant.model import ANTAGONIST_LEAD_MS, ZERO, Motion, advance, discretise
from streamd.segmenter.movement import BEFORE_MS

# The defaults of MATLAB's fminsearch, since the paper's code was MATLAB and it names no others.
_FIRST_STEP, _TOLERANCE, _MOST_EVALUATIONS = 0.05, 1e-4, 200 * PARAMETERS


def fit_by_simplex(saccades: Rows, axis: int) -> tuple[Floats, Floats]:
    """The parameters (n, 18) and the mean absolute error of each saccade's component along `axis`."""
    opc, errors_deg = np.empty((len(saccades), PARAMETERS)), np.empty(len(saccades))
    for index, saccade in enumerate(saccades):
        opc[index], errors_deg[index] = _search(*problem_of(saccade, axis))
    return opc, errors_deg


def problem_of(saccade: Row, axis: int) -> tuple[Floats, Floats, Floats]:
    """The starting plant, the path to fit, and each millisecond's weight."""
    span = slice(BEFORE_MS + 1, BEFORE_MS + 1 + saccade["duration_ms"])
    observed_deg = saccade["trace_deg"][axis, span].astype(np.float64) * np.sign(saccade["displacement_deg"][axis])
    weights = saccade["sampled"][span] / max(saccade["sampled"][span].sum(), 1)
    start, longest_ms = PAPER_DEFAULTS.copy(), max(len(weights) - 2 * float(ANTAGONIST_LEAD_MS), 1)
    start[-1] = min(start[-1] + abs(observed_deg[-1]), longest_ms / (1 + _FIRST_STEP))
    return start, observed_deg, weights


@kernel
def absolute_error(ratios: Floats, start: Floats, observed_deg: Floats, weights: Floats) -> float:
    """Of the plant `ratios` times `start`. Infinite out of bounds, or if the pulse outlasts the saccade."""
    if ratios.min() < 0.1 or ratios.max() > 10 or ratios[-1] * start[-1] > len(weights):
        return math.inf
    plant = load_plant((ratios * start).astype(np.float32).reshape(-1, 1), 0)
    ag, ant, globe = discretise(plant, np.float32(observed_deg[-1]))
    now, error = Motion(ZERO, ZERO, ZERO, ZERO, ZERO, ZERO), 0.0
    for time_ms in range(len(weights)):
        now = advance(now, ag, ant, globe, np.float32(time_ms))
        error += weights[time_ms] * abs(now.angle - observed_deg[time_ms])
    return error


@inlined
def _converged(points: Floats, errors: Floats, best: int) -> bool:
    return bool(errors.max() - errors[best] <= _TOLERANCE and np.abs(points - points[best]).max() <= _TOLERANCE)


@kernel
def _search(start: Floats, observed_deg: Floats, weights: Floats) -> tuple[Floats, float]:
    points = np.ones((PARAMETERS + 1, PARAMETERS))
    points[1:] += _FIRST_STEP * np.eye(PARAMETERS)
    errors = np.array([absolute_error(point, start, observed_deg, weights) for point in points])
    evaluations = len(points)
    while evaluations < _MOST_EVALUATIONS and not _converged(points, errors, int(errors.argmin())):
        best, worst = errors.argmin(), errors.argmax()
        centre = (points.sum(axis=0) - points[worst]) / PARAMETERS
        away = centre - points[worst]
        reach, error = 1.0, absolute_error(centre + away, start, observed_deg, weights)
        evaluations += 1
        if error < errors[best] or (errors > error).sum() < 2:
            other_reach = 2.0 if error < errors[best] else 0.5 if error < errors[worst] else -0.5
            other = absolute_error(centre + other_reach * away, start, observed_deg, weights)
            evaluations += 1
            if other < min(error, errors[worst]):
                reach, error = other_reach, other
            elif other_reach < 1:  # contracting failed, so shrink towards the best
                for index in range(len(points)):
                    points[index] = (points[index] + points[best]) / 2
                    errors[index] = absolute_error(points[index], start, observed_deg, weights)
                evaluations += PARAMETERS
                continue
        points[worst], errors[worst] = centre + reach * away, error
    return points[errors.argmin()] * start, errors.min()
