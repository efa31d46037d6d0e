"""The people enrolled, ready to be compared with."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from streamd.arrays import Floats, Rows
from streamd.matcher.cohort import BUILT_IN, assign_cohorts
from streamd.matcher.evidence import LEARNED, NOISE, PARETO, SCORED, WIDTH
from streamd.matcher.likelihood import reliability, terms
from streamd.matcher.model import Model

_BUILT_IN_PEOPLE = 20  # how many enrolled people the model's own centre is worth, on a signal that it knows
_SMALLEST_COHORT = 3  # centring two people on their mean would only make them opposites
_WEIGHTS = [part.weight for part in SCORED]


@dataclass(frozen=True)
class Cohort:
    """Templates of one kind of signal, and the centre from which they and their probes are seen."""

    model: Model
    built_in: bool
    people: int
    noise: Floats
    centres: list[Floats]  # by learned part
    owners: Rows  # each template's position in `Gallery.users`
    directions: list[Floats]  # by learned part, (coordinates, templates), of unit length
    pareto: Floats
    reliabilities: Floats  # (templates, scored parts)

    def similarities(self, probes: Floats) -> Floats:
        """(probes, templates, scored parts): cosines, and a kernel for the Pareto fit."""
        similarities = np.empty((len(probes), len(self.owners), len(SCORED)), np.float32)
        for index, part in enumerate(LEARNED):
            centred = probes[:, part.coordinates] - probes[:, part.weight, None] * self.centres[index]
            similarities[..., index] = _unit(centred) @ self.directions[index]
        offsets = (PARETO.mean(probes) @ self.model.pareto_whitening)[:, None] - self.pareto
        similarities[..., -1] = 1 / (1 + offsets[..., 0] ** 2 + offsets[..., 1] ** 2)
        return similarities

    def terms(self, probes: Floats) -> tuple[Floats, ...]:
        return terms(self.similarities(probes), reliability(probes[:, None, _WEIGHTS]) * self.reliabilities)

    def contributions(self, probes: Floats) -> Floats:
        """(probes, templates, scored parts): log-likelihood ratios, which add."""
        return np.asarray(sum(term * weight for term, weight in zip(self.terms(probes), self.model.calibration.T, strict=True)))

    def only(self, owner: int) -> "Cohort":
        kept = self.owners == owner
        directions = [np.ascontiguousarray(direction[:, kept]) for direction in self.directions]
        fixed = (self.model, self.built_in, self.people, self.noise, self.centres)
        return Cohort(*fixed, self.owners[kept], directions, self.pareto[kept], self.reliabilities[kept])


class Gallery:
    """A person has one template for each kind of signal that they enrolled on, and scores as their best."""

    def __init__(self, model: Model, recordings: Iterable[tuple[str, Floats]]) -> None:
        recordings = list(recordings)
        self.model, self.users = model, sorted({user for user, _ in recordings})
        position = {user: index for index, user in enumerate(self.users)}
        owners = np.array([position[user] for user, _ in recordings], np.int64)
        evidence = np.array([evidence for _, evidence in recordings], np.float32).reshape(-1, WIDTH)
        numbers = assign_cohorts(model, evidence)
        self.cohorts = [
            make_cohort(model, owners[numbers == number], evidence[numbers == number], number == BUILT_IN)
            for number in np.unique(numbers)
        ]

    def scores(self, probes: Floats) -> Floats:
        """(probes, users): the log of how much likelier each probe is from that user than from someone else."""
        scores = np.full((len(probes), len(self.users)), -np.inf, np.float32)
        for cohort in self.cohorts:
            scores[:, cohort.owners] = np.maximum(scores[:, cohort.owners], cohort.contributions(probes).sum(axis=-1))
        return scores


def make_cohort(model: Model, owners: Rows, evidence: Floats, built_in: bool, centred: bool = True) -> Cohort:
    """Pool each owner's `evidence`. The centre includes the owner, which leaves impostors' cosines unbiased."""
    owners, inverse = np.unique(owners, return_inverse=True)
    templates = np.zeros((len(owners), WIDTH), np.float32)
    np.add.at(templates, inverse, evidence)
    people = len(owners)
    share = 1 / (people + _BUILT_IN_PEOPLE * built_in) if centred and people >= _SMALLEST_COHORT else 0
    centres = [share * part.mean(templates).sum(axis=0) for part in LEARNED]
    return Cohort(
        model,
        bool(built_in),
        people,
        NOISE.mean(templates).mean(axis=0),
        centres,
        owners,
        [np.ascontiguousarray(_unit(part.mean(templates) - centre).T) for part, centre in zip(LEARNED, centres, strict=True)],
        PARETO.mean(templates) @ model.pareto_whitening,
        reliability(templates[:, _WEIGHTS]),
    )


def _unit(vectors: Floats) -> Floats:
    return np.asarray(vectors / np.sqrt(np.einsum("ij,ij->i", vectors, vectors) + 1e-20)[:, None])
