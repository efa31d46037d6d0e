"""A bounded log of decisions and of changes to enrolments. It holds no gaze.

It has a file of its own, so that writing a decision never makes a daemon reload its enrolments.
"""

from collections.abc import Iterable
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

from streamd.store.file import DatabaseFile

MOST_ENTRIES = 100_000

_MIGRATIONS = [
    ["CREATE TABLE entries (id INTEGER PRIMARY KEY, unix_s REAL, action TEXT, user TEXT, stream TEXT, detail TEXT)"]
]


class Entry(NamedTuple):
    unix_s: float
    action: str  # a state, or "enrolled", "replaced", "forgotten" or "exported"
    user: str | None
    stream: str | None = None
    detail: str = ""


def _file(folder: Path) -> closing[DatabaseFile]:
    return closing(DatabaseFile(folder / "audit.sqlite", b"gzau", _MIGRATIONS))


def append(folder: Path, entries: Iterable[Entry]) -> None:
    rows = [each._replace(stream=each.stream and each.stream.encode(errors="replace").decode()) for each in entries]
    with _file(folder) as file, file.writing() as database:
        database.executemany("INSERT INTO entries VALUES (NULL, ?, ?, ?, ?, ?)", rows)
        database.execute("DELETE FROM entries WHERE id <= (SELECT max(id) FROM entries) - ?", (MOST_ENTRIES,))


def latest(folder: Path, count: int) -> list[Entry]:
    """Oldest first."""
    with _file(folder) as file, file.reading() as database:
        rows = (
            database.execute("SELECT * FROM entries ORDER BY id DESC LIMIT ?", (count,)).fetchall() if database else []
        )
    return [Entry(*row[1:]) for row in reversed(rows)]
