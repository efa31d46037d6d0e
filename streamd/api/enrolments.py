"""Adding, listing and erasing enrolments."""

import os
from collections import defaultdict
from typing import Any

from streamd.enrolment.enrol import Enrolment, enrol_people
from streamd.errors import StreamdError
from streamd.matcher.model import ModelLike, load_model
from streamd.sources.manifest import read_manifest
from streamd.sources.options import NO_OPTIONS, SourceOptions
from streamd.sources.registry import SourceLike, is_live
from streamd.store.audit import latest
from streamd.store.database import Store, StoreFolder, User, checked_name


def enroll(
    name: str,
    *sources: SourceLike,
    store: StoreFolder = None,
    model: ModelLike = None,
    options: SourceOptions = NO_OPTIONS,
    replace: bool = False,
    force: bool = False,
) -> Enrolment:
    """Add `sources` to what the store holds of `name`. A live source is read until there is enough.

    `replace` discards their earlier recordings. `force` skips the check that all of it is one person's.
    """
    if not sources:
        raise StreamdError(f"There is nothing to enrol {name!r} from. Give a recording, or a live source.")
    people, loaded = {checked_name(name): sources}, load_model(model)
    if any(map(is_live, sources)):
        from streamd.pipeline.warmup import warm_up

        warm_up(loaded)
    with Store(store) as opened:
        return enrol_people(opened, loaded, people, options, replace=replace, force=force)[0]


def enroll_manifest(
    manifest: str | os.PathLike[str],
    *,
    store: StoreFolder = None,
    model: ModelLike = None,
    options: SourceOptions = NO_OPTIONS,
    replace: bool = False,
    force: bool = False,
) -> list[Enrolment]:
    """As `enroll`, for everyone in a manifest. If anyone cannot be enrolled, nobody is."""
    people: dict[str, list[SourceLike]] = defaultdict(list)
    for recording in read_manifest(manifest):
        people[checked_name(recording.user)].append(recording.path)
    with Store(store) as opened:
        return enrol_people(opened, load_model(model), people, options, replace=replace, force=force, labelled=True)


def users(*, store: StoreFolder = None) -> list[User]:
    """Everyone enrolled, by name."""
    with Store(store) as opened:
        return opened.users()


def forget(name: str, *, store: StoreFolder = None) -> None:
    """Erase someone's gaze and templates. A running daemon stops accepting them."""
    with Store(store) as opened:
        opened.forget(checked_name(name))


def audit(last: int = 50, *, store: StoreFolder = None) -> list[dict[str, Any]]:
    """The audit log's latest entries, oldest first: `unix_s`, `action`, `user`, `stream` and `detail`."""
    return [entry._asdict() for entry in latest(Store(store).folder, last)]
