"""A small network that gives each movement coordinates, and a weight for how far to trust them."""

from dataclasses import dataclass

import numpy as np

from streamd.arrays import Floats, Rows
from streamd.compiling import inlined, kernel

INPUT_LIMIT = 8.0  # standard deviations: no artefact may shout down a window of sound movements

_LIMIT, _SATURATED, _SMALL, _ONE, _HALF, _THIRD, _QUARTER = map(
    np.float32, [INPUT_LIMIT, 16, -1 / 32, 1, 1 / 2, 1 / 3, 1 / 4]
)


@dataclass(frozen=True)
class Network:
    columns: Rows
    centre: Floats
    scale: Floats
    layers: list[tuple[Floats, Floats]]  # matrix (in, out) and bias; the last output is the weight's logit

    def __call__(self, table: Floats) -> Floats:
        """(n, coordinates + 1): each row's coordinates times its weight, then the weight."""
        values = _standardise(table, self.columns, self.centre, self.scale)
        for matrix, bias in self.layers[:-1]:
            _activate(values := values @ matrix, bias)
        matrix, bias = self.layers[-1]
        _weigh(values := values @ matrix, bias)
        return values


@inlined
def _sigmoid(x: np.float32) -> np.float32:
    """Within 1e-5; a library call would not vectorise."""
    x = min(max(x, -_SATURATED), _SATURATED) * _SMALL
    falling = _ONE + x * (_ONE + _HALF * x * (_ONE + _THIRD * x * (_ONE + _QUARTER * x)))
    for _ in range(5):
        falling *= falling
    return _ONE / (_ONE + falling)


@kernel
def _standardise(table: Floats, columns: Rows, centre: Floats, scale: Floats) -> Floats:
    values = np.empty((len(table), len(columns)), np.float32)
    for index in range(len(table)):
        row = values[index]
        for column in range(len(row)):
            row[column] = table[index, columns[column]]
        for column in range(len(row)):
            row[column] = min(max((row[column] - centre[column]) / scale[column], -_LIMIT), _LIMIT)
    return values


@kernel
def _activate(values: Floats, bias: Floats) -> None:
    for index in range(len(values)):
        row = values[index]
        for column in range(len(row)):
            total = row[column] + bias[column]
            row[column] = total * _sigmoid(total)


@kernel
def _weigh(values: Floats, bias: Floats) -> None:
    for index in range(len(values)):
        row = values[index]
        weight = _sigmoid(row[-1] + bias[-1])
        for column in range(len(row)):
            row[column] = weight * (row[column] + bias[column])
        row[-1] = weight
