"""Loads the store's templates, rebuilding those that another model made."""

import logging

from streamd.arrays import Floats
from streamd.matcher.gallery import Gallery
from streamd.matcher.model import Model
from streamd.pipeline.tally import whole_evidence
from streamd.store.database import Store

_log = logging.getLogger(__name__)


def load_evidence(store: Store, model: Model) -> list[tuple[str, Floats]]:
    """The user and evidence of every enrolled recording."""
    templates, rebuilt = store.templates(model.digest), {}
    if stale := [key for key, _, evidence in templates if evidence is None]:
        _log.info("Rebuilding %d templates for this model.", len(stale))
        for key in stale:
            if (gaze := store.gaze(key)) is not None:
                rebuilt[key] = whole_evidence(model, [gaze])
        store.cache_templates(model.digest, rebuilt)
    current = ((user, rebuilt.get(key, evidence)) for key, user, evidence in templates)
    return [(user, evidence) for user, evidence in current if evidence is not None]


def load_gallery(store: Store, model: Model) -> Gallery:
    return Gallery(model, load_evidence(store, model))
