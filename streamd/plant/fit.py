"""Fits the plant to both axes of a batch of saccades."""

from typing import cast

import numpy as np

from streamd.arrays import Floats, Row, Rows
from streamd.compiling import kernel
from streamd.plant.kernel import PARAMETERS, build_fit, workspace
from streamd.plant.model import Plant
from streamd.segmenter.movement import BEFORE_MS, traced_saccades

# One build for every batch size, so that a fit is the same alone as in company. Fewer lanes are no
# quicker for a single saccade, because the compiler then unrolls where it should vectorise.
LANES = 64
MIN_DISPLACEMENT_DEG = 0.5  # an axis that moved less holds curvature and noise, not a pulse and a step

PAPER_DEFAULTS = np.array(
    [2.5, 2.5, 1.2, 1.2, 0.046, 0.022, 0.06, 0.8, 0.5, 0.000043, 11.7, 2.4, 2.0, 1.9, 14.0, 55.0, 0.5, 7.0]
)
"""In the order of `Plant`'s fields. The last, the pulse's width, grows with the saccade."""

_LEAD_MS = 1  # the command starts before the eye is seen to move
_WEIGHT_PER_DEG = 20.0
_LONGEST_CREDIT_MS = 8.0  # a sample counts for the time that it stands for, so that rates agree, up to this

FIT = np.dtype([("opc", "f4", (2, PARAMETERS)), ("log_ratio", "f4", (2, PARAMETERS)), ("error_deg", "f4", 2)])
"""Per axis (horizontal, vertical): the parameters, their log ratio to the prior's, and the mean absolute
error at the real samples. NaN where that axis was not fitted."""

_WORKSPACE = workspace(LANES)
_fit_lanes = build_fit(LANES, kernel)


def prior_plant(displacement_deg: Floats) -> Floats:
    """The centre of the prior, (n, 18). It depends on the saccade's size alone, never on who was there before.

    The mechanics are the paper's defaults. The command was moved to where fits of real saccades settle.
    """
    prior = np.tile(PAPER_DEFAULTS, (len(displacement_deg), 1))
    prior[:, Plant._fields.index("activation_ag_ms")] = 6.0
    prior[:, Plant._fields.index("pulse_ag")] = 25 + 120 * (1 - np.exp(-displacement_deg / 3))
    prior[:, Plant._fields.index("pulse_width_ms")] = 7 + 1.4 * displacement_deg
    return prior


def fit_plants(movements: Rows) -> Rows:
    """One `FIT` for each `MOVEMENT`. A fixation's is all NaN."""
    fits = np.empty(len(movements), FIT)
    fits.view(np.float32)[:] = np.nan
    if not len(movements):
        return cast(Rows, fits)
    displacement_deg = np.abs(movements["displacement_deg"])
    rows, axes = np.nonzero((displacement_deg >= MIN_DISPLACEMENT_DEG) & traced_saccades(movements)[:, None])
    by_length = np.argsort(movements["duration_ms"][rows])  # a block takes as long as its longest saccade
    rows, axes = rows[by_length], axes[by_length]
    priors = prior_plant(displacement_deg[rows, axes])
    work = np.zeros(1, _WORKSPACE)
    for first in range(0, len(rows), LANES):
        block = slice(first, first + LANES)
        _fit_lanes(work, _load(work[0], movements, rows[block], axes[block], priors[block]))
        _unload(work[0], fits, rows[block], axes[block])
    return cast(Rows, fits)


@kernel
def _load(work: Row, saccades: Rows, rows: Rows, axes: Rows, priors: Floats) -> int:
    longest = 0
    work.weight[:] = 0
    for lane in range(LANES):
        task = min(lane, len(rows) - 1)  # spare lanes repeat the last saccade
        saccade, axis = saccades[rows[task]], axes[task]
        trace, mirror = saccade.trace_deg[axis], np.sign(saccade.displacement_deg[axis])
        rest, steps = BEFORE_MS - _LEAD_MS, saccade.duration_ms + _LEAD_MS
        weight = _WEIGHT_PER_DEG * np.sqrt(min(max(1000 * saccade.interval_s, 1.0), _LONGEST_CREDIT_MS))
        for step in range(steps):
            work.observed_deg[step, lane] = mirror * (trace[rest + step + 1] - trace[rest])
            work.weight[step, lane] = weight if saccade.sampled[rest + step + 1] else 0.0
        work.landing_deg[lane] = work.observed_deg[steps - 1, lane]
        for parameter in range(PARAMETERS):
            work.prior[parameter, lane] = priors[task, parameter]
        longest = max(longest, steps)
    return longest


@kernel
def _unload(work: Row, fits: Rows, rows: Rows, axes: Rows) -> None:
    for lane in range(len(rows)):
        fit, axis = fits[rows[lane]], axes[lane]
        error_deg = work.absolute_error[lane] / work.weight[:, lane].sum()
        if np.isfinite(error_deg):
            fit.error_deg[axis] = error_deg
            for parameter in range(PARAMETERS):
                fit.log_ratio[axis, parameter] = work.log_ratio[parameter, lane]
                fit.opc[axis, parameter] = work.prior[parameter, lane] * np.exp(work.log_ratio[parameter, lane])
