"""Writes saccades as tables."""

import itertools
import json
import os
import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import IO, Any

import pyarrow as pa
from pyarrow import csv, parquet

from streamd.errors import StreamdError, make_writable
from streamd.events import Saccade
from streamd.plant.model import Plant

_MEASURES = {
    "source_start_s": ("The start, by the tracker's clock", "s"),
    "amplitude_deg": ("The distance from start to end", "deg"),
    "direction_deg": ("Anticlockwise from rightward", "deg"),
    "peak_velocity_deg_s": ("The greatest speed", "deg/s"),
    "fit_error_deg": ("The mean absolute error of the plant fit", "deg"),
}
_TABLE = pa.schema(
    [("stream", "string"), ("block", "int64"), ("axis", "string")]
    + [(name, "float64") for name in ("start_s", "end_s", *_MEASURES, *Plant._fields)]
)
_BATCH = 20_000


def write_saccades(saccades: Iterable[Saccade], path: str | os.PathLike[str]) -> int:
    """Write a new .csv or .parquet table, or one recording's BIDS events as .tsv and .json. Returns the count."""
    path = Path(path)
    if not (writer := {".csv": _write_csv, ".parquet": _write_parquet, ".tsv": _write_bids}.get(path.suffix.lower())):
        raise StreamdError(
            f"{path} is not a kind of file that saccades are written to. End it in .csv, .parquet or .tsv."
        )
    sidecar = path.with_suffix(".json") if writer is _write_bids else path
    if taken := [each for each in (path, sidecar) if each.exists()]:
        raise StreamdError(f"{taken[0]} exists already. Delete it, or give --output another name.")
    make_writable(path.parent)
    counter = itertools.count()
    with tempfile.TemporaryDirectory(dir=path.parent) as folder:  # an error leaves no half of a file
        with Path(folder, "table").open("wb") as file:
            writer(file, (saccade for saccade, _ in zip(saccades, counter, strict=False)))
        Path(folder, "table").rename(path)
    if writer is _write_bids:
        described = {name: {"Description": meaning, "Units": unit} for name, (meaning, unit) in _MEASURES.items()}
        sidecar.write_text(
            json.dumps({"block": {"Description": "The recording's block, from 1"}, **described}, indent=2)
        )
    return next(counter)


def _batches(saccades: Iterator[Saccade]) -> Iterator[Any]:
    while rows := [{**each, **(each["opc"] or {})} for each in itertools.islice(saccades, _BATCH)]:
        yield pa.RecordBatch.from_pylist(rows, _TABLE)


def _write_parquet(file: IO[bytes], saccades: Iterator[Saccade]) -> None:
    with parquet.ParquetWriter(file, _TABLE) as writer:
        for batch in _batches(saccades):
            writer.write(batch)


def _write_csv(file: IO[bytes], saccades: Iterator[Saccade]) -> None:
    import pyarrow.compute as pc

    with csv.CSVWriter(file, _TABLE) as writer:
        for batch in _batches(saccades):
            # A spreadsheet would run a name that starts like a formula.
            writer.write(batch.set_column(0, "stream", pc.replace_substring_regex(batch[0], r"^([=+\-@\t\r])", r"'\1")))


def _write_bids(file: IO[bytes], saccades: Iterator[Saccade]) -> None:
    streams = set()
    file.write("\t".join(["onset", "duration", "trial_type", "block", *_MEASURES]).encode() + b"\n")
    for saccade in saccades:
        streams.add(saccade["stream"])
        if len(streams) > 1:
            raise StreamdError("BIDS events belong to one recording. Give one FILE, or write .csv or .parquet.")
        measures = (saccade.get(name) for name in _MEASURES)
        cells = [
            f"{saccade['start_s']:.6f}",
            f"{saccade['end_s'] - saccade['start_s']:.6f}",
            "saccade",
            str(saccade["block"]),
        ]
        file.write("\t".join(cells + ["n/a" if each is None else f"{each:.6f}" for each in measures]).encode() + b"\n")
