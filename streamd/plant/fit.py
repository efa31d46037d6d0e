"""Fits the plant to both axes of a batch of saccades."""

import math

import numpy as np

from streamd.arrays import Floats, Rows
from streamd.compiling import kernel
from streamd.plant.devices import fit_tasks
from streamd.plant.kernel import PARAMETERS
from streamd.plant.lanes import Tasks
from streamd.plant.model import Plant
from streamd.segmenter.movement import SACCADE

MIN_DISPLACEMENT_DEG = 0.5  # an axis that moved less holds curvature and noise, not a pulse and a step

PAPER_DEFAULTS = np.array(
    [2.5, 2.5, 1.2, 1.2, 0.046, 0.022, 0.06, 0.8, 0.5, 0.000043, 11.7, 2.4, 2.0, 1.9, 14.0, 55.0, 0.5, 7.0]
)
"""In the order of `Plant`'s fields. The last, the pulse's width, grows with the saccade."""

FIT = np.dtype([("opc", "f4", (2, PARAMETERS)), ("log_ratio", "f4", (2, PARAMETERS)), ("error_deg", "f4", 2)])
"""Per axis (horizontal, vertical): the parameters, their log ratio to the prior's, and the mean absolute
error at the real samples. NaN where that axis was not fitted."""

_ACTIVATION, _PULSE, _WIDTH = map(Plant._fields.index, ("activation_ag_ms", "pulse_ag", "pulse_width_ms"))


@kernel
def prior_plant(displacement_deg: Floats) -> Floats:
    """The centre of the prior, (n, 18). It depends on the saccade's size alone, never on who was there before.

    The mechanics are the paper's defaults. The command was moved to where fits of real saccades settle.
    """
    priors = np.empty((len(displacement_deg), PARAMETERS))
    for index, size_deg in enumerate(displacement_deg):
        for parameter in range(PARAMETERS):
            priors[index, parameter] = PAPER_DEFAULTS[parameter]
        priors[index, _ACTIVATION] = 6.0
        priors[index, _PULSE] = 25 + 120 * (1 - math.exp(-size_deg / 3))
        priors[index, _WIDTH] = 7 + 1.4 * size_deg
    return priors


def fit_plants(movements: Rows) -> Rows:
    """One `FIT` for each `MOVEMENT`. A fixation's is all NaN."""
    fits: Rows = np.full((len(movements), FIT.itemsize // 4), np.nan, np.float32).view(FIT)[:, 0]
    if len(movements) and len((tasks := tasks_of(movements)).rows):
        _record(fits, tasks.rows, tasks.axes, tasks.priors, fit_tasks(tasks))
    return fits


def tasks_of(movements: Rows) -> Tasks:
    listed = np.empty((3, 2 * len(movements)), np.int64)
    sizes_deg = np.empty(2 * len(movements))
    order = listed[2, : _list(movements, listed, sizes_deg)].argsort()
    return Tasks(movements, listed[0][order], listed[1][order], prior_plant(sizes_deg[order]))


@kernel
def _list(movements: Rows, listed: Rows, sizes_deg: Floats) -> int:
    """Write the row, axis, duration and size of each component to fit, and count them."""
    count = 0
    for row in range(len(movements)):
        movement = movements[row]
        for axis in range(2):
            sizes_deg[count] = abs(movement.displacement_deg[axis])
            if movement.kind == SACCADE and movement.duration_ms > 0 and sizes_deg[count] >= MIN_DISPLACEMENT_DEG:
                listed[0, count], listed[1, count], listed[2, count] = row, axis, movement.duration_ms
                count += 1
    return count


@kernel
def _record(fits: Rows, rows: Rows, axes: Rows, priors: Floats, results: Floats) -> None:
    for task in range(len(rows)):
        fit, axis = fits[rows[task]], axes[task]
        if math.isfinite(results[task, PARAMETERS]):
            fit.error_deg[axis] = results[task, PARAMETERS]
            for parameter in range(PARAMETERS):
                fit.log_ratio[axis, parameter] = results[task, parameter]
                fit.opc[axis, parameter] = priors[task, parameter] * math.exp(results[task, parameter])
