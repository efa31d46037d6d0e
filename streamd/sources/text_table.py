"""Gaze in delimited text."""

import codecs
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pyarrow as pa

from streamd.errors import StreamdError
from streamd.sources.channels import Channel, is_header
from streamd.sources.delimited import ALIGNED, find_header, open_bytes
from streamd.sources.options import SourceOptions
from streamd.sources.table import TableSource

_BLOCK = 1 << 19  # bytes; Arrow reads 32 ahead


class CsvSource(TableSource):
    """Delimited text, with any common separator, plain or gzipped."""

    def _read_labels(self, options: SourceOptions) -> list[str]:
        wanted = ", ".join(options.columns) or "time_ms, x_deg, y_deg, or others named with --columns TIME,X,Y"
        self._header = find_header(
            Path(self.name), f"the columns {wanted}", lambda names: is_header([*map(Channel, names)], options)
        )
        return self._header.names

    def _batches(self) -> Iterator[list[Any]]:
        from pyarrow import csv

        header, misfits = self._header, []
        aligned = header.separator == ALIGNED

        def skip_if_blank(row: Any) -> str:
            if not row.text.strip(f"{header.separator} \t\x1a"):
                return "skip"
            misfits.append(row)
            return "error"

        # Columns go by position, because real headers repeat names and leave some empty.
        names = [str(index) for index in range(1 if aligned else len(header.names))]
        wanted = names if aligned else [str(index) for index in self._columns]
        try:
            with open_bytes(self.name) as file:
                for batch in csv.open_csv(
                    codecs.EncodedFile(file, "utf-8", errors="replace"),
                    csv.ReadOptions(use_threads=False, block_size=_BLOCK, skip_rows=header.line, column_names=names),
                    csv.ParseOptions(delimiter=header.separator, invalid_row_handler=skip_if_blank),
                    csv.ConvertOptions(
                        include_columns=wanted,
                        column_types=dict.fromkeys(wanted, pa.string()),
                        null_values=["", "NA"],
                        strings_can_be_null=True,
                    ),
                ):
                    yield self._split(batch[0]) if aligned else batch.columns
        except pa.ArrowInvalid as error:
            if misfits:
                raise self._misfit(misfits[0].actual_columns, misfits[0].text) from error
            if "Empty CSV" not in str(error) and "Could not skip" not in str(error):
                raise

    def _split(self, lines: Any) -> list[Any]:
        import pyarrow.compute as pc

        lines = pc.ascii_trim_whitespace(lines)
        cells = pc.ascii_split_whitespace(lines.filter(pc.not_equal(lines, "")))
        if len(misfits := cells.filter(pc.not_equal(pc.list_value_length(cells), len(self._labels)))):
            raise self._misfit(len(misfits[0]), " ".join(misfits[0].as_py()))
        return [pc.list_element(cells, column) for column in self._columns]

    def _misfit(self, cells: int, text: str) -> StreamdError:
        return StreamdError(
            f"{self.name} has a row of {cells} cells under a header of {len(self._labels)}: {text[:80]!r}. "
            "Mend or delete that row."
        )
