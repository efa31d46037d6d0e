"""Lets a model say whom it was trained on, without listing names."""

import hashlib
from collections.abc import Sequence

from streamd.matcher.model import Model
from streamd.sources.manifest import Recording


def fingerprint(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:12]


def people_seen(models: Sequence[Model], recordings: Sequence[Recording]) -> list[set[str]]:
    """For each model, the users that it was trained on: by name, or by a file whatever it is called now."""
    marks = [(each.user, fingerprint(each.user.encode()), fingerprint(each.path.read_bytes())) for each in recordings]
    known = [{*model.card["people"], *model.card["files"]} for model in models]
    return [{user for user, name, file in marks if name in seen or file in seen} for seen in known]
