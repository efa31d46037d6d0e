"""Which enrolments share a kind of signal.

A tracker that the model has not met shifts everyone's coordinates the same way, and so makes everyone look
alike. The shift is removed by centring on a cohort: other people with the same kind of signal. The kind is
told from the spectrum of the noise in fixations, never from a rate or a name.
"""

import math
from typing import NamedTuple

import numpy as np

from streamd.arrays import Floats, Rows
from streamd.compiling import kernel
from streamd.matcher.evidence import NOISE
from streamd.matcher.model import Model

BUILT_IN = 0
"""The cohort of the model's own training people. Others are numbered from 1."""

ALIKE_WITHIN = 4.0  # see `strangeness`; docs/decisions.md has what real trackers score

# How far people on one tracker differ in each band's log power. The third band holds the overall level.
_SPREAD = np.array([0.24, 0.12, 0.8, 0.12, 0.12, 0.14, 0.17, 0.19, 0.24], np.float32)
_SAMPLED = 256


class Signals(NamedTuple):
    """Gaussians over noise spectra. The built-in cohort has one for each kind of signal in training."""

    means: Floats
    whitening: Floats
    cohorts: Rows


@kernel
def strangeness(signals: Signals, cohort: int, noise: Floats) -> float:
    """Mean squared standard deviations from the cohort's nearest kind of signal. About 1 for its own."""
    least = math.inf
    for kind in range(len(signals.cohorts)):
        if signals.cohorts[kind] == cohort:
            total = 0.0
            for axis in range(len(noise)):
                deviation = 0.0
                for band in range(len(noise)):
                    deviation += (noise[band] - signals.means[kind, band]) * signals.whitening[kind, band, axis]
                total += deviation**2
            least = min(least, total / len(noise))
    return least


@kernel
def _strangenesses(signals: Signals, cohort: int, spectra: Floats) -> Floats:
    return np.array([strangeness(signals, cohort, noise) for noise in spectra], np.float64)


def built_in_signals(model: Model) -> Signals:
    spectra = np.ascontiguousarray(model.centres[:, NOISE.coordinates])
    return Signals(spectra, model.noise_whitening, np.full(len(spectra), BUILT_IN))


def nearest_kinds(model: Model, evidence: Floats) -> Rows:
    """For each row, which of the model's kinds of signal it is most like."""
    kinds, spectra = np.arange(len(model.centres)), NOISE.mean(evidence)
    signals = built_in_signals(model)._replace(cohorts=kinds)
    return np.asarray(np.argmin([_strangenesses(signals, kind, spectra) for kind in range(len(kinds))], axis=0))


def unfamiliarity(model: Model, evidence: Floats) -> Floats:
    """The `strangeness` to the model of each row's signal."""
    return _strangenesses(built_in_signals(model), BUILT_IN, NOISE.mean(evidence))


def assign_cohorts(model: Model, evidence: Floats) -> tuple[Rows, Signals]:
    """A cohort number for each row, and the cohorts' signals."""
    cohorts, noise = np.full(len(evidence), BUILT_IN), NOISE.mean(evidence)
    signals, waiting = built_in_signals(model), np.flatnonzero(unfamiliarity(model, evidence) > ALIKE_WITHIN)
    while len(waiting):
        # Start where the signals lie thickest, so that an outlier does not split its own kind in two.
        sample = noise[waiting[:: math.ceil(len(waiting) / _SAMPLED)]]
        near = (((sample[:, None] - sample) / _SPREAD) ** 2).mean(axis=-1) <= ALIKE_WITHIN
        number = int(signals.cohorts.max()) + 1
        kind = (sample[near[near.sum(axis=1).argmax()]].mean(axis=0), np.diag(1 / _SPREAD), number)
        signals = Signals(*(np.concatenate([old, [new]]) for old, new in zip(signals, kind, strict=True)))
        distances = _strangenesses(signals, number, noise[waiting])
        members = distances <= max(ALIKE_WITHIN, distances.min())
        cohorts[waiting[members]] = number
        waiting = waiting[~members]
    return cohorts, signals
