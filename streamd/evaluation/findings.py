"""What any kind of evaluation hands to the report."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from streamd.arrays import Rows

Columns = dict[str, Any]

_MOST_SESSIONS = 8  # beyond this, sessions are trials or clips rather than gaps in time


@dataclass
class Findings:
    tables: dict[str, list[dict[str, Any]]]  # by name; a cell is text, a number or an `Estimate`
    raw: Columns  # every score or outcome that the tables rest on
    plots: list[Figure] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def joined(pieces: Sequence[Mapping[str, Any]]) -> Columns:
    """One flat table. The values of each piece are broadcast against one another."""
    flat = [[each.ravel() for each in np.broadcast_arrays(*piece.values())] for piece in pieces]
    return {name: np.concatenate(column) for name, column in zip(pieces[0], zip(*flat, strict=True), strict=True)}


def slices(raw: Columns) -> Iterator[tuple[dict[str, str], Rows]]:
    """The rows of each task: all together, then by the probe's session."""
    for task in np.unique(raw["task"]).tolist():
        rows = raw["task"] == task
        yield {"task": task, "session": "all"}, rows
        sessions = [session for session in np.unique(raw["session"][rows]).tolist() if session]
        for session in sessions if 1 < len(sessions) <= _MOST_SESSIONS else ():
            yield {"task": task, "session": session}, rows & (raw["session"] == session)
