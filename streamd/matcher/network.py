"""A small network that gives each movement coordinates, and a weight for how far to trust them."""

from dataclasses import dataclass

import numpy as np

from streamd.arrays import Floats, Rows

INPUT_LIMIT = 8.0  # standard deviations: no artefact may shout down a window of sound movements


@dataclass(frozen=True)
class Network:
    columns: Rows
    centre: Floats
    scale: Floats
    layers: list[tuple[Floats, Floats]]  # matrix (in, out) and bias; the last output is the weight's logit

    def __call__(self, table: Floats) -> Floats:
        """(n, coordinates + 1): each row's coordinates times its weight, then the weight."""
        values = (table.take(self.columns, axis=1) - self.centre) / self.scale
        np.minimum(np.maximum(values, -INPUT_LIMIT, out=values), INPUT_LIMIT, out=values)
        for matrix, bias in self.layers[:-1]:
            values = values @ matrix
            values += bias
            values *= _sigmoid(values)
        matrix, bias = self.layers[-1]
        values = values @ matrix
        values += bias
        weight = _sigmoid(values[:, -1:])
        values[:, -1] = 1
        values *= weight
        return values


def _sigmoid(values: Floats) -> Floats:
    result: Floats = np.tanh(values * 0.5)  # unlike exp, it cannot overflow
    result *= 0.5
    result += 0.5
    return result
