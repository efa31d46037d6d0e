"""Which enrolments share a kind of signal.

A tracker that the model has not met shifts everyone's coordinates the same way, and so makes everyone look
alike. The shift is removed by centring on a cohort: other people with the same kind of signal. The kind is
told from the spectrum of the noise in fixations, never from a rate or a name.
"""

import numpy as np

from streamd.arrays import Floats, Rows
from streamd.matcher.evidence import NOISE
from streamd.matcher.model import Model

BUILT_IN = 0
"""The cohort of the model's own training people. Others are numbered from 1."""

FAMILIAR_WITHIN = 5.0  # see `strangeness`; docs/decisions.md has what real trackers score
_ALIKE_WITHIN = 0.35  # see `_difference`


def strangeness(model: Model, evidence: Floats) -> Floats:
    """Mean squared standard deviations from the nearest kind of signal in training. About 1 at home."""
    offsets = NOISE.mean(evidence)[..., None, None, :] - model.noise_means[:, None, :]
    return np.asarray(((offsets @ model.noise_whitening) ** 2).mean(axis=-1).min(axis=(-1, -2)))


def difference(noise: Floats, other: Floats) -> Floats:
    """The root mean square difference of two spectra, in log power. Their levels count less than their shapes."""
    return np.asarray(np.sqrt(np.mean(((noise - other) * _BAND_WEIGHTS) ** 2, axis=-1)))


_BAND_WEIGHTS = np.array([1, 1, 0.25, 1, 1, 1, 1, 1, 1], np.float32)  # the third band holds the level


def assign_cohorts(model: Model, templates: Floats) -> Rows:
    """A cohort number for each template."""
    cohorts, noise = np.full(len(templates), BUILT_IN), NOISE.mean(templates)
    waiting = np.flatnonzero(strangeness(model, templates) > FAMILIAR_WITHIN)
    while len(waiting):
        # Start where the signals lie thickest, so that an outlier founds no cohort of its own kind's edge.
        sample = noise[waiting[:: -(-len(waiting) // 256)]]
        near = difference(sample[:, None], sample) < _ALIKE_WITHIN
        centre = sample[near[near.sum(axis=1).argmax()]].mean(axis=0)
        members = difference(noise[waiting], centre) < _ALIKE_WITHIN
        cohorts[waiting[members]] = cohorts.max() + 1
        waiting = waiting[~members]
    return cohorts
