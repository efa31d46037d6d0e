"""Narrows a large gallery to the templates worth comparing in full.

Comparing with 100,000 templates is bound by memory, not arithmetic. So the search reads only their saccade
shapes, at a byte a coordinate: a seventh of the memory.
"""

import numpy as np

from streamd.arrays import Floats, Rows
from streamd.compiling import inlined, kernel
from streamd.matcher.evidence import SACCADE_SHAPE, WIDTH
from streamd.matcher.likelihood import Templates, prepare

SEARCHED_ABOVE = 512  # templates
KEPT = 32  # for each probe

_FIRST, _SIZE = SACCADE_SHAPE.first, SACCADE_SHAPE.size
_STEPS = 200  # to a unit; hardly any coordinate of a unit vector this long reaches 0.6


def sketch(vectors: Floats) -> Rows:
    """What `shortlist` reads of each template. Nothing, if there are few enough to compare with all."""
    coordinates = vectors[: None if len(vectors) > SEARCHED_ABOVE else 0, SACCADE_SHAPE.coordinates]
    return np.asarray(np.clip(np.rint(coordinates * _STEPS), -127, 127), np.int8, order="C")


@inlined
def _offer(likenesses: Rows, indices: Rows, likeness: int, index: int) -> None:
    """Keep the largest, in rising order."""
    place = 0
    while place + 1 < KEPT and likeness > likenesses[place + 1]:
        likenesses[place], indices[place] = likenesses[place + 1], indices[place + 1]
        place += 1
    likenesses[place], indices[place] = likeness, index


@kernel
def shortlist(templates: Templates, sketches: Rows, first: Floats, second: Floats, owner: int) -> Templates:
    """The templates most like either of two amounts of evidence, and all of `owner`'s."""
    probes, vector = np.empty((2, _SIZE), np.int16), np.empty(WIDTH, np.float32)
    likenesses, indices = np.full((2, KEPT), -(1 << 30)), np.zeros((2, KEPT), np.int64)
    chosen, cohort = np.zeros(len(sketches), np.bool_), -1
    for index in range(len(sketches)):
        if templates.cohorts[index] != cohort:
            cohort = templates.cohorts[index]
            for number in range(2):
                prepare(second if number else first, templates.centres[cohort], vector)
                for column in range(_SIZE):
                    probes[number, column] = round(vector[_FIRST + column] * 4096)
        one, other = np.int32(0), np.int32(0)
        for column in range(_SIZE):
            coordinate = np.int32(sketches[index, column])
            one = np.int32(one + coordinate * np.int32(probes[0, column]))
            other = np.int32(other + coordinate * np.int32(probes[1, column]))
        if one > likenesses[0, 0]:
            _offer(likenesses[0], indices[0], int(one), index)
        if other > likenesses[1, 0]:
            _offer(likenesses[1], indices[1], int(other), index)
        chosen[index] = templates.owners[index] == owner
    for best in indices.ravel():
        chosen[best] = True
    kept = np.flatnonzero(chosen)
    vectors = np.empty((len(kept), WIDTH), np.float32)
    for place in range(len(kept)):
        for column in range(WIDTH):
            vectors[place, column] = templates.vectors[kept[place], column]
    rest = (templates.centres, templates.pareto_whitening, templates.calibration)
    return Templates(vectors, templates.owners[kept], templates.cohorts[kept], *rest)
