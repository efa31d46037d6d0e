"""A stream's running estimate of its plant."""

import numpy as np

from streamd.arrays import Floats, Rows
from streamd.compiling import kernel
from streamd.plant.fit import prior_plant
from streamd.plant.kernel import PARAMETERS
from streamd.plant.model import Plant

MEMORY_FITS = 64  # about 20 s of reading
REFERENCE_DEG = 5.0  # the pulse grows with the saccade, so the estimate is given for one of this size

_REFERENCE = prior_plant(np.array([REFERENCE_DEG]))[0]
_STATE = np.dtype(
    [("weight", "f8"), ("squared_weight", "f8"), ("mean", "f8", PARAMETERS), ("scatter", "f8", PARAMETERS)]
)


class RunningPlant:
    """An exponentially weighted mean of log parameters for each axis. An update takes constant time."""

    def __init__(self) -> None:
        self._axes = np.zeros(2, _STATE)

    def reset(self) -> None:
        self._axes[:] = 0

    def update(self, fits: Rows) -> None:
        """Add `FIT` rows. Axes that were not fitted are passed over."""
        _update(self._axes, np.ascontiguousarray(fits["log_ratio"]))

    def describe(self) -> dict[str, dict[str, object] | None]:
        """By axis: the parameters, the standard errors of their logarithms, and the effective count of fits."""
        return {"horizontal": _describe(*self._axes[0].item()), "vertical": _describe(*self._axes[1].item())}


def _describe(weight: float, squared_weight: float, mean: Floats, scatter: Floats) -> dict[str, object] | None:
    if weight < 1.5:  # one fit has no spread
        return None
    fits = weight**2 / squared_weight
    return {
        "opc": dict(zip(Plant._fields, (_REFERENCE * np.exp(mean)).tolist(), strict=True)),
        "relative_error": dict(zip(Plant._fields, np.sqrt(scatter / (weight * (fits - 1))).tolist(), strict=True)),
        "fits": fits,
    }


@kernel
def _update(axes: Rows, log_ratios: Floats) -> None:
    keep = 1 - 1 / MEMORY_FITS
    for index in range(len(log_ratios)):
        for axis in range(2):
            state, log_ratio = axes[axis], log_ratios[index, axis]
            if np.isnan(log_ratio[0]):
                continue
            state.weight = keep * state.weight + 1
            state.squared_weight = keep**2 * state.squared_weight + 1
            for parameter in range(PARAMETERS):
                surprise = log_ratio[parameter] - state.mean[parameter]
                state.mean[parameter] += surprise / state.weight
                state.scatter[parameter] = keep * state.scatter[parameter] + surprise**2 * (1 - 1 / state.weight)
