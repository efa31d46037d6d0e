"""Moves enrolments between machines, in a file of the store's own format."""

import os
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from streamd.arrays import Floats
from streamd.enrolment.enrol import Enrolment, enrol_people
from streamd.errors import StreamdError, make_writable
from streamd.matcher.model import ModelLike, load_model
from streamd.sources.base import Source
from streamd.sources.options import NO_OPTIONS
from streamd.sources.registry import SourceLike
from streamd.store.database import Store, StoreFolder, checked_name


def export_enrolments(path: str | os.PathLike[str], *names: str, store: StoreFolder = None) -> list[str]:
    """Write the gaze of those people, or of everyone, to a new owner-only file. Returns their names."""
    if (path := Path(path)).exists():
        raise StreamdError(f"{path} exists already. Delete it, or export to another file.")
    with Store(store) as source:
        people = [*dict.fromkeys(map(checked_name, names))] or [user.user for user in source.users()]
        if absent := [name for name in people if not source.holds(name)]:
            raise source.unknown_user(absent[0])
        if not people:
            raise StreamdError(f"Nobody is enrolled in {source.folder}. Check --store.")
        make_writable(path.parent)
        with tempfile.TemporaryDirectory(dir=path.parent) as folder, Store(folder) as copy:
            copy.add(source.recordings(people))
            copy.path.rename(path)
        source.note("exported", people)
    return people


class _Stored(Source):
    def __init__(self, path: Path, key: int, user: str) -> None:
        self.name, self._path, self._key = f"{user!r} in {path}", path, key

    def chunks(self) -> Iterator[Floats]:
        with Store(file=self._path) as exported:
            if (gaze := exported.gaze(self._key)) is not None:
                yield gaze


def import_enrolments(
    path: str | os.PathLike[str],
    *,
    store: StoreFolder = None,
    model: ModelLike = None,
    replace: bool = False,
    force: bool = False,
) -> list[Enrolment]:
    """As `enroll`, for everyone in an exported file. Templates are made afresh from the gaze."""
    people: dict[str, list[SourceLike]] = defaultdict(list)
    with Store(file=Path(path)) as exported:
        for key, user, _ in exported.templates(""):
            people[checked_name(user)].append(_Stored(Path(path), key, user))
    if not people:
        raise StreamdError(f"{path} does not exist, or holds nobody. Give a file written by streamd export.")
    with Store(store) as opened:
        return enrol_people(opened, load_model(model), people, NO_OPTIONS, replace=replace, force=force, labelled=True)
