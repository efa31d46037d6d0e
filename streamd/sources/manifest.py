"""A list of labelled recordings."""

import csv
import os
import unicodedata
from dataclasses import dataclass
from pathlib import Path

from streamd.errors import StreamdError
from streamd.sources.delimited import ALIGNED, find_header

_COLUMNS = ("user", "path", "session", "task")


@dataclass(frozen=True)
class Recording:
    user: str
    path: Path
    session: str
    task: str

    @property
    def sitting(self) -> str:
        """Its session. A recording that names none is a session of its own."""
        return self.session or str(self.path)


def keyword(text: str) -> str:
    """Sessions and tasks are the same however they were typed."""
    return unicodedata.normalize("NFKC", text).casefold()


def read_manifest(manifest: str | os.PathLike[str]) -> list[Recording]:
    """Read a CSV of `user` and `path`, with optional `session` and `task`. Every file must exist."""
    manifest = Path(manifest)
    try:
        header = find_header(
            manifest,
            "the columns user and path",
            lambda names: {"user", "path"} <= {*map(str.casefold, names)},
        )
        with manifest.open(encoding="utf-8-sig", newline="") as file:
            rows = list(
                csv.reader(
                    file.readlines()[header.line :],
                    delimiter=" " if header.separator == ALIGNED else header.separator,
                    skipinitialspace=True,
                )
            )
    except OSError as error:
        raise StreamdError(f"{manifest} cannot be read ({error.strerror}). Give the path of a manifest.") from error
    except (UnicodeError, csv.Error) as error:
        raise StreamdError(f"{manifest} is not a table in UTF-8 ({error}). Save it as CSV in UTF-8.") from error
    names = [name.casefold() for name in header.names]
    if twice := [name for name in _COLUMNS if names.count(name) > 1]:
        raise StreamdError(f"{manifest} has two columns called {twice[0]}. Delete or rename one.")

    recordings: dict[Path, Recording] = {}
    for line, row in enumerate(rows, header.line + 1):
        cells = dict(zip(names, map(str.strip, row), strict=False))
        user, path, session, task = (cells.get(name, "") for name in _COLUMNS)
        where = f"Line {line} of {manifest}"
        if not "".join(row).strip():
            continue
        if "".join(row[len(names) :]).strip():
            raise StreamdError(
                f"{where} has more cells than the header. Put quotes round cells that hold {header.separator!r}."
            )
        if not (user and path):
            raise StreamdError(f"{where} has no {'path' if user else 'user'}. Fill it in, or delete the line.")
        recording = Recording(user, manifest.parent / path.replace("\\", "/"), keyword(session), keyword(task))
        if not os.path.isfile(recording.path):  # noqa: PTH113  (Path.is_file raises on some names)
            raise StreamdError(f"{where} names {path!r}, which does not exist. Paths are relative to the manifest.")
        if (first := recordings.setdefault(recording.path, recording)).user != user:
            raise StreamdError(f"{where} gives {path!r} to {user!r}, but it is also {first.user!r}'s. Delete one line.")
    if not recordings:
        raise StreamdError(f"{manifest} lists no recordings. Add a line for each, under the header.")
    return list(recordings.values())
