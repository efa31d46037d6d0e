"""Finds the header of a delimited text file, as spreadsheets and people really save them."""

import csv
import gzip
import io
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO, cast

from streamd.errors import StreamdError

ALIGNED = "\x1f"
"""Stands for the separator of rows that are lined up with runs of spaces."""

_SEPARATORS = ",;\t| "
_MAX_TITLE_LINES = 200
_MAX_LINE = 100_000


@dataclass(frozen=True)
class Header:
    names: list[str]
    separator: str
    line: int  # from 1


def open_bytes(path: str | Path) -> BinaryIO:
    return cast(BinaryIO, gzip.open(path) if Path(path).suffix.lower() == ".gz" else Path(path).open("rb"))


def find_header(path: Path, wanted: str, is_header: Callable[[list[str]], bool]) -> Header:
    """The first line that some separator splits into names that satisfy `is_header`."""
    with io.TextIOWrapper(open_bytes(path), encoding="utf-8-sig", errors="replace") as file:
        lines = [file.readline(_MAX_LINE) for _ in range(_MAX_TITLE_LINES)]
    if "\0" in lines[0]:
        raise StreamdError(f"{path} is not UTF-8 text. Save it as CSV in UTF-8.")
    for number, line in enumerate(lines, 1):
        for separator in _SEPARATORS:
            names = [name.strip() for name in next(csv.reader([line], delimiter=separator), [])]
            # Prose has spaces too: a title that mentions x and y is not a header.
            prose = separator == " " and any(other in "".join(lines[number:][:3]) for other in ";\t|")
            if is_header(names) and not prose:
                row = next((each for each in lines[number:] if each.strip()), "")
                aligned = (
                    separator in " \t" and "\t" not in row and len(row.split()) == len(cells := [*filter(None, names)])
                )
                return Header(cells, ALIGNED, number) if aligned else Header(names, separator, number)
    first = next((line.strip() for line in lines if line.strip()), None)
    if first is None:
        raise StreamdError(f"{path} is empty. It needs {wanted}.")
    raise StreamdError(f"{path} begins {first[:80]!r}, and no header was found. It needs {wanted}.")
