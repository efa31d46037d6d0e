"""Gaze in CSV and Parquet tables, read in pieces."""

from abc import abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from streamd.arrays import Floats
from streamd.errors import StreamdError
from streamd.sources.base import Source
from streamd.sources.channels import Channel, is_header, select
from streamd.sources.delimited import find_header
from streamd.sources.options import SourceOptions
from streamd.sources.units import Converter, check_plausible

_MISSING = ["", ".", "-", "na", "n/a", "#n/a", "nan", "null", "none"]
_NUMBER = r"^[+-]?((\d+\.?\d*|\.\d+)(e[+-]?\d+)?|inf(inity)?)$"


class _TableSource(Source):
    def __init__(self, path: str, options: SourceOptions) -> None:
        self.name = path
        with self._reading():
            self._labels = self._read_labels(options)
        selection = select(path, [Channel(label) for label in self._labels], options, needs_time=True)
        self._columns = [column for column in (selection.time, selection.x, selection.y) if column is not None]
        self._convert = Converter(path, selection, options)

    @abstractmethod
    def _read_labels(self, options: SourceOptions) -> list[str]: ...

    @abstractmethod
    def _batches(self) -> Iterator[list[Any]]:
        """Arrow arrays of time, x and y."""

    def chunks(self) -> Iterator[Floats]:
        checked, rows = False, 0
        with self._reading():
            for batch in self._batches():
                samples = self._convert(*self._numbers(batch))
                if np.isnan(samples[:, 0]).any():
                    samples = samples[~np.isnan(samples).all(axis=1)]  # empty rows
                checked = checked or check_plausible(self.name, samples)
                rows += len(samples)
                yield samples
        if not rows:
            raise StreamdError(f"{self.name} has a header but no samples. Export it again with its samples.")

    @contextmanager
    def _reading(self) -> Iterator[None]:
        try:
            yield
        except (OSError, UnicodeError, pa.ArrowException) as error:
            cause = getattr(error, "strerror", None) or str(error).splitlines()[0][:200]
            raise StreamdError(f"{self.name} cannot be read ({cause}). Check that the file is whole.") from error

    def _numbers(self, batch: list[Any]) -> list[Floats]:
        try:
            columns = [
                column if column.type == pa.float64() else column.cast(pa.float64(), safe=False) for column in batch
            ]
        except pa.ArrowInvalid:
            columns = self._parse_as_typed(batch)
        return [column.to_numpy(zero_copy_only=False) for column in columns]

    def _parse_as_typed(self, batch: list[Any]) -> list[Any]:
        """The slower way, for padded cells, words for a missing value, and decimal commas."""
        import pyarrow.compute as pc

        texts = [pc.utf8_lower(pc.utf8_trim_whitespace(column.cast(pa.string()))) for column in batch]
        texts = [pc.if_else(pc.is_in(text, pa.array(_MISSING)), None, text) for text in texts]
        has_points = any(pc.any(pc.match_substring(text, ".")).as_py() for text in texts)
        columns = []
        for text, column in zip(texts, self._columns, strict=True):
            plain = pc.replace_substring(text if has_points else pc.replace_substring(text, ",", "."), "\u2212", "-")
            wrong = text.filter(pc.invert(pc.match_substring_regex(plain, _NUMBER)))
            if len(wrong):
                raise StreamdError(
                    f"{self.name} has {wrong[0].as_py()[:40]!r} in column {self._labels[column]!r}. Write plain "
                    "numbers, with one kind of decimal mark and no thousands separators, or leave the cell empty."
                )
            columns.append(plain.cast(pa.float64()))
        return columns


class CsvSource(_TableSource):
    """Delimited text, with any common separator."""

    def _read_labels(self, options: SourceOptions) -> list[str]:
        wanted = ", ".join(options.columns) or "time_ms, x_deg, y_deg, or others named with --columns TIME,X,Y"
        self._header = find_header(
            Path(self.name), f"the columns {wanted}", lambda names: is_header([*map(Channel, names)], options)
        )
        return self._header.names

    def _batches(self) -> Iterator[list[Any]]:
        from pyarrow import csv

        header, misfits = self._header, []

        def skip_if_blank(row: Any) -> str:
            if not row.text.strip(f"{header.separator} \t\x1a"):
                return "skip"
            misfits.append(row)
            return "error"

        # Columns go by position, because real headers repeat names and leave some empty.
        names, wanted = (
            [str(index) for index in range(len(header.names))],
            [str(index) for index in self._columns],
        )
        try:
            for batch in csv.open_csv(
                pa.OSFile(self.name),
                csv.ReadOptions(use_threads=False, skip_rows=header.line, column_names=names),
                csv.ParseOptions(delimiter=header.separator, invalid_row_handler=skip_if_blank),
                csv.ConvertOptions(
                    include_columns=wanted,
                    column_types=dict.fromkeys(wanted, pa.string()),
                    null_values=["", "NA"],
                    strings_can_be_null=True,
                ),
            ):
                yield batch.columns
        except pa.ArrowInvalid as error:
            if misfits:
                raise StreamdError(
                    f"{self.name} has a row of {misfits[0].actual_columns} cells under a header of "
                    f"{len(names)}: {misfits[0].text[:80]!r}. Mend or delete that row."
                ) from error
            if "Empty CSV" not in str(error) and "Could not skip" not in str(error):
                raise


class ParquetSource(_TableSource):
    def _open(self) -> Any:
        from pyarrow import parquet

        # Given a string, Arrow would follow a URL. Without a buffer it would read a whole row group at once.
        return parquet.ParquetFile(pa.OSFile(self.name), buffer_size=1 << 20, pre_buffer=False)

    def _read_labels(self, options: SourceOptions) -> list[str]:
        with self._open() as file:
            return list(file.schema_arrow.names)

    def _batches(self) -> Iterator[list[Any]]:
        wanted = [self._labels[column] for column in self._columns]
        with self._open() as file:
            for batch in file.iter_batches(1 << 17, columns=wanted, use_threads=False):
                yield [batch[name] for name in wanted]
