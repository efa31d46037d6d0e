"""Saccades and their plant fits, as plain records."""

import math

import numpy as np

from streamd.events import Saccade
from streamd.pipeline.core import Batch
from streamd.plant.model import Plant
from streamd.segmenter.clock import Mark
from streamd.segmenter.movement import SACCADE

NEW_BLOCK = ("paused", "clock_jump", "disconnected")
"""The marks after which a stream's block number goes up."""

_FIELDS = ["start_s", "end_s", "amplitude_deg", "peak_velocity_deg_s"]


def saccade_records(stream: str, batch: Batch, block: int, origin_s: float) -> list[Saccade]:
    rows = np.flatnonzero(batch.movements["kind"] == SACCADE)
    records: list[Saccade] = []
    for (start_s, end_s, amplitude_deg, peak_velocity_deg_s), (dx, dy), opc, error_deg in zip(
        zip(*(batch.movements[name][rows].tolist() for name in _FIELDS), strict=True),
        batch.movements["displacement_deg"][rows].tolist(),
        batch.fits["opc"][rows].tolist(),
        batch.fits["error_deg"][rows].tolist(),
        strict=True,
    ):
        main = int(abs(dy) > abs(dx))
        records.append(
            {
                "stream": stream,
                "block": block,
                "source_start_s": origin_s + start_s,
                "start_s": start_s,
                "end_s": end_s,
                "amplitude_deg": amplitude_deg,
                "direction_deg": math.degrees(math.atan2(dy, dx)),
                "peak_velocity_deg_s": peak_velocity_deg_s,
                "axis": "vertical" if main else "horizontal",
                "opc": _named(opc[main]),
                "fit_error_deg": None if math.isnan(error_deg[main]) else error_deg[main],
                "minor_opc": _named(opc[1 - main]),
            }
        )
    return records


def _named(opc: list[float]) -> dict[str, float] | None:
    return None if math.isnan(opc[0]) else dict(zip(Plant._fields, opc, strict=True))


class SaccadeLister:
    """A sink that appends to `records`."""

    def __init__(self, stream: str, records: list[Saccade]) -> None:
        self._stream, self._records, self._block, self._origin_s = stream, records, 1, math.nan

    def take(self, batch: Batch, marks: list[Mark], t: float) -> None:
        for part, mark in batch.between([mark for mark in marks if mark.kind != "quality"]):
            self._records += saccade_records(self._stream, part, self._block, self._origin_s)
            if mark:
                self._block, self._origin_s = self._block + (mark.kind in NEW_BLOCK), mark.origin_s
