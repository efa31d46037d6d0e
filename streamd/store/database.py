"""The SQLite store. It keeps each enrolment's gaze, so that any later model can rebuild its template."""

import hashlib
import os
import sqlite3
import time
import unicodedata
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
import platformdirs

from streamd.arrays import Floats
from streamd.errors import StreamdError, listed

FORMAT_VERSION = 1
MAX_NAME_LENGTH = 200

_GAZE = np.dtype([("time_s", "<f8"), ("gaze_deg", "<f4", 2)])
_APPLICATION_ID = int.from_bytes(b"gaze")
# Gaze has a table of its own, so that listing people never reads past it.
_SCHEMA = (
    """CREATE TABLE recordings (
        id INTEGER PRIMARY KEY AUTOINCREMENT, user TEXT NOT NULL, digest BLOB NOT NULL UNIQUE,
        enrolled_unix_s REAL NOT NULL, duration_s REAL NOT NULL, saccades INTEGER NOT NULL)""",
    "CREATE INDEX recordings_by_user ON recordings (user)",
    "CREATE TABLE gaze (recording INTEGER PRIMARY KEY REFERENCES recordings ON DELETE CASCADE, samples BLOB NOT NULL)",
    """CREATE TABLE templates (
        recording INTEGER PRIMARY KEY REFERENCES recordings ON DELETE CASCADE,
        model TEXT NOT NULL, evidence BLOB NOT NULL)""",
    f"PRAGMA application_id = {_APPLICATION_ID}",
    f"PRAGMA user_version = {FORMAT_VERSION}",
)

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

    def __init__(self, folder: StoreFolder = None) -> None:
        self.folder = Path(folder) if folder is not None else platformdirs.user_data_path("streamd")
        self._path = self.folder / "enrolments.sqlite"
        self._connection: sqlite3.Connection | None = None
        self._inode = self._openings = 0
        if self.folder.is_file():
            raise StreamdError(f"{self.folder} is a file, but a store is a folder. Give --store a folder.")

    def users(self) -> list[User]:
        query = """SELECT user, count(*), sum(duration_s), sum(saccades), max(enrolled_unix_s)
            FROM recordings GROUP BY user ORDER BY user"""
        with self._reading() as database:
            return [User(*row) for row in database.execute(query)] if database else []

    def holds(self, name: str) -> bool:
        with self._reading() as database:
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
        with self._writing() as database:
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
        with self._writing() as database:
            database.execute("DELETE FROM recordings WHERE user = ?", (name,))

    def templates(self, model: str) -> list[tuple[int, str, Floats | None]]:
        """Each recording's key, user and evidence. The evidence is None if another model made it."""
        query = """SELECT id, user, evidence FROM recordings
            LEFT JOIN templates ON recording = id AND model = ? ORDER BY id"""
        with self._reading() as database:
            rows = database.execute(query, (model,)).fetchall() if database else []
        return [(key, user, np.frombuffer(blob, "<f4") if blob else None) for key, user, blob in rows]

    def gaze(self, key: int) -> Floats | None:
        """A recording's samples, or None if it has been forgotten."""
        with self._reading() as database:
            row = database and database.execute("SELECT samples FROM gaze WHERE recording = ?", (key,)).fetchone()
        return unpack_gaze(row[0]) if row else None

    def cache_templates(self, model: str, evidence: dict[int, Floats]) -> None:
        if os.access(self._path, os.W_OK):
            with self._writing() as database:
                query = "INSERT OR REPLACE INTO templates SELECT id, ?, ? FROM recordings WHERE id = ?"
                database.executemany(query, [(model, _blob(value), key) for key, value in evidence.items()])

    def revision(self) -> tuple[int, int]:
        """Differs after another connection has changed the store, or the file has been replaced."""
        with self._reading() as database:
            return (self._openings, database.execute("PRAGMA data_version").fetchone()[0]) if database else (0, 0)

    @contextmanager
    def _reading(self) -> Iterator[sqlite3.Connection | None]:
        with self._explained():
            if not self._path.exists():
                self.close()
                yield None
            else:
                database = self._connect()
                yield database if self._is_set_up(database) else None

    @contextmanager
    def _writing(self) -> Iterator[sqlite3.Connection]:
        with self._explained():
            self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            if not self._path.exists():
                self._path.touch(mode=0o600)
            with self._connect() as database:
                database.execute("BEGIN IMMEDIATE")
                for statement in () if self._is_set_up(database) else _SCHEMA:
                    database.execute(statement)
                yield database

    def _connect(self) -> sqlite3.Connection:
        inode = self._path.stat().st_ino
        if self._connection is None or inode != self._inode:
            self.close()
            self._connection = sqlite3.connect(self._path, timeout=60, isolation_level=None, check_same_thread=False)
            self._inode, self._openings = inode, self._openings + 1
            self._connection.execute("PRAGMA foreign_keys = ON")
            self._connection.execute("PRAGMA secure_delete = ON")  # forgotten gaze is overwritten
        return self._connection

    def _is_set_up(self, database: sqlite3.Connection) -> bool:
        query = "SELECT *, (SELECT count(*) FROM sqlite_master) FROM pragma_application_id, pragma_user_version"
        application, version, tables = database.execute(query).fetchone()
        if tables and application != _APPLICATION_ID:
            raise StreamdError(f"{self._path} is some other program's database. Give --store another folder.")
        if version > FORMAT_VERSION:
            raise StreamdError(f"{self._path} has format {version}, from a newer streamd. Upgrade streamd to use it.")
        return bool(tables)

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except (sqlite3.DatabaseError, OSError) as error:
            raise StreamdError(
                f"The store {self._path} cannot be used ({getattr(error, 'strerror', error)}), and was left as it "
                "was. Check its permissions and the free space; if it is damaged, restore it from a backup."
            ) from error

    def close(self) -> None:
        if self._connection:
            self._connection.close()
            self._connection = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def _blob(evidence: Floats) -> bytes:
    return evidence.astype("<f4").tobytes()
