"""Loads the store's templates, rebuilding those that another model made."""

import logging

from streamd.arrays import Floats
from streamd.matcher.gallery import Gallery
from streamd.matcher.model import Model
from streamd.pipeline.tally import whole_evidence
from streamd.store.database import Store

_log = logging.getLogger(__name__)


def stored_evidence(store: Store, model: Model) -> tuple[list[tuple[str, Floats]], list[tuple[int, str]]]:
    """The user and evidence of each recording that is current, and the key and user of each that is not."""
    templates = store.templates(model.digest)
    current = [(user, evidence) for _, user, evidence in templates if evidence is not None]
    return current, [(key, user) for key, user, evidence in templates if evidence is None]


def rebuild(store: Store, model: Model, stale: list[tuple[int, str]]) -> list[tuple[str, Floats]]:
    _log.info("Rebuilding %d templates for this model.", len(stale))
    rebuilt = {key: whole_evidence(model, [gaze]) for key, _ in stale if (gaze := store.gaze(key)) is not None}
    store.cache_templates(model.digest, rebuilt)
    return [(user, rebuilt[key]) for key, user in stale if key in rebuilt]


def load_evidence(store: Store, model: Model) -> list[tuple[str, Floats]]:
    """The user and evidence of every enrolled recording."""
    current, stale = stored_evidence(store, model)
    return current + rebuild(store, model, stale) if stale else current


def load_gallery(store: Store, model: Model) -> Gallery:
    return Gallery(model, load_evidence(store, model))
