"""What the networks are shown of each movement."""

from typing import NamedTuple

import numpy as np

from streamd.arrays import Floats, Rows
from streamd.plant.kernel import PARAMETERS
from streamd.segmenter.movement import FIXATION, traced_saccades
from streamd.shape.fixation import fixation_shapes
from streamd.shape.saccade import KIND, WIDTH, saccade_shapes

_PLANT_WIDTH = 2 * (PARAMETERS + 1)
PLANT_VIEW = np.r_[:KIND, WIDTH : WIDTH + _PLANT_WIDTH]


class Inputs(NamedTuple):
    """A table for saccades and one for fixations, with each row's position among the movements."""

    saccades: Floats
    saccade_rows: Rows
    fixations: Floats
    fixation_rows: Rows


def describe(movements: Rows, fits: Rows) -> Inputs:
    saccade_rows = np.flatnonzero(traced_saccades(movements))
    fixation_rows = np.flatnonzero(movements["kind"] == FIXATION)
    fits = fits[saccade_rows]
    plant = np.hstack([fits["log_ratio"].reshape(-1, 2 * PARAMETERS), np.log(fits["error_deg"] + 0.003) + 3])
    plant[np.isnan(plant)] = 0  # an axis that was not fitted stays at the prior
    saccades = np.hstack([saccade_shapes(movements, saccade_rows), plant])
    return Inputs(saccades, saccade_rows, fixation_shapes(movements, fixation_rows), fixation_rows)
