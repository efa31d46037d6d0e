"""From two amounts of evidence, and their similarity, to a log-likelihood ratio.

For each part the ratio is linear in the similarity. Its slope and offset grow with the reliability of the
comparison, which starts at zero and saturates: a session has an offset of its own that no amount of gaze
averages away, so neither may the ratio grow without bound.
"""

import math
from typing import NamedTuple

import numpy as np

from streamd.arrays import Floats, Rows
from streamd.compiling import dot, kernel
from streamd.matcher.evidence import SCORED, WIDTH

TERMS = 4

_HALF_RELIABLE = 1.0  # weight, in units of a typical 5 s
_FIRSTS, _WEIGHTS = tuple(part.first for part in SCORED), tuple(part.weight for part in SCORED)
_PARTS = len(SCORED)
_PARETO = _PARTS - 1


class Templates(NamedTuple):
    """Enrolments in order of cohort, and what is needed to compare with them."""

    vectors: Floats  # (n, WIDTH), from `prepare`
    owners: Rows
    cohorts: Rows
    centres: Floats  # (cohorts, WIDTH)
    pareto_whitening: Floats
    calibration: Floats  # (scored parts, TERMS)

    def only(self, kept: Rows) -> "Templates":
        return self._replace(vectors=self.vectors[kept], owners=self.owners[kept], cohorts=self.cohorts[kept])


@kernel
def prepare(evidence: Floats, centre: Floats, vector: Floats) -> None:
    """Write each learned part's direction from `centre`, the Pareto fit, and their reliabilities."""
    for part in range(_PARTS):
        first, last = _FIRSTS[part], _WEIGHTS[part]
        weight, coordinates = evidence[last], vector[first:last]
        for column in range(first, last):
            vector[column] = evidence[column] - weight * centre[column]
        length = weight if part == _PARETO else math.sqrt(dot(coordinates, coordinates))
        coordinates *= np.float32(1 / max(length, 1e-12))
        vector[last] = math.sqrt(weight / (weight + _HALF_RELIABLE))


@kernel
def compare(templates: Templates, evidence: Floats, first: int, last: int, ratios: Floats) -> None:
    """Write into `ratios` (templates, scored parts) what `evidence` says of those from `first` to `last`."""
    probe, cohort, whitening = np.empty(WIDTH, np.float32), -1, templates.pareto_whitening
    for index in range(first, last):
        if templates.cohorts[index] != cohort:
            cohort = templates.cohorts[index]
            prepare(evidence, templates.centres[cohort], probe)
        template = templates.vectors[index]
        for part in range(_PARTS):
            start, end = _FIRSTS[part], _WEIGHTS[part]
            if part == _PARETO:
                k, log_sigma = probe[start] - template[start], probe[start + 1] - template[start + 1]
                along = k * whitening[0, 0] + log_sigma * whitening[1, 0]
                across = k * whitening[0, 1] + log_sigma * whitening[1, 1]
                similarity = 1 / (1 + along**2 + across**2)
            else:
                similarity = dot(probe[start:end], template[start:end])
            reliable, weights = probe[end] * template[end], templates.calibration[part]
            slope, offset = weights[0] + weights[1] * reliable**2, weights[2] + weights[3] * reliable**2
            ratios[index, part] = reliable * (slope * similarity + offset * reliable)


@kernel
def contributions(templates: Templates, probes: Floats) -> Floats:
    """(probes, templates, scored parts): log-likelihood ratios, which add."""
    ratios = np.empty((len(probes), len(templates.owners), _PARTS), np.float32)
    for index in range(len(probes)):
        compare(templates, probes[index], 0, len(templates.owners), ratios[index])
    return ratios
