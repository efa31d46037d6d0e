"""Gaze that a program already holds."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import ArrayLike

from streamd.arrays import Floats
from streamd.errors import StreamdError
from streamd.events import Origin
from streamd.sources.base import Source
from streamd.sources.plausibility import check_plausible

_CHUNK = 1 << 17


class ArraySource(Source):
    """`samples` is (n, 3): time in seconds, then x and y in degrees, NaN where the eye was lost."""

    def __init__(self, samples: ArrayLike, name: str = "array", origin: Origin = "replay") -> None:
        self.name, self.origin = name, origin
        self._samples = np.array(samples, np.float64, order="C")
        if self._samples.ndim != 2 or self._samples.shape[1] != 3:
            raise StreamdError(f"{name} has shape {self._samples.shape}. Give rows of time_s, x_deg, y_deg.")
        check_plausible(name, self._samples)

    def chunks(self) -> Iterator[Floats]:
        for first in range(0, len(self._samples), _CHUNK):
            yield self._samples[first : first + _CHUNK]
