"""Saves a stream as a table that replays to the same decisions."""

import os
import time
from pathlib import Path

import numpy as np
import pyarrow as pa
from pyarrow import csv

from streamd.arrays import Floats
from streamd.errors import StreamdError
from streamd.sources.base import Interruption
from streamd.sources.table import INTERRUPTION_COLUMN

_WRITE_EVERY_S = 0.4


class Recorder:
    """Appends whole rows in single writes, so a killed process leaves a sound file. It never overwrites one."""

    def __init__(self, path: Path) -> None:
        if path.suffix.lower() != ".csv":
            raise StreamdError(f"A recording is a CSV file, and {path} is not named as one. End it in .csv.")
        self.path, self.samples, self._waiting, self._written_at = path, 0, list[Floats](), time.monotonic()
        try:
            self._file = open(path, "xb", 0, opener=lambda name, flags: os.open(name, flags, 0o600))  # noqa: SIM115
        except OSError as error:
            raise StreamdError(f"Cannot record to {path} ({error.strerror}). Give the name of a new file.") from error
        self._append(f"time_s,x_deg,y_deg,{INTERRUPTION_COLUMN}\n".encode())

    def add(self, chunk: Floats | Interruption) -> None:
        if isinstance(chunk, Interruption):
            self._write_waiting()
            self._append(f",,,{''.join(filter(str.isidentifier, chunk.reason)) or 'unknown'}\n".encode())
        elif len(chunk):
            self._waiting.append(chunk)
            self.samples += len(chunk)
        self.tick()

    def tick(self) -> None:
        """Call several times a second."""
        if time.monotonic() - self._written_at > _WRITE_EVERY_S:
            self._write_waiting()

    def close(self) -> None:
        with self._file:
            self._write_waiting()

    def _write_waiting(self) -> None:
        waiting, self._waiting, self._written_at = self._waiting, [], time.monotonic()
        if waiting:
            samples, text = np.concatenate(waiting), pa.BufferOutputStream()
            columns = [*(pa.array(column, from_pandas=True) for column in samples.T), pa.nulls(len(samples))]
            csv.write_csv(pa.table(columns, [*"txyi"]), text, csv.WriteOptions(include_header=False))
            self._append(text.getvalue().to_pybytes())

    def _append(self, rows: bytes) -> None:
        size = self._file.tell()
        try:
            while rows:
                rows = rows[self._file.write(rows) :]
        except OSError as error:
            self._file.truncate(size)
            raise StreamdError(
                f"Cannot go on recording to {self.path} ({error.strerror}). What it holds is sound."
            ) from error
