"""The layout of evidence: a vector that adds.

Each part holds a weighted sum of coordinates, then the sum of the weights. So the evidence of a window is
the sum over its movements, and that of a person the sum over their recordings.
"""

import math
from typing import NamedTuple

import numpy as np

from streamd.arrays import Floats, Rows
from streamd.compiling import kernel


class Part(NamedTuple):
    name: str
    first: int
    weight: int  # its column, which is one past the last coordinate

    @property
    def coordinates(self) -> slice:
        return slice(self.first, self.weight)

    @property
    def size(self) -> int:
        return self.weight - self.first

    def mean(self, evidence: Floats) -> Floats:
        """Zeros where there is no weight."""
        return evidence[..., self.coordinates] / np.maximum(evidence[..., self.weight, None], 1e-12)


def _lay_out(**sizes: int) -> list[Part]:
    parts: list[Part] = []
    for name, size in sizes.items():
        first = parts[-1].weight + 1 if parts else 0
        parts.append(Part(name, first, first + size))
    return parts


SACCADE_SHAPE, FIXATION_SHAPE, PLANT, PARETO, NOISE, SACCADES = _lay_out(
    saccade_shape=160, fixation_shape=64, plant=32, pareto=2, noise=9, saccades=0
)
"""`NOISE` describes the tracker, and its weight counts fixations. `SACCADES` is only a count."""

LEARNED = (SACCADE_SHAPE, FIXATION_SHAPE, PLANT)
SCORED = (*LEARNED, PARETO)
WIDTH = SACCADES.weight + 1

_STEPS_PER_WEIGHT = 100  # about 5 s of reading, which is the other parts' unit too


_K, _LOG_SIGMA, _PARETO_WEIGHT = range(PARETO.first, PARETO.weight + 1)


@kernel
def set_pareto(evidence: Floats, fits: Rows) -> None:
    """Write a `PARETO` fit into each row. Fits do not add by movement, so they join the sums afterwards."""
    for index in range(len(fits)):
        fit, row = fits[index], evidence[index]
        weight = row[_PARETO_WEIGHT] = fit.steps / _STEPS_PER_WEIGHT if math.isfinite(fit.k) else 0.0
        row[_K], row[_LOG_SIGMA] = (weight * fit.k, weight * math.log(fit.sigma_deg)) if weight else (0.0, 0.0)


def saccade_size_deg(evidence: Floats) -> Floats:
    """The mean path of a saccade, from the Pareto fit's mean step."""
    k, log_sigma = PARETO.mean(evidence).T
    steps = evidence[:, PARETO.weight] * _STEPS_PER_WEIGHT / np.maximum(evidence[:, SACCADES.weight], 1)
    return np.asarray(steps * np.exp(log_sigma) / np.maximum(1 - k, 0.1))


def holds_evidence(evidence: Floats) -> Rows:
    return np.asarray(evidence[..., NOISE.weight] + evidence[..., SACCADES.weight] > 0)


def means(evidence: Floats) -> Floats:
    """The same layout, with each part's mean in place of its sum, and no weights."""
    result = np.zeros_like(evidence)
    for part in (*LEARNED, NOISE):
        result[..., part.coordinates] = part.mean(evidence)
    return result
