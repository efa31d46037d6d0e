"""The SQLite store. It keeps each enrolment's gaze, so that any later model can rebuild its template."""

import hashlib
import logging
import os
import time
import unicodedata
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
import platformdirs

from streamd.arrays import Floats
from streamd.errors import StreamdError, listed
from streamd.store.audit import Entry, append
from streamd.store.file import DatabaseFile

MAX_NAME_LENGTH = 200

_GAZE = np.dtype([("time_s", "<f8"), ("gaze_deg", "<f4", 2)])
# Gaze has a table of its own, so that listing people never reads past it.
_FORMAT_1 = (
    """CREATE TABLE recordings (
        id INTEGER PRIMARY KEY AUTOINCREMENT, user TEXT NOT NULL, digest BLOB NOT NULL UNIQUE,
        enrolled_unix_s REAL NOT NULL, duration_s REAL NOT NULL, saccades INTEGER NOT NULL)""",
    "CREATE INDEX recordings_by_user ON recordings (user)",
    "CREATE TABLE gaze (recording INTEGER PRIMARY KEY REFERENCES recordings ON DELETE CASCADE, samples BLOB NOT NULL)",
    """CREATE TABLE templates (
        recording INTEGER PRIMARY KEY REFERENCES recordings ON DELETE CASCADE,
        model TEXT NOT NULL, evidence BLOB NOT NULL)""",
)
MIGRATIONS = [_FORMAT_1]
"""A released format is never edited. A new one is appended, as the statements that lead to it."""

StoreFolder = str | os.PathLike[str] | None


@dataclass(frozen=True)
class User:
    """Someone enrolled, and how much of their gaze the store holds."""

    user: str
    recordings: int
    duration_s: float
    saccades: int
    enrolled_unix_s: float


@dataclass(frozen=True)
class NewRecording:
    user: str
    source: str
    gaze: bytes
    duration_s: float
    saccades: int
    model: str
    evidence: Floats


def pack_gaze(samples: Floats) -> bytes:
    rows = np.empty(len(samples), _GAZE)
    rows["time_s"], rows["gaze_deg"] = samples[:, 0], np.clip(samples[:, 1:], -1e9, 1e9)
    return rows.tobytes()


def unpack_gaze(gaze: bytes) -> Floats:
    rows = np.frombuffer(gaze, _GAZE)
    return np.column_stack([rows["time_s"], rows["gaze_deg"]])


def checked_name(name: str) -> str:
    """`name` as it is stored: two spellings of one accented letter are one person."""
    name = unicodedata.normalize("NFC", name.strip())
    if not 0 < len(name) <= MAX_NAME_LENGTH or any(unicodedata.category(letter) in ("Cc", "Cs") for letter in name):
        raise StreamdError(f"{name[:60]!r} cannot be a name. Give 1 to {MAX_NAME_LENGTH} characters on one line.")
    return name


class Store:
    """Nothing is created on disk until something is enrolled."""

    def __init__(self, folder: StoreFolder = None, *, file: Path | None = None) -> None:
        self.folder = Path(folder) if folder is not None else platformdirs.user_data_path("streamd")
        self.path = file or self.folder / "enrolments.sqlite"
        self._file = DatabaseFile(self.path, b"gaze", MIGRATIONS)
        if self.folder.is_file():
            raise StreamdError(f"{self.folder} is a file, but a store is a folder. Give --store a folder.")

    def users(self) -> list[User]:
        query = """SELECT user, count(*), sum(duration_s), sum(saccades), max(enrolled_unix_s)
            FROM recordings GROUP BY user ORDER BY user"""
        with self._file.reading() as database:
            return [User(*row) for row in database.execute(query)] if database else []

    def holds(self, name: str) -> bool:
        with self._file.reading() as database:
            return bool(database and database.execute("SELECT 1 FROM recordings WHERE user = ?", (name,)).fetchone())

    def unknown_user(self, name: str) -> StreamdError:
        enrolled = listed([user.user for user in self.users()]) or "nobody"
        return StreamdError(
            f"{name!r} is not enrolled in {self.folder}, which holds {enrolled}. "
            "Check the name and --store, or enrol them with streamd enroll."
        )

    def add(self, recordings: Iterable[NewRecording], replace: bool = False) -> None:
        """Add all of `recordings` or none. With `replace`, their users' earlier ones go."""
        cleared = set()
        with self._file.writing(erasing=replace) as database:
            for new in recordings:
                if replace and new.user not in cleared:
                    database.execute("DELETE FROM recordings WHERE user = ?", (new.user,))
                    cleared.add(new.user)
                digest = hashlib.sha256(new.gaze).digest()
                if holder := database.execute("SELECT user FROM recordings WHERE digest = ?", (digest,)).fetchone():
                    if holder[0] == new.user:
                        continue  # counting it twice would overstate the evidence
                    raise StreamdError(
                        f"{new.source} is already enrolled as {holder[0]!r}. Give {new.user!r} a recording of "
                        f"their own, or forget {holder[0]!r} first."
                    )
                row = (new.user, digest, time.time(), new.duration_s, new.saccades)
                key = database.execute("INSERT INTO recordings VALUES (NULL, ?, ?, ?, ?, ?)", row).lastrowid
                database.execute("INSERT INTO gaze VALUES (?, ?)", (key, new.gaze))
                database.execute("INSERT INTO templates VALUES (?, ?, ?)", (key, new.model, _blob(new.evidence)))

    def forget(self, name: str) -> None:
        if not self.holds(name):
            raise self.unknown_user(name)
        with self._file.writing(erasing=True) as database:
            database.execute("DELETE FROM recordings WHERE user = ?", (name,))
        self.note("forgotten", [name])

    def templates(self, model: str) -> list[tuple[int, str, Floats | None]]:
        """Each recording's key, user and evidence. The evidence is None if another model made it."""
        query = """SELECT id, user, evidence FROM recordings
            LEFT JOIN templates ON recording = id AND model = ? ORDER BY id"""
        with self._file.reading() as database:
            rows = database.execute(query, (model,)).fetchall() if database else []
        return [(key, user, np.frombuffer(blob, "<f4") if blob else None) for key, user, blob in rows]

    def keys_of(self, user: str) -> list[int]:
        with self._file.reading() as database:
            rows = database.execute("SELECT id FROM recordings WHERE user = ?", (user,)) if database else ()
            return [key for (key,) in rows]

    def gaze(self, key: int) -> Floats | None:
        """A recording's samples, or None if it has been forgotten."""
        with self._file.reading() as database:
            row = database and database.execute("SELECT samples FROM gaze WHERE recording = ?", (key,)).fetchone()
        return unpack_gaze(row[0]) if row else None

    def cache_templates(self, model: str, evidence: dict[int, Floats]) -> None:
        if os.access(self.path, os.W_OK):
            with self._file.writing() as database:
                query = "INSERT OR REPLACE INTO templates SELECT id, ?, ? FROM recordings WHERE id = ?"
                database.executemany(query, [(model, _blob(value), key) for key, value in evidence.items()])

    def revision(self) -> tuple[int, int]:
        """Differs after another connection has changed the store, or the file has been replaced."""
        with self._file.reading() as database:
            return (self._file.openings, database.execute("PRAGMA data_version").fetchone()[0]) if database else (0, 0)

    def recordings(self, users: Iterable[str]) -> Iterator[NewRecording]:
        """As they were added, but with no templates."""
        query = "SELECT samples, duration_s, saccades FROM recordings JOIN gaze ON recording = id WHERE user = ?"
        with self._file.reading() as database:
            for user in users:
                for gaze, duration_s, saccades in database.execute(query, (user,)) if database else ():
                    yield NewRecording(user, user, gaze, duration_s, saccades, "none", np.empty(0))

    def note(self, action: str, users: Iterable[str]) -> None:
        """Add a change to the audit log. The change has been made, so a failure here only warns."""
        try:
            append(self.folder, [Entry(time.time(), action, user) for user in users])
        except StreamdError as error:
            logging.getLogger(__name__).warning("The change was made, but is not in the audit log: %s", error)

    def close(self) -> None:
        self._file.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def _blob(evidence: Floats) -> bytes:
    return evidence.astype("<f4").tobytes()
