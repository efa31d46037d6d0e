"""EyeLink's samples, whether they come over the link or from a file."""

import re
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from streamd import Converter, Interruption, SourceOptions

Floats = NDArray[np.float64]

PAUSE = Interruption("paused")
HALF_MILLISECOND = 0x0002  # the flag of the later of two samples at 2000 Hz


class Samples:
    """Converts rows of time in ms, each eye's x and y, and pixels per degree. `screen` is the tracker's own text."""

    def __init__(self, name: str, options: SourceOptions, screen: str, live: bool) -> None:
        corners = [float(each) for each in re.findall(r"-?\d+(?:\.\d+)?", screen)][-4:]
        size = (corners[0] + corners[2] + 1, corners[1] + corners[3] + 1) if len(corners) == 4 else (0, 0)
        self._name, self._live, self._gave_degrees = name, live, False
        self._options = replace(options, screen_px=options.screen_px or (size if min(size) >= 10 else None))
        self.converter = Converter(name, Converter.EYELINK_LABELS, self._options, live=live)

    def __call__(self, rows: Floats) -> Floats:
        seen = (np.abs(rows[:, 1:5]) < 30_000).any(axis=1)
        resolved = seen & (rows[:, 5:] > 0).all(axis=1) & (rows[:, 5:] < 30_000).all(axis=1)
        if resolved.any():
            rows[:, 5:], self._gave_degrees = rows[resolved, 5:].mean(axis=0), True
        elif seen.any() and not self._gave_degrees:
            # No resolution is sent, so the user's geometry must do: this raises the error that asks for it.
            self.converter, self._gave_degrees = (
                Converter(self._name, Converter.EYELINK_LABELS[:5], self._options, live=self._live),
                True,
            )
        return np.asarray(self.converter(rows[:, self.converter.columns]), np.float64)
