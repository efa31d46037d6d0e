"""The layout of evidence: a vector that adds.

Each part holds a weighted sum of coordinates, then the sum of the weights. So the evidence of a window is
the sum over its movements, and that of a person the sum over their recordings.
"""

from typing import NamedTuple

import numpy as np

from streamd.arrays import Floats, Rows
from streamd.pareto.fit import MIN_STEPS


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


def set_pareto(evidence: Floats, fits: Rows) -> None:
    """Write a `PARETO` fit into each row. Fits do not add by movement, so they join the sums afterwards."""
    fitted = (fits["steps"] >= MIN_STEPS) & np.isfinite(fits["k"])
    weight = np.where(fitted, fits["steps"] / _STEPS_PER_WEIGHT, 0)
    evidence[..., PARETO.weight] = weight
    evidence[..., PARETO.first] = np.where(fitted, weight * fits["k"], 0)
    evidence[..., PARETO.first + 1] = weight * np.log(np.where(fitted, fits["sigma_deg"], 1))


def holds_evidence(evidence: Floats) -> Rows:
    return np.asarray(evidence[..., NOISE.weight] + evidence[..., SACCADES.weight] > 0)


def means(evidence: Floats) -> Floats:
    """The same layout, with each part's mean in place of its sum, and no weights."""
    result = np.zeros_like(evidence)
    for part in (*LEARNED, NOISE):
        result[..., part.coordinates] = part.mean(evidence)
    return result
