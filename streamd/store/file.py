"""An owner-only SQLite file with a format version, changed only in transactions."""

import os
import sqlite3
import stat
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from streamd.errors import StreamdError


class DatabaseFile:
    """`migrations` holds the statements that lead to each format from the one before, starting from nothing.

    Nothing is created on disk until something is written.
    """

    def __init__(self, path: Path, kind: bytes, migrations: Sequence[Sequence[str]]) -> None:
        self.path, self._application, self._migrations = path, int.from_bytes(kind), migrations
        self._connection: sqlite3.Connection | None = None
        self._inode = self.openings = 0

    @contextmanager
    def reading(self) -> Iterator[sqlite3.Connection | None]:
        """None if nothing has been written yet."""
        with self._explained():
            if not self.path.exists():
                self.close()
            elif 0 < self._format(self._connect()) < len(self._migrations):
                with self.writing():
                    pass
            yield self._connection if self._connection and self._format(self._connection) else None

    @contextmanager
    def writing(self, erasing: bool = False) -> Iterator[sqlite3.Connection]:
        """One transaction. With `erasing`, the journal's copy of what it deletes is overwritten too."""
        with self._explained():
            self.path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            if not self.path.exists():
                os.close(os.open(self.path, os.O_CREAT | os.O_WRONLY, 0o600))
            database = self._connect()
            database.execute(f"PRAGMA journal_mode = {'PERSIST' if erasing else 'DELETE'}")
            with database:
                database.execute("BEGIN IMMEDIATE")
                for version in range(self._format(database), len(self._migrations)):
                    marks = (f"PRAGMA application_id = {self._application}", f"PRAGMA user_version = {version + 1}")
                    for statement in (*self._migrations[version], *marks):
                        database.execute(statement)
                yield database
            if erasing:
                self._wipe_journal(database)

    def _wipe_journal(self, database: sqlite3.Connection) -> None:
        journal = Path(f"{self.path}-journal")
        with database:
            database.execute("BEGIN IMMEDIATE")  # no other writer is using it
            if journal.exists():
                with journal.open("r+b") as file:
                    file.write(bytes(journal.stat().st_size))
                    file.flush()
                    os.fsync(file.fileno())
        database.execute("PRAGMA journal_mode = DELETE")

    def _connect(self) -> sqlite3.Connection:
        status = self.path.stat()
        if self._connection is None or status.st_ino != self._inode:
            self.close()
            self._check_private(status)
            self._connection = sqlite3.connect(self.path, timeout=60, isolation_level=None, check_same_thread=False)
            self._inode, self.openings = status.st_ino, self.openings + 1
            self._connection.execute("PRAGMA foreign_keys = ON")
            self._connection.execute("PRAGMA secure_delete = ON")  # deleted rows are overwritten
            if self._format(self._connection) and status.st_mode & 0o077:  # ours, and open to others after a copy
                with suppress(OSError):
                    self.path.chmod(0o600)
        return self._connection

    def _check_private(self, status: os.stat_result) -> None:
        if os.name != "posix":
            return
        folder = self.path.parent.stat().st_mode
        planted = status.st_uid != os.getuid() and (os.getuid() != 0 or folder & 0o002)
        if planted or status.st_mode & 0o002 or (folder & 0o002 and not folder & stat.S_ISVTX):
            raise StreamdError(
                f"Another user could have changed {self.path}. If it is sound, make it and its folder yours alone."
            )

    def _format(self, database: sqlite3.Connection) -> int:
        query = "SELECT *, (SELECT count(*) FROM sqlite_master) FROM pragma_application_id, pragma_user_version"
        application, version, tables = database.execute(query).fetchone()
        if tables and application != self._application:
            raise StreamdError(f"{self.path} is some other database. Give streamd one of its own.")
        if version > len(self._migrations):
            raise StreamdError(f"{self.path} has format {version}, from a newer streamd. Upgrade streamd to use it.")
        return int(version)

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except (sqlite3.DatabaseError, OSError) as error:
            raise StreamdError(
                f"{self.path} cannot be used ({getattr(error, 'strerror', error)}), and was left as it was. "
                "Check its permissions and the free space; if it is damaged, restore it from a backup."
            ) from error

    def close(self) -> None:
        if self._connection:
            self._connection.close()
            self._connection = None
