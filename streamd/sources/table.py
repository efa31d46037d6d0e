"""Gaze in tables, read in pieces."""

import zlib
from abc import abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import pyarrow as pa

from streamd.arrays import Floats
from streamd.errors import StreamdError
from streamd.sources.base import Interruption, Source
from streamd.sources.converter import Converter
from streamd.sources.layouts import Labels
from streamd.sources.options import SourceOptions

INTERRUPTION_COLUMN = "interruption"
"""Where a recording of ours gives the reason for a break, in a row of its own."""

_MISSING = ["", ".", "-", "na", "n/a", "#n/a", "nan", "null", "none"]
_NUMBER = r"^[+-]?((\d+\.?\d*|\.\d+)(e[+-]?\d+)?|inf(inity)?)$"


class TableSource(Source):
    def __init__(self, path: str, options: SourceOptions) -> None:
        self.name = path
        with self._reading():
            self._labels = self._read_labels(options)
        self._convert = self._converter(options)
        self.description = self._convert.description
        self._parsers = [_parse_plain, _parse_decimal_commas, self._parse_as_typed]
        self._columns = self._convert.columns + Labels(self._labels).find(INTERRUPTION_COLUMN)

    def _converter(self, options: SourceOptions) -> Converter:
        return Converter(self.name, self._labels, options)

    @abstractmethod
    def _read_labels(self, options: SourceOptions) -> list[str]: ...

    @abstractmethod
    def _batches(self) -> Iterator[list[Any]]:
        """An Arrow array for each of `_columns`."""

    def chunks(self) -> Iterator[Floats | Interruption]:
        rows, width = 0, len(self._convert.columns)
        with self._reading():
            for batch in self._batches():
                samples, first = self._convert(np.column_stack(self._numbers(batch[:width]))), 0
                for last, reason in [*(_interruptions(*batch[width:]) if batch[width:] else ()), (len(samples), "")]:
                    piece, first = samples[first:last], last
                    if np.isnan(piece[:, 0]).any():
                        piece = piece[~np.isnan(piece).all(axis=1)]  # empty rows, and those of other sensors
                    rows += len(piece)
                    yield piece
                    if reason:
                        yield Interruption(reason)
        if not rows:
            raise StreamdError(f"{self.name} has a header but no samples. Export it again with its samples.")

    @contextmanager
    def _reading(self) -> Iterator[None]:
        try:
            yield
        except (OSError, EOFError, UnicodeError, zlib.error, pa.ArrowException) as error:
            cause = getattr(error, "strerror", None) or str(error).splitlines()[0][:200]
            raise StreamdError(f"{self.name} cannot be read ({cause}). Check that the file is whole.") from error

    def _numbers(self, batch: list[Any]) -> list[Floats]:
        """By the quickest way that has worked so far: a cast that fails takes far longer than one that does not."""
        while True:
            try:
                return [column.to_numpy(zero_copy_only=False) for column in self._parsers[0](batch)]
            except pa.ArrowInvalid:
                if len(self._parsers) == 1:
                    raise
                del self._parsers[0]

    def _parse_as_typed(self, batch: list[Any]) -> list[Any]:
        """The slower way, for padded cells and words for a missing value. It names a cell that is no number."""
        import pyarrow.compute as pc

        texts = [pc.utf8_lower(pc.utf8_trim_whitespace(column.cast(pa.string()))) for column in batch]
        texts = [pc.if_else(pc.is_in(text, pa.array(_MISSING)), None, text) for text in texts]
        has_points = any(pc.any(pc.match_substring(text, ".")).as_py() for text in texts)
        columns = []
        for text, column in zip(texts, self._convert.columns, strict=True):
            plain = pc.replace_substring(text if has_points else pc.replace_substring(text, ",", "."), "\u2212", "-")
            wrong = text.filter(pc.invert(pc.match_substring_regex(plain, _NUMBER)))
            if len(wrong):
                raise StreamdError(
                    f"{self.name} has {wrong[0].as_py()[:40]!r} in column {self._labels[column]!r}. Write plain "
                    "numbers, with one kind of decimal mark and no thousands separators, or leave the cell empty."
                )
            columns.append(plain.cast(pa.float64()))
        return columns


def _parse_plain(batch: list[Any]) -> list[Any]:
    return [column if column.type == pa.float64() else column.cast(pa.float64(), safe=False) for column in batch]


def _parse_decimal_commas(batch: list[Any]) -> list[Any]:
    import pyarrow.compute as pc

    texts = [column.cast(pa.string()) for column in batch]
    if any(pc.any(pc.match_substring(text, ".")).as_py() for text in texts):
        raise pa.ArrowInvalid("the commas may separate thousands")
    return _parse_plain([pc.replace_substring(text, ",", ".") for text in texts])


def _interruptions(column: Any) -> list[tuple[int, str]]:
    rows = np.flatnonzero(column.is_valid().to_numpy(zero_copy_only=False))
    reasons = zip(rows.tolist(), column.take(rows).to_pylist(), strict=True)
    return [(row, reason) for row, reason in reasons if isinstance(reason, str) and reason.isidentifier()]


class ParquetSource(TableSource):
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
            for batch in file.iter_batches(1 << 15, columns=wanted, use_threads=False):
                yield [batch[name] for name in wanted]
